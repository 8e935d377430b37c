-- What a comparison says about `together`: what it needs, where it misleads, and where it helps.

local numbers = require "pcrun.base.numbers"

local notes = {}

notes.SHARED = "the commands ran together on one CPU, so they shared its caches, and must not "
  .. "write the same files"
notes.NO_WALL_TIME = "wall time means nothing when commands share a CPU; use task-clock"
notes.FROM_USAGE = "task-clock cannot be counted here, so it is user plus system time"

local SUGGESTION = "these commands each keep one CPU busy; if they write no file in common, "
  .. "--together (together = true) tells them apart more sharply"

-- CPU time over wall time, for a command that keeps one CPU busy.
local LEAST_BUSY, MOST_BUSY = 0.8, 1.2
-- A shorter run is over before the scheduler has changed commands a few times.
local SHORTEST_HELPED = 10000000
local FEWEST_LOOKS, NOTABLE_SHARE = 10, 0.25

---What a command was seen to be doing, weighted by the time that each look stands for.
---@class pcrun.Looks
---@field count integer
---@field all number
---@field waiting number with no thread ready to run
---@field several number with more than one

---@return pcrun.Looks
function notes.no_looks()
  return { count = 0, all = 0, waiting = 0, several = 0 }
end

---@param looks pcrun.Looks
---@param ready integer threads
---@param weight number
function notes.add_look(looks, ready, weight)
  looks.count, looks.all = looks.count + 1, looks.all + weight
  if ready == 0 then
    looks.waiting = looks.waiting + weight
  elseif ready > 1 then
    looks.several = looks.several + weight
  end
end

---Warns of a command whose CPU time is not how long it takes.
---@param name string
---@param looks pcrun.Looks
---@param most_cpus number? in a run of its own; some programs start a thread for each CPU they get
---@return string[]
function notes.misfit(name, looks, most_cpus)
  local found, is_known = {}, looks.count >= FEWEST_LOOKS
  if is_known and looks.waiting > NOTABLE_SHARE * looks.all then
    local text = "warning: %s waits for about %s of its run, and CPU time leaves that out; "
      .. "compare wall times without 'together'"
    table.insert(found, text:format(name, numbers.percent(looks.waiting / looks.all, 0)))
  end
  if is_known and looks.several > NOTABLE_SHARE * looks.all or (most_cpus or 0) > MOST_BUSY then
    local text = "warning: %s can use several CPUs, and had a share of one; "
      .. "compare wall times without 'together'"
    table.insert(found, text:format(name))
  end
  return found
end

---@param name string
---@return string
function notes.left_early(name)
  local text = "warning: %s ended early, and left the caches to the others; it is not started "
    .. "again, since a step of its is also another's; give each command steps of its own"
  return text:format(name)
end

---Suggests `together` where commands that each keep one CPU busy could not be told apart.
---@param cases pcrun.Case[] one comparison's, once judged
---@param facts table[] for each of them
---@return string?
function notes.suggestion(cases, facts)
  local is_unclear = false
  for number, case in ipairs(cases) do
    local cpus, first = (facts[number] or {}).most_cpus or 0, case.values[1]
    if cpus < LEAST_BUSY or cpus > MOST_BUSY or first.unit ~= "ns" then
      return nil
    elseif (first.value or 0) < SHORTEST_HELPED then
      return nil
    elseif first.low and first.change and first.change.verdict == "unclear" then
      is_unclear = is_unclear or not case.control
    end
  end
  return is_unclear and SUGGESTION or nil
end

return notes

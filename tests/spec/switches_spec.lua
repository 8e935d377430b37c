-- A command's context switches are the same from the kernel's counter and from getrusage.
local pc = require "pcrun"
local t = require "harness"

-- A busy machine adds switches, so this is the commonest count among the runs that had few.
local function usual_count(most, count)
  local runs, found = {}, 0
  for _ = 1, 2000 do
    local switches = count()
    if switches <= most then
      runs[switches], found = (runs[switches] or 0) + 1, found + 1
    end
    if found == 7 then
      break
    end
  end
  for switches, times in pairs(runs) do
    if 2 * times > found then
      return switches
    end
  end
end

t.test("a command's exit is not one of its context switches", function()
  for sleeps, command in pairs { [0] = { "true" }, [1] = { "sleep", "0.002" } } do
    local job <close> = pc.command(command):prepare()
    local function by_usage()
      local child <close> = job:launch {}
      child:release()
      return child:wait().context_switches
    end
    local function by_verb()
      return pc.count({ pc.command(command), events = "cs" }):get "cs"
    end
    t.equal(usual_count(sleeps, by_usage), sleeps, command[1])
    t.equal(usual_count(sleeps, by_verb), sleeps, command[1])
  end
end)

-- pcrun top: the hottest functions, as they change.

local pc = require "pcrun"

local param = pc.param

local CLEAR_SCREEN = "\27[H\27[2J"

---@param pids integer[]?
---@return boolean
local function has_ended(pids)
  for _, pid in ipairs(pids or {}) do
    local file <close> = io.open(("/proc/%d/status"):format(pid))
    local status = file and file:read "a" or ""
    -- Its first thread may end before the others.
    if status:find "\nState:%s*[^%sZX]" or tonumber(status:match "\nThreads:%s*(%d+)" or 0) > 1 then
      return false
    end
  end
  return pids ~= nil
end

return pc.recipe {
  summary = "Show the hottest functions of the machine or a process, live",
  description = [[
Each table is of the time since the one before. Ctrl-C ends it.

  pcrun top
  pcrun top -p 1234 --by line
  pcrun top -p 1234 -e wall-clock --by state,origin]],
  params = {
    param.list("pid", nil, "these processes, and not the whole machine", {
      short = "p",
      of = "integer",
      min = 1,
    }),
    param.events("event", nil, "what to sample on; by default cycles, or else cpu-clock", {
      short = "e",
      sets = "on",
    }),
    param.integer("freq", nil, "samples a second; by default 4000", { short = "F", min = 1 }),
    param.duration("delay", "1s", "the time between tables", { short = "d", unit = "s" }),
    param.integer("count", nil, "stop after N tables", { short = "n", min = 1 }),
    param.integer("pages", nil, "the pages of each CPU's ring", { short = "m", min = 1 }),
    param.views(),
    param.integer("top", 15, "how many rows", { min = 1 }),
  },
  kind = "profile",
  run = function(p)
    local options = { on = p.event, frequency = p.freq, pid = p.pid, pages = p.pages }
    options.fallback = not (p.event or p.pid) and "cpu-clock:I" or nil -- leaves idling out
    options.cpus = not p.pid and "all" or nil
    local sampler <close>, problem = pc.sampler(options)
    if not sampler then
      return pc.fail(problem .. (p.pid and "" or "; -p watches a process of your own"))
    end
    local function show(profile, out)
      out:write(out.terminal and CLEAR_SCREEN or "")
      pc.format.named "profile"(profile, out, { by = p.by or "function", top = p.top })
    end
    sampler:start()
    for _ = 1, p.count or math.maxinteger do
      pc.report(sampler:drain(p.delay), show)
      if has_ended(p.pid) then
        break
      end
    end
  end,
}

-- What depends on where counts come from. These are the machine's; --simulate replaces them.

---@class pcrun.Provider
---@field probe table? stands in for counters/probe.lua
---@field sources table? for counters/sources.lua
---@field sampler table? for sampler/
---@field launcher table? for child.lua, where a command is to be measured
---@field sampled_counter fun(builder: any, event: any): any init.lua hands it down
---@field ask_worker fun(loaded: any, module: string, name: string, ...): any likewise
local provider = {
  count_events = "@default",
  bench_events = "time",
  bench_command_events = "time, user_time, system_time, max-rss",
  -- It sizes the epochs of a comparison, and so is counted even if it is not reported.
  cost_event = "time",
  -- `explain` counts these too, to tell what kind of change there was.
  evidence_events = {
    "task-clock",
    "page-faults",
    "instructions",
    "cache-misses",
    "branch-misses",
  },
  -- Whether a profile has samples, or else the whole counts of each place.
  takes_samples = true,
  counts_faults = true,
  counts_heap = true,
  -- A comparison's first epochs pay for what pcrun left in malloc's free lists. Where rounds are
  -- few, this many unreported ones take that cost.
  lead_in_rounds = 0,
  -- Whether counts are so exact that one case's frees would show in another's malloc.
  separates_heaps = false,
}

---A verb's options as they can be obeyed. Raises for those that cannot.
---@param _ string the verb, such as "pc.count"
---@param options table
---@return table
function provider.adapt(_, options)
  return options
end

---What to try where sampling is forbidden.
provider.WITHOUT_SAMPLING = "--simulate explains a change exactly, with no sampling"

---Called before a workload's set-up.
function provider.before_set_up() end

---What starts pcrun again, as a worker.
---@return string[]
function provider.own_command()
  return { ("/proc/%d/exe"):format(require("pcrun.core").identity().pid) }
end

---Called with a verb's cases once it has measured them.
---@param _ table[]
function provider.finish(_) end

return provider

-- Where counts come from: the machine, or under --simulate the simulator.

local settings = require "pcrun.settings"

---The first four fields each name the module that does one job.
---@class pcrun.Provider
---@field probe string what opens, and what fits the counters
---@field sources string opens the sources of a pass
---@field launcher string starts a command that is to be counted
---@field session string opens a sampler
---@field default_events string those of pc.count
---@field timeless string? why a command's counts cannot be related to time, if they cannot

---@type pcrun.Provider
local MACHINE = {
  probe = "pcrun.counting.probe",
  sources = "pcrun.counting.sources",
  launcher = "pcrun.workload.child",
  session = "pcrun.sample.session",
  default_events = "@default",
}

---@type pcrun.Provider
local SIMULATOR = {
  probe = "pcrun.simulate.sources",
  sources = "pcrun.simulate.sources",
  launcher = "pcrun.simulate.command",
  session = "pcrun.simulate.profile",
  default_events = "@default, @cache",
  timeless = "the simulator gives a command's counts only when it ends",
}

local provider = {}

---@return pcrun.Provider
function provider.current()
  return settings.get().simulate and SIMULATOR or MACHINE
end

---@param job "probe"|"sources"|"launcher"|"session"
---@return any module
function provider.of(job)
  return (require(provider.current()[job]))
end

return provider

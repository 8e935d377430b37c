-- Where counts come from: the machine, or under --simulate the simulator.

local settings = require "pcrun.settings"

---Each field names the module that does one job.
---@class pcrun.Provider
---@field probe string what opens, and what fits the counters
---@field sources string opens the sources of a pass
---@field launcher string starts a command that is to be counted
---@field session string opens a sampler

---@type pcrun.Provider
local MACHINE = {
  probe = "pcrun.counting.probe",
  sources = "pcrun.counting.sources",
  launcher = "pcrun.workload.child",
  session = "pcrun.sample.session",
}

---@type pcrun.Provider
local SIMULATOR = {
  probe = "pcrun.simulate.sources",
  sources = "pcrun.simulate.sources",
  launcher = "pcrun.simulate.command",
  session = "pcrun.simulate.profile",
}

local provider = {}

---@param job "probe"|"sources"|"launcher"|"session"
---@return any module
function provider.of(job)
  return (require((settings.get().simulate and SIMULATOR or MACHINE)[job]))
end

return provider

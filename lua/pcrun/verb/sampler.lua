-- pc.sampler: a sampler to start and stop by hand.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local finish = require "pcrun.measure.sampler.finish"
local request = require "pcrun.measure.sampler.request"
local scope = require "pcrun.run.scope"
local session = require "pcrun.measure.sampler"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local sampler = {}

---@class pcrun.Sampler
---@field start fun(self: pcrun.Sampler)
---@field stop fun(self: pcrun.Sampler)
---@field measure fun(self: pcrun.Sampler, job: pcrun.Job, n: integer?)
---@field profile fun(self: pcrun.Sampler): pcrun.Profile of all that no drain has taken
---@field drain fun(self: pcrun.Sampler, after: string?): pcrun.Profile
---@field close fun(self: pcrun.Sampler)

---@type pcrun.Profiler
local function profile_of(opened, drains, after)
  if after then
    core.wait(core.now() + units.check_duration("drain", after))
  end
  return finish(opened.request, { cases = { {} } }, { drains and opened:drain() or opened:take() })
end

---@param options table?
---@return pcrun.Sampler? sampler
---@return string? message
---@return string? code such as "EACCES"
function sampler.new(options)
  options = options or {}
  errors.check_options("pc.sampler", options, tables.merge({}, request.OPTIONS, scope.OPTIONS))
  if options[1] ~= nil then
    errors.raise "pc.sampler takes only named options, as in pc.sampler { on = 'cpu-clock' }"
  end
  local opened, message, code =
    session.open(request.read(options), scope.resolve(options), profile_of)
  if not opened then
    return nil, message, code
  end
  return opened.meter
end

return sampler

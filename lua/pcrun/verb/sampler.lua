-- pc.sampler: a sampler to start and stop by hand.

local errors = require "pcrun.base.errors"
local finish = require "pcrun.measure.sampler.finish"
local request = require "pcrun.measure.sampler.request"
local scope = require "pcrun.run.scope"
local session = require "pcrun.measure.sampler"
local tables = require "pcrun.base.tables"

local sampler = {}

---@class pcrun.Sampler
---@field start fun(self: pcrun.Sampler)
---@field stop fun(self: pcrun.Sampler)
---@field measure fun(self: pcrun.Sampler, job: pcrun.Job, n: integer?)
---@field profile fun(self: pcrun.Sampler): pcrun.Profile of everything sampled so far
---@field close fun(self: pcrun.Sampler)

---@param opened pcrun.Session
---@return pcrun.Profile
local function profile_of(opened)
  return finish(opened.request, { cases = { {} } }, { opened:take() })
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

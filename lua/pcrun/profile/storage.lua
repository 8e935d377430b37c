-- Where a profile's tables are kept, and the fields that are made from them when first read.

local columns = require "pcrun.profile.columns"
local errors = require "pcrun.base.errors"
local json = require "pcrun.base.json"
local models = require "pcrun.profile.model"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

local storage = {}

---@class pcrun.Storage
---@field model pcrun.Model?
---@field sampled pcrun.Model? has the samples, even after `model` is made anew
---@field derived table<string, table>
---@field snapshots table<string, string> of the lists that `model` agrees with

---@type table<pcrun.Profile, pcrun.Storage>
local kept = setmetatable({}, { __mode = "k" })

---A script may change these, or make a profile of them, and the views then follow.
local LISTS = { "frames", "threads", "stacks" }

---@param profile pcrun.Profile
---@param model pcrun.Model?
function storage.keep(profile, model)
  kept[profile] = { model = model, sampled = model, derived = {}, snapshots = {} }
end

---@param profile pcrun.Profile
function storage.forget_samples(profile)
  kept[profile].sampled = nil
end

---@param profile pcrun.Profile
---@return pcrun.Storage
local function storage_of(profile)
  if not kept[profile] then
    storage.keep(profile, nil)
  end
  return kept[profile]
end

---@param profile pcrun.Profile
---@param stored pcrun.Storage
local function follow_lists(profile, stored)
  local is_changed = not stored.model
  for _, key in ipairs(LISTS) do
    local list = rawget(profile, key) or stored.derived[key]
    is_changed = is_changed or list and json.encode(list) ~= stored.snapshots[key]
  end
  if not is_changed then
    return
  end
  local events = #columns.calculator(profile.columns).events
  local model, problem =
    models.new(profile, { { tables = require "pcrun.profile.from-stacks"(profile, events) } })
  stored.model = model or errors.raise("the profile's stacks are damaged: %s", problem)
  for _, key in ipairs(LISTS) do
    stored.snapshots[key] = json.encode(profile[key])
  end
end

---@param profile pcrun.Profile
---@return pcrun.Model
function storage.model(profile)
  local stored = storage_of(profile)
  follow_lists(profile, stored)
  return stored.model
end

---@param profile pcrun.Profile
---@return pcrun.Model?
function storage.sampled(profile)
  return storage_of(profile).sampled
end

---@type table<string, fun(profile: pcrun.Profile, model: pcrun.Model): table>
local DERIVED = {}

function DERIVED.functions(profile)
  return profile:by "function"
end

function DERIVED.lines(profile)
  return tables.filter(profile:by "line", function(row)
    return row.line and row.weight > 0
  end)
end

function DERIVED.frames(_, model)
  return require("pcrun.profile.to-stacks").frames(model)
end

function DERIVED.threads(_, model)
  return require("pcrun.profile.to-stacks").threads(model)
end

function DERIVED.stacks(profile, model)
  local to_stacks, triggers = require "pcrun.profile.to-stacks", {}
  for index, trigger in ipairs(profile.triggers) do
    if not trigger.is_implied then
      table.insert(triggers, index)
    end
  end
  local lists = { frames = to_stacks.frames(model), threads = to_stacks.threads(model) }
  return to_stacks.stacks(model, lists, triggers)
end

storage.DERIVED = tables.keys(DERIVED)

---@param profile pcrun.Profile
---@param key string
---@return table?
function storage.field(profile, key)
  local stored = DERIVED[key] and kept[profile]
  if not (stored and stored.model) then
    return nil
  elseif not stored.derived[key] then
    stored.derived[key] = DERIVED[key](profile, stored.model)
    stored.snapshots[key] = tables.positions(LISTS)[key] and json.encode(stored.derived[key])
  end
  return stored.derived[key]
end

---A profile's own fields, without those that are made when read.
---@param profile pcrun.Profile
---@return table
function storage.own_fields(profile)
  local fields = {}
  for key, value in next, profile do
    fields[key] = value
  end
  return fields
end

---Another profile with the same fields, but for those that the tables give.
---@param profile pcrun.Profile
---@param model pcrun.Model
---@return pcrun.Profile
function storage.copy(profile, model)
  local fields = storage.own_fields(profile)
  for _, key in ipairs(storage.DERIVED) do
    fields[key] = nil
  end
  fields.format = result.PROFILE_FORMAT
  storage.keep(fields, model)
  kept[fields].sampled = storage.model(profile) == storage.sampled(profile) and model or nil
  return result.adopt(fields) --[[@as pcrun.Profile]]
end

---What a file holds of it. One that came from an older format stays in that.
---@param profile pcrun.Profile
---@return table
function storage.saved(profile)
  local fields = storage.own_fields(profile)
  if fields.format == result.PROFILE_FORMAT then
    local model = storage.model(profile)
    fields[json.PACKED], fields.frames, fields.threads, fields.stacks = model.core:export()
    fields.without_samples = model ~= storage.sampled(profile) or nil
  end
  return fields
end

---What the schema must find sound for the file to load. The tables are, unless a script has
---taken away something that they refer to.
---@param profile pcrun.Profile
---@return table
function storage.outline(profile)
  local fields = storage.own_fields(profile)
  if fields.format == result.PROFILE_FORMAT then
    local fits = storage.model(profile).shape == models.shape_of(profile)
    fields[json.PACKED] = fits and {} or "changed"
  end
  return fields
end

---Takes the tables out of a file's data.
---@param data table
---@return string? problem
function storage.load(data)
  local model, problem = models.new(data, { { tables = data[json.PACKED] } })
  data[json.PACKED] = nil
  storage.keep(data, model)
  kept[data].sampled = not data.without_samples and model or nil
  return problem and json.PACKED .. "." .. problem
end

return storage

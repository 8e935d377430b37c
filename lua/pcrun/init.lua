-- The public API, and the wiring that hands a low folder what it needs of a high one. Each name is
-- loaded on first use, which keeps start-up short.

local case = require "pcrun.result.case"
local errors = require "pcrun.base.errors"
local event_provider = require "pcrun.event.provider"
local provider = require "pcrun.measure.provider"
local result = require "pcrun.result"
local surplus = require "pcrun.base.surplus"
local tables = require "pcrun.base.tables"

---The module, and the field in it, behind each public name.
---@type table<string, string[]>
local HOMES = {
  events = { "pcrun.event.set", "new" },
  metric = { "pcrun.event.metric", "new" },
  available = { "pcrun.measure.availability", "check" },
  catalogue = { "pcrun.measure.catalogue", "list" },
  tables = { "pcrun.event.table-listing", "describe" },
  topdown = { "pcrun.event.metric.topdown-tree", "of" },

  workload = { "pcrun.workload.lua", "new" },
  kernel = { "pcrun.workload.library", "kernels" },
  load = { "pcrun.workload.library", "load" },
  compile = { "pcrun.workload.compile", "compile" },
  defines_workload = { "pcrun.workload.compile", "defines_workload" },
  builds = { "pcrun.workload.files", "builds" },
  revisions = { "pcrun.run.revision", "new" },
  file_kind = { "pcrun.workload.file-kind" },
  buffer = { "pcrun.workload.arguments", "buffer" },
  double = { "pcrun.workload.arguments", "double" },
  float = { "pcrun.workload.arguments", "float" },
  command = { "pcrun.workload.command", "command" },
  shell = { "pcrun.workload.command", "shell" },
  suspend = { "pcrun.core", "suspend" },

  count = { "pcrun.verb.count", "count" },
  bench = { "pcrun.verb.bench", "bench" },
  diff = { "pcrun.verb.diff", "diff" },
  doubling = { "pcrun.run.sweep", "doubling" },
  range = { "pcrun.run.sweep", "range" },
  sample = { "pcrun.verb.sample", "sample" },
  group = { "pcrun.verb.group", "group" },
  counter = { "pcrun.verb.group", "counter" },
  sampler = { "pcrun.verb.sampler", "new" },

  report = { "pcrun.report", "report" },
  annotate = { "pcrun.report.annotation", "of" },
  read = { "pcrun.result.file", "read" },
  history = { "pcrun.result.history", "of" },
  format = { "pcrun.report.formats" },
  recipe = { "pcrun.cli.recipe", "new" },
  param = { "pcrun.cli.recipe.param" },
  fail = { "pcrun.cli.recipe", "fail" },
  write = { "pcrun.report", "write" },
  source = { "pcrun.base.scripts", "source" },
  machine = { "pcrun.base.machine", "describe" },
  version = { "pcrun.core", "version" },
}

---@param pc table
---@param name string
---@return any
local function load_name(pc, name)
  local home = HOMES[name]
  if not home then
    errors.raise("pcrun has no '%s'%s", name, errors.hint(name, tables.keys(HOMES)))
  end
  local value = require(home[1])
  value = home[2] and value[home[2]] or value
  pc[name] = type(value) == "function" and errors.public(surplus.checked(name, value)) or value
  return pc[name]
end

local METHODS_OF_KIND = { bench = "pcrun.verb.bench.methods", profile = "pcrun.profile.methods" }

function result.methods_of(kind)
  return METHODS_OF_KIND[kind] and require(METHODS_OF_KIND[kind])
end

function result.storage_of(kind)
  return kind == "profile" and require "pcrun.profile.storage" or nil
end

function result.readers()
  return { require "pcrun.profile.reader.perf-data", (require "pcrun.profile.reader.folded") }
end

function event_provider.returns_of(path, entries)
  return require "pcrun.measure.returns"(path, entries)
end

function provider.sampled_counter(builder, event)
  return require "pcrun.measure.sampler.counter"(builder, event)
end

function provider.ask_worker(...)
  return require("pcrun.run.builds").ask(...)
end

function case.render(value)
  return (require("pcrun.report.formats").render(value):gsub("\n$", ""))
end

return setmetatable({}, { __index = load_name })

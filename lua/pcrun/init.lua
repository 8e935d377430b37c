-- The public API. Each name is loaded on first use, which keeps start-up short.

local errors = require "pcrun.errors"

---The module, and the field in it, behind each public name.
---@type table<string, string[]>
local HOMES = {
  events = { "pcrun.event.set", "new" },
  metric = { "pcrun.metric", "new" },
  available = { "pcrun.counting.availability", "check" },
  catalogue = { "pcrun.event.catalogue", "list" },

  workload = { "pcrun.workload.lua", "new" },
  kernel = { "pcrun.workload.library", "kernels" },
  load = { "pcrun.workload.library", "load" },
  compile = { "pcrun.workload.compile", "compile" },
  buffer = { "pcrun.workload.arguments", "buffer" },
  double = { "pcrun.workload.arguments", "double" },
  float = { "pcrun.workload.arguments", "float" },
  command = { "pcrun.workload.command", "command" },
  shell = { "pcrun.workload.command", "shell" },
  suspend = { "pcrun.core", "suspend" },

  count = { "pcrun.count", "count" },
  bench = { "pcrun.bench", "bench" },
  diff = { "pcrun.bench.diff", "diff" },
  doubling = { "pcrun.cases.sweep", "doubling" },
  range = { "pcrun.cases.sweep", "range" },
  sample = { "pcrun.sample", "sample" },
  group = { "pcrun.group", "group" },
  counter = { "pcrun.group", "counter" },
  sampler = { "pcrun.sampler", "new" },

  report = { "pcrun.report", "report" },
  read = { "pcrun.result.file", "read" },
  format = { "pcrun.format" },
  recipe = { "pcrun.recipe", "new" },
  param = { "pcrun.recipe.param" },
  fail = { "pcrun.recipe", "fail" },
  write = { "pcrun.report", "write" },
  source = { "pcrun.library", "source" },
  machine = { "pcrun.machine", "describe" },
  version = { "pcrun.core", "version" },
}

---@param pc table
---@param name string
---@return any
local function load_name(pc, name)
  local home = HOMES[name]
  if not home then
    errors.raise("pcrun has no '%s'%s", name, errors.hint(name, errors.keys(HOMES)))
  end
  local value = require(home[1])
  value = home[2] and value[home[2]] or value
  pc[name] = type(value) == "function" and errors.public(value) or value
  return pc[name]
end

return setmetatable({}, { __index = load_name })

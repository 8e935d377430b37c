-- Google Benchmark's JSON, which CI dashboards read. Other values become its user counters.

local format = require("pcrun").format

local CACHE_TYPES = { data = "Data", instruction = "Instruction", unified = "Unified" }

---@param result pcrun.Result
---@return table
local function context(result)
  local machine, caches = result.machine, {}
  for index, cache in ipairs(machine.caches or {}) do
    caches[index] = {
      type = CACHE_TYPES[cache.kind],
      level = cache.level,
      size = cache.bytes,
      num_sharing = cache.shared_by,
    }
  end
  local fields = {
    date = result.date,
    host_name = machine.host,
    executable = table.concat(result.command or { "pcrun" }, " "),
    num_cpus = machine.cpus,
    cpu_scaling_enabled = (machine.governor or "performance") ~= "performance",
    caches = caches,
    library_build_type = "release",
  }
  for key, value in pairs(result.meta) do
    fields[key] = fields[key] == nil and value or fields[key]
  end
  return fields
end

---Such as "sort/n:1024".
---@param case pcrun.Case
---@return string
local function name_of(case)
  local words = {}
  for key, value in pairs(case.params or {}) do
    words[#words + 1] = key .. ":" .. (type(value) == "string" and value or format.json(value))
  end
  table.sort(words)
  table.insert(words, 1, case.name or "case")
  return table.concat(words, "/")
end

---@param result pcrun.Result
---@param case pcrun.Case
---@return table
local function benchmark(result, case)
  local values = {}
  for _, entry in ipairs(case.values) do
    values[entry.name] = format.per(result, case, entry, "iteration") or entry.value
  end
  local time = values.time or values.duration_time
  if case.has_manual_time then
    time = values["manual-time"]
  end
  local split = values.user_time and values.system_time and values.user_time + values.system_time
  local cpu_time = values["task-clock"] or values["cpu-clock"] or split
  local threads = math.max(1, tonumber(case.threads) or 1)
  local problem = case.error or case.removed and case.values[1].reason
  local fields = {
    name = name_of(case),
    run_name = name_of(case),
    run_type = "iteration",
    repetitions = 1,
    repetition_index = 0,
    threads = threads,
    iterations = case.iterations or 1,
    real_time = time,
    -- Readers require this field, so wall time stands in, and the label says so.
    cpu_time = cpu_time and threads > 1 and cpu_time / threads or cpu_time or time,
    label = time and not cpu_time and "cpu_time is wall time" or case.label,
    time_unit = "ns",
    items_per_second = case.items and time and time > 0 and case.items / time * 1e9 or nil,
    bytes_per_second = case.bytes and time and time > 0 and case.bytes / time * 1e9 or nil,
    error_occurred = problem and true,
    error_message = problem,
  }
  values.time = nil
  for name, value in pairs(values) do
    fields[name] = fields[name] == nil and value or fields[name]
  end
  return fields
end

---@param _ pcrun.Result
---@param out pcrun.Out
return function(_, out)
  local results = out:gather()
  if not results then
    return
  end
  local benchmarks, families, instances = {}, {}, {}
  for _, result in ipairs(results) do
    for _, case in ipairs(result.cases) do
      local fields, name = benchmark(result, case), case.name or ""
      families[name] = families[name] or #instances + 1
      local family = families[name]
      instances[family] = (instances[family] or 0) + 1
      fields.family_index, fields.per_family_instance_index = family - 1, instances[family] - 1
      benchmarks[#benchmarks + 1] = fields
    end
  end
  out:write(format.json { context = context(results[1]), benchmarks = benchmarks }, "\n")
end

-- The cases of a Google Benchmark suite, as workloads. The other side is benchmark/parts/suite.h.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local json = require "pcrun.base.json"
local loaded_files = require "pcrun.workload.loaded"
local provider = require "pcrun.measure.provider"
local specification = require "pcrun.workload.specification"
local tables = require "pcrun.base.tables"
local workload = require "pcrun.workload"

local suite = {}

local SYMBOL = "pcrun_suite"
local AMOUNT_OF = { bytes_per_second = "bytes", items_per_second = "items" }

---@class pcrun.SuiteCase
---@field name string
---@field series string the name less its arguments
---@field threads integer
---@field has_manual_time boolean?
---@field curve string? the complexity that is to be fitted

---One of a benchmark's counters, added up over its threads.
---@class pcrun.UserCounter
---@field name string
---@field value number? absent if it was not finite. That of a rate is the amount in an iteration
---@field is_rate boolean?
---@field is_inverted boolean?

---@param owner string
---@param text string
---@return table
local function decode(owner, text)
  local data, _, problem = json.decode(text, 1)
  return data or errors.raise("%s: cannot read a name, label or counter: %s", owner, problem)
end

---@param calls table[] what each thread's last call reported
---@return pcrun.UserCounter[]
local function sum_counters(calls)
  local by_name = {}
  for _, call in ipairs(calls) do
    for _, counter in ipairs(call.list) do
      local name = counter.name or ""
      local sum = by_name[name] or tables.merge({}, counter, { name = name, value = 0.0 })
      sum.value = sum.value and counter.value and sum.value + counter.value
      by_name[name] = sum
    end
  end
  return tables.map(tables.keys(by_name), function(name)
    return by_name[name]
  end)
end

---@param info pcrun.JobInfo
---@param case pcrun.SuiteCase
---@param calls table[]
local function add_reported(info, case, calls)
  local first = calls[1]
  info.label, info.batch = tables.column(calls, "label")[1], first.batch ~= 1 and first.batch or nil
  info.growth = case.curve
    and { series = case.series, curve = case.curve, n = first.n, term = first.term }
  for _, counter in ipairs(sum_counters(calls)) do
    local amount = counter.is_rate and not counter.is_inverted and AMOUNT_OF[counter.name]
    if not amount then
      info.counters = tables.append(info.counters or {}, { counter })
    elseif (counter.value or 0) > 0 then
      info[amount] = math.tointeger(counter.value) or counter.value
    end
  end
end

---@type pcrun.WorkloadKind
local SUITE_CASE = {
  name = "native",
  repeatable = true,
  threaded = true,
  accepts = function()
    return {}
  end,
  prepare = function(self, options)
    local case = self.suite_case
    if options.is_by_hand and self.threads then
      errors.raise("%s runs on %d threads, so only a verb can run it", self.name, self.threads)
    end
    local spec = specification.new(self, options, { case = case.name })
    local describe = spec.describe
    function spec.describe(statements, read_as)
      local info, calls = describe(statements, read_as), {}
      info.params, info.asked = {}, {}
      for _, said in ipairs(statements) do
        calls[#calls + 1] = said.conclusion and decode(self.name, said.conclusion)
      end
      if calls[1] then
        add_reported(info, case, calls)
      end
      return info
    end
    return core.native_job(spec, self.loaded:address(SYMBOL))
  end,
}

---@param loaded pcrun.Loaded
---@param case pcrun.SuiteCase
---@return pcrun.Workload
function suite.workload(loaded, case)
  return workload.new(SUITE_CASE, {
    name = case.name,
    symbol = case.name,
    loaded = loaded,
    suite_case = case,
    threads = case.threads > 1 and case.threads or nil,
    has_manual_time = case.has_manual_time,
  })
end

---In a worker, for `cases`.
---@param file string
---@param title string
---@return pcrun.SuiteCase[]
function suite.list_for_parent(file, title)
  local spec = { name = title, parameters = {} }
  function spec.describe(statements)
    return decode(title, statements[1].conclusion).list
  end
  local job <close> = core.native_job(spec, loaded_files.open(file, title):address(SYMBOL))
  return job:info()
end

---@type table<pcrun.Loaded, pcrun.SuiteCase[]>
local cases_of = {}

---In the order of their registration; none if the library is no suite. Listing them runs the
---suite's main(), whose threads and variables are kept out of this process.
---@param loaded pcrun.Loaded
---@return pcrun.SuiteCase[]
function suite.cases(loaded)
  cases_of[loaded] = cases_of[loaded]
    or loaded.file and loaded:symbol(SYMBOL) and provider.ask_worker(
      loaded,
      "pcrun.workload.suite",
      "list_for_parent",
      loaded.file,
      loaded.title
    )
    or {}
  return cases_of[loaded]
end

return suite

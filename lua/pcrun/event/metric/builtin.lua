-- The built-in metrics. None names another, since a script may give any of these names a formula.

local builtin = {}

---@class pcrun.BuiltinMetric
---@field name string
---@field formula string|fun(pmus: pcrun.Pmus): string
---@field description string
---@field unit string?
---@field better "lower"|"higher"?
---@field is_share boolean? only 0 to 1 makes sense

---@type pcrun.BuiltinMetric[]
builtin.all = {
  {
    name = "ipc",
    formula = "instructions / cycles",
    description = "Instructions per cycle",
    better = "higher",
  },
  {
    name = "cpi",
    formula = "cycles / instructions",
    description = "Cycles per instruction",
    better = "lower",
  },
  {
    name = "ghz",
    formula = "cycles / task-clock",
    description = "The core's frequency while the code ran",
    unit = "GHz",
  },
  {
    name = "cpus-utilized",
    formula = "task-clock / time",
    description = "How many CPUs were kept busy",
  },
  {
    name = "bytes-per-second",
    formula = "1e9 * bytes / time",
    description = "Throughput, of a workload that states its bytes",
    unit = "B/s",
    better = "higher",
  },
  {
    name = "items-per-second",
    formula = "1e9 * items / time",
    description = "Throughput, of a workload that states its items",
    unit = "/s",
    better = "higher",
  },
}

---@param part string
---@param subject string
---@param formula string|fun(pmus: pcrun.Pmus): string
local function add_rates(part, subject, formula)
  local misses = {
    name = part .. "-miss-rate",
    formula = formula,
    description = ("Share of %s that missed"):format(subject),
    better = "lower",
    is_share = true,
  }
  table.insert(builtin.all, misses)
  table.insert(builtin.all, {
    name = part .. "-hit-rate",
    formula = function(pmus)
      return "1 - " .. builtin.formula(misses, pmus)
    end,
    description = ("Share of %s that hit"):format(subject),
    better = "higher",
    is_share = true,
  })
end

---On x86 the kernel's iTLB-loads are only the hits of the second-level TLB.
---@param pmus pcrun.Pmus
---@return string
local function itlb_formula(pmus)
  local core = pmus:cores()[1]
  local is_x86 = core and core:read("format", "cmask")
  return "iTLB-load-misses / " .. (is_x86 and "(iTLB-loads + iTLB-load-misses)" or "iTLB-loads")
end

---AMD is known by its twelve-bit codes.
---@param pmus pcrun.Pmus
---@return boolean
function builtin.is_amd(pmus)
  local core = pmus:cores()[1]
  return core ~= nil and core:read("format", "event") == "config:0-7,32-35"
end

---On AMD, dTLB-loads are only the look-ups in the second level.
---@param pmus pcrun.Pmus
---@return string
local function dtlb_formula(pmus)
  return "dTLB-load-misses / " .. (builtin.is_amd(pmus) and "L1-dcache-loads" or "dTLB-loads")
end

add_rates("l1d", "level 1 data loads", "L1-dcache-load-misses / L1-dcache-loads")
add_rates("l1i", "level 1 code fetches", "L1-icache-load-misses / L1-icache-loads")
add_rates("llc", "last-level cache loads", "LLC-load-misses / LLC-loads")
add_rates("dtlb", "data TLB look-ups", dtlb_formula)
add_rates("itlb", "instruction TLB look-ups", itlb_formula)
add_rates("branch", "branch predictions", "branch-misses / branches")

for _, row in ipairs {
  { "retiring", "that did useful work", "higher" },
  { "bad-speculation", "lost to wrong guesses", "lower" },
  { "frontend-bound", "with no instruction fetched and decoded", "lower" },
  { "backend-bound", "that waited for data or a unit", "lower" },
} do
  table.insert(builtin.all, {
    name = row[1],
    formula = function(pmus)
      return require("pcrun.event.topdown").formula(pmus, row[1])
    end,
    description = "Share of issue slots " .. row[2],
    better = row[3],
  })
end

---@type table<string, pcrun.BuiltinMetric>
local by_name = {}
for _, metric in ipairs(builtin.all) do
  by_name[metric.name] = metric
end

---@param name string in any mix of cases
---@return pcrun.BuiltinMetric?
function builtin.find(name)
  return by_name[name:lower()]
end

---@param metric pcrun.BuiltinMetric
---@param pmus pcrun.Pmus
---@return string
function builtin.formula(metric, pmus)
  local formula = metric.formula
  return type(formula) == "string" and formula or formula(pmus)
end

return builtin

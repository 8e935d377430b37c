-- Names of the form cache[-operation][-result], and their configs.

local errors = require "pcrun.base.errors"

local cache = {}

---In the kernel's order. `operations` are those that perf allows.
local CACHES = {
  { "L1-dcache", "l1-d", "l1d", "L1-data", title = "Level 1 data cache", operations = "012" },
  { "L1-icache", "l1-i", "l1i", "L1-instruction", title = "Level 1 code cache", operations = "02" },
  { "LLC", "L2", title = "Last-level cache", operations = "012" },
  { "dTLB", "d-tlb", "Data-TLB", title = "Data TLB", operations = "012" },
  { "iTLB", "i-tlb", "Instruction-TLB", title = "Instruction TLB", operations = "0" },
  { "branch", "branches", "bpu", "btb", "bpc", title = "Branch predictor", operations = "0" },
  { "node", title = "Local NUMA memory", operations = "012" },
}
local OPERATIONS = {
  { "load", "loads", "read" },
  { "store", "stores", "write" },
  { "prefetch", "prefetches", "speculative-read", "speculative-load" },
}
local RESULTS = { { "refs", "Reference", "ops", "access" }, { "misses", "miss" } }

---Takes one of the spellings in `rows`, and the hyphen after it, off the front of `text`.
---@param rows string[][]
---@param text string
---@return integer? number the row's, from 0
---@return string rest
local function take(rows, text)
  for index, spellings in ipairs(rows) do
    for _, spelling in ipairs(spellings) do
      if text:sub(1, #spelling + 1) == spelling:lower() .. "-" then
        return index - 1, text:sub(#spelling + 2)
      end
    end
  end
  return nil, text
end

---@param name string
---@return integer?
function cache.config_of(name)
  local id, rest = take(CACHES, name:lower() .. "-")
  if not id then
    return nil
  end
  local operation, result
  operation, rest = take(OPERATIONS, rest)
  result, rest = take(RESULTS, rest)
  if not operation then
    operation, rest = take(OPERATIONS, rest)
  end
  if rest ~= "" then
    return nil
  end
  operation = operation or 0
  if not CACHES[id + 1].operations:find(tostring(operation)) then
    local missing = OPERATIONS[operation + 1][2]
    errors.raise("there is no event '%s': %s has no %s", name, CACHES[id + 1][1], missing)
  end
  return id | operation << 8 | (result or 0) << 16
end

---@param config integer
---@return string? name as perf prints it
---@return string? description
function cache.describe(config)
  local row, operation = CACHES[(config & 0xff) + 1], OPERATIONS[(config >> 8 & 0xff) + 1]
  if not row or not operation or config >> 16 > 1 then
    return nil
  elseif config >> 16 == 0 then
    return row[1] .. "-" .. operation[2], ("%s: %s"):format(row.title, operation[2])
  end
  local name = ("%s-%s-misses"):format(row[1], operation[1])
  return name, ("%s: %s that missed"):format(row.title, operation[2])
end

---@return integer[]
function cache.configs()
  local configs = {}
  for index, row in ipairs(CACHES) do
    for operation in row.operations:gmatch "." do
      configs[#configs + 1] = index - 1 | tonumber(operation) << 8
      configs[#configs + 1] = configs[#configs] | 1 << 16
    end
  end
  return configs
end

return cache

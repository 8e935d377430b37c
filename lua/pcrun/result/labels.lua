-- What cases, parts and parameters are called in a report.

local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local labels = {}

---The unit that a parameter's name implies.
---@param key string
---@return string?
function labels.unit_of(key)
  return (key == "bytes" or key:find "[_-]bytes$") and "B" or nil
end

---A parameter's value: "16 KiB" for `bytes`, "100,001" for `n`.
---@param key string
---@param value any
---@return string
function labels.param(key, value)
  if math.type(value) == "float" and not math.tointeger(value) then
    return numbers.exact(value)
  elseif type(value) == "number" then
    return numbers.quantity(math.tointeger(value) or value, labels.unit_of(key))
  elseif type(value) == "table" then
    return text.plain(require("pcrun.base.json").encode(value))
  end
  return value == nil and "" or text.plain(value)
end

---The sorted names of the parameters that differ between cases, and of those that do not.
---@param cases pcrun.Case[]
---@return string[] varying
---@return string[] fixed
function labels.parameters(cases)
  local first, differs = {}, {}
  for _, case in ipairs(cases) do
    for key, value in pairs(case.params or {}) do
      if first[key] == nil then
        first[key] = value
      elseif type(value) == "table" then
        differs[key] = differs[key] or labels.param(key, value) ~= labels.param(key, first[key])
      else
        differs[key] = differs[key] or value ~= first[key]
      end
    end
  end
  local varying, fixed = {}, {}
  for _, key in ipairs(tables.keys(first)) do
    local shared = not differs[key]
    for _, case in ipairs(cases) do
      shared = shared and (case.params or {})[key] ~= nil
    end
    table.insert(shared and fixed or varying, key)
  end
  return varying, fixed
end

---A case by name and parameters, or a part by its CPU, thread or time.
---@param case table a case, a part, or anything with a name or params
---@param keys string[]? the parameters to name; by default all
---@return string
function labels.case(case, keys)
  local words, params = {}, case.params or {}
  if case.start or case.time and not case.name then
    words[1] = numbers.number((case.time or case.start) / 1e9, 3) .. " s"
  end
  words[#words + 1] = case.name and text.plain(case.name)
  words[#words + 1] = case.tid and "tid " .. text.plain(case.tid)
  words[#words + 1] = case.cpu and "CPU " .. text.plain(case.cpu)
  for _, key in ipairs(keys or tables.keys(params)) do
    if params[key] ~= nil then
      words[#words + 1] = text.plain(key) .. "=" .. labels.param(key, params[key])
    end
  end
  return table.concat(words, ", ")
end

---The value of a field that all cases agree on.
---@param cases pcrun.Case[]
---@param field string
---@return any
function labels.shared(cases, field)
  local value = cases[1] and cases[1][field]
  for _, case in ipairs(cases) do
    if case[field] ~= value then
      return nil
    end
  end
  return value
end

---How a case ran or ended, for each field that says something unusual.
---@param case table
---@return { field: string, text: string }[]
function labels.circumstances(case)
  local list = {}
  local function add(field, is_unusual, pattern)
    list[#list + 1] = is_unusual
        and { field = field, text = pattern:format(text.plain(case[field])) }
      or nil
  end
  add("passes", (case.passes or 1) > 1, "counted in %s runs")
  add("signal", case.signal, "killed by %s")
  add("exit", (case.exit or 0) ~= 0, "exit status %s")
  return list
end

---A machine in a line: "AMD EPYC, 2 CPUs, x86_64, Linux 6.1.0, virtual".
---@param machine table<string, any>
---@return string
function labels.machine(machine)
  local facts = { machine.cpu and text.plain(machine.cpu) }
  facts[#facts + 1] = machine.cpus
    and text.plain(machine.cpus) .. (machine.cpus == 1 and " CPU" or " CPUs")
  facts[#facts + 1] = machine.arch and text.plain(machine.arch)
  facts[#facts + 1] = machine.kernel and "Linux " .. text.plain(machine.kernel)
  facts[#facts + 1] = machine.virtual and "virtual" or nil
  return table.concat(facts, ", ")
end

return labels

-- What cases, parts and parameters are called in a report.

local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local labels = {}

local MOST_FILLINGS = 4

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
  return value == nil and "" or value == "" and "''" or text.plain(value)
end

---The sorted names of the parameters that differ between cases, and of those that do not.
---@param cases pcrun.Case[]
---@return string[] varying
---@return string[] fixed
function labels.parameters(cases)
  local keys, varying, fixed = {}, {}, {}
  for _, case in ipairs(cases) do
    tables.merge(keys, case.params)
  end
  for _, key in ipairs(tables.keys(keys)) do
    local first, is_shared = (cases[1].params or {})[key], true
    for _, case in ipairs(cases) do
      local value = (case.params or {})[key]
      local is_alike = type(value) == "table"
        and labels.param(key, value) == labels.param(key, first)
      is_shared = is_shared and (case == cases[1] or value == first or is_alike)
    end
    table.insert(is_shared and fixed or varying, key)
  end
  return varying, fixed
end

---Adds a fact in words, if there is one.
---@param words string[]
---@param pattern string
---@param fact any
local function add(words, pattern, fact)
  if fact then
    table.insert(words, pattern:format(text.plain(fact)))
  end
end

---False for a key of the sweep that places the case, but that its workload never read.
---@param case table
---@param key string
---@return boolean
function labels.reads(case, key)
  return not (case.unread and tables.positions(case.unread)[key])
end

---What a command's {key} stood for in some cases: "6", or "{1,6,9}", or "{1,2,...,9}".
---@param key string
---@param cases table[]
---@return string?
local function filling(key, cases)
  local values = tables.distinct(tables.map(cases, function(case)
    local value = (case.params or {})[key]
    if type(value) == "table" then
      return table.concat(tables.map(value, tostring), " ")
    end
    return value ~= nil and tostring(math.type(value) and math.tointeger(value) or value) or nil
  end))
  if #values > MOST_FILLINGS then
    values = { values[1], values[2], "...", values[#values] }
  end
  return values[2] and "{" .. table.concat(values, ",") .. "}" or values[1]
end

---A name as a person would write it: its parameters filled in, and no '\'' for an apostrophe.
---@param name string
---@param cases table[]
---@return string
---@return string[] keys those that were filled
local function readable(name, cases)
  local keys = {}
  name = text.plain(name):gsub("'\\''", "\0"):gsub("'([^']*)'", function(word)
    return word:find "\0" and not word:find '"' and '"' .. word .. '"' or nil
  end)
  name = name:gsub("\0", "'"):gsub("(%$?){([%a_][%w_]*)(%.*)}", function(dollar, key, dots)
    local value = dollar == "" and (dots == "" or dots == "...") and filling(key, cases) or nil
    keys[#keys + 1] = value and key
    return value
  end)
  return name, tables.distinct(keys)
end

---A case by name and parameters, or a part by its CPU, thread or time.
---@param case table a case, a part, or anything with a name or params
---@param keys string[]? the parameters to name; by default all
---@param cases table[]? those that the label stands for, which fill in a command's {key}
---@return string
function labels.case(case, keys, cases)
  local words, params, name, filled = {}, case.params or {}, case.name, {}
  if name and cases then
    name, filled = readable(name, cases)
  end
  -- Two values in one name may run together, so only a lone one goes without saying.
  local said = not filled[2] and filled[1]
  if case.start or case.time and not case.name then
    words[1] = numbers.number((case.time or case.start) / 1e9, 3) .. " s"
  end
  add(words, "%s", name)
  add(words, "tid %s", case.tid)
  add(words, "CPU %s", case.cpu)
  for _, key in ipairs(keys or tables.keys(params)) do
    if params[key] ~= nil and key ~= said and labels.reads(case, key) then
      words[#words + 1] = text.plain(key) .. "=" .. labels.param(key, params[key])
    end
  end
  return table.concat(words, ", ")
end

---One case as a person would name it: "gzip -6" for "gzip -{level}, level=6".
---@param case table
---@param keys string[]?
---@return string
function labels.filled(case, keys)
  return labels.case(case, keys, { case })
end

---A case by name and by its whole point of the sweep, which is how it is chosen.
---@param case table
---@return string
function labels.point(case)
  return labels.case { name = case.name, params = case.params }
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
  local function note(field, is_unusual, pattern)
    if is_unusual then
      table.insert(list, { field = field, text = pattern:format(text.plain(case[field])) })
    end
  end
  note("passes", (case.passes or 1) > 1, "counted in %s runs")
  note("signal", case.signal, "killed by %s")
  note("exit", (case.exit or 0) ~= 0, "exit status %s")
  return list
end

---A machine in a line: "AMD EPYC, 2 CPUs, x86_64, Linux 6.1.0, virtual".
---@param machine table<string, any>
---@return string
function labels.machine(machine)
  local facts = {}
  add(facts, "%s", machine.cpu)
  add(facts, machine.cpus == 1 and "%s CPU" or "%s CPUs", machine.cpus)
  add(facts, "%s", machine.arch)
  add(facts, "Linux %s", machine.kernel)
  add(facts, "virtual", machine.virtual)
  return table.concat(facts, ", ")
end

return labels

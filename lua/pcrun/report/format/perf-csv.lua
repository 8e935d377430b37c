-- The layout of `perf stat -x` in perf 6.1: no header, and no quoting.

local format = require("pcrun").format

local WHOLE_UNITS = { [""] = true, ns = true, B = true, simulated = true }

---@param value number
---@param decimals integer
---@return string
local function fixed(value, decimals)
  return (format.number(value, decimals):gsub(",", ""))
end

---A name that some other program chose must not add a column, or be taken for a formula.
---@param name string
---@param separator string
---@return string
local function as_text(name, separator)
  return (format.text(name):gsub(separator:gsub("%p", "%%%0"), "_"):gsub("^[-=+@]", "'%0"))
end

---@param line pcrun.PerfLine
---@return string
local function count_of(line)
  local is_whole = WHOLE_UNITS[line.unit]
  if math.type(line.count) == "integer" and is_whole then
    return ("%d"):format(line.count)
  end
  return line.count and fixed(line.count, is_whole and 0 or 2) or line.gap or ""
end

---@param line pcrun.PerfLine
---@param separator string
---@return string[]
local function fields_of(line, separator)
  local fields, beside = {}, line.beside
  local function add(text)
    if text then
      table.insert(fields, text)
    end
  end
  add(line.interval and ("%16s"):format(fixed(line.interval, 9)))
  add(line.is_summary and ("%16s"):format "summary")
  add(line.cpu and "CPU" .. line.cpu)
  add(line.thread and as_text(line.thread, separator))
  add(count_of(line))
  add(format.text(line.unit or ""))
  add(format.text(line.event or ""))
  add(line.cgroup and as_text(line.cgroup, separator))
  add(line.spread and fixed(line.spread, 2) .. "%")
  add(line.running and fixed(line.running, 0) or "")
  add(line.coverage and fixed(line.coverage, 2) or "")
  add(beside and beside.value and fixed(beside.value, beside.decimals) or "")
  add(beside and format.text(beside.unit) or "")
  return fields
end

---@param result pcrun.Result
---@param out pcrun.Out
---@param separator string? a comma by default
return function(result, out, separator)
  separator = separator or ","
  if out.file and out.first then
    out:write("# started on ", os.date "%a %b %e %H:%M:%S %Y", "\n\n")
  end
  for _, line in ipairs(format.perf_lines(result)) do
    out:write(table.concat(fields_of(line, separator), separator), "\n")
  end
end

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

---The fields that say when and where, and a function that adds another.
---@param line pcrun.PerfLine
---@param separator string
---@return string[]
---@return fun(text: string|false|nil)
local function place_of(line, separator)
  local fields = {}
  local function add(text)
    if text then
      table.insert(fields, text)
    end
  end
  add(line.interval and ("%16s"):format(fixed(line.interval, 9)))
  add(line.is_summary and ("%16s"):format "summary")
  add(line.cpu and "CPU" .. line.cpu)
  add(line.thread and as_text(line.thread, separator))
  add(line.place and format.text(line.place))
  add(line.cpus and tostring(line.cpus))
  return fields, add
end

---@param line pcrun.PerfLine
---@param separator string
---@return string[]
local function fields_of(line, separator)
  local fields, add = place_of(line, separator)
  local beside = line.beside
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

---@param line pcrun.MetricLine
---@param separator string
---@return string
local function header_of(line, separator)
  local titles, add = place_of({}, separator)
  add((line.interval or line.is_summary) and " time")
  add(line.cpu and "cpu" or line.thread and "comm-pid" or line.per)
  add(line.per and "cpus")
  for _, figure in ipairs(line.figures) do
    add(as_text(figure.title, separator))
  end
  add ""
  return table.concat(titles, separator)
end

---One header, and then the figures. As in perf, each line ends with the separator.
---@param case pcrun.Case
---@param out pcrun.Out
---@param separator string
local function write_metrics(case, out, separator)
  for _, line in ipairs(format.metric_lines(case)) do
    local header = header_of(line, separator)
    if header ~= out.state.metrics_header then
      out:write(header, "\n")
      out.state.metrics_header = header
    end
    local fields, add = place_of(line, separator)
    for _, figure in ipairs(line.figures) do
      add(figure.value and fixed(figure.value, figure.decimals) or "")
    end
    add ""
    out:write(table.concat(fields, separator), "\n")
  end
end

---@param result pcrun.Result
---@param out pcrun.Out
---@param separator string? a comma by default
---@param is_metric_only boolean?
return function(result, out, separator, is_metric_only)
  separator = separator or ","
  if out.file and out.first then
    out:write("# started on ", os.date "%a %b %e %H:%M:%S %Y", "\n\n")
  end
  if is_metric_only then
    for _, case in ipairs(result.cases) do
      write_metrics(case, out, separator)
    end
    return
  end
  for _, line in ipairs(format.perf_lines(result)) do
    out:write(table.concat(fields_of(line, separator), separator), "\n")
  end
end

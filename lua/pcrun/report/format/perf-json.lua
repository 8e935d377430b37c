-- The layout of `perf stat -j` in perf 6.1: one object a line, its keys in perf's order.

local format = require("pcrun").format

---@param value number
---@param decimals integer
---@return string
local function fixed(value, decimals)
  return (format.number(value, decimals):gsub(",", ""))
end

---@param line pcrun.PerfLine
---@return string
local function count_of(line)
  if math.type(line.count) == "integer" then
    return ("%d.000000"):format(line.count)
  end
  return line.gap or fixed(line.count, 6)
end

---The members that say when and where, and a function that adds another.
---@param line pcrun.PerfLine
---@return string[]
---@return fun(key: string?, json: string?)
local function place_of(line)
  local members = {}
  local function add(key, json)
    if json then
      table.insert(members, ("%s : %s"):format(format.json(key), json))
    end
  end
  add("interval", line.interval and fixed(line.interval, 9))
  add("cpu", line.cpu and format.json(tostring(line.cpu)))
  add("thread", line.thread and format.json(line.thread))
  add(line.per, line.place and format.json(line.place))
  add("aggregate-number", line.cpus and tostring(line.cpus))
  return members, add
end

---@param line pcrun.MetricLine
---@return string[]
local function figures_of(line)
  local members, add = place_of(line)
  for _, figure in ipairs(line.figures) do
    add(figure.title, format.json(figure.value and fixed(figure.value, figure.decimals) or ""))
  end
  return members
end

---@param line pcrun.PerfLine
---@return string[]
local function members_of(line)
  local members, add = place_of(line)
  local beside = line.beside or { value = 0, unit = "" }
  if line.event then
    add("counter-value", format.json(count_of(line)))
    add("unit", format.json(line.unit))
    add("event", format.json(line.event))
    add("cgroup", line.cgroup and format.json(line.cgroup))
    add("variance", line.spread and fixed(line.spread, 2))
    add("event-runtime", fixed(line.running, 0))
    add("pcnt-running", fixed(line.coverage, 2))
  end
  add("metric-value", beside.value and fixed(beside.value, 6) or "null")
  add("metric-unit", format.json(beside.unit))
  return members
end

---@param result pcrun.Result
---@param out pcrun.Out
---@param is_metric_only boolean?
return function(result, out, _, is_metric_only)
  if out.file and out.first then
    out:write("# started on ", os.date "%a %b %e %H:%M:%S %Y", "\n\n")
  end
  if is_metric_only then
    for _, case in ipairs(result.cases) do
      for _, line in ipairs(format.metric_lines(case)) do
        out:write("{", table.concat(figures_of(line), ", "), "}\n")
      end
    end
    return
  end
  for _, line in ipairs(format.perf_lines(result)) do
    out:write("{", table.concat(members_of(line), ", "), "}\n")
  end
end

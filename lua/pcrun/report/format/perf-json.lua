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

---@param line pcrun.PerfLine
---@return string[]
local function members_of(line)
  local members, beside = {}, line.beside or { value = 0, unit = "" }
  local function add(key, json)
    if json then
      table.insert(members, ('"%s" : %s'):format(key, json))
    end
  end
  add("interval", line.interval and fixed(line.interval, 9))
  add("cpu", line.cpu and format.json(tostring(line.cpu)))
  add("thread", line.thread and format.json(line.thread))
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
return function(result, out)
  if out.file and out.first then
    out:write("# started on ", os.date "%a %b %e %H:%M:%S %Y", "\n\n")
  end
  for _, line in ipairs(format.perf_lines(result)) do
    out:write("{", table.concat(members_of(line), ", "), "}\n")
  end
end

-- The title and the tables of any result, as cells for a format to lay out.

local grid = require "pcrun.report.text.grid"
local labels = require "pcrun.result.labels"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

local per_unit = require("pcrun.result.case").per

local overview = {}

local MOST_FUNCTIONS = 50

---@class pcrun.Table: pcrun.Layout
---@field title string?
---@field rows pcrun.Cell[][]

local counted = numbers.counted

---What is true of every case. The notes have the circumstances that are true of only some.
---@param result pcrun.Result
---@return string
local function circumstances(result)
  local cases = result.cases
  local iterations = result.kind ~= "bench" and labels.shared(cases, "iterations") or 1
  local amount = iterations ~= 1 and counted(iterations, "iteration") or nil
  local items = labels.shared(cases, "items") or 0
  if items > 1 then
    amount = (amount and amount .. " of " or "") .. counted(items, "item")
  end
  local facts = { amount }
  for _, fact in ipairs(labels.circumstances(cases[1])) do
    if labels.shared(cases, fact.field) then
      table.insert(facts, fact.text)
    end
  end
  return table.concat(facts, ", ")
end

---The name, parameters and circumstances that all of a result's cases share. It may be empty.
---@param result pcrun.Result
---@return string
function overview.title(result)
  local first = result.cases[1]
  if not first then
    return ""
  end
  local name, facts = labels.shared(result.cases, "name"), circumstances(result)
  local _, fixed = labels.parameters(result.cases)
  local shared = { name = name, params = first.params, start = #result.cases == 1 and first.start }
  local title = labels.case(shared, fixed, result.cases)
  return title .. (facts == "" and "" or title == "" and facts or " (" .. facts .. ")")
end

---Which of "iteration" and "item" say something that the values themselves do not. Zeros only
---repeat the totals, so there must be some other number.
---@param result pcrun.Result
---@return ("iteration"|"item")[]
local function divisors(result)
  return tables.filter({ "iteration", "item" }, function(per)
    local has_many, is_telling = false, false
    for _, case in ipairs(result.cases) do
      local count = per == "item" and case.items or per == "iteration" and case.iterations or 1
      has_many = has_many or count > 1
      for _, entry in ipairs(case.values) do
        is_telling = is_telling or (per_unit(result, case, entry, per) or 0) ~= 0
      end
    end
    return has_many and is_telling and not (per == "iteration" and result.kind == "bench")
  end)
end

---@param entry pcrun.Entry
---@return string
local function remark(entry)
  local remarks = {}
  if entry.status == "scaled" then
    remarks[1] = entry.coverage and "scaled from " .. numbers.percent(entry.coverage) or "scaled"
  elseif entry.status == "simulated" then
    remarks[1] = "simulated"
  end
  if entry.value and (entry.levels == "user" or entry.levels == "kernel") then
    remarks[#remarks + 1] = entry.levels .. " only"
  end
  return table.concat(remarks, ", ")
end

---A lone case reads best with a row a value.
---@param result pcrun.Result
---@return pcrun.Table
local function of_one_case(result)
  local case, rows = result.cases[1], {}
  local pers = divisors(result)
  if #pers > 0 then
    rows[1] = { "", "total", "per " .. pers[1], pers[2] and "per " .. pers[2] }
  end
  for _, entry in ipairs(case.values) do
    local row = { entry.name, { numbers.value(entry), style = not entry.value and "dim" or nil } }
    for _, per in ipairs(pers) do
      local share = per_unit(result, case, entry, per)
      row[#row + 1] = share and numbers.quantity(share, entry.unit) or ""
    end
    row[#row + 1] = { remark(entry), style = "yellow" }
    rows[#rows + 1] = row
  end
  return { rows = rows, align = "ln" .. ("n"):rep(#pers) .. "l", header = #pers > 0 }
end

---@param result pcrun.Result
---@return pcrun.Table
local function of_functions(result)
  local all = result.functions
  local shown = { table.unpack(all, 1, math.min(#all, MOST_FUNCTIONS)) }
  local values, rows = grid.build(result, { cases = shown }), {}
  for at, cells in ipairs(values) do
    local row, own =
      shown[at - 1],
      { table.concat(result.by_view or { "function" }, " / "), "object", "share", "samples" }
    if row then
      local object = tostring(row.object or ""):match "[^/]*$"
      own = { row.name, object, numbers.percent(row.share or 0), numbers.number(row.samples or 0) }
    end
    if result.simulation then
      table.remove(own)
    end
    rows[at] = tables.append(own, { table.unpack(cells, 2) })
  end
  local title = ("%s on %s, %s lost, %s throttled"):format(
    counted(result.count or 0, "sample"),
    result.on,
    numbers.number(result.lost or 0),
    numbers.number(result.throttled or 0)
  )
  title = result.simulation and ("%s by function, simulated"):format(result.on) or title
  local cut = #all > #shown and ("; the first %d of %s"):format(#shown, counted(#all, "function"))
  return { title = title .. (cut or ""), rows = rows, align = "lln", header = true, keys = 1 }
end

---"per iteration" for a benchmark, unless it has only ratios and levels, which are not divided.
---@param result pcrun.Result
---@return string?
local function title_of_values(result)
  for _, case in ipairs(result.cases) do
    for _, entry in ipairs(case.values) do
      if result.kind == "bench" and per_unit(result, case, entry, "iteration") then
        return "per iteration"
      end
    end
  end
end

---As columns, the quantiles of `latency` would push the tail off the page.
---@param result pcrun.Result
---@param quantiles pcrun.Value[]
---@return pcrun.Table
local function of_calls(result, quantiles)
  local lines, is_named = {}, not labels.shared(result.cases, "name")
  for _, value in ipairs(quantiles) do
    for _, case in ipairs(result.cases) do
      local name = is_named and value.name .. " of " .. labels.filled(case, {}) or value.name
      table.insert(lines, { name = name, case = case, entry = value[case] })
    end
  end
  local rows, layout = grid.build(result, { lines = lines, columns = grid.judged_columns "value" })
  return tables.merge(layout, { title = "single calls", rows = rows })
end

---The values, the same per iteration and per item, the parts, and a profile's functions.
---@param result pcrun.Result
---@return pcrun.Table[]
function overview.of(result)
  local cases, list = result.cases, {}
  local function add_grid(title, options)
    local rows, layout = grid.build(result, options)
    if not title or #rows[1] > layout.keys then
      table.insert(list, tables.merge(layout, { title = title, rows = rows }))
    end
  end
  if #cases > 1 or #cases == 1 and result.kind == "bench" then
    local values, quantiles = {}, {}
    for _, value in ipairs(grid.values(cases)) do
      table.insert(value.first.quantile and quantiles or values, value)
    end
    add_grid(title_of_values(result), { values = values })
    if quantiles[1] then
      table.insert(list, of_calls(result, quantiles))
    end
    for _, per in ipairs(divisors(result)) do
      add_grid("per " .. per, { values = values, per = per })
    end
  elseif #cases == 1 and #cases[1].values > 0 then
    list[1] = of_one_case(result)
  end
  local varying = labels.parameters(cases)
  for _, case in ipairs(cases) do
    if case.parts and #case.parts > 0 then
      local whose = #cases > 1 and " of " .. labels.filled(case, varying) or ""
      add_grid("parts" .. whose, { cases = case.parts })
    end
  end
  if result.functions then
    table.insert(list, of_functions(result))
  end
  return list
end

return overview

-- CSV with a row for each value, so that every number keeps its status and unit.
-- Times are nanoseconds and sizes are bytes. A value that was not measured is empty.

local format = require("pcrun").format

local function words(text)
  local list = {}
  for word in text:gmatch "%S+" do
    list[#list + 1], list[word] = word, true
  end
  return list
end

-- These tell a part or a function from its case's total, and appear only when a row has them.
local PLACES = words "part cpu tid start function object"
local ALWAYS = words [[name value unit status reason iterations items low high ratio ratio_low
  ratio_high verdict coverage levels result]]

---Each value as one cell, under a key that has a prefix.
---@param row table
---@param prefix string
---@param values table<string, any>?
local function add_cells(row, prefix, values)
  for key, value in pairs(values or {}) do
    row[prefix .. key] = type(value) == "table" and format.json(value) or value
  end
end

---@param rows table[]
---@param place table the columns that say whose values these are
---@param values pcrun.Entry[]
local function add_rows(rows, place, values)
  for _, entry in ipairs(values) do
    local change = entry.change or {}
    local row = {
      ratio = change.ratio,
      ratio_low = change.low,
      ratio_high = change.high,
      verdict = change.verdict,
    }
    for _, column in ipairs(ALWAYS) do
      row[column] = row[column] or entry[column]
    end
    rows[#rows + 1] = setmetatable(row, { __index = place })
  end
end

---@param rows table[]
---@param case pcrun.Case
---@param number integer
local function add_case(rows, case, number)
  local place = { case = case.name, start = case.start, result = number }
  place.iterations, place.items = case.iterations, case.items
  add_cells(place, "params.", case.params)
  add_rows(rows, place, case.values)
  if case.error then
    add_rows(rows, place, { { name = "error", status = "not-counted", reason = case.error } })
  end
  for _, part in ipairs(case.parts or {}) do
    local within = { part = part.name, cpu = part.cpu, tid = part.tid, start = part.start }
    add_rows(rows, setmetatable(within, { __index = place }), part.values)
  end
end

---@param rows table[]
---@param profile pcrun.Result
---@param number integer
local function add_profile(rows, profile, number)
  local function counts(from, ...)
    local values = {}
    for index, name in ipairs { ... } do
      values[index] =
        { name = name, value = from[name], status = profile.simulation and "simulated" or "exact" }
    end
    return values
  end
  add_rows(rows, { result = number }, counts(profile, "count", "lost", "throttled"))
  for _, row in ipairs(profile.functions or {}) do
    local place = { ["function"] = row.name, object = row.object, result = number }
    add_rows(rows, place, counts(row, "samples", "share"))
    add_rows(rows, place, row.values)
  end
end

---@param holders table[]
---@param field string
---@return string[] keys that the field has in any of them, sorted
local function keys_in(holders, field)
  local keys, is_listed = {}, {}
  for _, holder in ipairs(holders) do
    for key in pairs(holder[field] or {}) do
      if not is_listed[key] then
        keys[#keys + 1], is_listed[key] = tostring(key), true
      end
    end
  end
  table.sort(keys)
  return keys
end

---@param results pcrun.Result[]
---@param rows table[]
---@return string[] columns
---@return string header
local function layout(results, rows)
  local columns, titles, cases = { "case" }, { "case" }, {}
  for _, result in ipairs(results) do
    table.move(result.cases, 1, #result.cases, #cases + 1, cases)
  end
  for _, key in ipairs(keys_in(cases, "params")) do
    local is_taken = key == "case" or PLACES[key] or ALWAYS[key] or key:find "^meta%."
    columns[#columns + 1] = "params." .. key
    titles[#titles + 1] = format.escape.csv(is_taken and "params." .. key or key)
  end
  for _, column in ipairs(PLACES) do
    for _, row in ipairs(rows) do
      if row[column] ~= nil then
        columns[#columns + 1], titles[#titles + 1] = column, column
        break
      end
    end
  end
  table.move(ALWAYS, 1, #ALWAYS, #columns + 1, columns)
  table.move(ALWAYS, 1, #ALWAYS, #titles + 1, titles)
  for _, key in ipairs(keys_in(results, "meta")) do
    table.insert(columns, "meta." .. key)
    table.insert(titles, format.escape.csv("meta." .. key))
  end
  return columns, table.concat(titles, ",")
end

---@param out pcrun.Out
return function(_, out)
  -- Results that are reported together share one header.
  if out.index > 1 then
    return
  end
  local rows, state = {}, out.state
  for _, each in ipairs(out.results) do
    local first = #rows + 1
    state.csv_results = (state.csv_results or 0) + 1
    for _, case in ipairs(each.cases) do
      add_case(rows, case, state.csv_results)
    end
    if each.kind == "profile" then
      add_profile(rows, each, state.csv_results)
    end
    for index = first, #rows do
      add_cells(rows[index], "meta.", each.meta)
    end
  end

  local columns, header = layout(out.results, rows)
  if header ~= state.csv_header then
    out:write(state.csv_header and "\n" or "", header, "\n")
    state.csv_header = header
  end
  for _, row in ipairs(rows) do
    local cells = {}
    for index, column in ipairs(columns) do
      cells[index] = format.escape.csv(row[column])
    end
    out:write(table.concat(cells, ","), "\n")
  end
end

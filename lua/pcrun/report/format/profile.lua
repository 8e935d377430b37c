-- Where a profile's samples fell, for a person to read. A third argument picks another view:
--   pc.format.named "profile"(profile, out, { by = "line", symbol = "lookup", top = 50 })

local format = require("pcrun").format

local INDENT, BAR_WIDTH = 2, 8
local MOST_ROWS, MOST_ROWS_BESIDE = 20, 5
local LEAST_SHARE, LEAST_SHARE_BESIDE = 0.001, 0.02

local NOT_SIMULATED = { time = true, caller = true, region = true, field = true, source = true }

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

---@class pcrun.ProfileView
---@field by string? a view, or "time"; by default functions, with the hottest lines and data
---@field on string? by default each trigger in turn
---@field symbol string?
---@field top integer? how many rows; 0 for all

---@param profile pcrun.Profile
---@return string
local function faults(profile)
  return (", %s lost%s, %s throttled"):format(
    format.number(profile.lost),
    (profile.skipped or 0) > 0 and (", %s skipped"):format(format.number(profile.skipped)) or "",
    format.number(profile.throttled)
  )
end

---@param path string?
---@return string
local function file_name(path)
  return path and path:match "^.*/(.+)" or path or ""
end

---@param share number
---@param out pcrun.Out
---@return pcrun.Cell
local function bar(share, out)
  local eighths = math.floor(share * BAR_WIDTH * 8 + 0.5)
  local whole = (out.unicode and "█" or "#"):rep(eighths // 8)
  return { whole .. (out.unicode and EIGHTHS[eighths % 8] or ""), style = "cyan" }
end

---The events and metrics that some row has a value for. The notes explain the others.
---@param rows { values: pcrun.Entry[] }[]
---@param on string? left out
---@return integer[] indices in a row's values
local function measured(rows, on)
  local indices = {}
  for index, entry in ipairs(rows[1].values) do
    for _, row in ipairs(rows) do
      if entry.name ~= on and row.values[index].value then
        indices[#indices + 1] = index
        break
      end
    end
  end
  return indices
end

---What each row is called, and where it is.
---@param rows pcrun.Row[]
---@param by string
---@param room integer
---@return string[] names
---@return string[] places
local function captions(rows, by, room)
  local names, places = {}, {}
  for index, row in ipairs(rows) do
    names[index], places[index] = row.name, file_name(row.object)
    if by == "line" then
      names[index] = row.file and file_name(row.file) .. ":" .. row.line or row.name
      places[index] = row.symbol or ""
    elseif by == "thread" then
      places[index] = tostring(row.tid)
    elseif by == "object" then
      names[index], places[index] = file_name(row.name), row.name:match "^(.*)/" or ""
    end
  end
  if by == "line" then
    return names, format.abridge(places, room // 2)
  end
  return format.abridge(names, room), places
end

local PLACE_TITLES = { line = "function", thread = "tid", object = "folder" }

---@param out pcrun.Out
---@param rows pcrun.Row[]
---@param by string
---@param trigger pcrun.Trigger
---@param options { brief: boolean?, symbol: string? }
local function write_rows(out, rows, by, trigger, options)
  -- The simulator gives whole counts, and no samples.
  local figure = trigger.samples > 0 and "samples" or "weight"
  local values = options.brief and {} or measured(rows, trigger.name)
  local names, places = captions(rows, by, out.width - 42 - math.min(#values, 2) * 6)
  local has_total, has_place, has_latency = false, false, false
  for index, row in ipairs(rows) do
    has_total, has_latency = has_total or row.total ~= nil, has_latency or row.latency ~= nil
    has_place = has_place or places[index] ~= ""
  end

  -- Columns with nothing in them are left out, so the bars and weights give way to the values.
  local roomy = #values == 0 or out.width >= 100 + 12 * #values
  local lines = {
    {
      has_total and "self" or "share",
      "",
      has_total and "total" or "",
      by == "caller" and options.symbol and "callers of " .. options.symbol or by,
      has_place and (PLACE_TITLES[by] or "object") or "",
      figure == "samples" and figure or trigger.name,
      has_latency and "latency" or "",
    },
  }
  for _, at in ipairs(values) do
    table.insert(lines[1], rows[1].values[at].name)
  end
  for index, row in ipairs(rows) do
    local line = {
      { format.percent(row.share), style = row.share >= 0.1 and "bold" or nil },
      roomy and bar(row.share, out) or "",
      row.total and format.percent(row.total.share) or "",
      names[index],
      { places[index], style = "dim" },
      format.number(row[figure]),
      row.latency and format.number(row.latency) or "",
    }
    for _, at in ipairs(values) do
      local entry = row.values[at]
      line[#line + 1] = entry.value and row.weight > 0 and format.value(entry) or "-"
    end
    lines[#lines + 1] = line
  end
  local layout =
    { align = "rlrllrn", header = true, indent = INDENT, keys = #values > 2 and 4 or nil }
  format.columns(out:write "\n", lines, layout)
end

---@generic T
---@param rows T[]
---@param most integer
---@param wanted fun(row: T): any
---@return T[]
local function first(rows, most, wanted)
  local chosen = {}
  for _, row in ipairs(rows) do
    if #chosen < most and wanted(row) then
      table.insert(chosen, row)
    end
  end
  return chosen
end

---The hottest rows, then the callers that most time passed through, then a sum of the rest.
---@param out pcrun.Out
---@param rows pcrun.Row[]
---@param trigger pcrun.Trigger
---@param view pcrun.ProfileView
local function write_view(out, rows, trigger, view)
  local shown = first(rows, view.top == 0 and #rows or view.top or MOST_ROWS, function(row)
    return view.top == 0 or row.weight > 0 and (view.top or row.share >= LEAST_SHARE)
  end)
  local rest = table.move(rows, #shown + 1, #rows, 1, {})
  local callers = first(rest, view.top and 0 or #rest, function(row)
    return row.total and row.total.share >= LEAST_SHARE_BESIDE
  end)
  table.sort(callers, function(a, b)
    return a.total.weight > b.total.weight or a.total.weight == b.total.weight and a.name < b.name
  end)

  local count, share, is_shown = 0, 0, {}
  for index = 1, math.min(#callers, MOST_ROWS // 2) do
    shown[#shown + 1], is_shown[callers[index]] = callers[index], true
  end
  for _, row in ipairs(rest) do
    if row.weight > 0 and not is_shown[row] then
      count, share = count + 1, share + row.share
    end
  end
  if #shown > 0 then
    write_rows(out, shown, view.by or "function", trigger, { symbol = view.symbol })
  end
  if count > 0 then
    local more = ("%s in %s more"):format(format.percent(share), format.number(count))
    out:write((" "):rep(INDENT), out:paint("dim", more), "\n")
  end
end

---@param profile pcrun.Profile
---@param out pcrun.Out
---@param trigger pcrun.Trigger
---@param filter table
local function write_lines_and_data(profile, out, trigger, filter)
  local is_whole = trigger.name == profile.on and #profile.cases == 1 and not filter.symbol
  local lines = is_whole and profile.lines or profile:by("line", filter)
  local hot = first(lines, MOST_ROWS_BESIDE, function(row)
    return row.file and row.share >= LEAST_SHARE_BESIDE
  end)
  if #hot > 0 then
    write_rows(out, hot, "line", trigger, { brief = true })
  end
  for _, by in ipairs { "region", "field", "source" } do
    for _, stack in ipairs(profile:select(filter)) do
      if stack[by] then
        write_view(out, profile:by(by, filter), trigger, { by = by })
        break
      end
    end
  end
end

---What the other events counted in the whole case, which is known even where samples lack it.
---@param profile pcrun.Profile
---@param out pcrun.Out
---@param case pcrun.Case
local function write_totals(profile, out, case)
  local is_trigger, parts = {}, {}
  for _, trigger in ipairs(profile.triggers) do
    is_trigger[trigger.name] = true
  end
  for _, entry in ipairs(case.values) do
    if entry.value and not is_trigger[entry.name] then
      local mark = entry.status == "scaled" and " (scaled)" or ""
      parts[#parts + 1] = ("%s %s%s"):format(entry.name, format.value(entry), mark)
    end
  end
  if parts[1] then
    format.paragraph(out, "in all: " .. table.concat(parts, ", "), { indent = INDENT })
  end
end

---@param profile pcrun.Profile
---@param out pcrun.Out
---@param case integer
local function write_timeline(profile, out, case)
  local slices = first(profile.timeline, #profile.timeline, function(slice)
    return slice.case == case
  end)
  local values, lines = slices[1] and measured(slices) or {}, { { "from", "for", "samples" } }
  for _, at in ipairs(values) do
    table.insert(lines[1], slices[1].values[at].name)
  end
  for _, slice in ipairs(slices) do
    local line = {
      format.quantity(slice.start, "ns"),
      format.quantity(slice.time, "ns"),
      format.number(slice.samples),
    }
    for _, at in ipairs(values) do
      line[#line + 1] = slice.values[at].value and format.value(slice.values[at]) or "-"
    end
    lines[#lines + 1] = line
  end
  format.columns(out:write "\n", lines, { align = "n", header = true, indent = INDENT, keys = 1 })
end

---@param profile pcrun.Profile
---@param out pcrun.Out
---@param trigger pcrun.Trigger
---@param index integer the case
---@param view pcrun.ProfileView
local function write_case(profile, out, trigger, index, view)
  local case, filter = profile.cases[index], { on = trigger.name, case = index }
  local samples, weight = 0, 0
  for _, stack in ipairs(profile:select(filter)) do
    samples, weight = samples + stack.samples, weight + stack.weight
  end
  local label = format.label(case)
  local total = format.quantity(weight, trigger.unit)
  local is_alone = #profile.cases == 1 and #profile.triggers == 1
  local title = profile.simulation and ("%s %s, simulated"):format(total, trigger.name)
    or ("%s of %s (%s)"):format(format.counted(samples, "sample"), trigger.name, total)
      .. (is_alone and faults(profile) or "")
  title = case.error and weight == 0 and "failed" or title
  format.paragraph(out, (label ~= "" and label .. ": " or "") .. title, { style = "bold" })
  if trigger == profile.triggers[1] or view.on then
    write_totals(profile, out, case)
  end
  if weight == 0 then
    return
  elseif view.by == "time" then
    return write_timeline(profile, out, index)
  end

  filter.symbol = view.symbol
  local is_saved = #profile.cases == 1 and trigger.name == profile.on
  is_saved = is_saved and not (view.by or view.symbol)
  local rows = is_saved and profile.functions or profile:by(view.by or "function", filter)
  write_view(out, rows, trigger, view)
  if not view.by then
    write_lines_and_data(profile, out, trigger, filter)
  end
end

---@param profile pcrun.Profile
---@param out pcrun.Out
---@param view pcrun.ProfileView
local function write_cases(profile, out, view)
  local gap = ""
  local on = view.on or view.by == "time" and profile.on or nil
  if view.on then
    profile:select { on = view.on } -- refuses a name that is not a trigger's
  end
  if view.by == "time" and (view.symbol or view.on and view.on:lower() ~= profile.on:lower()) then
    require("pcrun").fail(("the timeline is of all the samples of %s"):format(profile.on))
  end
  if not profile.simulation and (#profile.cases ~= 1 or #profile.triggers ~= 1) then
    format.paragraph(out, format.counted(profile.count, "sample") .. " in all" .. faults(profile))
    gap = "\n"
  end
  for index in ipairs(profile.cases) do
    for _, trigger in ipairs(profile.triggers) do
      if trigger.name:lower() == (on or trigger.name):lower() then
        write_case(profile, out:write(gap), trigger, index, view)
        gap = "\n"
      end
    end
  end
end

---@param result pcrun.Result
---@param out pcrun.Out
---@param view pcrun.ProfileView?
return function(result, out, view)
  if result.kind ~= "profile" then
    return format.named "table"(result, out)
  elseif result.baseline then
    return format.named "profile-diff"(result, out, view)
  end
  out:write(out.first and "" or "\n")
  local notes = format.notes(result)
  if result.simulation and view and NOT_SIMULATED[view.by] then
    table.insert(notes, 1, ("a simulated profile has no view by %s"):format(view.by))
    view = { on = view.on, symbol = view.symbol, top = view.top }
  end
  write_cases(result --[[@as pcrun.Profile]], out, view or {})
  for index, note in ipairs(notes) do
    format.paragraph(out:write(index == 1 and "\n" or ""), note, { indent = INDENT, style = "dim" })
  end
end

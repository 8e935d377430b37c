-- Where a profile's samples fell, for a person to read. A third argument picks another view:
--   pc.format.named "profile"(profile, out, { by = "line", symbol = "lookup", top = 50 })

local format = require("pcrun").format

local INDENT, BAR_WIDTH = 2, 8
local MOST_ROWS, MOST_WAITS, MOST_ROWS_BESIDE = 20, 12, 5
local MOST_TRIGGERS = 16
local LEAST_SHARE, LEAST_SHARE_BESIDE, LEAST_PAUSES = 0.001, 0.02, 0.1

local MOST_LANES, NARROWEST_LANE, WIDEST_LANE = 8, 16, 60

local NOT_SIMULATED = { time = true, region = true, field = true, source = true }
local HAS_LANES = { thread = true, process = true, program = true }
local OF_CALLS = { caller = true, callee = true }

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

---@class pcrun.ProfileView
---@field by string|string[]? by default functions, with the threads and the hottest lines and data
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

---One table of one case's samples of one trigger.
---@class pcrun.Listing
---@field profile pcrun.Profile
---@field trigger pcrun.Trigger
---@field filter pcrun.Filter

---The columns that say what each row is, with the way back from a line in a library.
---@param listing pcrun.Listing
---@param rows pcrun.Row[]
---@param views string[]
---@param room integer
---@return pcrun.Caption[]
local function captions_of(listing, rows, views, room)
  local by = #views == 1 and views[1]
  local captions = format.captions(rows, views, by == "line" and room * 3 // 4 or room)
  if OF_CALLS[by] and listing.filter.symbol then
    captions[1].title = ("%ss of %s"):format(by, listing.filter.symbol)
  elseif by == "line" then
    table.insert(captions, format.origins(listing.profile, rows, listing.filter))
  end
  return captions
end

---@param out pcrun.Out
---@param listing pcrun.Listing
---@param rows pcrun.Row[]
---@param views string[]
---@param is_brief boolean? without the other events
local function write_rows(out, listing, rows, views, is_brief)
  -- The simulator gives whole counts, and no samples.
  local trigger = listing.trigger
  local figure = trigger.samples > 0 and not trigger.has_states and "samples" or "weight"
  local values = is_brief and {} or measured(rows, trigger.name)
  local has_total, has_latency = false, false
  for _, row in ipairs(rows) do
    has_total, has_latency = has_total or row.total ~= nil, has_latency or row.latency ~= nil
  end

  -- Columns with nothing in them are left out, so the bars and weights give way to the values.
  local roomy = #values == 0 or out.width >= 100 + 12 * #values
  local lines, align =
    { { has_total and "self" or "share", "", has_total and "total" or "" } }, "rlr"
  for index, row in ipairs(rows) do
    lines[index + 1] = {
      { format.percent(row.share), style = row.share >= 0.1 and "bold" or nil },
      roomy and bar(row.share, out) or "",
      row.total and format.percent(row.total.share) or "",
    }
  end
  local function add_column(title, letter, cell_of)
    align = align .. letter
    table.insert(lines[1], title)
    for index, row in ipairs(rows) do
      table.insert(lines[index + 1], cell_of(row, index))
    end
  end

  for _, caption in
    ipairs(captions_of(listing, rows, views, out.width - 42 - math.min(#values, 2) * 6))
  do
    add_column(caption.title, "l", function(_, index)
      return { caption[index], style = caption.is_place and "dim" or nil }
    end)
  end
  add_column(figure == "samples" and figure or trigger.name, "r", function(row)
    return format.quantity(row[figure], figure == "weight" and trigger.unit or nil)
  end)
  add_column(has_latency and "latency" or "", "n", function(row)
    return row.latency and format.number(row.latency) or ""
  end)
  for _, at in ipairs(values) do
    add_column(rows[1].values[at].name, "n", function(row)
      return row.values[at].value and row.weight > 0 and format.value(row.values[at]) or "-"
    end)
  end
  local width = math.min(out.width - 58 - 12 * #values, WIDEST_LANE)
  local options = { filter = listing.filter, width = width, unicode = out.unicode }
  local lanes = #views == 1
    and HAS_LANES[views[1]]
    and width >= NARROWEST_LANE
    and not out.blocks -- they need letters of one width, and a page draws its own
    and format.lanes(listing.profile, views[1], rows, options)
  if lanes then
    add_column(lanes.title, "l", function(_, index)
      return { lanes[index], style = "cyan" }
    end)
  end
  local layout = { align = align, header = true, indent = INDENT, keys = #values > 2 and 4 or nil }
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

---@param a pcrun.Row
---@param b pcrun.Row
---@return boolean
local function has_more_in_total(a, b)
  return a.total.weight > b.total.weight or a.total.weight == b.total.weight and a.name < b.name
end

---The hottest rows, then the callers that most weight passed through.
---@param rows pcrun.Row[]
---@param top integer?
---@return pcrun.Row[]
local function hottest(rows, top)
  local shown = first(rows, top == 0 and #rows or top or MOST_ROWS, function(row)
    return top == 0 or row.weight > 0 and (top or row.share >= LEAST_SHARE)
  end)
  local callers = first(
    table.move(rows, #shown + 1, #rows, 1, {}),
    top and 0 or #rows,
    function(row)
      return row.total and row.total.share >= LEAST_SHARE_BESIDE
    end
  )
  table.sort(callers, has_more_in_total)
  return table.move(callers, 1, math.min(#callers, MOST_ROWS // 2), #shown + 1, shown)
end

---@param out pcrun.Out
---@param rows pcrun.Row[]
---@param shown pcrun.Row[]
local function write_rest(out, rows, shown)
  local count, share, callers, is_shown = 0, 0, 0, {}
  for _, row in ipairs(shown) do
    is_shown[row] = true
  end
  for _, row in ipairs(rows) do
    if not is_shown[row] and row.weight > 0 then
      count, share = count + 1, share + row.share
    elseif not is_shown[row] and row.total and row.total.weight > 0 then
      callers = callers + 1
    end
  end
  local parts =
    { count > 0 and ("%s in %s more"):format(format.percent(share), format.number(count)) or nil }
  if callers > 0 then
    table.insert(parts, ("%s more with only a total"):format(format.number(callers)))
  end
  if parts[1] then
    out:write((" "):rep(INDENT), out:paint("dim", table.concat(parts, "; ")), "\n")
  end
end

---@param out pcrun.Out
---@param listing pcrun.Listing
---@param views string[]
---@param top integer?
local function write_view(out, listing, views, top)
  local rows = listing.profile:by(views, listing.filter)
  local shown = hottest(rows, top)
  if OF_CALLS[views[#views]] and listing.filter.symbol then
    table.sort(rows, has_more_in_total)
    shown = first(rows, top == 0 and #rows or top or MOST_ROWS, function(row)
      return row.total.weight > 0
    end)
  end
  if #shown > 0 then
    write_rows(out, listing, shown, views)
  end
  write_rest(out, rows, shown)
end

---A build is best seen by program, and a server by thread.
---@param out pcrun.Out
---@param listing pcrun.Listing
---@param least integer how many rows are worth a table
local function write_lanes(out, listing, least)
  for _, view in ipairs { "program", "thread" } do
    local rows = listing.profile:by(view, listing.filter)
    local busy = first(rows, MOST_LANES, function(row)
      return row.share >= LEAST_SHARE_BESIDE / 2 or view == "thread" and row.weight > 0
    end)
    if #busy >= (view == "thread" and least or 2) then
      write_rows(out, listing, busy, { view }, true)
      return write_rest(out, rows, busy)
    end
  end
end

---Where the threads waited, and who held the locks that they waited for.
---@param out pcrun.Out
---@param listing pcrun.Listing
---@param top integer?
local function write_waits(out, listing, top)
  local profile, filter = listing.profile, listing.filter
  local own = { on = filter.on, case = filter.case, symbol = filter.symbol, totals = false }
  local views = { "state", "function", "origin" }
  local rows = profile:by(views, own)
  local waits = first(rows, top == 0 and #rows or top or MOST_WAITS, function(row)
    return row.by[1].name ~= "running" and (top or row.share >= LEAST_SHARE)
  end)
  if waits[1] then
    write_rows(out, listing, waits, views, true)
  end
  own.state = "lock"
  local holders = first(profile:by("waker", own), MOST_ROWS_BESIDE, function(row)
    return row.thread and row.share >= LEAST_SHARE
  end)
  if holders[1] then
    format.paragraph(out:write "\n", "locks were released by:", { indent = INDENT })
    write_rows(out, listing, holders, { "waker" }, true)
  end
  own.state = "running"
  local running = first(profile:by("function", own), MOST_ROWS_BESIDE, function(row)
    return row.share >= LEAST_SHARE
  end)
  if running[1] then
    format.paragraph(out:write "\n", "while running:", { indent = INDENT })
    write_rows(out, listing, running, { "function" })
  end
end

---@param out pcrun.Out
---@param listing pcrun.Listing
local function write_details(out, listing)
  local profile, filter = listing.profile, listing.filter
  local own = { on = filter.on, case = filter.case, symbol = filter.symbol, totals = false }
  local inlined = first(profile:by({ "inlined", "function" }, own), MOST_ROWS_BESIDE, function(row)
    return row.by[1].name ~= row.by[2].name and row.share >= LEAST_SHARE_BESIDE
  end)
  if #inlined > 0 then
    write_rows(out, listing, inlined, { "inlined", "function" }, true)
  end
  local lines = first(profile:by("line", filter), MOST_ROWS_BESIDE, function(row)
    return row.file and row.share >= LEAST_SHARE_BESIDE
  end)
  if #lines > 0 then
    write_rows(out, listing, lines, { "line" }, true)
  end
  for _, by in ipairs { "region", "field", "source" } do
    local is_possible, rows = pcall(profile.by, profile, by, filter)
    if is_possible and rows[1] and (rows[2] or rows[1].name ~= "[unknown]") then
      write_view(out, listing, { by })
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
    is_trigger[trigger.name] = not trigger.is_implied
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

---Whether samples were taken well after the end of the timeline, which has only measured time.
---@param profile pcrun.Profile
---@param case integer
---@param last pcrun.Interval
---@return boolean
local function has_pauses(profile, case, last)
  local after = math.ceil((last.start + last.time) * (1 + LEAST_PAUSES)) .. "ns"
  local has_times, later = pcall(profile.by, profile, "case", { case = case, from = after })
  return has_times and later[1] ~= nil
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
  if slices[1] and has_pauses(profile, case, slices[#slices]) then
    local text = "these times leave out the pauses in measuring; the lanes, --from and --to do not"
    format.paragraph(out, text, { indent = INDENT, style = "dim" })
  end
end

---@param profile pcrun.Profile
---@param out pcrun.Out
---@param trigger pcrun.Trigger
---@param index integer the case
---@param view pcrun.ProfileView
local function write_case(profile, out, trigger, index, view)
  local case, filter = profile.cases[index], { on = trigger.name, case = index }
  local samples, weight = 0, 0
  for _, row in ipairs(profile:by("case", filter)) do
    samples, weight = row.samples, row.weight
  end
  local label = format.label(case, nil, { case })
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
  local listing = { profile = profile, trigger = trigger, filter = filter }
  filter.symbol = view.symbol
  if weight == 0 then
    return
  elseif view.by == "time" then
    write_timeline(profile, out, index)
    write_lanes(out, listing, 1)
  elseif view.by then
    write_view(out, listing, format.views(view.by), view.top)
  elseif trigger.has_states then
    write_view(out, listing, { "state" })
    write_lanes(out, listing, 2)
    write_waits(out, listing, view.top)
  else
    write_lanes(out, listing, 2)
    write_view(out, listing, { "function" }, view.top)
    write_details(out, listing)
  end
end

---A pattern gives hundreds of triggers, of which most never fire.
---@param out pcrun.Out
---@param triggers pcrun.Trigger[]
---@param top integer?
---@return pcrun.Trigger[] the one with most samples, if any has one
local function write_triggers(out, triggers, top)
  local fired = first(triggers, #triggers, function(trigger)
    return trigger.samples > 0
  end)
  table.sort(fired, function(a, b)
    return a.samples > b.samples or a.samples == b.samples and a.name < b.name
  end)
  local lines = { { "samples", "event" } }
  for index = 1, math.min(#fired, top == 0 and #fired or top or MOST_ROWS) do
    lines[index + 1] = { format.number(fired[index].samples), fired[index].name }
  end
  format.columns(out:write "\n", lines, { align = "rl", header = true, indent = INDENT })
  local text = ("%d of %d events fired; --on EVENT shows any of them"):format(#fired, #triggers)
  format.paragraph(out, text, { indent = INDENT, style = "dim" })
  return { fired[1] }
end

---@param profile pcrun.Profile
---@param out pcrun.Out
---@param view pcrun.ProfileView
local function write_cases(profile, out, view)
  local gap = ""
  local triggers = format.triggers(profile, view.on or view.by == "time" and profile.on or nil)
  if view.by == "time" and (view.symbol or view.on and view.on:lower() ~= profile.on:lower()) then
    require("pcrun").fail(("the timeline is of all the samples of %s"):format(profile.on))
  end
  if not profile.simulation and (#profile.cases ~= 1 or #profile.triggers ~= 1) then
    format.paragraph(out, format.counted(profile.count, "sample") .. " in all" .. faults(profile))
    gap = "\n"
  end
  if #triggers > MOST_TRIGGERS then
    triggers = write_triggers(out, triggers, view.top)
  end
  for index in ipairs(profile.cases) do
    for _, trigger in ipairs(triggers) do
      write_case(profile, out:write(gap), trigger, index, view)
      gap = "\n"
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
  view = view or {}
  local notes = format.notes(result)
  local by = view.by and table.concat(format.views(view.by), ",")
  if result.simulation and (NOT_SIMULATED[by] or OF_CALLS[by] and not result.call_graph) then
    local remedy = OF_CALLS[by] and " unless it is recorded with -g" or ""
    table.insert(notes, 1, ("a simulated profile has no view by %s%s"):format(by, remedy))
    by = nil
  end
  local chosen = { by = by, on = view.on, symbol = view.symbol, top = view.top }
  write_cases(result --[[@as pcrun.Profile]], out, chosen)
  for index, note in ipairs(notes) do
    format.paragraph(out:write(index == 1 and "\n" or ""), note, { indent = INDENT, style = "dim" })
  end
end

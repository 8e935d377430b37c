-- The rows that gained and lost between two profiles, largest change first.

local format = require("pcrun").format

local INDENT, MOST_ROWS = 2, 20

---Of the whole, for a change that may be noise to be worth a row.
local LEAST_SHARE = 0.005

---Past this share of lost samples, the ratio of the totals would mislead.
local MOST_LOST = 0.01

local STYLES = { higher = "red", lower = "green", unclear = "dim", same = "dim" }

---@param weight number
---@param unit string?
---@return string
local function signed(weight, unit)
  return (weight > 0 and "+" or "") .. format.quantity(weight, unit)
end

---@param row pcrun.ChangedRow
---@return string
local function relative(row)
  if row.change.verdict == "unclear" or row.change.verdict == "same" then
    return row.change.verdict
  end
  return row.weight == 0 and "gone" or row.change.ratio and format.change(row.change.ratio) or "new"
end

---@param result pcrun.ProfileDifference
---@param out pcrun.Out
---@param trigger pcrun.Trigger
local function write_heading(result, out, trigger)
  local old = result.baseline
  local is_whole = old.lost <= MOST_LOST * old.samples
    and result.lost <= MOST_LOST * trigger.samples
  local title = ("%s: %s before, %s after%s"):format(
    trigger.name,
    format.quantity(old.weight, trigger.unit),
    format.quantity(trigger.weight, trigger.unit),
    old.weight > 0 and is_whole and " (" .. format.change(trigger.weight / old.weight) .. ")" or ""
  )
  local counts =
    { old.samples, trigger.samples, old.lost, result.lost, old.throttled, result.throttled }
  for index, count in ipairs(counts) do
    counts[index] = format.number(count) ---@diagnostic disable-line: assign-type-mismatch
  end
  format.paragraph(out, title, { style = "bold" })
  format.paragraph(
    out,
    result.simulation and "simulated"
      or ("%s and %s samples, %s and %s lost, %s and %s throttled"):format(table.unpack(counts))
  )
end

---@param result pcrun.ProfileDifference
---@param out pcrun.Out
---@param trigger pcrun.Trigger
---@param top integer?
local function write_rows(result, out, trigger, top)
  local least = LEAST_SHARE * math.max(trigger.weight, result.baseline.weight)
  local shown, others, remainder = {}, 0, 0
  for _, row in ipairs(result.functions) do
    local matters = row.change.verdict ~= "unclear" and row.change.verdict ~= "same"
      or row.weight >= least
      or row.baseline.weight >= least
    if top == 0 or #shown < (top or MOST_ROWS) and (top or matters) then
      table.insert(shown, row)
    else
      others, remainder = others + 1, remainder + row.change.weight
    end
  end

  local lines = { { "change", "", "before", "after" } }
  for index, row in ipairs(shown) do
    local style = STYLES[row.change.verdict]
    lines[index + 1] = {
      { signed(row.change.weight, trigger.unit), style = style },
      { relative(row), style = style },
      format.percent(row.baseline.share),
      format.percent(row.share),
    }
  end
  local captions = format.captions(shown, result.by_view or { "function" }, out.width - 48)
  for _, caption in ipairs(captions) do
    table.insert(lines[1], caption.title)
    for index, text in ipairs(caption) do
      table.insert(lines[index + 1], { text, style = caption.is_place and "dim" or nil })
    end
  end
  if #shown > 0 then
    format.columns(out:write "\n", lines, { align = "nrrrl", header = true, indent = INDENT })
  end
  if others > 0 then
    local more = ("%s in %s more"):format(signed(remainder, trigger.unit), format.number(others))
    format.paragraph(out, more, { indent = INDENT, style = "dim" })
  end
end

---@param result pcrun.Result
---@param out pcrun.Out
---@param view pcrun.ProfileView?
return function(result, out, view)
  if result.kind ~= "profile" or not result.baseline then
    return format.named "table"(result, out)
  end
  ---@cast result pcrun.ProfileDifference
  out:write(out.first and "" or "\n")
  for _, trigger in ipairs(result.triggers) do
    if trigger.name == result.on then
      write_heading(result, out, trigger)
      write_rows(result, out, trigger, view and view.top)
    end
  end
  local notes = format.notes(result)
  notes[#notes + 1] = format.headline(result).terms
  if not result.simulation then
    notes[#notes + 1] = "'unclear' is within sampling noise. Whole runs vary too: "
      .. "confirm a small change with pcrun bench."
  end
  for index, note in ipairs(notes) do
    format.paragraph(out:write(index == 1 and "\n" or ""), note, { indent = INDENT, style = "dim" })
  end
end

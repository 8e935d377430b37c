-- What `explain` found, as sentences and cells for any format to lay out.

local abridge = require "pcrun.report.text.abridge"
local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"
local verdict = require "pcrun.report.text.verdict"

local explanation = {}

---@class pcrun.Explaining
---@field opening string how the case differs, and where
---@field case pcrun.Case? none if it speaks for all
---@field kind string? what kind of change it is
---@field causes pcrun.Table?
---@field listings { title: string, rows: pcrun.Cell[][] }[] points, a mark, a number and text

local STYLES = { higher = "red", lower = "green" }
local LONGEST_NAME = 48

-- A line's change is shown if it is at least this share of its function's.
local LEAST_OF_CAUSE = 0.05

---@param explained pcrun.Explained
---@param amount number
---@return string
local function signed(explained, amount)
  local text = verdict.points(explained, amount)
  return (not text:find "[1-9]" and "" or amount < 0 and "-" or "+") .. text
end

---@param cause pcrun.Blamed
---@return string
local function remarks_on(cause)
  local remarks = { verdict.remark(cause) }
  if cause.callees then
    table.insert(
      remarks,
      "mostly in " .. table.concat(abridge.names(cause.callees, LONGEST_NAME), ", ")
    )
  end
  if cause.moved_with then
    table.insert(
      remarks,
      "net of " .. table.concat(abridge.names(cause.moved_with, LONGEST_NAME), ", ")
    )
  end
  return table.concat(remarks, "; ")
end

---@param explained pcrun.Explained
---@return pcrun.Table?
local function causes_of(explained)
  local found, unit = explained.new.explanation, explained.entry.unit
  if not found.causes[1] then
    return nil
  end
  local rows = {
    { explained.base > 0 and "points" or "change", "", "before", "after", "function", "line", "" },
  }
  local names = abridge.names(tables.column(found.causes, "name"), LONGEST_NAME)
  for index, cause in ipairs(found.causes) do
    local change = cause.change
    local range = signed(explained, change.low) .. " to " .. signed(explained, change.high)
    rows[1][2] = change.low ~= change.high and "interval" or rows[1][2]
    table.insert(rows, {
      { signed(explained, change.value), style = STYLES[change.verdict] },
      { change.low ~= change.high and range or "", style = "dim" },
      verdict.quantity(cause.before, unit),
      verdict.quantity(cause.after, unit),
      names[index],
      cause.file and ("%s:%d"):format(cause.file:match "[^/]*$", cause.line) or "",
      { remarks_on(cause), style = "dim" },
    })
  end
  -- The opening's ratio pairs the rounds, and so is not quite that of the two values.
  local ratio = explained.entry.change and explained.entry.change.ratio
  local gap = ratio and ratio * explained.base - explained.entry.value or 0
  local rest = { signed(explained, found.unexplained + gap), style = "dim" }
  table.insert(rows, { rest, "", "", "", { "unexplained", style = "dim" }, "", "" })
  return { rows = rows, align = "rrnnl", header = true }
end

---@param case pcrun.Case
---@param path string
---@return string
local function relative(case, path)
  local root = case.revision and case.revision.root and case.revision.root .. "/"
  return root and path:sub(1, #root) == root and path:sub(#root + 1) or path
end

---Source lines, less the indentation that they all have.
---@param listing pcrun.Listed[]
---@return string[]
local function texts_of(listing)
  local margin = math.huge
  local texts = tables.map(listing, function(each)
    local text = each.text:gsub("\t", "    ")
    margin = math.min(margin, text:find "%S" or margin)
    return text
  end)
  return tables.map(texts, function(text)
    return text:sub(math.tointeger(margin) or 1)
  end)
end

---@param explained pcrun.Explained
---@param cause pcrun.Blamed|{ listing: pcrun.Listed[], is_source_newer: boolean? }
---@return table
local function listing_of(explained, cause)
  local rows, texts, last = {}, texts_of(cause.listing), nil
  for index, each in ipairs(cause.listing) do
    if last and each.line > last + 1 then
      table.insert(rows, { "", "", { "...", style = "dim" }, "" })
    end
    local is_notable = math.abs((each.change or 0) / cause.change.value) >= LEAST_OF_CAUSE
    local style = each.line == cause.line and "bold" or nil
    table.insert(rows, {
      { is_notable and signed(explained, each.change) or "", style = style },
      { each.is_touched and "+" or "", style = "yellow" },
      { tostring(each.line), style = "dim" },
      { texts[index], style = style },
    })
    last = each.line
  end
  local name = abridge.names({ cause.name }, LONGEST_NAME)[1]
  local title = ("%s, in %s"):format(name, relative(explained.new, cause.file))
  local doubt = ", which is newer than the binary, so the text may not be what was compiled"
  return { title = title .. (cause.is_source_newer and doubt or ""), rows = rows }
end

---@param result pcrun.Result
---@return pcrun.Explained[] the largest clear change first
local function explained_cases(result)
  local varying, found = labels.parameters(result.cases), {}
  for index, new in ipairs(result.cases) do
    local old = new.explanation and not new.control and result.cases[new.baseline]
    if old and old.sampled then
      local entry = new:entry(new.sampled.value)
      local each =
        { old = old, new = new, entry = entry, base = old:get(entry.name), index = index }
      each.name = labels.filled(new, varying)
      each.base_name = labels.filled(old, varying)
      each.name = each.name == each.base_name and each.name .. " #2" or each.name
      each.name = each.name:gsub("^work tree", "The work tree")
      each.direction = verdict.direction(entry.change)
      each.size = each.direction and math.abs((entry.change.ratio or math.huge) - 1) or 0
      table.insert(found, each)
    end
  end
  table.sort(found, function(a, b)
    return a.size > b.size or a.size == b.size and a.index < b.index
  end)
  return found
end

---One for each case that has changed, or else for every case.
---@param result pcrun.Result
---@return pcrun.Explaining[]
function explanation.of(result)
  local all = explained_cases(result)
  local changed = tables.filter(all, function(each)
    return each.direction or each.new.explanation.causes[1]
  end)
  if not changed[1] and all[2] then
    local opening = ("None of the %d cases clearly differs from its baseline."):format(#all)
    return { { opening = opening, listings = {} } }
  end
  return tables.map(changed[1] and changed or all, function(each)
    local opening, kind = verdict.sentences(each)
    local listings = tables.map(each.new.explanation.causes, function(cause)
      return cause.listing and cause.listing[1] and listing_of(each, cause)
    end)
    return {
      opening = opening,
      case = each.new,
      kind = kind,
      causes = causes_of(each),
      listings = listings,
    }
  end)
end

return explanation

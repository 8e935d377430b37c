-- The source behind a cause, and how it differs between the builds.

local child = require "pcrun.measure.child"
local files = require "pcrun.base.files"
local lines = require "pcrun.verb.bench.explain.lines"
local tables = require "pcrun.base.tables"

local source = {}

local CONTEXT, MOST_PLACES, LONGEST_LINE = 2, 3, 200

-- A line is shown if it has this share of the change of the line that has most.
local LEAST_SHARE = 0.25

---@param old string
---@param new string
---@return pcrun.Hunk[]?
local function hunks_between(old, new)
  local program = files.find_program "diff"
  if not (program and files.is_file(old) and files.is_file(new)) then
    return nil
  end
  local output <close>, path = files.in_memory()
  local outcome = child.run {
    argv = { program, "-U0", "--text", "--ignore-space-change", "--", old, new },
    stdin = "/dev/null",
    stdout = path,
    stderr = "/dev/null",
  }
  local hunks, header = {}, "\n@@ %-(%d+),?(%d*) %+(%d+),?(%d*) @@"
  for from, removed, to, added in output:read("a"):gmatch(header) do
    table.insert(
      hunks,
      { tonumber(from), tonumber(removed) or 1, tonumber(to), tonumber(added) or 1 }
    )
  end
  return (outcome.exit == 0 or outcome.exit == 1) and hunks or nil
end

---@param file_pairs string[][]
---@return pcrun.FileChange[] of those that can be read
function source.diffs(file_pairs)
  return tables.map(file_pairs, function(pair)
    local hunks = hunks_between(pair[1], pair[2])
    return hunks and { old = pair[1], new = pair[2], hunks = hunks }
  end)
end

---One line of a listing.
---@class pcrun.Listed
---@field line integer
---@field text string
---@field change number? for an iteration, if it ran
---@field is_touched boolean? by the diff

---@param cause pcrun.Blamed
---@return table<integer, number> changes by line
---@return table<integer, true> shown
local function chosen_lines(cause)
  local changes, shown, places, most = {}, {}, 0, nil
  for _, row in ipairs(cause.lines) do
    if row.file == cause.file then
      changes[row.line] = (changes[row.line] or 0) + row.change.value
      local along = row.change.value / cause.change.value
      most = most or along > 0 and along or nil
      if
        row.line == cause.line or most and along >= LEAST_SHARE * most and places < MOST_PLACES
      then
        places = places + 1
        for line = row.line - CONTEXT, row.line + CONTEXT do
          shown[line] = true
        end
      end
    end
  end
  return changes, shown
end

---The lines around those that changed most, and those of the function that the diff touched.
---@param cause pcrun.Blamed
---@param diff pcrun.FileChange?
---@return pcrun.Listed[]?
function source.listing(cause, diff)
  local text = cause.file and files.is_file(cause.file) and files.read(cause.file)
  if not text then
    return nil
  end
  local changes, shown = chosen_lines(cause)
  local listing, number = {}, 0
  for line in text:gmatch "([^\n]*)\n?" do
    number = number + 1
    local is_touched = diff and lines.is_touched(diff.hunks, number) or nil
    if shown[number] or is_touched and changes[number] and #listing < 20 then
      line = line:gsub("%s+$", ""):sub(1, LONGEST_LINE)
      table.insert(
        listing,
        { line = number, text = line, change = changes[number], is_touched = is_touched }
      )
    end
  end
  return listing
end

return source

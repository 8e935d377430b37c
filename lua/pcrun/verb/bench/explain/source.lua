-- The source behind a cause, and how it differs between the builds.

local cache = require "pcrun.workload.compile-cache"
local core = require "pcrun.core"
local escape = require "pcrun.base.escape"
local files = require "pcrun.base.files"
local lines = require "pcrun.verb.bench.explain.lines"
local tables = require "pcrun.base.tables"

local source = {}

local CONTEXT, MOST_PLACES, LONGEST_LINE = 2, 3, 200

-- A line is shown if it has this share of the change of the line that has most.
local LEAST_SHARE = 0.25

---A build with -ffile-prefix-map names its files from some folder above it. In a revision that is
---never the current one, which has the work tree's.
---@param file string
---@param object string
---@param root string? of the checkout
---@return string
local function path_of(file, object, root)
  if not root or file:find "^/" then
    return file
  end
  local folder = object:match "^(.*)/"
  while folder and folder:sub(1, #root + 1) == root .. "/" do
    if files.is_file(folder .. "/" .. file) then
      return folder .. "/" .. file
    end
    folder = folder:match "^(.*)/"
  end
  return root .. "/" .. file
end

---@class pcrun.SourceFile
---@field path string where it can be read
---@field is_newer boolean? than its build, and so perhaps not what was compiled

---@param matched pcrun.Code
---@return table<string, pcrun.SourceFile|false>[] for each side, by the name that its build has
function source.find(matched)
  local found = { {}, {} }
  for _, part in ipairs(matched.parts) do
    local known, revision = found[part.side], matched.division.cases[part.side].revision
    for _, spot in ipairs { part.spot, part.origin } do
      if spot.file and known[spot.file] == nil then
        local object = spot.within.object
        local path = path_of(spot.file, object, revision and revision.root)
        local built = not cache.is_build(object) and core.file_status(object)
        known[spot.file] = files.is_file(path)
          and {
            path = path,
            is_newer = built and core.file_status(path).modified > built.modified or nil,
          }
      end
    end
  end
  return found
end

---@param old string
---@param new string
---@return pcrun.Hunk[]?
local function hunks_between(old, new)
  local program = files.find_program "diff"
  if not program or old == new then
    return nil
  end
  -- Not by child.run, which starts nothing after Ctrl-C: the rounds so far are still reported.
  local words = escape.shell { program, "-U0", "--text", "--ignore-space-change", "--", old, new }
  local pipe = assert(io.popen(("exec %s </dev/null 2>/dev/null"):format(words)))
  local output = pipe:read "a"
  local _, how, status = pipe:close()
  if not (output and how == "exit" and status <= 1) then
    return nil
  end
  local hunks, header = {}, "\n@@ %-(%d+),?(%d*) %+(%d+),?(%d*) @@"
  for from, removed, to, added in output:gmatch(header) do
    table.insert(
      hunks,
      { tonumber(from), tonumber(removed) or 1, tonumber(to), tonumber(added) or 1 }
    )
  end
  return hunks
end

---@param file_pairs string[][]
---@param found table<string, pcrun.SourceFile|false>[]
---@return pcrun.FileChange[] of those that are still two files, as they were compiled
function source.diffs(file_pairs, found)
  return tables.map(file_pairs, function(pair)
    local old, new = found[1][pair[1]], found[2][pair[2]]
    local hunks = old
        and new
        and not (old.is_newer or new.is_newer)
        and hunks_between(old.path, new.path)
      or nil
    return hunks and { old = pair[1], new = pair[2], hunks = hunks }
  end)
end

---How a revision's file differs from the other's, though no function of it was sampled in both.
---@param path string in the new checkout
---@param old pcrun.Case
---@param new pcrun.Case
---@return pcrun.Hunk[]?
function source.hunks_across(path, old, new)
  local root = old.revision and new.revision and new.revision.root .. "/"
  if root and path:sub(1, #root) == root then
    local before = old.revision.root .. path:sub(#root)
    return hunks_between(files.is_file(before) and before or "/dev/null", path)
  end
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
---@param path string
---@param hunks pcrun.Hunk[]?
---@return pcrun.Listed[]?
function source.listing(cause, path, hunks)
  local text = files.read(path)
  if not text then
    return nil
  end
  local changes, shown = chosen_lines(cause)
  local listing, number = {}, 0
  for line in text:gmatch "([^\n]*)\n?" do
    number = number + 1
    local is_touched = hunks and lines.is_touched(hunks, number) or nil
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

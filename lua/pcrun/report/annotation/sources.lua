-- The text of a function's source lines, with notes where it is missing or may be wrong.

local binaries = require "pcrun.report.annotation.binaries"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

local sources = {}

local MOST_NAMED = 3

---@alias pcrun.Move { old: string, new: string } each with its final slash; `old` may be empty

---@param folder string
---@return string
local function with_slash(folder)
  return folder == "" and "" or folder:gsub("/*$", "/", 1)
end

---A folder alone is placed by the function's own file. To look there for any file by its last name
---would take the user's mod.rs for the standard library's.
---@param given string FOLDER or OLD=NEW
---@param own string?
---@return pcrun.Move?
local function move_of(given, own)
  local old, new = given:match "^([^=]*)=(.*)$"
  if old then
    return { old = with_slash(old), new = with_slash(new) }
  end
  local ending = own and own:match "^/*(.*)"
  while own and ending do
    if files.is_file(with_slash(given) .. ending) then
      return { old = own:sub(1, -#ending - 1), new = with_slash(given) }
    end
    ending = ending:match "/+(.*)"
  end
end

---@param file string as the compiler saw it
---@param moves pcrun.Move[]
---@return string? path
---@return pcrun.Move? by which it was found
local function locate(file, moves)
  for _, move in ipairs(moves) do
    local path = move.new .. file:sub(#move.old + 1)
    if file:sub(1, #move.old) == move.old and files.is_file(path) then
      return path, move
    end
  end
  return files.is_file(file) and file or nil
end

---@param path string?
---@return string[]?
local function read_lines(path)
  local contents = path and files.read(path)
  if not contents then
    return nil
  end
  local lines = {}
  for line in contents:gmatch "([^\n]*)\n?" do
    table.insert(lines, (line:gsub("\r$", "")))
  end
  return lines
end

---@param notes string[]
---@param text string
---@param paths string[]
local function note_files(notes, text, paths)
  if paths[1] then
    local named = table.concat(paths, ", ", 1, math.min(#paths, MOST_NAMED))
    local more = #paths > MOST_NAMED and (" and %d more"):format(#paths - MOST_NAMED) or ""
    table.insert(notes, text:format(named .. more))
  end
end

---@param annotated pcrun.Annotated
---@return string[] files its own first
---@return table<string, pcrun.SourceLine[]> by file
local function frames_by_file(annotated)
  local names, frames = { annotated.file }, {}
  for _, instruction in ipairs(annotated.instructions) do
    for _, frame in ipairs(instruction.frames) do
      if frame.file then
        frames[frame.file] = frames[frame.file] or {}
        table.insert(frames[frame.file], frame)
        table.insert(names, frame.file)
      end
    end
  end
  return tables.distinct(names), frames
end

---Sets the `text` of every frame that it can, and adds to the function's notes.
---@param annotated pcrun.Annotated
---@param folders string[] where sources are now
---@param built string the latest date at which the code can have been compiled
function sources.fill(annotated, folders, built)
  local moves = tables.map(folders, function(given)
    return move_of(given, annotated.file)
  end)
  local names, frames = frames_by_file(annotated)
  local missing, newer, short, moved = {}, {}, {}, {}
  for _, file in ipairs(names) do
    local path, move = locate(file, moves)
    local lines, last = read_lines(path), 0
    for _, frame in ipairs(frames[file]) do
      last = math.max(last, frame.line)
    end
    if not (path and lines) then
      table.insert(missing, file)
    elseif last > #lines then
      table.insert(short, path)
    else
      for _, frame in ipairs(frames[file]) do
        frame.text = lines[frame.line]
      end
      if binaries.date_of(path) > built then
        table.insert(newer, path)
      end
      if move then
        table.insert(moved, ("%s for %s"):format(move.new, move.old == "" and "./" or move.old))
      end
    end
  end
  local notes = annotated.notes
  note_files(notes, "newer than the binary, so the text may not be what was compiled: %s", newer)
  note_files(notes, "too short to be what was compiled, so not shown: %s", short)
  note_files(notes, "sources were read from %s", tables.distinct(moved))
  note_files(notes, "cannot read %s; pcrun annotate --source says where sources are", missing)
  if not names[1] then
    table.insert(notes, "there are no source lines; build with -g, or install the debug file")
  end
end

return sources

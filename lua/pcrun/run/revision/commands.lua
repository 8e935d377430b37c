-- Readies the checkouts for commands: each must run its own program, and all read the same input.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local git = require "pcrun.run.revision.git"
local notes = require "pcrun.result.notes"
local own_code = require "pcrun.run.revision.own-code"
local paths = require "pcrun.run.revision.paths"
local tables = require "pcrun.base.tables"

local commands = {}

---The line at each value of the sweep's keys that it has.
---@param line string
---@param sweep table<string, any[]>
---@return string[]
local function spellings_of(line, sweep)
  local lines = { line }
  for _, key in ipairs(tables.keys(sweep)) do
    local filled = {}
    for _, each in ipairs(lines) do
      for _, value in ipairs(sweep[key]) do
        table.insert(filled, (each:gsub("{([%w_]+)%.*}", { [key] = tostring(value) })))
      end
    end
    lines = tables.distinct(filled)
  end
  return lines
end

---@param line string
---@return string
local function program_of(line)
  local rest, count = line, 1
  while count > 0 do
    rest, count = rest:gsub("^%s*[%a_][%w_]*=%S*", "")
  end
  return paths.named_in(rest)[1] or line
end

---@param self pcrun.Revisions
---@param word string
---@return string? path from the root, if the word is a relative path that stays inside
local function place_of(self, word)
  return not word:find "^/" and paths.within(self.repository, paths.join(self.folder, word)) or nil
end

---@param self pcrun.Revisions
---@param path string from the root
---@param test fun(path: string): any
---@return pcrun.Checkout[]
local function checkouts_where(self, path, test)
  return tables.filter(self, function(checkout)
    return test(checkout.root .. "/" .. path)
  end)
end

---@param self pcrun.Revisions
---@param program string
---@param has_steps boolean which may yet make the program
local function check_program(self, program, has_steps)
  if place_of(self, program) and program:find "/" then
    for _, checkout in ipairs(self) do
      own_code.check_link(self.repository, checkout, program)
      if not (has_steps or core.file_status(paths.join(checkout.folder, program))) then
        self:refuse_missing(checkout, program)
      end
    end
    return
  end
  local found = files.find_program(program)
  if found and found:find "^/" and paths.within(self.repository, found) then
    own_code.refuse(found == program and "the command" or "the PATH", found)
  elseif found and found:find "^/" and not program:find "/" then
    if checkouts_where(self, assert(place_of(self, program)), paths.is_program)[1] then
      local text = "'%s' is %s, the same for every revision; for their own, write ./%s"
      errors.usage(text, program, found, program)
    end
  end
end

---@param self pcrun.Revisions
---@param word string
---@param has_own boolean whether the line names a program in the checkouts
local function check_word(self, word, has_own)
  local full = paths.join(self.folder, word)
  local inside = paths.within(self.repository, full)
  if not word:find "^/" then
    if not inside and core.file_status(full) then
      errors.usage(
        "%s leads out of the repository, and so out of its checkouts; write %s",
        word,
        full
      )
    end
  elseif inside then
    -- The revisions' own program may be given one script or input for all.
    local is_code = not has_own
      and (paths.is_code(full) or own_code.is_tracked(self.repository, inside))
    if is_code or paths.is_program(full) then
      own_code.refuse("the command", word)
    end
  end
end

---@param self pcrun.Revisions
---@param ... string what ls-files is to list
---@return string[]
local function listed(self, ...)
  return git.split(git.run(self.repository, "ls-files", "-z", ...))
end

---The work tree's files that a word names: itself, those in it, or those that it matches.
---@param self pcrun.Revisions
---@param word string
---@return string[]
local function files_of(self, word)
  local path = place_of(self, word)
  local full = self.repository .. "/" .. (path or "")
  if not path or paths.within(paths.join(full, "."), self.folder) then
    return {}
  elseif files.is_file(full) then
    return { path }
  elseif core.file_status(full) then
    return listed(self, "-o", "--", ":(literal)" .. path)
  end
  return word:find "[*?[]" and listed(self, "-o", "--", ":(glob)" .. path) or {}
end

---Whether some build wrote it, in which case another's must too.
---@param self pcrun.Revisions
---@param path string
---@return boolean
local function is_product(self, path)
  for _, checkout in ipairs(self) do
    local status = core.file_status(checkout.root .. "/" .. path)
    if status and status.changed > checkout.filled_at then
      return true
    end
  end
  return false
end

---Gives the checkouts that lack them the files that are in a folder.
---@param self pcrun.Revisions
---@param folder string
---@param inputs string[]
---@return string[] copied
local function copy_lacking(self, folder, inputs)
  local copied = {}
  for _, checkout in ipairs(self) do
    local lacking = tables.filter(inputs, function(path)
      return not core.file_status(checkout.root .. "/" .. path)
        and core.file_status(folder .. "/" .. path)
    end)
    paths.copy(folder, checkout.root, lacking, true)
    tables.append(copied, lacking)
  end
  return copied
end

---Copies the work tree's inputs to the checkouts that lack them. A link would let a command write
---to the work tree.
---@param self pcrun.Revisions
---@param inputs string[]
local function share(self, inputs)
  inputs = tables.filter(tables.distinct(inputs), function(path)
    local full = self.repository .. "/" .. path
    return not (path:find "/$" or paths.is_program(full) or is_product(self, path))
  end)
  -- From the work tree's checkout first, since the user may have edited a file during the builds.
  local shared = self.work_tree and copy_lacking(self, self.work_tree.root, inputs) or {}
  tables.append(shared, copy_lacking(self, self.repository, inputs))
  -- Reports pile up in a work tree, and would crowd the likelier inputs out of the note.
  shared = tables.filter(tables.distinct(shared), function(path)
    return not paths.is_report(self.repository .. "/" .. path)
  end)
  if shared[1] then
    local names = table.concat(notes.first_few(shared), ", ")
    table.insert(
      self.notes,
      "copied from the work tree to the checkouts that lacked them: " .. names
    )
  end
end

---@param self pcrun.Revisions
---@param path string from the root
local function note_difference(self, path)
  local digests = tables.map(checkouts_where(self, path, files.is_file), function(checkout)
    local full = checkout.root .. "/" .. path
    return not paths.is_program(full) and git.run(checkout.root, "hash-object", "--", full) or nil
  end)
  if tables.distinct(digests)[2] then
    local text = "warning: %s differs between the revisions; for the same input, give its full path"
    table.insert(self.notes, text:format(path))
  end
end

---@param self pcrun.Revisions
---@param line string
---@param has_steps boolean
---@return string[] inputs
local function check_command(self, line, has_steps)
  local words, program, inputs, has_own = paths.named_in(line), program_of(line), {}, false
  check_program(self, program, has_steps)
  for _, word in ipairs(words) do
    local path = place_of(self, word)
    has_own = has_own or path ~= nil and checkouts_where(self, path, paths.is_program)[1] ~= nil
  end
  has_own = has_own or program:find "/" ~= nil and place_of(self, program) ~= nil
  for _, word in ipairs(words) do
    check_word(self, word, has_own)
    for _, path in ipairs(files_of(self, word)) do
      local is_in_none = not checkouts_where(self, path, core.file_status)[1]
      if has_own then
        note_difference(self, path)
      end
      -- What an interpreter is to run, as in `java -jar app.jar`, may be an old build's.
      if has_own or not (is_in_none and paths.is_code(path)) then
        table.insert(inputs, path)
      elseif path == place_of(self, word) and not has_steps then
        if git.try(self.repository, "check-ignore", "--quiet", "--", path) then
          self:refuse_missing(self[1], word)
        end
        table.insert(inputs, path)
      end
    end
  end
  if not has_own then
    local text = "warning: '%s' is the same program for every revision; only the folder that it "
      .. "runs in differs"
    table.insert(self.notes, text:format(program))
  end
  return inputs
end

---@param self pcrun.Revisions
---@param lines string[]
---@param steps string[]
---@param sweep table<string, any[]>
function commands.prepare(self, lines, steps, sweep)
  -- A program may open a file that no line names. New code, though, could hide a revision's own.
  local inputs = tables.filter(listed(self, "-o", "--exclude-standard"), function(path)
    local full = self.repository .. "/" .. path
    return not (paths.is_code(full) or paths.is_output(full))
  end)
  for _, line in ipairs(lines) do
    for _, spelling in ipairs(spellings_of(line, sweep)) do
      tables.append(inputs, check_command(self, spelling, steps[1] ~= nil))
    end
  end
  for _, step in ipairs(steps) do
    for _, spelling in ipairs(spellings_of(step, sweep)) do
      for _, word in ipairs(paths.named_in(spelling)) do
        tables.append(inputs, files_of(self, word))
      end
    end
  end
  share(self, inputs)
end

return commands

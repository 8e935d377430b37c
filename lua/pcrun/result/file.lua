-- Saved results, written and loaded. A file is only ever parsed, so loading runs no code.

local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local folder = require "pcrun.base.folder"
local json = require "pcrun.base.json"
local result = require "pcrun.result"
local schema = require "pcrun.result.schema"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

local file = {}

local CHUNK = 1 << 16

---A file that is read in pieces, since it may be larger than the results in it.
---@class pcrun.SavedText
---@field stream file*
---@field name string
---@field text string the present piece
---@field position integer in that
---@field lines integer that ended before it
local Input = {}
Input.__index = Input

---@param text string
---@param last integer
---@return integer
local function line_ends(text, last)
  local count, at = 0, text:find("\n", 1, true)
  while at and at <= last do
    count, at = count + 1, text:find("\n", at + 1, true)
  end
  return count
end

---@return string? text the next piece, which becomes the present one
function Input:advance()
  local text, problem = self.stream:read(CHUNK)
  if problem then
    errors.raise("cannot read %s: %s", self.name, problem)
  elseif text then
    self.text, self.position, self.lines = text, 1, self.lines + line_ends(self.text, #self.text)
  end
  return text
end

---Files that were joined may have a byte order mark before each result.
---@return boolean has_more
function Input:skip_space()
  repeat
    self.position = self.text:match("^[ \t\r\n\239\187\191]*()", self.position)
  until self.position <= #self.text or not self:advance()
  return self.position <= #self.text
end

---@param number integer of the result, for messages
---@return any
function Input:decode(number)
  local data, after, problem = json.decode(self.text, self.position, function()
    return self:advance()
  end)
  self.position = after
  if not problem then
    return data
  end
  -- A cut inside a word is met at the line end that an editor has put after it.
  local is_last = self.text:find("^[%w.+-]*%s+$", after - 1) and not self.stream:read(0)
  if is_last or problem:find "too soon" then
    errors.raise("%s is truncated: it ends in the middle of result %d", self.name, number)
  end
  local line = self.lines + line_ends(self.text, after - 1) + 1
  errors.raise("%s is not valid JSON: %s, at line %d", self.name, problem, line)
end

---@param input pcrun.SavedText at its first word
---@return boolean
local function is_json(input)
  -- A folded stack may begin with a frame such as [unknown] or {main}.
  return input.text:find("^%[%s*[{%]]", input.position) ~= nil
    or input.text:find('^{%s*["}]', input.position) ~= nil
    or input.text:find("^[{[]%s*$", input.position) ~= nil
end

---@param input pcrun.SavedText at its first word
---@return pcrun.Result[]?
local function read_as_another_kind(input)
  local readers = is_json(input) and { (require "pcrun.result.reader.google-benchmark") }
  for _, read in ipairs(readers or result.readers()) do
    local results = read(input.text, input.stream, input.name)
    if results then
      return results
    end
  end
end

---Takes a profile's tables out of the data, as it checks them.
---@param data table
---@return string?
local function problem_in(data)
  local storage = result.storage_of(data.kind)
  return schema.problem(data) or storage and data[json.PACKED] and storage.load(data)
end

---@param data any
---@param name string
---@param previous pcrun.Result?
---@return pcrun.Result
local function checked(data, name, previous)
  local format = type(data) == "table" and data.format
  if not result.is_format(format) then
    if type(format) == "string" and format:find "^pcrun/[1-9]%d*$" then
      local advice = "%s is in the newer format %s; this pcrun reads up to %s, so upgrade it"
      errors.raise(advice, name, format, result.PROFILE_FORMAT)
    end
    errors.raise('%s is not a pcrun result: it lacks "format": "%s"', name, result.FORMAT)
  end
  local problem = problem_in(data)
  if problem then
    errors.raise("%s is damaged: %s", name, problem)
  end
  for _, case in ipairs(data.cases or {}) do
    case.profile = case.sampled and checked(case.profile, name .. "'s profile of a case")
      or case.profile
  end
  if data.same_machine and previous then
    data.machine = data.machine or tables.merge({}, previous.machine)
  end
  return result.adopt(data)
end

---@param stream file*
---@param name string
---@param is_own boolean? no other tool's file will do
---@return pcrun.Result[]
local function parse(stream, name, is_own)
  local input = { stream = stream, name = name, text = "", position = 1, lines = 0 }
  if not setmetatable(input, Input):skip_space() then
    errors.raise("%s is empty", name)
  end
  local results = not is_own and read_as_another_kind(input)
  if results then
    return results
  elseif not input.text:find("^[{[]", input.position) then
    local others = is_own and "" or "; nor is it perf.data or folded stacks"
    local text = "%s is not a pcrun result: those are JSON in UTF-8, as --save writes them%s"
    errors.raise(text, name, others)
  end
  results = {}
  repeat
    local data = input:decode(#results + 1)
    -- `jq --slurp` gathers the lines into a list.
    if type(data) ~= "table" or not data[1] then
      data = { data or false }
    end
    for _, item in ipairs(data) do
      table.insert(results, checked(item, name, results[#results]))
    end
  until not input:skip_space()
  return results
end

---`pcrun report run.json -o run.json` would replace the measurements with a table of them.
---@param path string
local function check_not_output(path)
  local run = settings.get()
  local is_output = run.output and files.canonical(run.output) == files.canonical(path)
  if is_output and run.format ~= "json" and not run.has_output then
    errors.usage("--output would overwrite %s, which is being read", path)
  end
end

---@param path string
---@param is_own boolean?
---@return pcrun.Result[]
local function read(path, is_own)
  if type(path) ~= "string" then
    errors.raise("pc.read takes a file's name, not %s", errors.describe(path))
  elseif path == "-" then
    return parse(io.stdin, "standard input", is_own)
  end
  check_not_output(path)
  if files.is_file(folder.from_start(path .. "/data.0")) then
    errors.raise(
      "%s is from perf record --threads; join it with perf inject -i %s -o - >FILE",
      path,
      path
    )
  end
  local stream <close>, problem = io.open(folder.from_start(path), "rb")
  if not stream then
    errors.raise("cannot read %s", problem)
  end
  return parse(stream --[[@as file*]], path, is_own)
end

---The results in a saved file or another tool's, in order. "-" is standard input.
---@param path string
---@return pcrun.Result[]
function file.read(path)
  return read(path)
end

---The same, of a file that results may be added to.
---@param path string
---@return pcrun.Result[]
function file.read_own(path)
  return read(path, true)
end

---Why a result that a script has changed will not load, if it will not.
---@param item pcrun.Result
---@return string?
function file.problem(item)
  local storage = result.storage_of(item.kind)
  local is_sound = not schema.problem(storage and storage.outline(item) or item)
  -- Writing mends some faults, as when it leaves out an infinite bound.
  return not is_sound and problem_in((json.decode(json.encode(item), 1))) or nil
end

---A result as a line of a file. An interval does not repeat the machine of the line before it.
---@param item pcrun.Result
---@param machine_before string? what this gave for that line
---@return string line
---@return string machine
function file.line(item, machine_before)
  local machine = json.encode(item.machine)
  if machine ~= machine_before or not rawget(item, "same_machine") then
    return json.encode(item) .. "\n", machine
  end
  local shortened = tables.merge({}, item)
  shortened.machine = nil
  return json.encode(shortened) .. "\n", machine
end

return file

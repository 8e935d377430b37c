-- Saved results, written and loaded. A file is only ever parsed as JSON, so loading runs no code.

local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local folder = require "pcrun.base.folder"
local json = require "pcrun.base.json"
local result = require "pcrun.result"
local schema = require "pcrun.result.schema"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

local file = {}

local CHUNK = 1 << 20

---Files that were joined may have a byte order mark before each result.
---@param source string
---@param position integer
---@return integer?
local function skip_space(source, position)
  local after = source:match("^[ \t\r\n\239\187\191]*()", position)
  return after <= #source and after or nil
end

---@param start string the first bytes of a file
---@param name string
local function check_start(start, name)
  local position = skip_space(start, 1)
  if start:find "^PERFILE2" then
    errors.raise("%s is perf's own file, which pcrun cannot read; use pcrun record --save", name)
  elseif position and not start:find("^[{[]", position) then
    errors.raise("%s is not a pcrun result: those are JSON in UTF-8, as --save writes them", name)
  end
end

---A result file may have any size, so what is not one is refused by its start.
---@param stream file*
---@param name string
---@return string
local function read_all(stream, name)
  local start, problem = stream:read(CHUNK)
  check_start(start or "", name)
  local rest = ""
  if not problem then
    rest, problem = stream:read "a"
  end
  if problem then
    errors.raise("cannot read %s: %s", name, problem)
  end
  return (start or "") .. rest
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
  if data.same_machine and previous then
    data.machine = data.machine or tables.merge({}, previous.machine)
  end
  return result.adopt(data)
end

---@param source string
---@param name string
---@return pcrun.Result[]
local function parse(source, name)
  local results = {}
  local position = skip_space(source, 1)
  while position do
    local data, after, problem = json.decode(source, position)
    -- A cut inside a word is met at the line end that an editor has put after it.
    if problem and (problem:find "too soon" or source:find("^[%w.+-]*%s+$", after - 1)) then
      errors.raise("%s is truncated: it ends in the middle of result %d", name, #results + 1)
    elseif problem then
      local _, line = source:sub(1, after - 1):gsub("\n", "")
      errors.raise("%s is not valid JSON: %s, at line %d", name, problem, line + 1)
    end
    -- `jq --slurp` gathers the lines into a list.
    if type(data) ~= "table" or not data[1] then
      data = { data or false }
    end
    for _, item in ipairs(data) do
      table.insert(results, checked(item, name, results[#results]))
    end
    position = skip_space(source, after)
  end
  if #results == 0 then
    errors.raise("%s is empty", name)
  end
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

---The results in a saved file, in order. "-" is standard input.
---@param path string
---@return pcrun.Result[]
function file.read(path)
  if type(path) ~= "string" then
    errors.raise("pc.read takes a file's name, not %s", errors.describe(path))
  elseif path == "-" then
    return parse(read_all(io.stdin, "standard input"), "standard input")
  end
  check_not_output(path)
  local stream <close>, problem = io.open(folder.from_start(path), "rb")
  if not stream then
    errors.raise("cannot read %s", problem)
  end
  return parse(read_all(stream --[[@as file*]], path), path)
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

-- Loads saved results. A file is only ever parsed as JSON, so loading runs no code.

local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local json = require "pcrun.base.json"
local result = require "pcrun.result"
local schema = require "pcrun.result.schema"
local settings = require "pcrun.base.settings"

local file = {}

local LARGEST_MIB = 256
local LARGEST = LARGEST_MIB << 20
local CHUNK = 1 << 20

---@param stream file*
---@param name string
---@return string
local function read_all(stream, name)
  local chunks, size = {}, 0
  local start = stream:seek()
  local known = start and (stream:seek "end" or 0) - start or 0
  stream:seek("set", start or 0)
  repeat
    local chunk, problem = stream:read(CHUNK)
    if problem then
      errors.raise("cannot read %s: %s", name, problem)
    end
    chunks[#chunks + 1], size = chunk, size + #(chunk or "")
    if math.max(known, size) > LARGEST then
      errors.raise("%s is over %d MiB, the limit for a result file", name, LARGEST_MIB)
    end
  until not chunk
  return table.concat(chunks)
end

---@param data any
---@param name string
---@return pcrun.Result
local function checked(data, name)
  local format = type(data) == "table" and data.format
  if format ~= result.FORMAT then
    if type(format) == "string" and format:find "^pcrun/[1-9]%d*$" then
      local advice = "%s is in the newer format %s; this pcrun reads %s, so upgrade it"
      errors.raise(advice, name, format, result.FORMAT)
    end
    errors.raise('%s is not a pcrun result: it lacks "format": "%s"', name, result.FORMAT)
  end
  local problem = schema.problem(data)
  if problem then
    errors.raise("%s is damaged: %s", name, problem)
  end
  return result.adopt(data)
end

---@param source string
---@param name string
---@return pcrun.Result[]
local function parse(source, name)
  local results = {}
  -- Files that were joined may have a byte order mark before each result.
  local function skip_space(position)
    return source:find("[^ \t\r\n\239\187\191]", position)
  end
  local position = skip_space(1)
  if source:find "^PERFILE2" then
    errors.raise("%s is perf's own file, which pcrun cannot read; use pcrun record --save", name)
  elseif position and not source:find("^[{[]", position) then
    errors.raise("%s is not a pcrun result: those are JSON in UTF-8, as --save writes them", name)
  end
  while position do
    local data, after, problem = json.decode(source, position)
    -- A cut inside a number or a word leaves the parser a few bytes short of the end.
    if problem and source:find("^[%w.+-]*%s*$", after) then
      errors.raise("%s is truncated: it ends in the middle of result %d", name, #results + 1)
    elseif problem then
      errors.raise("%s is not valid JSON: %s", name, problem)
    end
    -- `jq --slurp` gathers the lines into a list.
    if type(data) ~= "table" or not data[1] then
      data = { data or false }
    end
    for _, item in ipairs(data) do
      results[#results + 1] = checked(item, name)
    end
    position = skip_space(after)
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
  local stream <close>, problem = io.open(path, "rb")
  if not stream then
    errors.raise("cannot read %s", problem)
  end
  return parse(read_all(stream --[[@as file*]], path), path)
end

return file

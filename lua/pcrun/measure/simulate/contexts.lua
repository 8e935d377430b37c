-- Reads the body of a dump: what each instruction counted, under each chain of callers.

local contexts = {}

---@class pcrun.DumpedPlace
---@field address integer as in the object's own headers
---@field file string
---@field line integer
---@field counts integer[]? one for each sum that was asked for; a call site has none

---@class pcrun.DumpedFunction
---@field name string
---@field object string
---@field address integer? its entry if it was called, or else any of its instructions

---A function under one chain of callers. Callgrind does not repeat one that calls itself.
---@class pcrun.Context
---@field functions pcrun.DumpedFunction[] itself, then its callers
---@field places pcrun.DumpedPlace[]
---@field caller pcrun.Context? unless the chain was cut or the call was not seen
---@field sites pcrun.DumpedPlace[] where `caller` called it
---@field calls_itself boolean?
---@field package chain string the numbers of `functions`, as in "(7)'(3)"
---@field package by_address table<string, pcrun.DumpedPlace>

local UNKNOWN, ZERO = "???", ("0"):byte()

---A name is given once, beside the number that stands for it from then on.
local NAMES = { ob = "objects", cob = "objects", fl = "files", fi = "files", fe = "files" }
NAMES.cfi, NAMES.cfl = "files", "files"

---@class pcrun.DumpReader
---@field list pcrun.Context[]
---@field numbered table<string, pcrun.Context>
---@field objects table<string, string>
---@field files table<string, string>
---@field object string
---@field function_file string
---@field file string differs from `function_file` in inlined code
---@field context pcrun.Context
---@field callee pcrun.Context
local Reader = {}
Reader.__index = Reader

---@param number string
---@param text string a function's name, or a chain of numbers, which no apostrophe can confuse
---@return pcrun.Context
function Reader:context_of(number, text)
  if not self.numbered[number] then
    local context = { functions = {}, places = {}, sites = {}, by_address = {}, chain = text }
    if text:find "^%(%d+%)'%(" then
      for each in text:gmatch "%(%d+%)" do
        table.insert(context.functions, self.numbered[each].functions[1])
      end
    else
      context.chain, context.functions[1] = number, { name = text, object = UNKNOWN }
    end
    self.numbered[number] = context
    table.insert(self.list, context)
  end
  return self.numbered[number]
end

---@param key string
---@param number string
---@param text string
function Reader:set(key, number, text)
  local names = self[NAMES[key]]
  if names and text ~= "" then
    names[number] = text
  end
  if key == "fn" then
    self.context, self.file = self:context_of(number, text), self.function_file
  elseif key == "cfn" then
    self.callee = self:context_of(number, text)
  elseif key == "ob" then
    self.object = names[number]
  elseif key == "fl" then
    self.function_file, self.file = names[number], names[number]
  elseif key == "fi" or key == "fe" then
    self.file = names[number]
  end
end

---@param address string
---@param line string
---@return pcrun.DumpedPlace
function Reader:place(address, line)
  local place = { address = tonumber(address), file = self.file, line = tonumber(line) }
  local own = self.context.functions[1]
  own.object, own.address = self.object, own.address or place.address
  return place
end

---@param site pcrun.DumpedPlace
---@param target string
function Reader:add_call(site, target)
  local caller, callee = self.context, self.callee
  callee.functions[1].address = math.tointeger(tonumber(target))
  if caller == callee then
    callee.calls_itself = true
  elseif callee.chain:match "'(.*)" == caller.chain then
    callee.caller = caller
    table.insert(callee.sites, site)
  end
end

---@param sums integer[][]
---@param fields string[] of a line: its address, its line number, and Callgrind's counts
function Reader:add_counts(sums, fields)
  local context = self.context
  local place = context.by_address[fields[1]]
  if not place then
    place = self:place(fields[1], fields[2])
    place.counts, context.by_address[fields[1]] = {}, place
    context.places[#context.places + 1] = place
  end
  local counts = place.counts --[[@as integer[] ]]
  for index = 1, #sums do
    local count, positions = counts[index] or 0, sums[index]
    for term = 1, #positions do
      count = count + (tonumber(fields[2 + positions[term]], 10) or 0)
    end
    counts[index] = count
  end
end

---@param text string a whole dump, in one or more parts
---@param sums integer[][] for each count that is wanted, the positions in callgrind.COUNTS to add
---@return pcrun.Context[]
function contexts.read(text, sums)
  local self = setmetatable({ list = {}, numbered = {}, objects = {}, files = {} }, Reader)
  self.object, self.function_file, self.file = UNKNOWN, UNKNOWN, UNKNOWN
  local last = 0
  for _, positions in ipairs(sums) do
    last = math.max(last, table.unpack(positions))
  end
  local fields, target = "^(%w+) (%d+)" .. (" ?(%d*)"):rep(last), nil
  for line in text:gmatch "([^\n]*)\n" do
    if target then
      -- This line holds what the callee counted, which has lines of its own.
      self:add_call(self:place(line:match(fields)), target)
      target = nil
    elseif line:byte() == ZERO then
      self:add_counts(sums, { line:match(fields) })
    else
      local key, number, name = line:match "^(%l+)=(%(%d+%)) ?(.*)"
      if key then
        self:set(key, number, name)
      else
        target = line:match "^calls=%d+ (%w+)"
      end
    end
  end
  return self.list
end

return contexts

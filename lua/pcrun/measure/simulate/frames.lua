-- Names the places in a dump as samples are named, or else as Callgrind did.

local core = require "pcrun.core"
local elf = require "pcrun.measure.elf"
local objects = require "pcrun.measure.simulate.objects"
local tables = require "pcrun.base.tables"

local frames = {}

---@class pcrun.SimulatedNamer
---@field package symbols any? unless elfutils is missing
---@field package began integer
---@field package is_here boolean
---@field package notes string[]
---@field package objects table<string, pcrun.ElfFile|false>
---@field package known table<string, table<integer|string, pcrun.GivenFrame>> by object
local Namer = {}
Namer.__index = Namer

---Callgrind calls a function with no symbol by its address in the object.
---@param owner pcrun.DumpedFunction
---@param place pcrun.DumpedPlace|{}
---@return pcrun.GivenFrame
local function as_dumped(owner, place)
  local object = owner.object == "???" and "[unknown]" or owner.object
  local offset = owner.name:match "^0x0*(%x+)$"
  local has_line = place.file ~= "???" and place.line ~= 0
  return {
    name = offset and ("%s+0x%s"):format(object:match "[^/]*$", offset:lower())
      or owner.name:gsub("@@?%u[%w_.]*$", ""),
    object = object,
    file = has_line and place.file or nil,
    line = has_line and place.line or nil,
  }
end

---@package
---@param path string
---@return pcrun.ElfFile|false
function Namer:object(path)
  if self.objects[path] == nil then
    self.objects[path], self.known[path] = false, {}
    if path ~= "???" and objects.has_changed(path, self.began, self.is_here) then
      local text = "%s may not be the file that ran, so it has Valgrind's names and no instructions"
      table.insert(self.notes, text:format(path))
    elseif path ~= "???" and self.symbols then
      self.objects[path] = elf.open(path) or false
    end
  end
  return self.objects[path]
end

---The same instruction always gives the same table.
---@param owner pcrun.DumpedFunction
---@param place pcrun.DumpedPlace|{ address: integer? }
---@return pcrun.GivenFrame
function Namer:frame(owner, place)
  local object = self:object(owner.object)
  local known, offset = self.known[owner.object], nil
  if object and place.address then
    offset = object:offset_of(place.address)
  end
  local key = offset or ("%s\0%s\0%s"):format(owner.name, place.file, place.line)
  if not known[key] and object and offset then
    local found = assert(self.symbols:find(object.identity, offset))
    local frame = table.remove(found.frames)
    frame.inlined = found.frames[1] and found.frames
    frame.object, frame.build_id = owner.object, found.build_id
    frame.offset, frame.within = offset, offset - found.start
    known[key] = frame
    if found.note and not tables.positions(self.notes)[found.note] then
      table.insert(self.notes, found.note)
    end
  end
  known[key] = known[key] or as_dumped(owner, place)
  return known[key]
end

---A function, at no place in particular.
---@param owner pcrun.DumpedFunction
---@return pcrun.GivenFrame
function Namer:whole(owner)
  local entry = self:frame(owner, { address = owner.address }) --[[@as table]]
  local known, key = self.known[owner.object], ("%s\0%s"):format(entry.name, entry.defined_in)
  known[key] = known[key]
    or {
      name = entry.name,
      object = entry.object,
      defined_in = entry.defined_in,
      build_id = entry.build_id,
    }
  return known[key]
end

function Namer:close()
  if self.symbols then
    self.symbols:close()
  end
end

Namer.__close = Namer.close

---@param began integer when the run did, by the clock of file times
---@param is_here boolean it ran in this process
---@param notes string[] is added to
---@param debuginfod boolean?
---@return pcrun.SimulatedNamer
function frames.namer(began, is_here, notes, debuginfod)
  local self = { began = began, is_here = is_here, notes = notes, objects = {}, known = {} }
  local is_open, symbols = pcall(core.symbols, { debuginfod = debuginfod })
  self.symbols = is_open and symbols or nil
  return setmetatable(self, Namer)
end

---@param a table a frame, or one of its inlined functions
---@param b table
---@return table? shared the function if it is the same, and the line if that is too
local function shared_level(a, b)
  if a.name ~= b.name or a.defined_in ~= b.defined_in then
    return nil
  end
  local place = a.file == b.file and a.line == b.line and a or {}
  return { name = a.name, defined_in = a.defined_in, file = place.file, line = place.line }
end

---What is true of both of two frames.
---@param a pcrun.GivenFrame
---@param b pcrun.GivenFrame
---@return pcrun.GivenFrame? shared unless they are in different functions
function frames.shared(a, b)
  local shared = a == b and a or shared_level(a, b)
  if shared and shared ~= a then
    shared.object, shared.build_id = a.object, a.build_id
    local first, second = a.inlined or {}, b.inlined or {}
    for depth = 0, math.min(#first, #second) - 1 do
      local level = shared_level(first[#first - depth], second[#second - depth])
      if not level then
        break
      end
      shared.inlined = shared.inlined or {}
      table.insert(shared.inlined, 1, level)
    end
  end
  return shared
end

return frames

-- Turns the contexts of dumps into a profile's frames and stacks.

local callgrind = require "pcrun.measure.simulate.callgrind"
local core = require "pcrun.core"
local frames = require "pcrun.measure.simulate.frames"
local tables = require "pcrun.base.tables"

local stacks = {}

---@class pcrun.SimulatedStacks
---@field frames pcrun.Frame[]
---@field list { thread: integer, frames: integer[], samples: integer, counts: integer[] }[]
---@field package namer pcrun.SimulatedNamer
---@field package has_callers boolean
---@field package own string? pcrun's path, if the code ran in this process
---@field package index_of table<pcrun.Frame, integer>
---@field package is_cut boolean?
---@field package lacks_sites boolean?
---@field package lacks_jumps boolean?
local Stacks = {}
Stacks.__index = Stacks

---@param names string
---@return table<string, integer>
local function set_of(names)
  local list = {}
  for name in names:gmatch "%S+" do
    table.insert(list, name)
  end
  return tables.positions(list)
end

---The runner's own, whose cost is taken off the totals too.
local RUNNER = set_of [[simulated_snapshot pc_measure_alone pc_meter_start pc_meter_stop pc_suspend
  pc_resume host_suspend host_resume suspend_each resume_each]]
---What runs a job, and what may lie between that and the workload's code.
local STARTERS = set_of "pc_measure_alone pc_job_run_alone"
local ADAPTERS = set_of "run_cold run_call run_checked pc_call_once run_lua"

---@package
---@param frame pcrun.Frame
---@return integer
function Stacks:index(frame)
  if not self.index_of[frame] then
    self.frames[#self.frames + 1] = frame
    self.index_of[frame] = #self.frames
  end
  return self.index_of[frame]
end

---Valgrind knows no object for code outside the .text section, where the runner's may be.
---@package
---@param names table<string, integer>
---@param each pcrun.DumpedFunction?
---@return boolean
function Stacks:is_among(names, each)
  if not (each and self.own and (each.object == self.own or each.object == "???")) then
    return false
  end
  return names[each.name:match "^[^.]*"] ~= nil
end

---@package
---@param functions pcrun.DumpedFunction[]
---@return integer? depth of the outermost one that is the workload's, if a job ran them
function Stacks:workload_depth(functions)
  for depth, each in ipairs(functions) do
    if self:is_among(STARTERS, each) then
      local outermost = depth - 1
      while self:is_among(ADAPTERS, functions[outermost]) do
        outermost = outermost - 1
      end
      return outermost
    end
  end
end

---Callgrind takes a jump for a call only if it lands on a symbol. Here every jump to another
---function is one, so that totals do not depend on which symbols were stripped.
---@package
---@param frame pcrun.Frame
---@param whole pcrun.Frame the function that Callgrind has it under
---@return integer index
---@return integer? jumper's index
function Stacks:indices(frame, whole)
  if frame.name == whole.name then
    return self:index(frame)
  end
  self.lacks_sites = self.lacks_sites or frame.line ~= nil
  return self:index(frame), self:index(whole)
end

---Callgrind adds up the calls from all of a caller's sites, so its frame is what they share.
---@package
---@param context pcrun.Context? whose caller it is
---@param caller pcrun.DumpedFunction
---@return integer[] indices
function Stacks:calling_frames(context, caller)
  local sites, whole = context and context.sites or {}, self.namer:whole(caller)
  local first = sites[1] and self.namer:frame(caller, sites[1])
  local frame = first ---@type pcrun.GivenFrame?
  for index = 2, #sites do
    frame = frame and frames.shared(frame, self.namer:frame(caller, sites[index]))
  end
  self.lacks_jumps = self.lacks_jumps or first and not frame
  self.lacks_sites = self.lacks_sites or not frame or frame ~= first and first.line ~= nil
  return { self:indices(frame or whole, whole) }
end

---@package
---@param context pcrun.Context
---@param known table<pcrun.Context|pcrun.DumpedFunction, integer[]> each one's calling frames
---@return integer[] callers indices in `frames`, the nearest first
function Stacks:callers(context, known)
  local functions, callers = context.functions, {}
  local depth = self:workload_depth(functions)
  self.is_cut = self.is_cut or not depth and #functions >= callgrind.MOST_FRAMES
  self.lacks_sites = self.lacks_sites or context.calls_itself
  local callee = context ---@type pcrun.Context?
  for index = 2, depth or #functions do
    local key = callee or functions[index]
    known[key] = known[key] or self:calling_frames(callee, functions[index])
    table.move(known[key], 1, #known[key], #callers + 1, callers)
    callee = callee and callee.caller
  end
  return callers
end

---@param counts integer[]
---@return boolean
local function has_any(counts)
  for index = 1, #counts do
    if counts[index] > 0 then
      return true
    end
  end
  return false
end

---@package
---@param thread integer
---@param context pcrun.Context
---@param callers integer[]?
function Stacks:add_places(thread, context, callers)
  local owner = context.functions[1]
  local whole = self.namer:whole(owner)
  for _, place in ipairs(context.places) do
    if has_any(place.counts) then
      local frame = self.namer:frame(owner, place)
      local list
      if not callers then
        list = { self:index(frame) }
      elseif frame.name == whole.name then
        list = { self:index(frame), table.unpack(callers) }
      else
        list = tables.append({ self:indices(frame, whole) }, callers)
      end
      self.list[#self.list + 1] =
        { thread = thread, frames = list, samples = 0, counts = place.counts }
    end
  end
end

---@param thread integer
---@param contexts pcrun.Context[] of one dump
function Stacks:add(thread, contexts)
  local known = {}
  for _, context in ipairs(contexts) do
    if context.places[1] and not self:is_among(RUNNER, context.functions[1]) then
      self:add_places(thread, context, self.has_callers and self:callers(context, known) or nil)
    end
  end
end

---@return string[]
function Stacks:notes()
  local notes = {}
  if self.is_cut then
    local text = "some stacks reached the simulator's limit of %d frames, so outer callers' totals"
      .. " are too low"
    table.insert(notes, text:format(callgrind.MOST_FRAMES))
  end
  if self.lacks_sites then
    local text = "where a function calls itself, or calls another from several places, the"
      .. " simulator leaves those calls out of the totals of lines and inlined functions"
    table.insert(notes, text)
  end
  if self.lacks_jumps then
    local text = "a function that was reached by a jump and not by its symbol, as in stripped code,"
      .. " lacks in its total the callees that it shares with the one that jumped"
    table.insert(notes, text)
  end
  return notes
end

---@param namer pcrun.SimulatedNamer
---@param has_callers boolean
---@param is_here boolean the code ran in this process
---@return pcrun.SimulatedStacks
function stacks.new(namer, has_callers, is_here)
  local self = { namer = namer, has_callers = has_callers, frames = {}, list = {}, index_of = {} }
  self.own = is_here and core.real_path "/proc/self/exe" or nil
  return setmetatable(self, Stacks)
end

return stacks

-- A profile as a tree of calls, which is what the exports draw or list.

local filter = require "pcrun.profile.filter"
local function_names = require "pcrun.base.function-names"
local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"

local calls = {}

---A function, or above those a case or a thread's name, or below them a state. Only a function
---has an object.
---@class pcrun.Callee
---@field name string
---@field object string?
---@field defined_in string?
---@field file string? with the option `files`
---@field is_inlined boolean? in some caller; likewise
---@field state string? with the option `states`

---One path from a root. Its figures are those of the samples that ended there.
---@class pcrun.CallNode
---@field callee integer index in the list of callees
---@field parent integer index of an earlier call, or 0
---@field samples integer
---@field weight integer

---@class pcrun.CallOptions
---@field inlined boolean? false gives their samples to the functions that hold them
---@field files boolean? gives each function a source file
---@field origins boolean?
---@field plain_names boolean? without a compiler's suffixes, as a comparison's causes have them
---@field filled boolean? names a case with its command's {key} filled in
---@field states boolean? ends each path of a wall-clock profile with the thread's state
---@field times boolean?

---When the samples were taken, or else the `problem`.
---@class pcrun.CallTimes
---@field interval integer? the length of a slice, in ns
---@field moments any packed: a call, lane, slice from 0, weight and samples for each
---@field lanes { name: string, tid: integer, case: string? }[]?
---@field problem string?

local MOST_SLICES = 250

---A round length of time, so that a range of slices is easy to read and to type.
---@param profile pcrun.Profile
---@param choice pcrun.Choice
---@return integer? interval
---@return string? problem
local function interval_of(profile, choice)
  local has_times, problem = pcall(filter.interval, profile, choice)
  if not has_times then
    return nil, (tostring(problem):gsub("^.-:%d+: ", ""))
  end
  local _, last = choice.whole.core:kept()
  local interval, steps = 1000, 0
  while last // interval >= MOST_SLICES do
    interval, steps = steps % 3 == 1 and interval // 2 * 5 or interval * 2, steps + 1
  end
  return interval
end

---@param model pcrun.Model
---@return table<integer, string> files by function
---@return table<integer, boolean> is_inlined likewise
local function files_of(model)
  local files, is_inlined = {}, {}
  for number = 1, model.core:count "frames" do
    local frame = model.core:row("frames", number)
    files[frame["function"]] = files[frame["function"]] or frame.file
    is_inlined[frame["function"]] = is_inlined[frame["function"]] or (frame.inlined_at or 0) > 0
  end
  return files, is_inlined
end

---The calls of one trigger. Cases and threads are roots only where there are several.
---@param profile pcrun.Profile
---@param on string? the trigger; by default the first
---@param options pcrun.CallOptions?
---@return any packed the callee, parent, weight and samples of each call, for pc.format.json
---@return pcrun.Callee[]
---@return pcrun.CallTimes? times with that option
---@return any? origins likewise, packed: the callee that each call's own samples are charged to
function calls.packed(profile, on, options)
  options = options or {}
  local choice = filter.apply(profile, { on = on })
  local model = choice.whole
  local thread_names = tables.map(model:keys "thread", function(number)
    return model.threads[number].name
  end)
  local varying = #profile.cases > 1 and labels.parameters(profile.cases) or nil
  local label = options.filled and labels.filled or labels.case
  local times = options.times and {} or nil
  if times then
    times.interval, times.problem = interval_of(profile, choice)
  end
  local packed, found, origins, moments, lanes = model.core:calls {
    interval = times and times.interval,
    omits_inlined = options.inlined == false,
    trigger = choice.trigger,
    has_cases = varying,
    has_origins = options.origins,
    has_states = options.states,
    has_threads = #tables.distinct(thread_names) > 1,
  }
  if times and lanes then
    times.moments = moments
    times.lanes = tables.map(lanes, function(lane)
      local thread = model.threads[lane.thread]
      local case = varying and label(profile.cases[lane.case], varying)
      return { name = thread.name, tid = thread.tid, case = case }
    end)
  end
  local files, is_inlined = {}, {}
  if options.files then
    files, is_inlined = files_of(model)
  end
  local callees = tables.map(found, function(callee)
    if callee.kind == "case" then
      return { name = label(profile.cases[callee.number], varying) }
    elseif callee.kind == "thread" then
      return { name = model:text(callee.number) }
    elseif callee.kind == "state" then
      local state = model:text(callee.number)
      return { name = ("[%s]"):format(state), state = state }
    end
    local named = model.functions[callee.number]
    return {
      name = options.plain_names and function_names.plain(named.name) or named.name,
      object = named.object,
      defined_in = named.defined_in,
      file = files[callee.number],
      is_inlined = options.inlined ~= false and is_inlined[callee.number] or nil,
    }
  end)
  return packed, callees, times, options.origins and origins or nil
end

---The same, with a table for each call.
---@param profile pcrun.Profile
---@param on string?
---@param options pcrun.CallOptions?
---@return pcrun.CallNode[]
---@return pcrun.Callee[]
function calls.tree(profile, on, options)
  local packed, callees = calls.packed(profile, on, options)
  local list, tree = packed:unpack(), {}
  for at = 1, #list, 4 do
    tree[#tree + 1] =
      { callee = list[at], parent = list[at + 1], weight = list[at + 2], samples = list[at + 3] }
  end
  return tree, callees
end

return calls

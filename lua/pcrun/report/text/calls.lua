-- A profile as a tree of calls, which is what the exports draw or list.

local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"

local calls = {}

---A function, or above those a case or a thread's name, which have no object.
---@class pcrun.Callee
---@field name string
---@field object string?

---One path from a root. Its figures are those of the samples that ended there.
---@class pcrun.CallNode
---@field callee integer index in the list of callees
---@field parent integer index of an earlier call, or 0
---@field samples integer
---@field weight integer

---The calls of one trigger. Cases and threads are roots only where there are several.
---@param profile pcrun.Profile
---@param on string? the trigger; by default the first
---@return pcrun.CallNode[]
---@return pcrun.Callee[]
function calls.tree(profile, on)
  local tree, callees, callee_indices, call_indices = {}, {}, {}, {}

  local function callee_of(name, object)
    local key = name .. "\0" .. (object or "")
    if not callee_indices[key] then
      callees[#callees + 1] = { name = name, object = object }
      callee_indices[key] = #callees
    end
    return callee_indices[key]
  end

  local function descend(parent, callee)
    local key = parent << 32 | callee
    if not call_indices[key] then
      tree[#tree + 1] = { callee = callee, parent = parent, samples = 0, weight = 0 }
      call_indices[key] = #tree
    end
    return call_indices[key]
  end

  local varying = #profile.cases > 1 and labels.parameters(profile.cases)
  local by_thread = #tables.distinct(tables.column(profile.threads, "name")) > 1
  local of_case, of_frame = {}, {}
  for _, stack in ipairs(profile:select { on = on }) do
    local at = 0
    if varying then
      of_case[stack.case] = of_case[stack.case]
        or callee_of(labels.case(profile.cases[stack.case], varying))
      at = descend(at, of_case[stack.case])
    end
    if by_thread then
      at = descend(at, callee_of(profile.threads[stack.thread].name))
    end
    for depth = #stack.frames, 1, -1 do
      local index = stack.frames[depth]
      local frame = profile.frames[index]
      of_frame[index] = of_frame[index] or callee_of(frame.name, frame.object)
      at = descend(at, of_frame[index])
    end
    local call = tree[at]
    call.samples, call.weight = call.samples + stack.samples, call.weight + stack.weight
  end
  return tree, callees
end

return calls

-- A profile as a tree of calls, which is what the exports draw or list.

local filter = require "pcrun.profile.filter"
local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"

local calls = {}

---A function, or above those a case or a thread's name, which have no object.
---@class pcrun.Callee
---@field name string
---@field object string?
---@field defined_in string?

---One path from a root. Its figures are those of the samples that ended there.
---@class pcrun.CallNode
---@field callee integer index in the list of callees
---@field parent integer index of an earlier call, or 0
---@field samples integer
---@field weight integer

---The calls of one trigger. Cases and threads are roots only where there are several.
---@param profile pcrun.Profile
---@param on string? the trigger; by default the first
---@return any packed the callee, parent, weight and samples of each call, for pc.format.json
---@return pcrun.Callee[]
function calls.packed(profile, on)
  local choice = filter.apply(profile, { on = on })
  local model = choice.whole
  local thread_names = tables.map(model:keys "thread", function(number)
    return model.threads[number].name
  end)
  local varying = #profile.cases > 1 and labels.parameters(profile.cases) or nil
  local packed, found = model.core:calls {
    trigger = choice.trigger,
    has_cases = varying,
    has_threads = #tables.distinct(thread_names) > 1,
  }
  return packed,
    tables.map(found, function(callee)
      if callee.kind == "case" then
        return { name = labels.case(profile.cases[callee.number], varying) }
      elseif callee.kind == "thread" then
        return { name = model:text(callee.number) }
      end
      local named = model.functions[callee.number]
      return { name = named.name, object = named.object, defined_in = named.defined_in }
    end)
end

---The same, with a table for each call.
---@param profile pcrun.Profile
---@param on string?
---@return pcrun.CallNode[]
---@return pcrun.Callee[]
function calls.tree(profile, on)
  local packed, callees = calls.packed(profile, on)
  local list, tree = packed:unpack(), {}
  for at = 1, #list, 4 do
    tree[#tree + 1] =
      { callee = list[at], parent = list[at + 1], weight = list[at + 2], samples = list[at + 3] }
  end
  return tree, callees
end

return calls

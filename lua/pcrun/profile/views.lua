-- The ways to group a profile's stacks. Each names the rows that a stack falls in.

local errors = require "pcrun.base.errors"

---A view has one of these. A row is described by a key and by its first fields.
---@class pcrun.View
---@field of_frame (fun(frame: pcrun.Frame): string, table)?
---@field of_stack (fun(stack: pcrun.Stack, profile: pcrun.Profile): any, table)?
---@field looks_at_callers boolean? a stack falls in the row of the frame above the chosen one
---@field needs string? what a trigger's stacks must have for it to be placed in these rows
---@field check fun(profile: pcrun.Profile)?

---@type table<string, pcrun.View>
local views = {}

local function function_of(frame)
  return frame.object .. "\0" .. frame.name, { name = frame.name, object = frame.object }
end

---@param field string
---@param remedy string
---@return fun(profile: pcrun.Profile)
local function needs(field, remedy)
  return function(profile)
    for _, stack in ipairs(profile.stacks) do
      if stack[field] then
        return
      end
    end
    if profile.stacks[1] then
      errors.raise("no sample in this profile has a %s; %s", field, remedy)
    end
  end
end

views["function"] = { of_frame = function_of }

views.line = {
  of_frame = function(frame)
    local name = frame.file and ("%s:%d"):format(frame.file, frame.line) or frame.name
    return ("%s\0%s\0%s"):format(frame.object, frame.name, name),
      {
        name = name,
        symbol = frame.name,
        object = frame.object,
        file = frame.file,
        line = frame.line,
      }
  end,
}

views.object = {
  of_frame = function(frame)
    return frame.object, { name = frame.object }
  end,
}

views.caller = {
  of_frame = function_of,
  looks_at_callers = true,
  check = function(profile)
    if not profile.call_graph then
      errors.raise "this profile has no callers; sample with stacks = true, or record with -g"
    end
  end,
}

views.thread = {
  of_stack = function(stack, profile)
    local thread = profile.threads[stack.thread]
    return stack.thread, { name = thread.name, pid = thread.pid, tid = thread.tid }
  end,
}

views.case = {
  of_stack = function(stack, profile)
    local labels = require "pcrun.result.labels"
    return stack.case, { name = labels.case(profile.cases[stack.case]) }
  end,
}

views.region = {
  needs = "region",
  of_stack = function(stack)
    local name = stack.region or "[unknown]"
    return name, { name = name }
  end,
  check = needs(
    "region",
    "sample an event that has addresses, such as page-faults, with addresses = true or -d"
  ),
}

views.field = {
  needs = "region",
  of_stack = function(stack)
    local name = stack.field and stack.region .. "." .. stack.field or stack.region or "[unknown]"
    return name, { name = name }
  end,
  check = needs("field", "describe a region's elements in 'layouts'"),
}

views.source = {
  needs = "source",
  of_stack = function(stack)
    local name = stack.source or "[unknown]"
    return name, { name = name }
  end,
  check = needs("source", "it takes addresses = true or -d, and an event such as mem-loads"),
}

return views

-- The ways to group a profile's stacks. Each names the rows that a stack falls in.

local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"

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

---A view by something that only samples with data addresses have.
---@param field "region"|"field"|"source"
---@param remedy string
---@return pcrun.View
local function by_data(field, remedy)
  local needs = field == "field" and "region" or field
  return {
    needs = needs,
    of_stack = function(stack)
      local name = stack[needs] or "[unknown]"
      if field == "field" and stack.field then
        name = name .. "." .. stack.field
      end
      return name, { name = name }
    end,
    check = function(profile)
      if profile.stacks[1] and not tables.column(profile.stacks, field)[1] then
        errors.raise("no sample in this profile has a %s; %s", field, remedy)
      end
    end,
  }
end

views["function"] = { of_frame = function_of }

views.line = {
  of_frame = function(frame)
    local name = frame.file and ("%s:%d"):format(frame.file, frame.line) or frame.name
    local key, row = function_of(frame)
    row.name, row.symbol, row.file, row.line = name, frame.name, frame.file, frame.line
    return key .. "\0" .. name, row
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

views.region = by_data(
  "region",
  "sample an event that has addresses, such as page-faults, with addresses = true or -d"
)
views.field = by_data("field", "describe a region's elements in 'layouts'")
views.source = by_data("source", "it takes addresses = true or -d, and an event such as mem-loads")

return views

-- The ways to group a profile. C gives each row's keys (src/core/profile/views.c), and a view here
-- says what they stand for.

local errors = require "pcrun.base.errors"
local filter = require "pcrun.profile.filter"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

---@class pcrun.View
---@field keys string[] the views in C whose keys make a row
---@field describe fun(viewing: pcrun.Viewing, ...: integer): table the row's first fields
---@field is_of_code boolean? given stacks, its rows have totals
---@field needs string? what a trigger's samples must have for it to be placed in these rows
---@field check fun(viewing: pcrun.Viewing)?

---@class pcrun.Viewing
---@field profile pcrun.Profile
---@field model pcrun.Model
---@field interval integer? of the view by time
---@field frames table<integer, pcrun.Frame>?
---@field programs table<integer, string>? by pid

---@type table<string, pcrun.View>
local views = {}

---@param viewing pcrun.Viewing
---@param number integer
---@return table
local function function_row(viewing, number)
  local found = viewing.model.functions[number]
  return { name = found.name, object = found.object, defined_in = found.defined_in }
end

---@param viewing pcrun.Viewing
---@param number integer a frame
---@return table
local function line_row(viewing, number)
  local model = viewing.model
  local frame, holder = model.frames[number], model:holder(number)
  return {
    name = frame.file and ("%s:%d"):format(frame.file, frame.line) or holder.name,
    symbol = holder.name,
    object = holder.object,
    defined_in = holder.defined_in,
    inlined = frame.inlined_at and model.functions[frame["function"]].name,
    file = frame.file,
    line = frame.line,
  }
end

views["function"] = { keys = { "function" }, describe = function_row, is_of_code = true }
views.inlined = { keys = { "inlined" }, describe = function_row, is_of_code = true }
views.line = { keys = { "line" }, describe = line_row, is_of_code = true }
views.origin = { keys = { "origin" }, describe = line_row }

views.instruction = {
  keys = { "instruction" },
  describe = function(viewing, number)
    local location = viewing.model.locations[number]
    local row = line_row(viewing, location.frame)
    row.name = location.offset ~= 0 and ("%s+0x%x"):format(row.symbol, location.within)
      or row.symbol
    row.offset, row.within = location.offset, location.within
    row.build_id = viewing.model:holder(location.frame).build_id
    return row
  end,
  check = function(viewing)
    local model, profile = viewing.model, viewing.profile
    for number = 1, model.core:count "locations" do
      if model.locations[number].offset ~= 0 then
        return
      end
    end
    if profile.simulation or profile.format == "pcrun/1" then
      errors.raise "this profile has lines but no instructions; record it again with this pcrun"
    end
  end,
}

views.object = {
  keys = { "object" },
  is_of_code = true,
  describe = function(viewing, number)
    local object = viewing.model.core:row("objects", number)
    return { name = object.path, build_id = object.build_id }
  end,
}

---@param key "caller"|"callee"
---@param none string the row of samples that have no such function
---@return pcrun.View
local function by_call(key, none)
  return {
    keys = { key },
    is_of_code = true,
    describe = function(viewing, number)
      return number > 0 and function_row(viewing, number) or { name = none, object = "[unknown]" }
    end,
    check = function(viewing)
      if not viewing.profile.call_graph then
        errors.raise("this profile has no %ss; sample with stacks = true, or record with -g", key)
      end
    end,
  }
end

views.caller = by_call("caller", "[no caller]")
views.callee = by_call("callee", "[self]")

views.thread = {
  keys = { "thread" },
  describe = function(viewing, number)
    return tables.merge({}, viewing.model.threads[number])
  end,
}

views.process = {
  keys = { "process" },
  -- A process that calls exec is named after the last of its programs.
  describe = function(viewing, pid)
    if not viewing.programs then
      viewing.programs = {}
      for number = 1, viewing.model.core:count "threads" do
        local thread = viewing.model.threads[number]
        viewing.programs[thread.pid] = thread.program
      end
    end
    return { name = viewing.programs[pid], pid = pid }
  end,
}

views.program = {
  keys = { "program" },
  describe = function(viewing, number)
    return { name = viewing.model:text(number) }
  end,
}

views.case = {
  keys = { "case" },
  describe = function(viewing, number)
    local labels, case = require "pcrun.result.labels", viewing.profile.cases[number]
    local name, label = labels.case(case), labels.filled(case)
    return { name = name, label = label ~= name and label or nil }
  end,
}

views.time = {
  keys = { "time" },
  describe = function(viewing, number)
    local start = number * viewing.interval
    return { name = numbers.quantity(start, "ns"), start = start, time = viewing.interval }
  end,
}

---@param viewing pcrun.Viewing
local function check_wall_clock(viewing)
  filter.wall_clock(viewing.profile)
end

views.state = {
  keys = { "state" },
  needs = "state",
  check = check_wall_clock,
  describe = function(viewing, number)
    return { name = viewing.model:text(number) or "[unknown]" }
  end,
}

views.waker = {
  keys = { "waker", "waker origin" },
  needs = "waker",
  check = check_wall_clock,
  describe = function(viewing, number, origin)
    if number == 0 then
      return { name = "[no waker]" }
    end
    local model = viewing.model
    local thread = model.threads[model.core:row("wakers", number).thread]
    local row = origin > 0 and line_row(viewing, origin) or {}
    viewing.frames = viewing.frames or model:named_frames()
    row.thread, row.stack = thread.name, model.core:waker_stack(number, viewing.frames)
    row.name = row.symbol and ("%s in %s"):format(thread.name, row.inlined or row.symbol)
      or thread.name
    if thread.tid > 0 then
      row.pid, row.tid = thread.pid, thread.tid
    end
    return row
  end,
}

---A view by something that only samples with data addresses have.
---@param keys string[]
---@param remedy string
---@return pcrun.View
local function by_data(keys, remedy)
  return {
    keys = keys,
    needs = keys[1],
    describe = function(viewing, number, field)
      local name = viewing.model:text(number) or "[unknown]"
      return { name = field and field > 0 and name .. "." .. viewing.model:text(field) or name }
    end,
    check = function(viewing)
      local found = viewing.model:keys(keys[#keys])
      if viewing.profile.simulation then
        errors.raise("the simulator gives no data addresses, so no view by %s", keys[#keys])
      elseif #found == 1 and found[1] == 0 then
        errors.raise("no sample in this profile has a %s; %s", keys[#keys], remedy)
      end
    end,
  }
end

views.region = by_data(
  { "region" },
  "sample an event that has addresses, such as page-faults, with addresses = true or -d"
)
views.field = by_data({ "region", "field" }, "describe a region's elements in 'layouts'")
views.source =
  by_data({ "source" }, "it takes addresses = true or -d, and an event such as mem-loads")

return views

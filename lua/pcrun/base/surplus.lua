-- Arguments past the last that a public function takes, which Lua would drop without a word.

local errors = require "pcrun.base.errors"
local settings = require "pcrun.base.settings"

local surplus = {}

---@type table<string, true>
local has_warned = {}

---@param given any
---@param ... any
---@return boolean
local function is_more_than(given, ...)
  -- As in pc.shell(line:gsub(...)), which passes a count as well.
  local is_from_gsub = type(given) == "string" and select("#", ...) == 1 and math.type((...))
  return next { ... } ~= nil and not is_from_gsub
end

---Warns once for each line, and goes on: scripts that were written for 0.1.0 may make such calls.
---@param name string
---@param spelling string
local function warn(name, spelling)
  local message =
    errors.locate("%s takes one argument, and ignores the rest; write %s", name, spelling)
  if not (has_warned[message] or settings.get().quiet) then
    has_warned[message] = true
    io.stderr:write("pcrun: ", message, "\n")
  end
end

---How to say more, for each name in `pc` that takes one table.
local SPELLINGS = {
  count = "pc.count { workload, option = value }",
  bench = "pc.bench { workload, other, option = value }",
  sample = "pc.sample { workload, option = value }",
  group = "pc.group { event, other, option = value }",
  counter = "pc.counter { event, option = value }",
  sampler = "pc.sampler { on = event, option = value }",
  available = "pc.available { event, other }",
  metric = "pc.metric { name, formula, option = value }",
  workload = "pc.workload { run = f, option = value }",
  compile = "pc.compile { source, other, option = value }",
  command = "pc.command { program, word, option = value }",
  shell = "pc.shell { line, option = value }",
  recipe = "pc.recipe { run = f, option = value }",
  write = "pc.write(text .. more)",
}

---These came after 0.1.0, and so can refuse.
local STRICT_SPELLINGS = {
  defines_workload = "pc.defines_workload { source, option = value }",
  tables = "pc.tables { option = value }",
  topdown = "pc.topdown { option = value }",
}

---The function behind a name in `pc`, with a check if it takes one argument.
---@param name string
---@param fn function
---@return function
function surplus.checked(name, fn)
  if not (SPELLINGS[name] or STRICT_SPELLINGS[name]) then
    return fn
  end
  return function(given, ...)
    -- A number may well be meant as a command's word.
    if is_more_than(name ~= "command" and given, ...) then
      if STRICT_SPELLINGS[name] then
        errors.raise("pc.%s takes one argument; write %s", name, STRICT_SPELLINGS[name])
      end
      warn("pc." .. name, SPELLINGS[name])
    end
    return fn(given)
  end
end

---The same for a `__call` that takes one table of parameters.
---@param kind string such as "workload"
---@param call fun(self: any, params: any): ...
---@return function
function surplus.checked_call(kind, call)
  return function(self, params, ...)
    if is_more_than(params, ...) then
      warn("a " .. kind, kind .. " { name = value, other = value }")
    end
    return call(self, params)
  end
end

return surplus

-- pc.command and pc.shell: a whole program as a workload. One run of it is one iteration.

local errors = require "pcrun.base.errors"
local escape = require "pcrun.base.escape"
local placeholders = require "pcrun.workload.placeholders"
local specification = require "pcrun.workload.specification"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"
local workload = require "pcrun.workload"

---@class pcrun.Command: pcrun.Workload
---@field description pcrun.Description with its placeholders still in
---@field steps table<string, pcrun.Command> setup, before, after and teardown
---@field is_shell boolean
---@field bytes integer? in a run
---@field items integer?

local command = {}

local OPTIONS = {
  name = "string",
  env = "table",
  cwd = "string",
  stdin = "string|boolean",
  stdout = "string|boolean",
  stderr = "string|boolean",
  timeout = "string|number",
  bytes = "number|string",
  items = "number",
  setup = "table|string",
  before = "table|string",
  after = "table|string",
  teardown = "table|string",
}

local PATHS = { "cwd", "stdin", "stdout", "stderr" }
local STEPS = { "setup", "before", "after", "teardown" }

local check_word = placeholders.word

---Each piece of text that may have placeholders.
---@param description pcrun.Description
---@return string[]
local function texts_of(description)
  local texts = tables.append({}, description.argv)
  for _, value in pairs(description.env) do
    table.insert(texts, value or "")
  end
  for _, name in ipairs(PATHS) do
    table.insert(texts, description[name] or "")
  end
  return texts
end

---Fills in the parameters.
---@param self pcrun.Command
---@param given table<string, any> for those that it has not bound itself
---@return pcrun.Description
local function describe(self, given)
  local params, typed = tables.merge({}, given, self.params), self.description
  ---@type table<string, any>
  local filled = { env = {}, timeout = typed.timeout }
  if self.is_shell then
    filled.argv = { typed.argv[1], typed.argv[2], placeholders.fill_line(typed.argv[3], params) }
  else
    filled.argv = placeholders.fill_words(typed.argv, params)
  end
  for name, value in pairs(typed.env) do
    filled.env[name] = value and placeholders.fill(value, params)
  end
  for _, name in ipairs(PATHS) do
    filled[name] = typed[name] and placeholders.fill(typed[name], params)
  end
  return filled
end

---@type pcrun.WorkloadKind
local KIND = {
  name = "command",
  describe = function(self)
    return describe(self, self.params)
  end,

  ---@param self pcrun.Command
  accepts = function(self)
    local keys, texts = {}, texts_of(self.description)
    for _, step in pairs(self.steps) do
      tables.append(texts, texts_of(step.description))
    end
    for _, text in ipairs(texts) do
      for _, placeholder in ipairs(placeholders.find(text)) do
        keys[placeholder.key] = true
      end
    end
    return tables.keys(keys)
  end,

  ---@param self pcrun.Command
  prepare = function(self, options)
    if options.cold or options.cpus then
      errors.raise("'%s' does not apply to a command", options.cold and "cold" or "threads")
    end
    local steps = {}
    for name, step in pairs(self.steps) do
      steps[name] = describe(step, self.params)
    end
    local job =
      require("pcrun.workload.command-job").new(describe(self, self.params), steps, self.params)
    job.bytes, job.items = self.bytes, self.items
    return job
  end,
}

---@param env table
---@return table<string, string|false>
local function check_environment(env)
  local changes = {}
  for name, value in pairs(env) do
    if type(name) ~= "string" or not name:find "^[^=\0]+$" then
      errors.raise "'env' maps names to values, as in { LC_ALL = 'C', TZ = false }"
    end
    changes[name] = value and check_word("env." .. name, value)
  end
  return changes
end

---@param owner string
---@param argv string[]
---@param options table
---@return pcrun.Command
local function new(owner, argv, options)
  errors.check_options(owner, options, OPTIONS)
  ---@type table<string, any>
  local description = { argv = argv, env = check_environment(options.env or {}) }
  for _, name in ipairs(PATHS) do
    local path = options[name]
    if path == "" then
      errors.raise("%s: '%s' is empty", owner, name)
    elseif type(path) == "string" then
      description[name] = check_word(name, path)
    elseif path == false then
      description[name] = "/dev/null"
    end
  end
  description.timeout = options.timeout and units.check_duration("timeout", options.timeout)
  if description.timeout == 0 then
    errors.raise("%s: 'timeout' must be more than zero", owner)
  end

  local steps = {}
  for _, name in ipairs(STEPS) do
    local step = options[name]
    if step and not (workload.is(step) and step.kind == KIND and not next(step.steps)) then
      errors.raise(
        "%s: '%s' must be a pc.command or pc.shell with no steps of its own",
        owner,
        name
      )
    end
    steps[name] = step
  end
  local fields = { description = description, steps = steps, is_named = options.name ~= nil }
  fields.bytes = specification.amount("bytes", options.bytes)
  fields.items = specification.amount("items", options.items)
  return workload.new(KIND, fields) --[[@as pcrun.Command]]
end

---A program and its arguments, which no shell sees.
---@param spec any a program's name, or { program, argument..., option = value... }
---@return pcrun.Command
function command.command(spec)
  spec = type(spec) == "string" and { spec } or spec
  if type(spec) ~= "table" or spec[1] == nil or spec[1] == "" then
    errors.raise "pc.command needs a program, as in pc.command { 'xz', '-k', 'big.log' }"
  end
  local last = 0
  for key in pairs(spec) do
    last = math.max(last, math.type(key) == "integer" and key or 0)
  end
  local argv, quoted = {}, {}
  for index = 1, last do
    argv[index] = check_word(("pc.command: word %d"):format(index), spec[index])
    quoted[index] = argv[index]:find "^[%w_./={}-]+$" and argv[index]
      or escape.shell { argv[index] }
  end
  local self = new("pc.command", argv, spec)
  self.name = spec.name or table.concat(quoted, " ")
  return self
end

---A line for /bin/sh, whose own work is counted too.
---@param spec any the line, or { line, option = value... }
---@return pcrun.Command
function command.shell(spec)
  spec = type(spec) == "string" and { spec } or spec
  if type(spec) ~= "table" or type(spec[1]) ~= "string" or spec[2] or not spec[1]:find "%S" then
    errors.raise "pc.shell takes one line of text, as in pc.shell 'sort big.log | uniq'"
  end
  local self = new("pc.shell", { "/bin/sh", "-c", check_word("the line", spec[1]) }, spec)
  self.name, self.is_shell = spec.name or spec[1], true
  return self
end

return command

-- pcrun bench: compares commands, or the workloads in C files and libraries, on pc.bench.

local pc = require "pcrun"

local param = pc.param

local LINES = { many = true, placeholder = "LINE" }

local PARAMS = {
  param.string("cases", nil, "a quoted command, or a .c, .cpp or .so file of workloads", {
    positional = true,
    many = true,
    required = true,
    placeholder = "CASE",
  }),
  param.events("events", nil, "what to compare; time by default", { short = "e" }),
  param.duration("duration", nil, "for each point of a sweep; 1s by default", { short = "d" }),
  param.integer("rounds", nil, "stop after N rounds", { short = "r", min = 1 }),
  param.string(
    "precision",
    nil,
    "stop once intervals are this narrow",
    { placeholder = "PERCENT" }
  ),
  param.integer("iterations", nil, "in an epoch, in place of calibrating", { min = 1 }),
  param.string("warmup", nil, "runs, or a time", { short = "w", placeholder = "N|TIME" }),

  param.string("baseline", nil, "a case's name or number, or none", { placeholder = "CASE" }),
  param.flag("control", "run the baseline twice, to see the noise"),
  param.string("threshold", "0.1%", "smaller changes count as the same", {
    placeholder = "PERCENT",
  }),
  param.string("fail-if", nil, "exit with status 3 if this is shown, as in 'time > 2%'", {
    many = true,
    placeholder = "GATE",
  }),
  param.string("sweep", nil, "as in n=1,5,9 or n=0..100+25 or bytes=4K..1Mx2", {
    short = "s",
    many = true,
    placeholder = "KEY=VALUES",
  }),
  param.string("compare", nil, "compare this key's values with its first", { placeholder = "KEY" }),
  param.list("pin", nil, "run on these CPUs", { of = "integer", min = 0 }),
  param.duration("timeout", nil, "fail a case whose run or epoch takes this long"),
  param.flag("isolate", "a case that fails does not end the others"),

  param.string("name", nil, "commands: a name for each", { short = "n", many = true }),
  param.string("setup", nil, "commands: run before the first round", LINES),
  param.string("prepare", nil, "commands: run before each run", {
    short = "p",
    many = true,
    placeholder = "LINE",
  }),
  param.string("conclude", nil, "commands: run after each run", LINES),
  param.string("cleanup", nil, "commands: run after the last round", LINES),
  param.string("input", nil, "commands: their standard input", { placeholder = "FILE" }),
  param.flag("shell", "commands: use /bin/sh even if none needs it"),
  param.flag("together", "commands: run at once on one CPU, and compare CPU time"),
  param.flag("ignore-failure", "commands: accept any exit status", { short = "i" }),

  param.string("filter", nil, "files: only workloads whose names hold this", {
    many = true,
    placeholder = "TEXT",
  }),
  param.string("flags", nil, "files: for the compiler; repeat to compare builds", { many = true }),
  param.integer("processes", nil, "files: repeat in N fresh processes", { min = 1 }),
  param.integer("threads", nil, "files: run on N threads at once", { min = 1 }),
  param.flag("cold", "files: evict the caches before each iteration"),
}

local FOR_COMMANDS = {
  "name",
  "setup",
  "prepare",
  "conclude",
  "cleanup",
  "input",
  "shell",
  "ignore_failure",
  "together",
}
local FOR_FILES = { "filter", "flags", "processes", "threads", "cold" }
local PASSED_ON = {
  "events",
  "duration",
  "rounds",
  "precision",
  "iterations",
  "control",
  "threshold",
  "compare",
  "pin",
  "timeout",
  "isolate",
  "processes",
  "threads",
  "cold",
  "ignore_failure",
  "together",
  "fail_if",
}
local STEPS = { setup = "setup", before = "prepare", after = "conclude", teardown = "cleanup" }
local SOURCES = { c = true, cc = true, cpp = true, cxx = true, ["c++"] = true, C = true }

---@param message string
---@param ... any
local function refuse(message, ...)
  pc.fail(message:format(...), 2)
end

---A number, if nothing of its spelling is lost by that.
---@param text string
---@return string|number
local function typed(text)
  local number = tonumber(text)
  return number and tostring(number) == text and number or text
end

---@param text string
---@return any[]
local function values_of(text)
  local first, rest = text:match "^(%-?%d[%w.]-)%.%.(%-?%d[^,]*)$"
  if first and rest:find "x2$" then
    return pc.doubling(first, rest:sub(1, -3))
  elseif first then
    local last, step = rest:match "^(.-)%+(.+)$"
    return pc.range(typed(first), typed(last or rest), step and typed(step))
  end
  local values = {}
  for value in (text .. ","):gmatch "([^,]*)," do
    values[#values + 1] = typed(value)
  end
  return values
end

---@param texts string[]?
---@return table<string, any[]>
local function sweep_of(texts)
  local sweep = {}
  for _, text in ipairs(texts or {}) do
    local key, values = text:match "^([%a_][%w_]*)=(.+)$"
    if not key then
      refuse("--sweep takes KEY=VALUES, as in n=1,5,9 or bytes=4K..1Mx2, not '%s'", text)
    elseif sweep[key] then
      refuse("--sweep gives '%s' twice", key)
    end
    sweep[key] = values_of(values)
  end
  return sweep
end

local PIECES = { "^'([^']*)'()", '^"([^"$`\\]*)"()', "^([%w_./:,=+@%%^{}\128-\255-]+)()" }

---The words of a line that needs no shell but for its quotes.
---@param line string
---@return string[]?
local function plain_words(line)
  local words, at, word = {}, 1, nil
  while at <= #line do
    local gap = line:match("^[ \t]+()", at)
    local piece, after
    for _, pattern in ipairs(PIECES) do
      if not piece then
        piece, after = line:match(pattern, at)
      end
    end
    if gap then
      words[#words + 1], word, at = word, nil, gap
    elseif piece then
      word, at = (word or "") .. piece, after
    else
      return nil
    end
  end
  words[#words + 1] = word
  return not line:find "^%s*[%a_][%w_]*=" and words or nil
end

---@param p table
---@return pcrun.Workload[]
local function commands_of(p)
  local commands, count, needs_shell = {}, #p.cases, nil
  for _, line in ipairs(p.cases) do
    if not line:find "%S" then
      refuse "a command is empty"
    end
    needs_shell = needs_shell or not plain_words(line)
  end
  if p.name and #p.name > count then
    refuse "there are more names than commands"
  end
  for index, line in ipairs(p.cases) do
    -- A shell for only some would be held against them.
    local spec = (p.shell or needs_shell) and { line } or assert(plain_words(line)) --[[@as table]]
    spec.name, spec.stdin = (p.name or {})[index] or line, p.input
    for step, option in pairs(STEPS) do
      local lines = p[option] or {}
      if #lines > 1 and #lines ~= count then
        refuse("give --%s once, or once for each command", option)
      end
      spec[step] = lines[1] and pc.shell { lines[index] or lines[1], stdin = false, stdout = false }
    end
    commands[index] = pc[(p.shell or needs_shell) and "shell" or "command"](spec)
  end
  return commands
end

---@param name string
---@param filters string[]?
---@return boolean
local function is_wanted(name, filters)
  for _, filter in ipairs(filters or {}) do
    if name:find(filter, 1, true) then
      return true
    end
  end
  return not filters
end

---Each file, built with each set of flags.
---@param p table
---@return { library: pcrun.Library, label: string, names: string[] }[]
local function builds_of(p)
  local builds = {}
  for _, path in ipairs(p.cases) do
    local is_source = SOURCES[path:match "[^.]*$"]
    if p.flags and not is_source then
      refuse("--flags is for source files, and %s is built already", path)
    end
    for _, flags in ipairs(p.flags or { "" }) do
      local library = is_source and pc.compile { path, flags = flags } or pc.load(path)
      local label, names, all = { p.cases[2] and path }, {}, {}
      if p.flags and p.flags[2] then
        table.insert(label, flags)
      end
      for name in pairs(library) do
        table.insert(all, name)
        if is_wanted(name, p.filter) then
          table.insert(names, name)
        end
      end
      if not all[1] then
        pc.fail(path .. " has no PCRUN_WORKLOAD; a script can call its functions with lib:bind", 1)
      elseif not names[1] then
        refuse("--filter matches no workload of %s, which has %s", path, table.concat(all, ", "))
      end
      builds[#builds + 1] = { library = library, label = table.concat(label, " "), names = names }
    end
  end
  return builds
end

---One build's version of the workload that the sweep names.
---@param build table
---@param sweep table<string, any[]>
---@return pcrun.Workload
local function version_of(build, sweep)
  local function make(params)
    local chosen, bound = build.library[params.workload], {}
    for key in pairs(sweep) do
      local is_taken = key ~= "workload" and key ~= "threads" and chosen:takes(key) ~= false
      if is_taken then
        bound[key] = params[key]
      end
    end
    return chosen(bound)
  end
  return pc.workload { name = build.label, make = make }
end

---Builds that have the same workloads are compared one workload at a time.
---@param p table
---@param sweep table<string, any[]>
---@return pcrun.Workload[]
local function workloads_of(p, sweep)
  local builds, workloads = builds_of(p), {}
  local are_alike = builds[2] ~= nil and not sweep.workload
  for _, build in ipairs(builds) do
    are_alike = are_alike and table.concat(build.names, " ") == table.concat(builds[1].names, " ")
  end
  sweep.workload = are_alike and builds[1].names or sweep.workload
  for _, build in ipairs(builds) do
    if are_alike then
      table.insert(workloads, version_of(build, sweep))
    else
      for _, name in ipairs(build.names) do
        local title = builds[2] and build.label .. " " .. name or name
        table.insert(workloads, build.library[name] { name = title })
      end
    end
  end
  return workloads
end

---@param p table
---@return boolean
local function are_files(p)
  local files = 0
  for _, case in ipairs(p.cases) do
    local ending = not case:find "%s" and case:match "%.([^./]+)$"
    files = files + ((SOURCES[ending] or ending == "so") and 1 or 0)
  end
  if files > 0 and files < #p.cases then
    refuse "give either commands or files of workloads; a script can mix them"
  end
  local misplaced = files > 0 and FOR_COMMANDS or FOR_FILES
  for _, option in ipairs(misplaced) do
    if p[option] then
      refuse(
        "--%s is for %s",
        option:gsub("_", "-"),
        files > 0 and "commands" or "files of workloads"
      )
    end
  end
  return files > 0
end

---@param p table
---@return pcrun.Result
local function run(p)
  local sweep, is_native = sweep_of(p.sweep), are_files(p)
  local spec = is_native and workloads_of(p, sweep) or commands_of(p) --[[@as table]]
  for _, name in ipairs(PASSED_ON) do
    spec[name] = p[name] or nil
  end
  spec.sweep, spec.warmup = next(sweep) and sweep, p.warmup and typed(p.warmup)
  spec.baseline = p.baseline ~= "none" and p.baseline and typed(p.baseline)
  -- A lone command with one list of values is there to have them compared.
  if not (is_native or p.compare or p.cases[2]) and #(p.sweep or {}) == 1 then
    spec.compare = next(sweep)
  end
  return pc.bench(spec)
end

return pc.recipe {
  summary = "Compare commands, or the workloads in C files, side by side",
  description = [[
The cases take turns, and each is compared with the first. Commands are run with
no shell unless one needs it, and their output is discarded.

Examples:
  pcrun bench 'gzip -k -f f' 'zstd -f f'
  pcrun bench 'gzip -{level} -c f' --sweep level=1,6,9
  pcrun bench mine.c --filter sort -e time,page-faults
  pcrun bench old.so new.so --processes 10 --fail-if 'time > 2%']],
  params = PARAMS,
  run = run,
}

-- pcrun bench: compares commands, or the workloads in C files and libraries, on pc.bench.

local pc = require "pcrun"

local param = pc.param

---@param step string its name in pc.command
---@return table
local function lines_for(step)
  return { many = true, placeholder = "LINE", sets = step }
end

local PARAMS = {
  param.string("cases", nil, "a quoted command, or a .c, .cpp or .so file of workloads", {
    positional = true,
    many = true,
    required = true,
    placeholder = "CASE",
  }),
  param.events("events", nil, "what to compare; time by default", { short = "e" }),
  param.duration(
    "duration",
    nil,
    "for each point of a sweep; by default 1s, or 10s to explain",
    { short = "d" }
  ),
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
  param.flag("latency", "time single calls, for time.median, time.p99 and so on"),
  param.flag("control", "run the baseline twice, to see the noise"),
  param.string("threshold", "0.1%", "smaller changes count as the same", {
    placeholder = "PERCENT",
  }),
  param.string("fail-if", nil, "exit with status 3 if this is shown, as in 'time > 2%'", {
    many = true,
    placeholder = "GATE",
  }),
  param.string("sweep", nil, "n=1,5,9 or n=0..100+25 or n=4K..1Mx8; n+=TEXT adds one", {
    short = "s",
    many = true,
    placeholder = "KEY=VALUES",
  }),
  param.string("compare", nil, "compare this key's values with its first", { placeholder = "KEY" }),
  param.string("complexity", nil, "fit a big-O curve over this key", { placeholder = "KEY" }),
  param.list("pin", nil, "run on these CPUs", { of = "integer", min = 0 }),
  param.duration("timeout", nil, "fail a case whose run or epoch takes this long"),
  param.flag("isolate", "a case that fails does not end the others"),

  param.string("rev", nil, "compare this git revision with the work tree, or with another", {
    many = true,
    placeholder = "REV",
    error_status = 128, -- `git bisect run` would take 1 or 2 for a bad commit
  }),
  param.string("build", nil, "with --rev: run in each checkout first", { placeholder = "LINE" }),

  param.string("name", nil, "commands: a name for each", { short = "n", many = true }),
  param.string("setup", nil, "commands: run before the first round", lines_for "setup"),
  param.string("prepare", nil, "commands: run before each run", {
    short = "p",
    many = true,
    placeholder = "LINE",
    sets = "before",
  }),
  param.string("conclude", nil, "commands: run after each run", lines_for "after"),
  param.string("cleanup", nil, "commands: run after the last round", lines_for "teardown"),
  param.string("input", nil, "commands: their standard input", { placeholder = "FILE" }),
  param.flag("shell", "commands: use /bin/sh even if none needs it"),
  param.flag("together", "commands: run at once on one CPU, and compare CPU time"),
  param.flag("ignore-failure", "commands: accept any exit status", { short = "i" }),

  param.string(
    "filter",
    nil,
    "files: only workloads whose names hold this; ^ and $ are a name's ends",
    {
      many = true,
      placeholder = "TEXT",
    }
  ),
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
  "latency",
  "control",
  "threshold",
  "compare",
  "complexity",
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

---The same for a sweep, where a command would get 3 for the number 3.0.
---@param text string
---@return string|number
local function listed(text)
  local value = typed(text)
  return math.type(value) == "float" and math.tointeger(value) and text or value
end

---@param first string
---@param rest string such as "100", "100+25" or "1Mx2"
---@return number[]
local function range_of(first, rest)
  local limit, factor = rest:match "^([^+]+)x([%d.]+)$"
  -- In 0x20, the x is no multiplier.
  if limit and tonumber(limit) ~= 0 then
    return pc.doubling(first, limit, tonumber(factor) or factor)
  end
  local last, step = rest:match "^(.-)%+(.+)$"
  last = last or rest
  return pc.range(tonumber(first) or first, tonumber(last) or last, step and tonumber(step) or step)
end

---@param text string
---@return any[]
local function values_of(text)
  local first, rest = text:match "^(%-?%d[%w.]-)%.%.(%-?%d[^,]*)$"
  if first then
    return range_of(first, rest)
  end
  local values = {}
  for value in (text .. ","):gmatch "([^,]*)," do
    values[#values + 1] = listed(value)
  end
  return values
end

---@param texts string[]?
---@return table<string, any[]>
local function sweep_of(texts)
  local sweep = {}
  for _, text in ipairs(texts or {}) do
    local key, adds, values = text:match "^([%a_][%w_]*)(%+?)=(.*)$"
    if adds == "+" then
      sweep[key] = sweep[key] or {}
      table.insert(sweep[key], listed(values))
    elseif not key or values == "" then
      refuse("--sweep takes KEY=VALUES, as in n=1,5,9 or bytes=4K..1Mx2, not '%s'", text)
    elseif sweep[key] then
      refuse("--sweep gives '%s' twice; to add a value, write %s+=VALUE", key, key)
    else
      sweep[key] = values_of(values)
    end
  end
  return sweep
end

local PIECES = { "^'([^']*)'()", '^"([^"$`\\]*)"()', "^([%w_./:,=+@%%^{}\128-\255-]+)()" }

---The words of a line that needs no shell but for its quotes. A quoted {key...} is left to
---pc.shell, which refuses it.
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
    elseif piece and not line:sub(at, after - 1):find "^['\"].*{[%w_]+%.%.%.}" then
      word, at = (word or "") .. piece, after
    else
      return nil
    end
  end
  words[#words + 1] = word
  return not line:find "^%s*[%a_][%w_]*=" and words or nil
end

---@param p table
---@param checkout pcrun.Checkout? where they run
---@return pcrun.Workload[]
local function commands_of(p, checkout)
  local commands, count, needs_shell = {}, #p.cases, nil
  local cwd, env = checkout and checkout.folder, checkout and checkout.env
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
    spec.cwd, spec.env = cwd, env
    for step, option in pairs(STEPS) do
      local lines = p[option] or {}
      if #lines > 1 and #lines ~= count then
        refuse("give --%s once, or once for each command", option)
      end
      local own = lines[index] or lines[1]
      spec[step] = own and pc.shell { own, stdin = false, stdout = false, cwd = cwd, env = env }
    end
    commands[index] = pc[(p.shell or needs_shell) and "shell" or "command"](spec)
  end
  return commands
end

---The names in these builds, each once: sorted, or as a suite registered them.
---@param builds pcrun.FileBuild[]
---@param which "names"|"wanted"
---@return string[]
local function names_in(builds, which)
  local names, is_listed = {}, {}
  for _, build in ipairs(builds) do
    for _, name in ipairs(build[which]) do
      if not is_listed[name] then
        table.insert(names, name)
        is_listed[name] = true
      end
    end
  end
  if not builds[1].is_suite then
    table.sort(names)
  end
  return names
end

---@param builds table[]
---@return boolean
local function share_a_name(builds)
  local count = 0
  for _, build in ipairs(builds) do
    count = count + #build.names
  end
  return #names_in(builds, "names") < count
end

---One build's version of the workload that the sweep names.
---@param build table
---@param sweep table<string, any[]>
---@param naming string the sweep's key that does
---@return pcrun.Workload
local function version_of(build, sweep, naming)
  local function make(params)
    local chosen, bound = build.library[params[naming]], {}
    for key in pairs(sweep) do
      local is_taken = key ~= naming and key ~= "threads" and chosen:takes(key) ~= false
      if is_taken then
        bound[key] = params[key]
      end
    end
    return chosen(bound)
  end
  local version = pc.workload { name = build.label, make = make }
  for _, name in ipairs(build.wanted or {}) do
    version.has_manual_time = version.has_manual_time or build.library[name].has_manual_time
  end
  return build.checkout and build.checkout:claim(version) or version
end

---Revisions are compared one command at a time.
---@param p table
---@param revisions pcrun.Revisions
---@param sweep table<string, any[]>
---@return table spec for pc.bench
local function commands_in(p, revisions, sweep)
  local spec, steps = {}, {}
  for _, option in ipairs { "setup", "prepare", "conclude", "cleanup" } do
    table.move(p[option] or {}, 1, #(p[option] or {}), #steps + 1, steps)
  end
  revisions:prepare(p.cases, { steps = steps, sweep = sweep })
  for index, checkout in ipairs(revisions) do
    local commands, by_name = commands_of(p, checkout), {}
    if commands[2] or p.name then
      sweep.command = {}
      for position, command in ipairs(commands) do
        if by_name[command.name] then
          refuse("two commands are called '%s'; tell them apart with --name", command.name)
        end
        sweep.command[position], by_name[command.name] = command.name, command
      end
      spec[index] = version_of({ library = by_name, checkout = checkout }, sweep, "command")
    else
      spec[index] = checkout:claim(commands[1])
    end
  end
  return spec
end

---Builds are compared one workload at a time, by name, unless they have none in common.
---@param builds table[]
---@param sweep table<string, any[]>
---@return table spec for pc.bench
local function workloads_of(builds, sweep)
  local spec, build_of = {}, {}
  if not builds[1].checkout and (sweep.workload or not share_a_name(builds)) then
    for _, build in ipairs(builds) do
      if not build.wanted[1] then
        local all = table.concat(build.names, ", ")
        refuse("--filter matches no workload of %s, which has %s", build.path, all)
      end
      for _, name in ipairs(build.wanted) do
        local title = builds[2] and build.label .. " " .. name or name
        table.insert(spec, build.library[name] { name = title })
      end
    end
    return spec
  end
  sweep.workload = names_in(builds, "wanted")
  for index, build in ipairs(builds) do
    spec[index] = version_of(build, sweep, "workload")
    build_of[spec[index]] = build
  end
  function spec.has(version, params)
    return build_of[version].has[params.workload]
  end
  return spec
end

---@param p table
---@return boolean
local function are_files(p)
  local files, objects = 0, 0
  for _, case in ipairs(p.cases) do
    local kind = pc.file_kind(case)
    files = files + (kind and kind ~= "object" and 1 or 0)
    objects = objects + (kind == "object" and 1 or 0)
  end
  if files > 0 and files + objects < #p.cases then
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

---A suite's cases are isolated unasked, which must not turn a failure into a success.
---@param result pcrun.Result
local function fail_if_any_failed(result)
  for _, case in ipairs(result.cases) do
    if case.error and not case.error:find "^skipped: " then
      pc.report(result)
      pc.fail(("%s failed; --isolate accepts that"):format(case.params.workload or case.name), 1)
    end
  end
end

---@param p table
---@param further table? options of pc.bench, from a recipe that builds on this one
---@return pcrun.Result
local function run(p, further)
  local sweep, is_native = sweep_of(p.sweep), are_files(p)
  local naming = is_native and "workload" or "command"
  if p.build and not p.rev then
    refuse "--build is for --rev; to run a line before commands, use --setup"
  elseif p.rev and sweep[naming] then
    refuse("--rev sweeps '%s' itself; give your key another name", naming)
  end
  local revisions <close> = p.rev and pc.revisions(p.rev, { build = p.build })
  local spec, companions, builds
  if is_native then
    local options = { flags = p.flags, filter = p.filter }
    if revisions then
      builds, companions = revisions:builds(p.cases, options)
    else
      builds, companions = pc.builds(p.cases, options)
    end
    spec = workloads_of(builds, sweep)
  else
    companions = {}
    spec = revisions and commands_in(p, revisions, sweep) or commands_of(p) --[[@as table]]
  end
  spec.revisions = revisions
  for _, name in ipairs(PASSED_ON) do
    spec[name] = p[name] or nil
  end
  for name, value in pairs(further or {}) do
    spec[name] = value
  end
  if builds and builds[1].is_suite then
    -- As in Google Benchmark, cases run in turn, and one that skips does not end the others.
    local is_compared = sweep.workload
      or p.compare
      or spec.explain
      or (p.baseline or "none") ~= "none"
    spec.apart, spec.isolate = not is_compared or nil, true
  end
  spec.sweep, spec.warmup = next(sweep) and sweep, p.warmup and typed(p.warmup)
  spec.baseline = p.baseline ~= "none" and p.baseline and typed(p.baseline)
  for _, name in ipairs(p.rev or {}) do
    spec.baseline = name == p.baseline and name or spec.baseline -- it may look like a number
  end
  -- A lone command with one list of values is there to have them compared.
  if not (is_native or revisions or p.compare or p.cases[2]) and not next(sweep, (next(sweep))) then
    spec.compare = next(sweep)
  end
  local result = pc.bench(spec)
  if builds and builds[2] and builds[1].names[2] and not share_a_name(builds) then
    local text =
      "warning: the files have no workload name in common, so none is paired with another"
    table.insert(result.notes, text)
  end
  if companions[1] then
    local text = "built in, having no workload of their own: "
    table.insert(result.notes, text .. table.concat(companions, ", "))
  end
  if spec.isolate and not (p.isolate or p.timeout) then
    fail_if_any_failed(result)
  end
  return result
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
  pcrun bench google_benchmark_suite.cc
  pcrun bench --rev main --build make './app input'
  pcrun bench old.c new.c table.c --processes 16 --fail-if 'time > 2%']],
  params = PARAMS,
  kind = "bench",
  run = run,
}

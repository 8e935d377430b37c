-- pcrun stat: perf stat's command line, on pc.count.

local pc = require "pcrun"

local param = pc.param

local DEFAULTS_IF_AVAILABLE = {
  "cpu-migrations",
  "page-faults",
  "cycles, ghz",
  "instructions",
  "ipc",
  "branches, branch-misses, branch-miss-rate",
}

local DEFAULTS_IF_SIMULATED = "instructions, branches, branch-misses, branch-miss-rate"

local DETAILS = {
  "L1-dcache-loads, L1-dcache-load-misses, l1d-miss-rate, LLC-loads, LLC-load-misses,"
    .. "llc-miss-rate",
  "L1-icache-loads, L1-icache-load-misses, l1i-miss-rate, dTLB-loads, dTLB-load-misses,"
    .. "dtlb-miss-rate, iTLB-loads, iTLB-load-misses, itlb-miss-rate",
  "L1-dcache-prefetches, L1-dcache-prefetch-misses",
}

local PARAMS = {
  param.events("events", nil, "events to count; repeatable", {
    short = "e",
    long = { "events", "event" },
  }),
  param.events("metrics", nil, "metrics to work out", { short = "M", placeholder = "METRICS" }),
  param.string("filter", nil, "count only the tracepoints' hits that pass, as in 'count > 4096'", {
    placeholder = "TEST",
  }),
  param.flag(
    "detailed",
    "add the data caches; -dd also L1i and the TLBs; -ddd also prefetches",
    { short = "d", many = true }
  ),
  param.flag("null", "count no events, only time", { short = "n" }),
  param.flag("all-user", "count user mode alone, as :u on each event does"),
  param.flag("all-kernel", "count the kernel alone, as :k on each event does"),
  param.flag("passes", "run the command again for events that do not fit, instead of scaling"),

  param.list("pid", nil, "count running processes", { short = "p", of = "integer", min = 1 }),
  param.list("tid", nil, "count running threads", { short = "t", of = "integer", min = 1 }),
  param.flag("all-cpus", "count the whole machine", { short = { "a", "s" } }),
  param.string("cpu", nil, "count these CPUs, as in 0-3,8", { short = "C", placeholder = "LIST" }),
  param.string("cgroup", nil, "count a cgroup", { short = "G", placeholder = "NAME" }),
  param.flag("no-inherit", "leave out new threads and children", { short = "i" }),
  param.flag("no-aggr", "show each CPU", { short = "A" }),
  param.flag("per-core", "show each core"),
  param.flag("per-die", "show each die"),
  param.flag("per-socket", "show each socket"),
  param.flag("per-node", "show each memory node"),
  param.flag("per-thread", "show each thread of -p, -t or -a"),
  param.flag("no-merge", "show each PMU that counts an event"),

  param.integer("repeat", nil, "show the mean of N runs; 0 runs until Ctrl-C", {
    short = "r",
    min = 0,
  }),
  param.string(
    "pre",
    nil,
    "shell line to run before each run",
    { placeholder = "LINE", sets = "before" }
  ),
  param.string(
    "post",
    nil,
    "shell line to run after each run",
    { placeholder = "LINE", sets = "after" }
  ),
  param.duration("timeout", nil, "stop after this long", { unit = "ms" }),
  param.duration(
    "interval-print",
    nil,
    "report this often",
    { short = "I", unit = "ms", sets = "interval" }
  ),
  param.integer("interval-count", nil, "stop after N intervals", { min = 1 }),
  param.flag("summary", "report the totals after the intervals"),
  param.string("delay", nil, "start counting late; -1 waits for --control", {
    short = "D",
    placeholder = "TIME",
  }),
  param.string("control", nil, "obey enable and disable: fifo:CTL[,ACK] or fd:CTL[,ACK]", {
    placeholder = "WHERE",
  }),

  param.string("field-separator", nil, "perf's CSV layout", { short = "x", placeholder = "SEP" }),
  param.flag(
    "json-output",
    "perf's JSON layout",
    { short = "j", long = { "json", "json-output" } }
  ),
  param.flag("metric-only", "show the derived figures, and no counts"),
  param.flag("append", "add to the --output file, or without one to the --save file", {
    appends_saved = true,
  }),
  param.flag("big-num", "group digits, as is done anyway", { short = "B" }),
  param.command("command", nil, "the command to run", { short = "c", long = "command" }),

  param.refused({ "-g", "--group" }, "write the group as -e '{a,b}'"),
  param.refused({ "-S", "--sync" }, "use --pre sync"),
  param.refused({ "--log-fd" }, "use -o /dev/fd/N"),
  param.refused({ "--topdown", "--td-level" }, "use -e @topdown, or pcrun topdown"),
  param.refused({ "--for-each-cgroup" }, "-G counts one cgroup"),
  param.refused({ "--scale", "--no-scale" }, "--format json has both raw and scaled counts"),
  param.refused({ "--no-big-num", "--table" }, "see -x and --format"),
  param.refused({ "-v", "--verbose" }, "--format json gives every detail"),
  param.refused {
    "-T",
    "--transaction",
    "-b",
    "--bpf-prog",
    "--bpf-counters",
    "--bpf-attr-map",
    "--cputype",
    "--hybrid-merge",
    "--interval-clear",
    "--iostat",
    "--metric-no-group",
    "--metric-no-merge",
    "--no-csv-summary",
    "--per-cache",
    "--per-cluster",
    "--percore-show-thread",
    "--pfm-events",
    "--smi-cost",
  },
}

---@param is_wrong any
---@param message string
local function refuse_if(is_wrong, message)
  if is_wrong then
    pc.fail(message, 2)
  end
end

---What the counts are divided by, if anything.
---@param p table
---@return string?
local function per_of(p)
  local per, flag = p.no_aggr and "cpu" or nil, "-A"
  for _, kind in ipairs { "core", "die", "socket", "node", "thread" } do
    if p["per-" .. kind] then
      refuse_if(per, ("%s cannot be combined with --per-%s"):format(flag, kind))
      per, flag = kind, "--per-" .. kind
    end
  end
  if per == "thread" then
    refuse_if(p.cpu or p.cgroup, "--per-thread cannot be combined with -C or -G")
    refuse_if(not (p.pid or p.tid or p.all_cpus), "--per-thread needs -p, -t or -a")
  elseif per then
    refuse_if(not (p.all_cpus or p.cpu or p.cgroup), flag .. " needs -a, -C or -G")
  end
  return per
end

---@param p table
local function check(p)
  local has_tasks, has_cpus = p.pid or p.tid, p.all_cpus or p.cpu or p.cgroup
  refuse_if(
    not (p.command or has_tasks or has_cpus),
    "stat needs a command, or -p, -t, -a, -C or -G; see pcrun stat --help"
  )
  local first = p.command and p.command[1]
  refuse_if(
    first == "record" or first == "report",
    ("stat does not support `stat %s`; use --save FILE, and pcrun report FILE"):format(first)
  )
  refuse_if(has_tasks and has_cpus, "-p and -t cannot be combined with -a, -C or -G")
  refuse_if(p.all_user and p.all_kernel, "--all-user cannot be combined with --all-kernel")
  refuse_if(p.cgroup and p.cgroup:find ",", "-G takes one cgroup, which applies to all events")
  for _, name in ipairs { "repeat", "pre", "post", "passes" } do
    refuse_if(p[name] and not p.command, ("--%s needs a command"):format(name))
  end
  refuse_if(p.interval_print and (p["repeat"] or 1) ~= 1, "-I cannot be combined with -r")
  refuse_if(p.interval_print and p.passes, "-I cannot be combined with --passes")
  refuse_if(p.interval_count and not p.interval_print, "--interval-count needs -I")
  for flag, time in pairs { ["-I"] = p.interval_print, ["--timeout"] = p.timeout } do
    refuse_if(tonumber(time:match "^[%d.]*") == 0, flag .. " must be more than zero")
  end
  refuse_if(p.delay and p.delay ~= "-1" and not p.delay:find "^[%d.]", "-D takes a time, or -1")
  refuse_if(p.delay == "-1" and not p.control, "-D -1 needs --control, or nothing is counted")
  refuse_if(p.field_separator == "", "-x needs a separator, as in -x,")
  refuse_if(p.field_separator and p.json_output, "-x cannot be combined with -j")
end

---The default events that can be counted here, and a note for each cause that rules others out.
---@return string[] events
---@return string[] notes
local function default_events()
  local events, notes, noted = { "task-clock, context-switches" }, {}, {}
  for _, names in ipairs(DEFAULTS_IF_AVAILABLE) do
    local is_available, reason = pc.available(names)
    local cause = reason and reason:gsub("^%S+: ", "")
    if is_available then
      table.insert(events, names)
    end
    if cause and not noted[cause] then
      notes[#notes + 1], noted[cause] = "left out " .. reason, true
    end
    if cause == "this machine has no hardware PMU" then
      break -- the rest need one too
    end
  end
  return events, notes
end

---@param p table
---@return table events
---@return string[] notes
local function events_of(p)
  local events, notes = { p.events or {}, p.metrics or {} }, {}
  local is_default = not (p.events or p.metrics or p.null)
  -- Only under the simulator is there no time. The caches are then shown unasked.
  local is_simulated, detail = not pc.available "time", p.detailed
  if is_default and is_simulated then
    events, detail = { DEFAULTS_IF_SIMULATED }, detail + 1
  elseif is_default then
    events, notes = default_events()
  end
  table.move(DETAILS, 1, math.min(detail, #DETAILS), #events + 1, events)

  -- perf's layouts would show these as rows, which perf has not.
  if p.null or not (p.field_separator or p.json_output or is_simulated) then
    local has_scope = p.pid or p.tid or p.all_cpus or p.cpu or p.cgroup
    if is_default then
      table.insert(events, "cpus-utilized")
    end
    events[#events + 1] = (has_scope or p.interval_print) and "time"
      or "user_time, system_time, max-rss, time"
  end
  return events, notes
end

---@param p table
---@return pcrun.Command?
local function command_of(p)
  if not p.command then
    return nil
  end
  refuse_if(p.command[1] == "", "the command's name is empty")
  local spec = table.move(p.command, 1, #p.command, 1, { timeout = p.timeout })
  spec.before, spec.after = p.pre and pc.shell(p.pre), p.post and pc.shell(p.post)
  return pc.command(spec)
end

---@param p table
---@return table
local function options_of(p)
  local is_paused = p.delay == "-1"
  return {
    command_of(p),
    pid = p.pid,
    tid = p.tid,
    cpus = p.cpu or p.all_cpus and "all" or nil,
    cgroup = p.cgroup,
    inherit = not p.no_inherit,
    per = per_of(p),
    merge = not p.no_merge,
    levels = p.all_user and "user" or p.all_kernel and "kernel" or nil,
    repeats = p["repeat"] == 0 and math.maxinteger or p["repeat"],
    passes = p.passes or nil,
    duration = not p.command and p.timeout or nil,
    interval = p.interval_print,
    paused = is_paused or nil,
    delay = p.delay and not is_paused and p.delay:gsub("^[%d.]+$", "%0ms") or nil,
    control = p.control,
  }
end

---Without permission for the scope every value would be missing, so nothing is run.
---@param options table
local function check_permission(options)
  if options.pid or options.tid or options.cpus or options.cgroup then
    local group <close>, problem, code = pc.group {
      "task-clock",
      pid = options.pid,
      tid = options.tid,
      cpus = options.cpus,
      cgroup = options.cgroup,
    }
    if not group and code ~= "ESRCH" then
      pc.fail(problem:gsub("^task%-clock: ", ""), 1)
    end
  end
end

local layout, separator, is_metric_only = "stat", nil, false

---@param result pcrun.Result
---@param out pcrun.Out
local function write(result, out)
  pc.format.named(layout)(result, out, separator, is_metric_only)
end

---What went wrong, for the reports that have no place for it.
---@param result pcrun.Result
---@param program string?
---@param on_events string[] notes
local function warn(result, program, on_events)
  local case, said = result.cases[1], {}
  local function say(text)
    if text and not said[text] then
      io.stderr:write("pcrun: ", pc.format.text(text), "\n")
      said[text] = true
    end
  end
  for _, note in ipairs(on_events) do
    say(note)
  end
  say(case.error and case.name .. ": " .. case.error)
  for _, entry in ipairs(case.values) do
    say(entry.status == "denied" and entry.reason)
  end
  -- The notes that start with the command's name say that its counts are not whole.
  for _, note in ipairs(result.notes) do
    for _, name in ipairs { case.name, program } do
      say(note:sub(1, #name + 2) == name .. ": " and note)
    end
  end
end

---@param case pcrun.Case
---@param hides_estimates any whether the layout has no mark for one
local function warn_of_figures(case, hides_estimates)
  local lines, is_estimate = pc.format.metric_lines(case), false
  for _, line in ipairs(lines) do
    for _, figure in ipairs(line.figures) do
      is_estimate = is_estimate or figure.is_estimate
    end
  end
  if lines[1] and not lines[1].figures[1] then
    io.stderr:write "pcrun: none of these events gives a metric; name one with -M\n"
  elseif is_estimate and hides_estimates then
    io.stderr:write "pcrun: some figures are estimates, as their events shared the counters\n"
  end
end

---@param p table
---@return pcrun.Result?
---@return integer status
local function run(p)
  check(p)
  local perf_layout = p.json_output and "perf-json" or p.field_separator and "perf-csv"
  layout, is_metric_only = perf_layout or p.metric_only and "metrics" or "stat", p.metric_only
  separator = p.field_separator == "\\t" and "\t" or p.field_separator

  local options, intervals = options_of(p), 0
  -- A prepared command's launcher starts up while the events are being read.
  local _ <close> = options[1] and options[1]:prepare()
  check_permission(options)
  local events, notes = events_of(p)
  options.events, options.filter = pc.events(events), p.filter
  if p.interval_print then
    function options.on_interval(result)
      pc.report(result, { format = write, append = p.append })
      intervals = intervals + 1
      return intervals ~= p.interval_count
    end
  end
  local result = pc.count(options)
  local case = result.cases[1]
  table.move(notes, 1, #notes, #result.notes + 1, result.notes)

  local is_reported = p.summary or not p.interval_print
  if perf_layout or not is_reported then
    warn(result, p.command and p.command[1], options.events.notes)
  end
  if p.metric_only then
    warn_of_figures(case, perf_layout)
  end
  if is_reported and p.append then
    pc.report(result, { format = write, append = true })
  end
  local status = case.signal_number and 128 + case.signal_number or case.exit or 0
  if case.error and status == 0 then
    status = 1
  end
  return is_reported and not p.append and result or nil, status
end

return pc.recipe {
  summary = "Count events for a command, a process or the machine, as perf stat does",
  description = [[
A bare TIME is in milliseconds. The report goes to standard error, and the exit
status is the command's.

  pcrun stat xz -k big.log
  pcrun stat -e cycles,instructions -r 5 -- ./mine
  pcrun stat -p 1234 -I 1000]],
  params = PARAMS,
  kind = "count",
  stream = "stderr",
  format = write,
  run = run,
}

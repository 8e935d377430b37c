-- pcrun record: perf record and perf report in one command, on pc.sample.

local pc = require "pcrun"

local param = pc.param

---@param word string
---@return boolean
local function is_workload_file(word)
  local kind = pc.file_kind(word)
  return kind == "source" or kind == "library"
end

local PARAMS = {
  param.events("event", nil, "events to sample on; by default cycles, or else cpu-clock", {
    short = "e",
    long = { "event", "events" },
    sets = "on",
  }),
  param.flag("wall", "sample waiting as well as running: -e wall-clock, with DWARF stacks"),
  param.events("metrics", nil, "events and metrics to read with each sample", {
    short = "M",
    placeholder = "METRICS",
  }),
  param.string("freq", nil, "samples a second, or max; by default 4000", {
    short = "F",
    sets = "frequency",
    placeholder = "N",
  }),
  param.string("count", nil, "events between samples, or a time for cpu-clock", {
    short = "c",
    sets = "period",
    placeholder = "N",
  }),
  param.flag("stacks", "take stacks by frame pointer", { short = "g" }),
  param.string("call-graph", nil, "take stacks by fp, or by dwarf[,BYTES]", {
    placeholder = "HOW",
    sets = "stack_bytes",
  }),
  param.flag("data", "take data addresses", { short = "d" }),

  param.list("pid", nil, "sample running processes", { short = "p", of = "integer", min = 1 }),
  param.list("tid", nil, "sample running threads", { short = "t", of = "integer", min = 1 }),
  param.flag("all-cpus", "sample the whole machine", { short = "a" }),
  param.string("cpu", nil, "sample these CPUs, as in 0-3,8", { short = "C", placeholder = "LIST" }),
  param.string("cgroup", nil, "sample a cgroup", { short = "G", placeholder = "NAME" }),
  param.flag("no-inherit", "leave out new threads and children", { short = "i" }),
  param.duration("timeout", nil, "stop after this long"),
  param.string("warmup", nil, "first run the command unsampled, N times or for a time", {
    placeholder = "N|TIME",
  }),

  param.string(
    "filter",
    nil,
    "only tracepoints' hits that pass this; files: only workloads whose names hold it,"
      .. " where ^ and $ are a name's ends",
    {
      many = true,
      placeholder = "TEXT",
    }
  ),
  param.string("flags", nil, "files: for the compiler; repeat for several builds", { many = true }),
  param.duration("duration", nil, "files: how long each workload runs; 1s by default"),

  param.views(),
  param.string("symbol", nil, "show only this function", { placeholder = "NAME" }),
  param.string("on", nil, "show only this trigger", { placeholder = "EVENT" }),
  param.integer("top", nil, "show N rows; 0 shows all", { min = 0 }),
  param.part "program",
  param.part "thread",
  param.part "state",
  param.part "from",
  param.part "to",

  param.string(
    "mmap-pages",
    nil,
    "pages in each ring, or its size, as in 8M",
    { short = "m", placeholder = "N", sets = "pages" }
  ),
  param.size("memory", nil, "the most to spend on samples; by default 256M, or 8M on the heap"),
  param.flag("debuginfod", "fetch debug files from $DEBUGINFOD_URLS"),
  param.command("command", nil, "the command to run, or .c, .cpp or .so files of workloads", {
    is_file = is_workload_file,
  }),

  param.refused({ "--all-user", "--all-kernel" }, "add :u or :k to the events"),
  param.refused(
    { "-b", "--branch-any", "-j", "--branch-filter", "--user-regs", "-I", "--intr-regs" },
    "a script reads these, with pc.sample's `branches` and `registers`"
  ),
  param.refused({ "-W", "--weight" }, "-d takes latencies too"),
  param.refused({ "-q" }, "-o /dev/null hides the report, and --quiet the warnings"),
  param.refused({ "-u", "--uid" }, "use -p, -G or -a"),
  param.refused({ "-D", "--delay" }, "start the command yourself, and attach with -p"),
  param.refused(
    { "-N", "--no-buildid-cache", "-B", "--no-buildid", "--no-bpf-event", "-z" },
    "leave it out: pcrun writes no perf.data, and no cache"
  ),
  param.refused({ "-s", "--stat" }, "use --by thread, and -M for counters"),
  param.refused(
    { "-T", "--timestamp", "-P", "--period", "--sample-cpu" },
    "every sample has these; see --format samples"
  ),
}

---@param is_wrong any
---@param message string
local function refuse_if(is_wrong, message)
  if is_wrong then
    pc.fail(message, 2)
  end
end

---@param text string?
---@return integer?
local function positive(text)
  local number = text and math.tointeger(tonumber(text))
  return number and number > 0 and number or nil
end

---@param p table
---@return "fp"|"dwarf"|nil
---@return string? bytes
local function call_graph(p)
  local how = p.call_graph or p.stacks and "fp" or nil
  local bytes = how and how:match "^dwarf,(%d.*)"
  refuse_if(
    how and how ~= "fp" and how ~= "dwarf" and not bytes,
    ("--call-graph takes fp, dwarf or dwarf,BYTES, not '%s'"):format(how)
  )
  return bytes and "dwarf" or how, bytes
end

---@param p table
---@return boolean
local function is_wall(p)
  return p.wall or table.concat(p.event or {}, ","):lower():find "wall%-clock" ~= nil
end

---Samples of the heap always have stacks.
---@param p table
---@return boolean
local function is_of_heap(p)
  local first = p.event and pc.events(p.event).events[1]
  return first ~= nil and first.source == "heap"
end

---Whatever can be refused now is, so that no run is wasted.
---@param p table
local function check(p)
  local has_tasks, has_cpus = p.pid or p.tid, p.all_cpus or p.cpu or p.cgroup
  refuse_if(
    not (p.command or has_tasks or has_cpus),
    "record needs a command, or -p, -t, -a, -C or -G; see pcrun record --help"
  )
  refuse_if(p.command and p.command[1] == "", "the command's name is empty")
  refuse_if(p.warmup and not p.command, "--warmup needs a command")
  refuse_if(has_tasks and has_cpus, "-p and -t cannot be combined with -a, -C or -G")
  refuse_if(
    p.timeout and tonumber(p.timeout:match "^[%d.]*") == 0,
    "--timeout must be more than zero"
  )
  refuse_if(p.freq and p.count, "-F cannot be combined with -c")
  refuse_if(
    p.freq and p.freq ~= "max" and not positive(p.freq),
    ("-F takes a whole number above 0, or max, not '%s'"):format(p.freq)
  )
  refuse_if(
    p.count and not positive(p.count) and not p.count:find "^[%d.]+ ?%a*s$",
    ("-c takes a whole number above 0, or a time such as 1ms, not '%s'"):format(p.count)
  )
  refuse_if(
    p.mmap_pages and not p.mmap_pages:find "^[1-9]%d* ?%a*$",
    ("-m takes a number of pages, or a size such as 8M, not '%s'"):format(p.mmap_pages)
  )
  for _, by in ipairs(p.by or {}) do
    local needs_stacks = by == "caller" or by == "callee"
    refuse_if(
      (by == "state" or by == "waker") and not is_wall(p),
      ("--by %s needs --wall"):format(by)
    )
    refuse_if(
      needs_stacks and not (call_graph(p) or is_wall(p) or is_of_heap(p)),
      ("--by %s needs -g or --call-graph"):format(by)
    )
    refuse_if((by == "region" or by == "source") and not p.data, ("--by %s needs -d"):format(by))
    refuse_if(
      by == "time" and not p.by[2] and p.symbol,
      "--by time cannot be combined with --symbol"
    )
  end
  local has_files = p.command and is_workload_file(p.command[1])
  refuse_if(p.state and not is_wall(p), "--state needs --wall")
  refuse_if(
    p.filter and not (has_files or p.event),
    "--filter is for files of workloads, or tracepoints"
  )
  for _, option in ipairs { "flags", "duration" } do
    local advice = option == "duration" and "; a command takes --timeout" or ""
    refuse_if(
      p[option] and not has_files,
      ("--%s is for files of workloads%s"):format(option, advice)
    )
  end
  for _, word in ipairs(has_files and p.command or {}) do
    refuse_if(
      not pc.file_kind(word),
      ("'%s' is not a file of workloads, as the first is"):format(word)
    )
  end
end

---@param p table
---@param options table for pc.sample
local function add_workloads(p, options)
  local builds = pc.builds(p.command, { flags = p.flags, filter = p.filter })
  for _, build in ipairs(builds) do
    for _, name in ipairs(build.wanted) do
      local title = builds[2] and build.label .. " " .. name or name
      table.insert(options, build.library[name] { name = title })
    end
  end
  options.duration, options.timeout = p.duration or "1s", p.timeout
  options.isolate = builds[1].is_suite -- a case that skips is not to end the others
end

---@param p table
---@return table
local function options_of(p)
  local stacks, stack_bytes = call_graph(p)
  local options = {
    on = p.wall and { "wall-clock", p.event } or p.event,
    events = p.metrics,
    frequency = positive(p.freq) or p.freq,
    period = positive(p.count) or p.count,
    stacks = stacks,
    stack_bytes = stack_bytes,
    addresses = p.data,
    pid = p.pid,
    tid = p.tid,
    cpus = p.cpu or p.all_cpus and "all" or nil,
    cgroup = p.cgroup,
    inherit = not p.no_inherit,
    warmup = p.warmup and (math.tointeger(tonumber(p.warmup)) or p.warmup),
    pages = p.mmap_pages,
    memory = p.memory,
    debuginfod = p.debuginfod,
  }
  local has_files = p.command and is_workload_file(p.command[1])
  if p.filter and not has_files then
    options.filter = "(" .. table.concat(p.filter, ") && (") .. ")"
  end
  if not p.command then
    options.duration = p.timeout
  elseif has_files then
    add_workloads(p, options)
  else
    options[1] = pc.command(table.move(p.command, 1, #p.command, 1, { timeout = p.timeout }))
  end
  return options
end

---What the samples cannot answer must not cost the run: it gives way to a note.
---@param profile pcrun.Profile
---@param method function
---@param ... any
---@return any
local function attempt(profile, method, ...)
  local is_possible, answer = pcall(method, profile, ...)
  if not is_possible then
    table.insert(profile.notes, 1, (tostring(answer):gsub("^[^ ]*%.lua:%d+: ", "")))
  end
  return is_possible and answer
end

---@param p table
---@param profile pcrun.Profile
---@return pcrun.Profile
local function part_of(p, profile)
  local filter =
    { program = p.program, thread = p.thread, state = p.state, from = p.from, to = p.to }
  return next(filter) and attempt(profile, profile.slice, filter) or profile
end

local view = {}

---@param p table
---@param profile pcrun.Profile
local function choose_view(p, profile)
  local by = p.by and table.concat(p.by, ",")
  local is_sure = not p.on and (by == "time" or not (by or p.symbol))
  if
    is_sure or attempt(profile, profile.by, by or "function", { symbol = p.symbol, on = p.on })
  then
    view.by, view.symbol, view.on = by, p.symbol, p.on
  end
  view.top = p.top
end

return pc.recipe {
  summary = "Profile a command, a process or the machine, and show where it went",
  description = [[
The report goes to standard error, and the exit status is the command's. It
writes no perf.data: --save keeps the profile, for pcrun report and pcrun diff.

  pcrun record xz -k big.log
  pcrun record -M ipc --by line -- ./mine
  pcrun record --call-graph dwarf --format flamegraph -o mine.html ./mine
  pcrun record --by program,function -- make -j8
  pcrun record mine.c --filter parse
  pcrun record --wall ./server
  pcrun record -e allocations ./mine
  pcrun record -e syscalls:sys_enter_read --filter 'count > 4096' -g ./mine
  pcrun record -p 1234 --timeout 10s]],
  params = PARAMS,
  kind = "profile",
  stream = "stderr",
  format = "profile",
  view = view,
  run = function(p)
    check(p)
    local profile = pc.sample(options_of(p))
    local part = part_of(p, profile)
    choose_view(p, part)
    local case = profile.cases[1] or {}
    local status = case.signal_number and 128 + case.signal_number or case.exit or 0
    for _, each in ipairs(profile.cases) do
      local has_failed = each.error and not each.error:find "^skipped: "
      status = has_failed and status == 0 and 1 or status
    end
    if part == profile then
      return profile, status
    end
    pc.report(part, { saves = profile })
    return status
  end,
}

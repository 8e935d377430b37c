local core = require "pcrun.core"
local pc = require "pcrun"
local stat = require "harness.stat"
local t = require "harness"

local WRITES = "mem:0x20000000/8:w:u"

local function steps(text, options)
  local spec = stat.words("steps", text)
  for key, value in pairs(options or {}) do
    spec[key] = value
  end
  return pc.command(spec)
end

local function test(name, body)
  t.test(name, function()
    t.need_events(WRITES)
    body()
  end)
end

test("a command is counted with its threads and children, unless told otherwise", function()
  local command = steps "write 1000 thread 1 write 200 fork 1 write 30"
  t.equal(pc.count({ command, events = WRITES }):get(WRITES), 1230)
  t.equal(pc.count({ command, events = WRITES, inherit = false }):get(WRITES), 1000)
end)

test("each command has its own times, peak memory and ending", function()
  local events = "time, user_time, system_time, max-rss, page-faults, cpus-utilized"
  local r = pc.count { steps "touch 8192", pc.shell "sleep 0.05; exit 3", events = events }
  local bytes = 8192 * core.identity().page_size
  t.between(r:get("page-faults", 1), 8192, 8192 + 200)
  t.between(r:get("max-rss", 1), bytes * 0.95, bytes + (4 << 20))
  t.between(r:get("max-rss", 2), 1, bytes * 0.9)
  t.between(r:get("user_time", 1) + r:get("system_time", 1), 1e6, r:get("time", 1) + 5e6)
  t.between(r:get("time", 2), 50e6, math.huge)
  t.equal(r:get("cpus-utilized", 2), r:get("task-clock", 2) / r:get("time", 2))
  t.equal({ r.cases[1].exit, r.cases[2].exit, r.cases[2].time }, { 0, 3, r:get("time", 2) })
end)

-- A busy machine may need longer than any fixed time to bring a command to its mark.
local function with_enough_time(attempt)
  for _, time in ipairs { "0.1s", "0.5s", "3s", "30s" } do
    local folder = t.folder()
    local result = attempt(time, folder)
    if result then
      return result, time
    end
  end
  error "the command never reached its mark"
end

test("a crash and a timeout keep the counts so far", function()
  local crashed = pc.count { steps("write 70 crash 11", { cwd = t.folder() }), events = WRITES }
  local case = crashed.cases[1]
  t.equal({ case:get(WRITES), case.signal, case.error }, { 70, "SIGSEGV", "killed by SIGSEGV" })
  local r, time = with_enough_time(function(timeout, folder)
    local command = steps("write 9 mark ready await never", { cwd = folder })
    local result = pc.count { command, events = WRITES, timeout = timeout }
    return core.file_status(folder .. "/ready") and result
  end)
  t.equal({ r:get(WRITES), r.cases[1].error }, { 9, "timed out after " .. time:gsub("s", " s") })
end)

test("iterations add up, and a sweep fills the placeholders", function()
  local r =
    pc.count { steps "write {n}", events = WRITES, iterations = 3, sweep = { n = { 5, 70 } } }
  t.equal({ r:get(WRITES, { n = 5 }), r:get(WRITES, { n = 70 }) }, { 15, 210 })
  t.equal(r.cases[1].iterations, 3)
end)

-- Writes 100 times on its first run, 200 times on its second, and so on.
local function growing(ending)
  local line = 'echo >>runs; n=$(wc -l <runs); exec "$STEPS" write ${n}00 ' .. (ending or "")
  return pc.shell { line, cwd = t.folder(), env = { STEPS = stat.words("steps")[1] } }
end

test("repeats give the mean, its standard error, and metrics of the means", function()
  local r = pc.count { growing(), events = { ("twice = 2 * '%s'"):format(WRITES) }, repeats = 3 }
  t.equal({ r.cases[1].runs, r:get(WRITES), r:get "twice" }, { 3, 200, 400 })
  local error_of_mean = 100 / math.sqrt(3)
  t.between(r:entry(WRITES).spread * 200, error_of_mean - 1e-6, error_of_mean + 1e-6)
end)

test("a run that crashes is left out of the mean, and ends the repeats", function()
  local r = pc.count { growing "$([ $n = 3 ] && echo crash 9)", events = WRITES, repeats = 5 }
  t.equal({ r.cases[1].runs, r:get(WRITES), r.cases[1].signal }, { 2, 150, "SIGKILL" })
  t.contains(table.concat(r.notes), "run 3")
end)

test("steps are not counted, and one that fails afterwards does not cost the counts", function()
  local command = steps("write 4", { before = steps "write 100", after = pc.shell "exit 1" })
  local case = pc.count({ command, events = WRITES }).cases[1]
  t.equal(case:get(WRITES), 4)
  t.contains(case.error, "the after step 'exit 1' failed")
end)

test("a program marks its own regions through the control FIFOs", function()
  local folder = stat.control_folder()
  local text = "write 1000 ask enable write 20 ask enable ask ping write 300 ask disable "
    .. "write 1000 ask nonsense ask disable ask enable write 1 ask disable write 1000"
  local control = ("fifo:%s/ctl,%s/ack"):format(folder, folder)
  local r =
    pc.count { steps(text, { cwd = folder }), events = WRITES, control = control, paused = true }
  t.equal(r:get(WRITES), 321)
  t.contains(table.concat(r.notes), "'nonsense'")
end)

test("counting that never began gives no zero", function()
  local r = pc.count { steps "write 5", events = { WRITES, "time" }, delay = "1h" }
  for _, entry in ipairs(r.cases[1].values) do
    t.equal({ entry.value, entry.status }, { nil, "not-counted" }, entry.name)
    t.contains(entry.reason, "never started")
  end
end)

test("a delay leaves out what came before it", function()
  local r = with_enough_time(function(delay, folder)
    local was_ready
    local result = pc.count {
      steps("write 1000 mark ready await go write 7", { cwd = folder }),
      events = WRITES,
      delay = delay,
      interval = "10ms",
      on_interval = function(part)
        if part:get(WRITES) then
          t.file(folder .. "/go", "")
        else
          was_ready = core.file_status(folder .. "/ready")
        end
      end,
    }
    return was_ready and result
  end)
  t.equal(r:get(WRITES), 7)
end)

test("intervals are contiguous, and add up to the total", function()
  local line = 'for i in 1 2 3; do "$STEPS" write 500; sleep 0.03; done'
  local command = pc.shell { line, env = { STEPS = stat.words("steps")[1] } }
  local case = pc.count({ command, events = WRITES, interval = "10ms" }).cases[1]
  local sum, reached = 0, 0
  for _, part in ipairs(case.parts) do
    t.equal(part.start, reached)
    sum, reached = sum + part:get(WRITES), part.start + part.time
  end
  t.equal({ sum, case:get(WRITES), #case.parts > 1 }, { 1500, 1500, true })
end)

test("a callback stops the command by returning false, or by raising", function()
  local folder = t.folder()
  local function watch(mark, on_marked)
    local was_marked
    return pc.count {
      steps(("write 6 mark %s await never"):format(mark), { cwd = folder }),
      events = WRITES,
      interval = "5ms",
      on_interval = function()
        -- This interval's counts may be older than the mark, but the next one's are not.
        if was_marked then
          return on_marked()
        end
        was_marked = core.file_status(folder .. "/" .. mark)
      end,
    }
  end
  local r = watch("first", function()
    return false
  end)
  t.equal({ r:get(WRITES), r.cases[1].error }, { 6, nil })
  t.raises(function()
    watch("second", function()
      error("enough " .. stat.marked(folder .. "/second"))
    end)
  end, "enough")
  t.equal(core.file_status("/proc/" .. stat.marked(folder .. "/second")), nil)
end)

-- Opening a FIFO holds the command short of exec until the other end is opened.
local function started_late(program, options)
  local fifo = t.folder() .. "/fifo"
  t.equal(t.exec({ "mkfifo", fifo }).status, 0)
  local line = options.timeout and "exec sleep 60" or 'sleep 0.1; : >"$0"'
  local _ <close> = stat.background { "sh", "-c", line, fifo }
  options[1] = pc.command { program, stdin = fifo }
  options.events, options.interval = "page-faults", "1ms"
  return pc.count(options).cases[1]
end

test("no interval ends before the command is known to have started", function()
  local intervals = 0
  local function on_interval()
    intervals = intervals + 1
  end
  t.raises(function()
    started_late("no-such", { on_interval = on_interval })
  end, "command not found")
  t.equal(intervals, 0)
  t.equal(started_late("true", {}).exit, 0)
  t.contains(started_late("true", { timeout = "50ms" }).error, "timed out")
end)

-- Counts a running process, letting it go on once the counters are open.
local function attached(text, options)
  local folder = t.folder()
  local spec = stat.words("steps", text)
  spec.cwd = folder
  local running <close> = stat.background(spec)
  stat.marked(folder .. "/ready")
  options[options.tid and "tid" or "pid"], options.events = running.pid, WRITES
  options.interval = "5ms"
  function options.on_interval()
    t.file(folder .. "/go", "")
  end
  return pc.count(options).cases[1], running.pid
end

local TWO_THREADS = "write 1000 thread 2 await go write 30 mark ready await go write 400"

test("a process is watched in all its threads, old and new, until it exits", function()
  local case, pid = attached(TWO_THREADS .. " thread 1 write 5", {})
  t.equal({ case:get(WRITES), case.name }, { 435, "process " .. pid })
end)

test("a thread is watched alone", function()
  t.equal(attached(TWO_THREADS, { tid = true }):get(WRITES), 400)
end)

test("each thread has its part", function()
  local case, pid = attached(TWO_THREADS, { per = "thread" })
  local counts = {}
  for _, part in ipairs(case.parts) do
    counts[part.tid == pid and part.name or "other"] = part:get(WRITES)
  end
  t.equal({ counts, #case.parts }, { { steps = 400, other = 30 }, 2 })
end)

test("a process that exits while being attached to gives a result or a message", function()
  for _ = 1, 40 do
    local running <close> = stat.background(stat.words("steps", ("thread 1 touch 9 "):rep(30)))
    local is_counted, outcome =
      pcall(pc.count, { pid = running.pid, events = "page-faults,task-clock" })
    if is_counted then
      t.between(outcome:get "page-faults" or 0, 0, 2000)
    else
      t.contains(outcome, "there is no running process " .. running.pid)
    end
  end
end)

test("the whole machine is counted on each CPU while a command runs", function()
  stat.need_whole_machine()
  local case =
    pc.count({ steps "touch 3000", events = "page-faults", cpus = "all", per = "cpu" }).cases[1]
  local sum, cpus = 0, {}
  for index, part in ipairs(case.parts) do
    sum, cpus[index] = sum + part:get "page-faults", part.cpu
  end
  t.between(sum, 3000, math.huge)
  t.equal({ sum, cpus }, { case:get "page-faults", require("pcrun.base.machine").online_cpus() })
end)

test("a duration needs no workload", function()
  stat.need_whole_machine()
  local r = pc.count { cpus = { 0 }, duration = "30ms", events = "cpu-clock, time" }
  t.between(r:get "time", 30e6, math.huge)
  t.between(r:get "cpu-clock", 29e6, math.huge)
  t.equal(r.cases[1].name, "CPU 0")
end)

t.test("options that cannot work together are refused", function()
  local command, pid = pc.command "true", core.identity().pid
  for _, row in ipairs {
    { { command, per = "cpu" }, "per = 'cpu' needs 'cpus'" },
    { { command, per = "thread" }, "per = 'thread' needs 'pid' or 'tid'" },
    { { command, per = "cpus" }, "did you mean 'cpu'?" },
    { { command, on_interval = print }, "'on_interval' needs an 'interval'" },
    { { command, interval = "10us" }, "at least 1ms" },
    { { command, interval = "1s", repeats = 2 }, "'interval' needs a single run" },
    { { command, paused = true }, "'paused' needs 'control'" },
    { { command, control = "ctl" }, "write 'fd:CONTROL[,ACK]' or 'fifo:CONTROL[,ACK]'" },
    { { command, control = "fifo:/absent" }, "make it with mkfifo" },
    { { command, control = "fd:999" }, "descriptor 999 is not open for reading" },
    { { command, repeats = 0 }, "'repeats' must be a whole number" },
    { { pid = pid, duration = "1ms", repeats = 2 }, "'repeats' needs a command" },
  } do
    t.raises(function()
      pc.count(row[1])
    end, row[2])
  end
end)

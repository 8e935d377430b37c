-- pcrun doctor: what this machine can measure, why not the rest, and whether its counts are right.

local pc = require "pcrun"

local format = pc.format

local MARKS = {
  yes = { "yes", style = "green" },
  no = { "no", style = "yellow" },
  ok = { "ok", style = "green" },
  note = { "note", style = "yellow" },
  differs = { "differs", style = "yellow" },
  wrong = { "wrong", style = "red" },
  skipped = { "skipped", style = "dim" },
}

local NO_PMU_REMEDY = "run with --simulate, or on bare metal or a guest that is given one"
local MOST_COUNTERS = 32
-- A default set on every CPU, or on as many threads, with room to spare.
local DESCRIPTORS_FOR_A_CPU = 32

---@class pcrun.Finding
---@field mark string a key of MARKS
---@field topic string
---@field text string?

---@param path string
---@return string? its first line
local function line_of(path)
  local file <close> = io.open(path)
  return file and file:read "l"
end

---@param program string
---@return boolean
local function is_installed(program)
  for folder in (os.getenv "PATH" or ""):gmatch "[^:]+" do
    local file <close> = io.open(folder .. "/" .. program)
    if file then
      return true
    end
  end
  return false
end

---@param topic string
---@param works any
---@param reason string? starts with the event's name
---@param detail string? what to say if it works
---@return pcrun.Finding
local function ability(topic, works, reason, detail)
  if works then
    return { mark = "yes", topic = topic, text = detail }
  end
  local cause = (reason or ""):gsub("^%S+: ", ""):gsub("^cannot [^:]*: ", "")
  return { mark = "no", topic = topic, text = cause }
end

---Found by running ever larger groups, since one that opens may still never run.
---@return integer
local function free_counters()
  for count = 1, MOST_COUNTERS do
    local events = "{" .. ("instructions:u,"):rep(count) .. "}"
    local result = pc.count { pc.kernel.spin { n = 1000 }, events = events }
    if not result.cases[1].values[1].value then
      return count - 1
    end
  end
  return MOST_COUNTERS
end

---@return pcrun.Finding
local function hardware()
  local works, reason = pc.available "instructions:u"
  if not works then
    local lacks_pmu = reason:find "no hardware PMU"
    return ability(
      "hardware counters",
      false,
      lacks_pmu and reason .. "; " .. NO_PMU_REMEDY or reason
    )
  end
  local count = free_counters()
  return ability(
    "hardware counters",
    count > 0,
    "they open but never run; another program holds them",
    ("%d can count instructions at once"):format(count)
  )
end

---@param root string
---@return pcrun.Finding[]
local function abilities(root)
  local found = { ability("software events", pc.available "page-faults:u"), hardware() }
  local function add(...)
    found[#found + 1] = ability(...)
  end
  if found[2].mark == "yes" then
    add("cache events", pc.available "l1d-miss-rate:u")
    add("branch events", pc.available "branch-miss-rate:u")
    add("top-down analysis", pc.available "@topdown")
  end
  add("time in the kernel", pc.available "page-faults:k")
  local group <close>, why_no_group = pc.group { "cpu-clock", cpus = "all" }
  add("whole CPUs", group, why_no_group)
  add("tracepoints", pc.available "sched:sched_switch")
  add("breakpoints", pc.available "mem:0x1000/8:w:u")
  local sampler <close>, why_no_sampler = pc.sampler { on = "cpu-clock" }
  add("sampling", sampler, why_no_sampler)
  local symbols <close> = io.open(root .. "/proc/kallsyms")
  add(
    "kernel symbols",
    symbols and ("\n" .. (symbols:read(1 << 16) or "")):find "\n0*[1-9a-f]%x* ",
    "their addresses are hidden; run as root, or set kernel.kptr_restrict to 0"
      .. " and kernel.perf_event_paranoid to 1"
  )
  add("--simulate", is_installed "valgrind", "Valgrind is not on the PATH; install valgrind")
  add("pc.compile", os.getenv "CC" or is_installed "cc", "there is no cc; install gcc, or set CC")
  return found
end

---@return string? problem
---@return string? otherwise
local function ring_problem()
  local sampler <close>, reason = pc.sampler { on = "cpu-clock", pages = 64 }
  local notes = sampler and sampler:profile().notes or { reason }
  for _, note in ipairs(notes) do
    if note:find "locked memory" then
      return note
    end
  end
  return nil, sampler and "enough for a sampler's ring"
end

---@param machine pcrun.Machine
---@return string? problem
local function descriptor_problem(machine)
  local limits <close> = io.open "/proc/self/limits"
  local most = tonumber(limits and limits:read("a"):match "Max open files +%d+ +(%d+)" or "")
  local wanted = DESCRIPTORS_FOR_A_CPU * (machine.cpus + 2)
  if most and most < wanted then
    local text = "the hard limit of %d is low for many events on many CPUs; raise ulimit -Hn to %d"
    return text:format(most, wanted)
  end
end

---@param root string
---@param machine pcrun.Machine
---@return pcrun.Finding[]
local function settings(root, machine)
  local found = {}
  local function add(topic, problem, otherwise)
    local text = problem or otherwise
    if text then
      table.insert(found, { mark = problem and "note" or "ok", topic = topic, text = text })
    end
  end
  local watchdog = line_of(root .. "/proc/sys/kernel/nmi_watchdog")
  add(
    "NMI watchdog",
    watchdog == "1"
      and "it may hold a counter, so that a full group never runs; set kernel.nmi_watchdog to 0",
    watchdog and "off"
  )
  local arm = line_of(root .. "/proc/sys/kernel/perf_user_access")
  local switch = "/sys/bus/event_source/devices/cpu/rdpmc"
  switch = line_of(root .. switch) and switch or switch:gsub("cpu", "cpu_core")
  local x86 = line_of(root .. switch)
  local SLOW = "each read of a hardware counter takes a system call; "
  add(
    "user-space reads",
    arm == "0" and SLOW .. "set kernel.perf_user_access to 1"
      or x86 == "0" and SLOW .. "write 1 to " .. switch,
    x86 and machine.virtual and "allowed, but not used if the kernel keeps the hypervisor's time"
      or (arm or x86) and "allowed"
  )
  add(
    "hybrid CPU",
    line_of(root .. "/sys/bus/event_source/devices/cpu_atom/type")
      and "its kinds of core differ in speed and in their events; use pin to stay on one"
  )
  add("locked memory", ring_problem())
  add("descriptors", descriptor_problem(machine), "enough")
  add(
    "CPU governor",
    (machine.governor or "performance") ~= "performance"
      and ("%s varies the clock; run cpupower frequency-set -g performance"):format(
        machine.governor
      ),
    machine.governor
  )
  add(
    "SMT",
    machine.smt
      and "two CPUs share each core and its caches; keep the other idle, or write off to"
        .. " /sys/devices/system/cpu/smt/control",
    machine.smt == false and "off"
  )
  add(
    "hypervisor",
    machine.virtual and "other guests disturb times; compare with pc.bench, which pairs its rounds"
  )
  return found
end

---@class pcrun.Known
---@field what string
---@field expected integer
---@field slack integer
---@field is_rough boolean? whether CPUs differ in what they count under this name
---@field measure fun(): number?, string?

---@param workload pcrun.Workload
---@param event string
---@param iterations integer?
---@return fun(): number?, string?
local function counting(workload, event, iterations)
  return function()
    local entry = pc.count({ workload, events = event, iterations = iterations }).cases[1].values[1]
    return entry.value, entry.reason
  end
end

---@return number? samples
---@return string? reason
local function sample_faults()
  local sampler <close>, reason = pc.sampler { on = "page-faults:u", period = 100 }
  if not sampler or not pc.available "page-faults:u" then
    return nil, reason
  end
  local job <close> = pc.kernel.touch_pages({ n = 1000 }):prepare()
  sampler:measure(job, 1)
  return sampler:profile().count
end

---@return pcrun.Known[]
local function known_answers()
  local kernel, libc = pc.kernel, pc.load "libc.so.6"
  local getppid, breakpoint = libc:bind "getppid", ("mem:%#x:x:u"):format(libc:address "getppid")
  local function known(what, expected, slack, measure, is_rough)
    return {
      what = what,
      expected = expected,
      slack = slack,
      measure = measure,
      is_rough = is_rough,
    }
  end
  local chase = kernel.pointer_chase { bytes = "512K", n = 100000 }
  return {
    known(
      "faults of fresh pages",
      1000,
      0,
      counting(kernel.touch_pages { n = 1000 }, "page-faults:u")
    ),
    known("samples, one in 100 faults", 10, 0, sample_faults),
    known("calls, by breakpoint", 1000, 0, counting(getppid, breakpoint, 1000)),
    known("system calls", 1000, 0, counting(getppid, "syscalls:sys_enter_getppid", 1000)),
    known("instructions of a loop", 1000000, 100, counting(kernel.spin, "instructions:u")),
    known(
      "misses of random branches",
      500000,
      50000,
      counting(kernel.branches { n = 1000000 }, "branch-misses:u"),
      true
    ),
    known(
      "L1d misses past its size",
      100000,
      25000,
      counting(chase, "L1-dcache-load-misses:u"),
      true
    ),
  }
end

---@return table[] rows
---@return boolean is_wrong
local function check_answers()
  local rows, is_wrong = { { "", "", "expected", "measured" } }, false
  for _, known in ipairs(known_answers()) do
    local value = known.measure()
    local mark = not value and "skipped"
      or math.abs(value - known.expected) <= known.slack and "ok"
      or known.is_rough and "differs"
      or "wrong"
    local expected = (known.is_rough and "about " or "") .. format.number(known.expected)
    rows[#rows + 1] = { MARKS[mark], known.what, expected, value and format.number(value) or "" }
    is_wrong = is_wrong or mark == "wrong"
  end
  return rows, is_wrong
end

---@param out pcrun.Out
---@param title string
---@param findings pcrun.Finding[]
local function write_findings(out, title, findings)
  out:write("\n", out:paint("bold", title), "\n")
  for _, finding in ipairs(findings) do
    local mark = MARKS[finding.mark]
    local text = finding.text and finding.topic .. ": " .. finding.text or finding.topic
    local lead = "  " .. out:paint(mark.style, ("%-6s"):format(mark[1]))
    format.paragraph(out, text, { indent = 8, lead = lead })
  end
end

return pc.recipe {
  summary = "What this machine can measure, what to do about the rest, and a check of its counts",
  description = "The exit status is 3 if a known answer comes out wrong.",
  params = {
    pc.param.string("root", nil, "read settings from a copy of /proc and /sys", {
      placeholder = "FOLDER",
    }),
  },
  run = function(p)
    local probe = pc.count { pc.kernel.spin { n = 100 }, events = "instructions:u" }
    if probe:entry("instructions:u").status == "simulated" then
      pc.fail("doctor examines the real machine; leave out --simulate", 2)
    end
    local folder <close>, problem = io.open((p.root or "") .. "/.")
    if p.root and not folder then
      pc.fail("--root: " .. (problem or ""):gsub("/%.: ", ": "), 2)
    end
    local root, machine = p.root or "", pc.machine(p.root)
    local can, set = abilities(root), settings(root, machine)
    local answers, is_wrong = check_answers()
    pc.write(function(out)
      format.paragraph(out, ("pcrun %s on %s"):format(pc.version, format.machine(machine)))
      write_findings(out, "What can be measured", can)
      write_findings(out, "Settings", set)
      out:write("\n", out:paint("bold", "Known answers"), "\n")
      format.columns(out, answers, { align = "llrr", header = true, indent = 2 })
    end)
    return is_wrong and 3 or 0
  end,
}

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
local DEVICES = "/sys/bus/event_source/devices/"
local SYSCTLS =
  { "perf_event_paranoid", "perf_event_max_sample_rate", "perf_event_mlock_kb", "nmi_watchdog" }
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

---@param options table of a sampler that wants precision
---@return integer? precision
---@return string? reason
---@return string? detail
local function precision_of(options)
  local sampler <close>, reason = pc.sampler(options)
  local precision = sampler and sampler:profile().triggers[1].precision
  reason = reason or "it opens without precision; on AMD, set kernel.perf_event_paranoid to 1"
  return precision, reason, precision and ("%s, at precision %d"):format(options.on, precision)
end

---AMD has no mem-loads: its precise samples of cycles have the addresses.
---@return string
local function event_for_loads()
  local alias = line_of(DEVICES .. "cpu/events/mem-loads")
    or line_of(DEVICES .. "cpu_core/events/mem-loads")
  return alias and "mem-loads" or "cycles"
end

---By the path that pcrun topdown takes: the tables' tree, or else the built-in level.
---@return pcrun.Finding
local function topdown()
  local tree = pc.topdown()
  for _, node in ipairs(tree) do
    local works, reason = pc.available(node.metric)
    if not works then
      local also = tree.problem and "; " .. tree.problem or ""
      return ability("top-down analysis", false, reason .. also)
    end
  end
  local detail = tree.problem and "the first level only" or "from the vendors' tables"
  return ability("top-down analysis", true, nil, detail)
end

---A damaged table is a finding, and must not end the examination.
---@param topic string
---@param examine fun(): pcrun.Finding
---@return pcrun.Finding
local function guarded(topic, examine)
  local is_done, finding = pcall(examine)
  return is_done and finding or { mark = "no", topic = topic, text = tostring(finding) }
end

---@return pcrun.Finding
local function vendors_tables()
  local found, topic = pc.tables(), "the vendors' tables"
  if found.problem then
    return { mark = "no", topic = topic, text = found.problem }
  end
  return ability(topic, true, nil, ("%s, for %s"):format(found.name, found.id))
end

---@param root string
---@param is_x86 boolean
---@return pcrun.Finding[]
local function abilities(root, is_x86)
  local found = { ability("software events", pc.available "page-faults:u"), hardware() }
  local function add(...)
    found[#found + 1] = ability(...)
  end
  if found[2].mark == "yes" then
    add("cache events", pc.available "l1d-miss-rate:u")
    add("branch events", pc.available "branch-miss-rate:u")
    if is_x86 then
      table.insert(found, guarded("the vendors' tables", vendors_tables))
    end
    table.insert(found, guarded("top-down analysis", topdown))
    add("precise samples", precision_of { on = "cycles:P" })
    add("samples of loads", precision_of { on = event_for_loads(), addresses = true })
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
  local switch = DEVICES .. "cpu/rdpmc"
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
    line_of(root .. DEVICES .. "cpu_atom/type")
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
---@field low number
---@field high number
---@field expected string as it is shown
---@field is_rough boolean? whether CPUs differ in what they count, so that a miss proves nothing
---@field measure fun(): number?, string?, table? the value, why there is none, and the evidence

---@param what string
---@param expected integer
---@param slack integer
---@param measure function
---@param is_rough boolean?
---@return pcrun.Known
local function near(what, expected, slack, measure, is_rough)
  return {
    what = what,
    low = expected - slack,
    high = expected + slack,
    expected = (is_rough and "about " or "") .. format.number(expected),
    measure = measure,
    is_rough = is_rough,
  }
end

---@param what string
---@param low integer
---@param high integer
---@param measure function
---@param is_rough boolean?
---@return pcrun.Known
local function within(what, low, high, measure, is_rough)
  local known = near(what, low, 0, measure, is_rough)
  known.high, known.expected = high, format.number(low) .. " to " .. format.number(high)
  return known
end

---@param workload pcrun.Workload
---@param events string the last is the answer
---@param options table? for pc.count
---@return fun(): number?, string?, table?
local function counting(workload, events, options)
  return function()
    local call = { workload, events = events }
    for key, value in pairs(options or {}) do
      call[key] = value
    end
    local is_done, result = pcall(pc.count, call)
    if not is_done then
      return nil, tostring(result)
    end
    local values = result.cases[1].values
    return values[#values].value, values[#values].reason, values
  end
end

---@param workload pcrun.Workload
---@param options table for pc.sampler
---@param answer fun(profile: pcrun.Profile): number?, string?
---@return fun(): number?, string?, table?
local function sampling(workload, options, answer)
  return function()
    local sampler <close>, reason = pc.sampler(options)
    if not sampler then
      return nil, reason
    end
    local job <close> = workload:prepare()
    sampler:measure(job, 1)
    local profile = sampler:profile()
    local value, why_not = answer(profile)
    local values = profile.cases[1].values
    return value, why_not, { triggers = profile.triggers, values = values, notes = profile.notes }
  end
end

---@return pcrun.Known[]
local function usual_answers()
  local kernel, libc = pc.kernel, pc.load "libc.so.6"
  local getppid, breakpoint = libc:bind "getppid", ("mem:%#x:x:u"):format(libc:address "getppid")
  local pages, repeated = kernel.touch_pages { n = 1000 }, { iterations = 1000 }
  local samples = sampling(pages, { on = "page-faults:u", period = 100 }, function(profile)
    local works, reason = pc.available "page-faults:u"
    return works and profile.count or nil, reason
  end)
  local guesses = counting(kernel.branches { n = 1000000 }, "branch-misses:u")
  local chase = kernel.pointer_chase { bytes = "512K", n = 100000 }
  return {
    near("faults of fresh pages", 1000, 0, counting(pages, "page-faults:u")),
    near("samples, one in 100 faults", 10, 0, samples),
    near("calls, by breakpoint", 1000, 0, counting(getppid, breakpoint, repeated)),
    near("system calls", 1000, 0, counting(getppid, "syscalls:sys_enter_getppid", repeated)),
    near("instructions of a loop", 1000000, 100, counting(kernel.spin, "instructions:u")),
    near("misses of random branches", 500000, 50000, guesses, true),
    near(
      "L1d misses past its size",
      100000,
      25000,
      counting(chase, "L1-dcache-load-misses:u"),
      true
    ),
  }
end

---@param profile pcrun.Profile
---@return number percent of the trigger's total that its samples stand for
local function share_sampled(profile)
  local trigger = profile.triggers[1]
  local total = profile:get(trigger.name)
  return total and total > 0 and 100 * trigger.weight // total or 0
end

---@param answer fun(profile: pcrun.Profile): number?, string?
---@return fun(profile: pcrun.Profile): number?, string?
local function if_precise(answer)
  return function(profile)
    if not profile.triggers[1].precision then
      return nil, "it opens without precision"
    end
    return answer(profile)
  end
end

---@param profile pcrun.Profile
---@return number percent
local function share_with_address(profile)
  local count = 0
  for sample in profile:samples() do
    count = count + ((sample.address or 0) ~= 0 and 1 or 0)
  end
  return 100 * count // math.max(1, profile.count)
end

---@param pmu string
---@return integer? cpu the first of that kind of core
local function first_cpu_of(pmu)
  return tonumber((line_of(DEVICES .. pmu .. "/cpus") or ""):match "^%d+" or "") --[[@as integer?]]
end

---An event by the tables' name against the kernel's for the same thing.
---@param measure fun(events: string): fun(): number?, string?, table?
---@param is_intel boolean
---@return fun(): number?, string?, table?
local function by_the_tables(measure, is_intel)
  return function()
    -- Without a table, libpfm4 might answer to the name.
    local finding = guarded("", vendors_tables)
    if finding.mark ~= "yes" then
      return nil, finding.text
    end
    local name = is_intel and "inst_retired.any_p" or "ex_ret_instr"
    return measure(("x = 100 * %s:u / instructions:u"):format(name))()
  end
end

---The paths on which x86 CPUs have rules of their own.
---@return pcrun.Known[]
local function x86_answers()
  local spin, on_big = pc.kernel.spin { n = 50000000 }, { pin = first_cpu_of "cpu_core" }
  local page = pc.kernel.pointer_chase { bytes = "4K", n = 1000000 }
  local far = pc.kernel.pointer_chase { bytes = "16M", n = 500000 }
  local shares = "x = 100 * (topdown-retiring + topdown-bad-spec + topdown-fe-bound"
    .. " + topdown-be-bound) / slots"
  local cpuinfo <close> = io.open "/proc/cpuinfo"
  local is_intel = (cpuinfo and cpuinfo:read(1 << 10) or ""):find "GenuineIntel" ~= nil
  -- Intel's name is the one that could be taken for the crystal's clock.
  local ticks = is_intel and "cpu_clk_unhalted.ref_tsc" or "ref-cycles"
  local reference = ("x = 100 * %s / cycles"):format(ticks)
  local function on_spin(events)
    return counting(spin, events, on_big)
  end
  -- More than any CPU has counters. A raw code needs no table, and this one is harmless.
  local crowd = {}
  for index = 1, 12 do
    crowd[index] = ("r%x0000c4:u"):format(index)
  end
  local full = { on = "cycles:u", period = 1000003, events = crowd }
  local precise = { on = "cycles:P", period = 1000000 }
  local loads = { on = event_for_loads(), addresses = true }
  local all = {
    near("top-down shares, % of slots", 100, 5, on_spin(shares)),
    near("the tables' instructions, in 100", 100, 2, by_the_tables(on_spin, is_intel)),
    within("reference cycles in 100 cycles", 10, 1000, counting(spin, reference)),
    within(
      "dTLB misses in 1,000, on one page",
      0,
      10,
      counting(page, "x = 1000 * dtlb-miss-rate"),
      true
    ),
    within("% sampled, with every counter in use", 50, 110, sampling(spin, full, share_sampled)),
    within(
      "% sampled, with precision",
      50,
      110,
      sampling(spin, precise, if_precise(share_sampled)),
      true
    ),
    within(
      "% of load samples with an address",
      10,
      100,
      sampling(far, loads, if_precise(share_with_address)),
      true
    ),
  }
  for _, pmu in ipairs(on_big.pin and { "cpu_core", "cpu_atom" } or {}) do
    local loop = counting(pc.kernel.spin, "instructions:u", { pin = first_cpu_of(pmu) })
    table.insert(all, near("instructions of a loop, on " .. pmu, 1000000, 100, loop))
  end
  return all
end

---@param has_x86_pmu boolean
---@return table[] answers plain data, for the report and the saved file
local function check_answers(has_x86_pmu)
  local answers = {}
  for _, list in ipairs { usual_answers(), has_x86_pmu and x86_answers() or {} } do
    for _, known in ipairs(list) do
      local value, reason, evidence = known.measure()
      local mark = not value and "skipped"
        or value >= known.low and value <= known.high and "ok"
        or known.is_rough and "differs"
        or "wrong"
      table.insert(answers, {
        mark = mark,
        what = known.what,
        expected = known.expected,
        value = value,
        reason = reason,
        evidence = evidence,
      })
    end
  end
  return answers
end

---What else decides how events open here.
---@param root string
---@return table<string, string> by path, or by its name in /proc/cpuinfo
local function facts(root)
  local found = {}
  local cpuinfo <close> = io.open(root .. "/proc/cpuinfo")
  local first = "\n" .. (cpuinfo and cpuinfo:read(1 << 13) or "")
  for _, key in ipairs { "vendor_id", "cpu family", "model", "stepping", "microcode", "flags" } do
    found[key] = first:match("\n" .. key .. "%s*: ([^\n]*)")
  end
  for _, name in ipairs(SYSCTLS) do
    found["kernel." .. name] = line_of(root .. "/proc/sys/kernel/" .. name)
  end
  for _, pmu in ipairs { "cpu", "cpu_core", "cpu_atom", "ibs_op" } do
    for _, name in ipairs { "type", "cpus", "rdpmc", "caps/pmu_name", "caps/max_precise" } do
      found[pmu .. "/" .. name] = line_of(root .. DEVICES .. pmu .. "/" .. name)
    end
  end
  found.clocksource =
    line_of(root .. "/sys/devices/system/clocksource/clocksource0/current_clocksource")
  return found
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
  description = "The exit status is 3 if a known answer comes out wrong. For a bug report, send"
    .. " the file that --save writes.",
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
    local can, set = abilities(root, machine.arch == "x86_64"), settings(root, machine)
    local answers = check_answers(machine.arch == "x86_64" and can[2].mark == "yes")
    local rows, is_wrong = { { "", "", "expected", "measured" } }, false
    for _, answer in ipairs(answers) do
      local measured = answer.value and format.number(answer.value) or ""
      table.insert(rows, { MARKS[answer.mark], answer.what, answer.expected, measured })
      is_wrong = is_wrong or answer.mark == "wrong"
    end
    probe.meta.doctor = { abilities = can, settings = set, answers = answers, facts = facts(root) }
    pc.report(probe, function(_, out)
      format.paragraph(out, ("pcrun %s on %s"):format(pc.version, format.machine(machine)))
      write_findings(out, "What can be measured", can)
      write_findings(out, "Settings", set)
      out:write("\n", out:paint("bold", "Known answers"), "\n")
      format.columns(out, rows, { align = "llrr", header = true, indent = 2 })
    end)
    return is_wrong and 3 or 0
  end,
}

-- Measures workloads whose counts are known.

local pc = require "pcrun"
local system = require "doctor.system"

local format = pc.format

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
  local cpus = system.line_of(system.DEVICES .. pmu .. "/cpus") or ""
  return tonumber(cpus:match "^%d+" or "") --[[@as integer?]]
end

---An event by the tables' name against the kernel's for the same thing.
---@param measure fun(events: string): fun(): number?, string?, table?
---@param is_intel boolean
---@return fun(): number?, string?, table?
local function by_the_tables(measure, is_intel)
  return function()
    -- Without a table, libpfm4 might answer to the name.
    local is_read, found = pcall(pc.tables)
    if not is_read then
      return nil, tostring(found)
    elseif found.problem then
      return nil, found.problem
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
  local loads = { on = system.event_for_loads(), addresses = true }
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
return function(has_x86_pmu)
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

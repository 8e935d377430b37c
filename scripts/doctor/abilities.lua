-- What this machine can measure, and why not the rest.

local pc = require "pcrun"
local system = require "doctor.system"

local NO_PMU_REMEDY = "run with --simulate, or on bare metal or a guest that is given one"
local MOST_COUNTERS = 32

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
return function(root, is_x86)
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
    add("samples of loads", precision_of { on = system.event_for_loads(), addresses = true })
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

-- pcrun doctor: what this machine can measure, why not the rest, and whether its counts are right.

local abilities = require "doctor.abilities"
local check_answers = require "doctor.answers"
local pc = require "pcrun"
local settings = require "doctor.settings"
local system = require "doctor.system"

local DEVICES, format, line_of = system.DEVICES, pc.format, system.line_of

local MARKS = {
  yes = { "yes", style = "green" },
  no = { "no", style = "yellow" },
  ok = { "ok", style = "green" },
  note = { "note", style = "yellow" },
  differs = { "differs", style = "yellow" },
  wrong = { "wrong", style = "red" },
  skipped = { "skipped", style = "dim" },
}

local SYSCTLS =
  { "perf_event_paranoid", "perf_event_max_sample_rate", "perf_event_mlock_kb", "nmi_watchdog" }

---@class pcrun.Finding
---@field mark string a key of MARKS
---@field topic string
---@field text string?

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
  format.paragraph(out:write "\n", title, { style = "bold" })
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
    local function write(_, out)
      format.paragraph(out, ("pcrun %s on %s"):format(pc.version, format.machine(machine)))
      write_findings(out, "What can be measured", can)
      write_findings(out, "Settings", set)
      format.paragraph(out:write "\n", "Known answers", { style = "bold" })
      format.columns(out, rows, { align = "llrr", header = true, indent = 2 })
    end
    pc.report(probe, { format = write, page = "What this machine can measure" })
    return is_wrong and 3 or 0
  end,
}

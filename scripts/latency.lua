-- pcrun latency: how long each call of a function or a system call takes.

local pc = require "pcrun"

local format, param = pc.format, pc.param

local BAR_WIDTH, MOST_FRAMES, MOST_KERNEL_FRAMES = 30, 8, 3
local QUANTILES = { { "median", 0.5 }, { "p99", 0.99 }, { "longest", 1 } }

---@alias pcrun.TimedCall { time: integer, entry: pcrun.Sample }

---@param p table
---@return string entered the event
---@return string returned
local function events_of(p)
  local name = p["function"]
  local kernel_function = name:match "^kernel:(.*)"
  local has_file = name:find "^[^:]+:[^:]"
  if kernel_function then
    return "kprobe:" .. kernel_function, "kretprobe:" .. kernel_function
  elseif not has_file and name:find "^[%w_]+$" then
    local is_known, _, reason = pcall(pc.available, "syscalls:sys_enter_" .. name)
    if is_known and reason then
      pc.fail("cannot trace calls without root: " .. reason)
    elseif is_known then
      return "syscalls:sys_enter_" .. name, "syscalls:sys_exit_" .. name
    end
  end
  local program = p.pid and ("/proc/%d/exe"):format(p.pid[1]) or p.command[1]
  local place = has_file and name or ("'%s':%s"):format(program, name)
  return "uprobe:" .. place, "uretprobe:" .. place
end

---A return has the stack pointer of its call, even after recursion or an exception.
---@param profile pcrun.Profile
---@param entered string
---@return pcrun.TimedCall[] calls the quickest first
---@return integer unfinished
local function calls_in(profile, entered)
  local calls, open, unfinished = {}, {}, 0
  local pushed = entered:find "^uprobe" and profile.machine.arch == "x86_64" and 8 or 0
  for s in profile:samples() do
    local is_entry = s.on == entered
    local key = ("%d %d"):format(s.tid, ((s.registers or {}).sp or 0) + (is_entry and pushed or 0))
    if is_entry then
      open[key], unfinished = s, unfinished + 1
    elseif open[key] then
      calls[#calls + 1] = { time = s.time - open[key].time, entry = open[key] }
      open[key], unfinished = nil, unfinished - 1
    end
  end
  table.sort(calls, function(a, b)
    return a.time < b.time
  end)
  return calls, unfinished
end

---@param nanoseconds number
---@return string
local function time(nanoseconds)
  return format.quantity(nanoseconds, "ns")
end

---Each row holds times up to twice those of the row before.
---@param out pcrun.Out
---@param calls pcrun.TimedCall[]
local function write_histogram(out, calls)
  local function row_of(call)
    return math.floor(math.log(math.max(call.time, 1) / 1000, 2))
  end
  local counts, most = {}, 0
  for _, call in ipairs(calls) do
    counts[row_of(call)] = (counts[row_of(call)] or 0) + 1
    most = math.max(most, counts[row_of(call)])
  end
  local lines = { { "from", "to", "calls", "" } }
  for row = row_of(calls[1]), row_of(calls[#calls]) do
    local count, from = counts[row] or 0, 1000 * 2 ^ row
    local bar = (out.unicode and "█" or "#"):rep(math.ceil(count / most * BAR_WIDTH))
    lines[#lines + 1] =
      { time(from), time(2 * from), format.number(count), { bar, style = "cyan" } }
  end
  format.columns(out:write "\n", lines, { align = "rrrl", header = true, indent = 2 })
end

---@param out pcrun.Out
---@param call pcrun.TimedCall
local function write_call(out, call)
  local entry, lines = call.entry, {}
  local title = ("%s, in thread %d at %s"):format(time(call.time), entry.tid, time(entry.time))
  out:write("\n  ", out:paint("bold", title), "\n")
  for _, frame in ipairs(entry.stack) do
    local place = frame.file and frame.file .. ":" .. frame.line or frame.object
    if #lines < (frame.object == "[kernel]" and MOST_KERNEL_FRAMES or MOST_FRAMES) then
      lines[#lines + 1] = { frame.name, { place:match "[^/]*$", style = "dim" } }
    end
  end
  format.columns(out, lines, { align = "ll", indent = 4 })
end

---@param profile pcrun.Profile
---@param out pcrun.Out
---@param entered string
---@param slowest integer
local function write(profile, out, entered, slowest)
  local calls, unfinished = calls_in(profile, entered)
  local name =
    entered:gsub("^syscalls:sys_enter_", "system call "):gsub("^%aprobe:", ""):gsub("'", "")
  local title = ("%s: %s"):format(name, format.counted(#calls, "call"))
  for _, at in ipairs(calls[1] and QUANTILES or {}) do
    title = ("%s, %s %s"):format(title, at[1], time(calls[math.ceil(at[2] * #calls)].time))
  end
  format.paragraph(out, title, { style = "bold" })
  if calls[1] then
    write_histogram(out, calls)
  end
  for index = #calls, math.max(1, #calls - slowest + 1), -1 do
    write_call(out, calls[index])
  end
  local notes = format.notes(profile)
  if profile.lost + profile.dropped > 0 then
    table.insert(notes, 1, "some calls are missing, and two may have been taken for one long one")
  elseif unfinished > 0 then
    table.insert(notes, 1, format.counted(unfinished, "more call") .. " did not return")
  end
  for index, note in ipairs(notes) do
    format.paragraph(out:write(index == 1 and "\n" or ""), note, { indent = 2, style = "dim" })
  end
end

return pc.recipe {
  summary = "Time each call of a function or a system call, and show the slowest",
  description = [[
FUNCTION is a system call, or else a function of the program; FILE:FUNCTION is
one in that program or library, and kernel:FUNCTION one in the kernel. It needs
root. A time includes the probes' own, which is a few microseconds.

  pcrun latency fdatasync -p 1234 --timeout 10s
  pcrun latency parse_line ./mine big.log
  pcrun latency libz:deflate git gc]],
  params = {
    param.string("function", nil, "what to time", { positional = true, required = true }),
    param.list("pid", nil, "in running processes", { short = "p", of = "integer", min = 1 }),
    param.flag("no-inherit", "leave out new threads and children", { short = "i" }),
    param.duration("timeout", nil, "stop after this long"),
    param.integer("slowest", 3, "show the stacks of N calls; 0 takes no stacks", { min = 0 }),
    param.command("command", nil, "the command to run"),
  },
  kind = "profile",
  stream = "stderr",
  run = function(p)
    if not (p.pid or p.command) then
      pc.fail("latency needs a command, or -p; see pcrun latency --help", 2)
    end
    local entered, returned = events_of(p)
    local command = p.command and table.move(p.command, 1, #p.command, 1, { timeout = p.timeout })
    local profile = pc.sample {
      command and pc.command(command),
      on = { entered, returned },
      stacks = p.slowest > 0 and "dwarf",
      registers = true,
      pid = p.pid,
      inherit = not p.no_inherit,
      duration = not command and p.timeout or nil,
    }
    pc.report(profile, function(_, out)
      write(profile, out, entered, p.slowest)
    end)
    local case = profile.cases[1]
    return case.signal_number and 128 + case.signal_number or case.exit or case.error and 1 or 0
  end,
}

-- pcrun latency: how long each call of a function or a system call takes.

local pc = require "pcrun"

local format, param = pc.format, pc.param

local BAR_WIDTH, MOST_FRAMES, MOST_KERNEL_FRAMES = 30, 8, 3
local QUANTILES = { { "median", 0.5 }, { "p99", 0.99 }, { "longest", 1 } }

---@alias pcrun.TimedCall { time: integer, entry: pcrun.Sample }

---@class pcrun.TimedCalls
---@field times integer[] the shortest first
---@field slowest pcrun.TimedCall[] the longest first
---@field unfinished integer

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
    -- The kernel's own names, as for fstat and sendfile.
    for _, call in ipairs { name, "new" .. name, name .. "64" } do
      local is_known, _, reason = pcall(pc.available, "syscalls:sys_enter_" .. call)
      if is_known and reason then
        pc.fail("cannot trace calls without root: " .. reason:gsub("^%S+: ", ""))
      elseif is_known then
        return "syscalls:sys_enter_" .. call, "syscalls:sys_exit_" .. call
      end
    end
  end
  local program = p.pid and ("/proc/%d/exe"):format(p.pid[1]) or p.command[1]
  local place = has_file and name or ("'%s':%s"):format(program, name)
  return "uprobe:" .. place, "uretprobe:" .. place
end

---@param slowest pcrun.TimedCall[]
---@param most integer
---@param time integer
---@param entry pcrun.Sample
local function keep_if_slow(slowest, most, time, entry)
  local at = #slowest + 1
  while at > 1 and slowest[at - 1].time < time do
    at = at - 1
  end
  if at <= most then
    table.insert(slowest, at, { time = time, entry = entry })
    slowest[most + 1] = nil
  end
end

---A function returns with the stack pointer of its call, even after recursion or an exception, or
---on x86 with the return address just taken off. Calls at one place end in the opposite order.
---@param profile pcrun.Profile
---@param entered string
---@param most_slowest integer
---@return pcrun.TimedCalls
local function calls_in(profile, entered, most_slowest)
  local calls, threads = { times = {}, slowest = {}, unfinished = 0 }, {}
  local is_user_code = entered:find "^uprobe"
  for s in profile:samples() do
    local open, sp = threads[s.tid] or {}, is_user_code and (s.registers or {}).sp or 0
    threads[s.tid] = open
    if s.on == entered then
      open[sp], calls.unfinished = { entry = s, earlier = open[sp] }, calls.unfinished + 1
    elseif open[sp - 8] or open[sp] then
      sp = open[sp - 8] and sp - 8 or sp
      local entry = open[sp].entry
      open[sp], calls.unfinished = open[sp].earlier, calls.unfinished - 1
      table.insert(calls.times, s.time - entry.time)
      keep_if_slow(calls.slowest, most_slowest, s.time - entry.time, entry)
    end
  end
  table.sort(calls.times)
  return calls
end

---@param nanoseconds number
---@return string
local function time(nanoseconds)
  return format.quantity(nanoseconds, "ns")
end

---Each row holds times up to twice those of the row before.
---@param out pcrun.Out
---@param times integer[]
local function write_histogram(out, times)
  local function row_of(nanoseconds)
    return math.floor(math.log(math.max(nanoseconds, 1) / 1000, 2))
  end
  local counts, most = {}, 0
  for _, nanoseconds in ipairs(times) do
    local row = row_of(nanoseconds)
    counts[row] = (counts[row] or 0) + 1
    most = math.max(most, counts[row])
  end
  local lines = { { "from", "to", "calls", "" } }
  for row = row_of(times[1]), row_of(times[#times]) do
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
  format.paragraph(out:write "\n", title, { indent = 2, style = "bold" })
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
  local calls = calls_in(profile, entered, slowest)
  local times, unfinished = calls.times, calls.unfinished
  local name =
    entered:gsub("^syscalls:sys_enter_", "system call "):gsub("^%aprobe:", ""):gsub("'", "")
  local title = ("%s: %s"):format(name, format.counted(#times, "call"))
  for _, at in ipairs(times[1] and QUANTILES or {}) do
    title = ("%s, %s %s"):format(title, at[1], time(times[math.ceil(at[2] * #times)]))
  end
  format.paragraph(out, title, { style = "bold" })
  if times[1] then
    write_histogram(out, times)
  end
  for _, call in ipairs(calls.slowest) do
    write_call(out, call)
  end
  local notes = format.notes(profile)
  if profile.lost + profile.dropped > 0 then
    table.insert(notes, 1, "calls may be missing, and two may have been taken for one long one")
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
    param.string("call-graph", "dwarf", "how to take stacks: fp, dwarf or dwarf,BYTES", {
      placeholder = "HOW",
    }),
    param.integer("pages", nil, "the pages of each CPU's ring", { short = "m", min = 1 }),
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
    local call_graph, stack_bytes = p.call_graph:match "^(.-),?(%d*)$"
    local profile = pc.sample {
      command and pc.command(command),
      on = { entered, returned },
      stacks = p.slowest > 0 and call_graph,
      stack_bytes = p.slowest > 0 and tonumber(stack_bytes) or nil,
      pages = p.pages,
      registers = true,
      pid = p.pid,
      inherit = not p.no_inherit,
      duration = not command and p.timeout or nil,
    }
    pc.report(profile, {
      page = "The latency of " .. p["function"],
      format = function(_, out)
        write(profile, out, entered, p.slowest)
      end,
    })
    local case = profile.cases[1]
    return case.signal_number and 128 + case.signal_number or case.exit or case.error and 1 or 0
  end,
}

-- tests/pmu/programs/waits.c, as a command and as a running process.

local core = require "pcrun.core"
local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local waits = {}

function waits.program()
  return native.program "waits"
end

function waits.command(what, options)
  options = options or {}
  options[1], options[2] = waits.program(), what
  return pc.command(options)
end

-- Gives the pid of one that has begun to wait, and its input. Closing the first ends it.
function waits.started(what)
  local file = t.folder() .. "/pid"
  local input =
    assert(io.popen(("echo $$ >%s; exec %s %s"):format(file, waits.program(), what), "w"))
  local pid
  repeat
    core.wait(core.now() + 10000000)
    pid = core.file_status(file) and tonumber(t.read(file))
  until pid and t.read(("/proc/%d/stat"):format(pid)):find "%(waits%) S"
  local function close()
    t.exec { "kill", pid }
    input:close()
  end
  return setmetatable({ pid = pid, input = input }, { __close = close })
end

function waits.need_tracing()
  t.need_privilege(t.is_root and pc.available "sched:sched_waking", "tracepoints")
end

return waits

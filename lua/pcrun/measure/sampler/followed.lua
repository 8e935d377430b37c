-- Tells a sampler which threads it is to follow from the start, and where any of them is waiting.

local core = require "pcrun.core"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

local followed = {}

local FIRST_PID_NAMESPACE = 0xEFFFFFFC
local PAGE, LEAST_STACK_BYTES = 4096, 16 << 10

---Whether threads have the ids here that the kernel's tracing gives them.
---@return boolean
local function has_kernel_ids()
  return (core.file_status "/proc/self/ns/pid" or {}).inode == FIRST_PID_NAMESPACE
end

---A page at a time, since a read that goes past the end of the stack gives nothing.
---@param task string its folder
---@param from integer
---@param bytes integer
---@return string
local function read_memory(task, from, bytes)
  local memory <close>, pages, at = io.open(task .. "/mem", "rb"), {}, from
  while memory and at < from + bytes and memory:setvbuf "no" and memory:seek("set", at) do
    local page = memory:read(PAGE - at % PAGE)
    if not page then
      break
    end
    pages[#pages + 1], at = page, at + #page
  end
  return table.concat(pages)
end

---The kernel gives this much of a waiting thread without stopping it, to whoever may trace it.
---@param thread table
---@param task string its folder
---@param stack_bytes integer
local function add_wait(thread, task, stack_bytes)
  local frames = files.read(task .. "/stack") or ""
  for name in frames:gmatch "%] ([^+\n]+)" do
    table.insert(thread, name)
  end
  thread[1] = thread[1] or files.line(task .. "/wchan")
  local sp, ip = (files.line(task .. "/syscall") or ""):match "0x(%x+) 0x(%x+)$"
  if sp then
    thread.sp, thread.ip = tonumber(sp, 16), tonumber(ip, 16)
    thread.stack = read_memory(task, thread.sp, stack_bytes)
  end
end

---@param session pcrun.Session
---@param is_timed boolean whether their waits matter
---@return integer unseen how many are waiting where pcrun may not look
function followed.adopt(session, is_timed)
  local scope, unseen = session.scope, 0
  local shares_ids = has_kernel_ids()
  local stack_bytes = math.max(session.request.stack_bytes or 0, LEAST_STACK_BYTES)
  local ids = scope.on_exec and {} or tables.distinct(tables.column(scope.targets, "tid"))
  for _, id in ipairs(ids) do
    local tid = id == 0 and core.identity().tid or id
    local task = ("/proc/%d/task/%d"):format(tid, tid)
    local status = files.read(task .. "/status") or ""
    local state, pid = status:match "\nState:%s*(%a).-\nTgid:%s*(%d+)"
    local thread = { pid = tonumber(pid), tid = tid, kernel_id = shares_ids and tid or nil }
    thread.has_own_windows = scope.kind == "team"
    thread.is_waiting, thread.is_uninterruptible = state ~= "R", state == "D"
    if state and state ~= "Z" and state ~= "X" then
      if is_timed and thread.is_waiting then
        add_wait(thread, task, stack_bytes)
        unseen = unseen + (thread.ip and 0 or 1)
      end
      core.sampler.follow(session.meter, thread)
    end
  end
  return unseen
end

---The script's thread and a command's launcher, by the kernel's ids, if the scope leaves them out.
---A name would not do, since the program that is measured may have the same.
---@param scope pcrun.Scope
---@return integer[]
function followed.bystanders(scope)
  if scope.kind ~= "command" and scope.kind ~= "threads" or not has_kernel_ids() then
    return {}
  end
  local own, targets = core.identity().tid, tables.column(scope.targets, "tid")
  local status = scope.kind == "command" and files.read(("/proc/%d/status"):format(targets[1]))
  local launcher = tonumber((status or ""):match "\nPPid:%s*(%d+)")
  return tables.positions(targets)[own] and {} or { own, launcher }
end

return followed

-- What is counted: this thread, other threads, or CPUs. From pid, tid, cpus, cgroup and inherit.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

---@class pcrun.Target
---@field tid integer 0 is the caller, and -1 is any
---@field cpu integer -1 is any
---@field name string? a thread's
---@field thread integer? which of a team's threads it is

---@class pcrun.Scope
---@field kind "own"|"team"|"threads"|"cpus"|"command"
---@field targets pcrun.Target[]
---@field inherit boolean?
---@field on_exec boolean?
---@field runs_no_workload boolean? none runs in this process while its counters are open
---@field cgroup string? its folder
---@field library pcrun.Loaded? of the case that is measured, whose variables are read
---@field ledger pcrun.Ledger? in which its heap is counted, if that had to be opened first

local scope = {}

scope.OPTIONS = {
  pid = "number|table",
  tid = "number|table",
  cpus = "number|string|table",
  cgroup = "string",
  inherit = "boolean",
}

local LARGEST_ID = 0x7fffffff

---One number or a list of them, sorted, each once: a repeat would be counted twice.
---@param name string
---@param value (number|number[])?
---@param least integer
---@return integer[]
local function distinct_ids(name, value, least)
  if value == nil then
    return {}
  end
  local ids = tables.distinct(tables.map(tables.listed(value), function(item)
    return errors.check_integer(name, item, least, LARGEST_ID)
  end))
  if #ids == 0 then
    errors.raise("'%s' is an empty list", name)
  end
  table.sort(ids)
  return ids
end

---The name of a thread that has not exited.
---@param tid integer
---@param root string? stands in for "/"
---@return string?
function scope.living_name(tid, root)
  local status = files.read(("%s/proc/%d/task/%d/stat"):format(root or "", tid, tid)) or ""
  local name, state = status:match "^%d+ %((.*)%) (%a)"
  return state ~= "Z" and state ~= "X" and name or nil
end

---The threads of a process, with any that have exited but not been waited for.
---@param pid integer
---@param root string? stands in for "/"
---@return integer[]
function scope.threads_of(pid, root)
  local tids = {}
  for index, name in ipairs(core.list_folder(("%s/proc/%d/task"):format(root or "", pid)) or {}) do
    tids[index] = math.tointeger(name)
  end
  return tids
end

---@param a pcrun.Target
---@param b pcrun.Target
---@return boolean
local function by_tid(a, b)
  return a.tid < b.tid
end

---@param options table
---@param root string?
---@return pcrun.Target[]
local function thread_targets(options, root)
  local targets, seen = {}, {}
  local function add(what, id, tids)
    local is_alive = false
    for _, tid in ipairs(tids) do
      local name = scope.living_name(tid, root)
      is_alive = is_alive or name ~= nil
      if name and not seen[tid] then
        table.insert(targets, { tid = tid, cpu = -1, name = name })
      end
      seen[tid] = true
    end
    if not is_alive then
      errors.raise("there is no running %s %d", what, id)
    end
  end
  for _, pid in ipairs(distinct_ids("pid", options.pid, 1)) do
    add("process", pid, scope.threads_of(pid, root))
  end
  for _, tid in ipairs(distinct_ids("tid", options.tid, 1)) do
    add("thread", tid, { tid })
  end
  table.sort(targets, by_tid)
  return targets
end

---Every living thread that /proc shows.
---@param root string?
---@return pcrun.Target[]
local function all_threads(root)
  local targets = {}
  for _, entry in ipairs(core.list_folder((root or "") .. "/proc") or {}) do
    local pid = math.tointeger(entry:match "^%d+$")
    for _, tid in ipairs(pid and scope.threads_of(pid, root) or {}) do
      local name = scope.living_name(tid, root)
      if name then
        table.insert(targets, { tid = tid, cpu = -1, name = name })
      end
    end
  end
  if not targets[1] then
    errors.raise "cannot list the machine's threads: /proc shows none"
  end
  table.sort(targets, by_tid)
  return targets
end

---Whether the machine is to be counted by its threads, and not by its CPUs.
---@param options table
---@return boolean
function scope.is_all_threads(options)
  return options.per == "thread"
    and options.cpus == "all"
    and not (options.pid or options.tid or options.cgroup)
end

---@param cpus number|string|number[]
---@param root string?
---@return pcrun.Target[]
local function cpu_targets(cpus, root)
  local machine = require "pcrun.base.machine"
  local online = machine.online_cpus(root)
  local is_online = tables.positions(online)
  ---@type any
  local chosen = cpus == "all" and online or cpus
  if type(chosen) == "string" then
    chosen = machine.parse_cpus(chosen)
      or errors.raise("'%s' is not a list of CPUs; write it like 0-3,8, or 'all'", cpus)
  end

  local targets = {}
  for index, cpu in ipairs(distinct_ids("cpus", chosen, 0)) do
    if not is_online[cpu] then
      local folder = (root or "") .. "/sys/devices/system/cpu/"
      local state = core.file_status(folder .. "cpu" .. cpu) and "is offline" or "does not exist"
      errors.raise("CPU %d %s; those online are %s", cpu, state, files.line(folder .. "online"))
    end
    targets[index] = { tid = -1, cpu = cpu }
  end
  return targets
end

---Each thread while it is on one of the CPUs.
---@param threads pcrun.Target[]
---@param cpus pcrun.Target[]
---@return pcrun.Target[]
local function on_each(threads, cpus)
  local targets = {}
  for _, thread in ipairs(threads) do
    for _, place in ipairs(cpus) do
      targets[#targets + 1] = { tid = thread.tid, cpu = place.cpu, name = thread.name }
    end
  end
  return targets
end

---Where perf_event's cgroups are: its own version 1 hierarchy if there is one, or else version 2.
---@param root string
---@return string?
local function cgroup_mount(root)
  local unified
  local mounts = files.read(root .. "/proc/self/mounts") or ""
  for escaped, kind, flags in mounts:gmatch "%S+ (%S+) (%S+) (%S+)[^\n]*" do
    local folder = escaped:gsub("\\(%d%d%d)", function(octal)
      return string.char(tonumber(octal, 8))
    end)
    if kind == "cgroup" and ("," .. flags .. ","):find(",perf_event,", 1, true) then
      return folder
    end
    unified = unified or kind == "cgroup2" and folder
  end
  return unified or nil
end

---@param name string from the top of the hierarchy, or a full path
---@param root string
---@return string
local function cgroup_folder(name, root)
  local mount = cgroup_mount(root)
    or errors.raise("cannot count the cgroup '%s': no cgroup file system is mounted", name)
  local is_full_path = (name .. "/"):sub(1, #mount + 1) == mount .. "/"
  local folder = root .. (is_full_path and name or mount .. "/" .. name:gsub("^/+", ""))
  local status = name ~= "" and core.file_status(folder)
  if not status or status.kind ~= "folder" then
    errors.raise("there is no cgroup '%s' under %s", name, mount)
  end
  return folder
end

---@param options table
---@param root string? stands in for "/"
---@return pcrun.Scope
function scope.resolve(options, root)
  local has_threads, has_cpus = options.pid or options.tid, options.cpus or options.cgroup
  if has_threads and options.cgroup then
    errors.raise "count either processes and threads or a cgroup, but not both at once"
  elseif has_threads then
    -- A process includes the threads that it has yet to start.
    local inherit = options.inherit or (options.inherit == nil and options.pid ~= nil)
    local threads = thread_targets(options, root)
    local targets = options.cpus and on_each(threads, cpu_targets(options.cpus, root)) or threads
    return { kind = "threads", targets = targets, inherit = inherit }
  elseif scope.is_all_threads(options) then
    return { kind = "threads", targets = all_threads(root), inherit = options.inherit ~= false }
  elseif has_cpus then
    return {
      kind = "cpus",
      targets = cpu_targets(options.cpus or "all", root),
      cgroup = options.cgroup and cgroup_folder(options.cgroup, root or ""),
    }
  end
  return { kind = "own", targets = { { tid = 0, cpu = -1 } }, inherit = options.inherit }
end

---The scope of a held child, which starts to count at its exec.
---@param pid integer
---@param options { inherit: boolean? }
---@return pcrun.Scope
function scope.of_command(pid, options)
  local targets = { { tid = pid, cpu = -1 } }
  return { kind = "command", targets = targets, inherit = options.inherit ~= false, on_exec = true }
end

---The scope of a job's threads, each of which reads its own counters.
---@param threads { tid: integer }[]
---@param inherit boolean?
---@return pcrun.Scope
function scope.of_team(threads, inherit)
  local targets = {}
  for number, thread in ipairs(threads) do
    targets[number] = { tid = thread.tid, cpu = -1, thread = number }
  end
  return { kind = "team", targets = targets, inherit = inherit }
end

---@param one string
---@param several string
---@param ids any
---@return string?
local function named(one, several, ids)
  local words = tables.map(tables.listed(ids), function(id)
    return type(id) == "number" and math.tointeger(id) or tostring(id)
  end)
  local text = table.concat(words, ",")
  return ids and (text:find "[,-]" and several or one) .. " " .. text
end

---Such as "process 123" or "cgroup web on CPUs 0-3", or nil if the options name no scope.
---@param options table
---@return string?
function scope.name(options)
  if scope.is_all_threads(options) then
    return "all threads"
  end
  local processes = named("process", "processes", options.pid)
  local threads = named("thread", "threads", options.tid)
  local cpus = options.cpus == "all" and "all CPUs" or named("CPU", "CPUs", options.cpus)
  local tasks = processes and threads and processes .. " and " .. threads or processes or threads
  tasks = tasks or options.cgroup and "cgroup " .. options.cgroup
  return tasks and cpus and tasks .. " on " .. cpus or tasks or cpus
end

---False once every process and thread that the options name has ended.
---@param options table
---@return boolean
function scope.is_alive(options)
  for _, tid in ipairs(tables.listed(options.tid)) do
    if scope.living_name(tid) then
      return true
    end
  end
  for _, pid in ipairs(tables.listed(options.pid)) do
    -- Listing thousands of threads is slow, and the first nearly always lasts longest.
    if scope.living_name(pid) or #scope.threads_of(pid) > 1 then
      return true
    end
  end
  return not (options.pid or options.tid)
end

return scope

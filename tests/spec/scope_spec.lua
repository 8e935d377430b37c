local core = require "pcrun.core"
local scope = require "pcrun.run.scope"
local t = require "harness"

local function machine(contents)
  local root = t.folder()
  for path, text in pairs(contents) do
    t.exec { "mkdir", "-p", root .. path:match "(.*)/" }
    t.file(root .. path, text)
  end
  return root
end

local function field(resolved, name)
  local list = {}
  for index, target in ipairs(resolved.targets) do
    list[index] = target[name]
  end
  return list
end

local function refuses(options, root, ...)
  t.raises(function()
    scope.resolve(options, root)
  end, ...)
end

local root = machine {
  ["/sys/devices/system/cpu/online"] = "0,2-3,64\n",
  ["/sys/devices/system/cpu/cpu1/online"] = "0\n",
  ["/proc/10/task/10/stat"] = "10 (gone) Z 1 10\n",
  ["/proc/10/task/11/stat"] = "",
  ["/proc/10/task/12/stat"] = "",
  ["/proc/10/task/13/stat"] = "",
  ["/proc/11/task/11/stat"] = "11 (a) Z (b) S 1 10\n",
  ["/proc/12/task/12/stat"] = "12 (worker) R 1 10\n",
  ["/proc/20/task/20/stat"] = "20 (zombie) Z 1 20\n",
  ["/proc/self/mounts"] = "cgroup /v1/cpu cgroup rw,cpu 0 0\nnone /my\\040groups cgroup2 rw 0 0\n",
  ["/my groups/web.slice/cgroup.procs"] = "",
}

t.test("with no options the scope is the calling thread", function()
  t.equal(scope.resolve {}, { kind = "own", targets = { { tid = 0, cpu = -1 } } })
end)

t.test("all CPUs are those online, however sparse", function()
  t.equal(field(scope.resolve({ cpus = "all" }, root), "cpu"), { 0, 2, 3, 64 })
end)

t.test("a CPU named twice is counted once", function()
  for _, cpus in ipairs { "3,2-3", "2, 3", { 3, 2.0, 3 } } do
    t.equal(field(scope.resolve({ cpus = cpus }, root), "cpu"), { 2, 3 })
  end
end)

t.test("an offline CPU and an absent one are told apart", function()
  refuses({ cpus = "0-2" }, root, "CPU 1 is offline; those online are 0,2-3,64")
  refuses({ cpus = 7 }, root, "CPU 7 does not exist")
  refuses({ cpus = "first" }, root, "'first' is not a list of CPUs")
  refuses({ cpus = {} }, root, "'cpus' is an empty list")
end)

t.test("a process is its living threads, even if the first has exited", function()
  local resolved = scope.resolve({ pid = 10, tid = 12 }, root)
  t.equal(field(resolved, "tid"), { 11, 12 })
  t.equal(field(resolved, "name"), { "a) Z (b", "worker" })
end)

t.test("threads with CPUs are counted on each of those", function()
  local resolved = scope.resolve({ pid = 10, cpus = { 0, 3 } }, root)
  t.equal(
    { field(resolved, "tid"), field(resolved, "cpu") },
    { { 11, 11, 12, 12 }, { 0, 3, 0, 3 } }
  )
end)

t.test("a process inherits unless told not to, and a thread only if told to", function()
  local pid = core.identity().pid
  t.equal(scope.resolve({ pid = pid }).inherit, true)
  t.equal(scope.resolve({ pid = pid, inherit = false }).inherit, false)
  t.equal(scope.resolve({ tid = pid }).inherit, false)
  t.equal(scope.resolve({ tid = pid, inherit = true }).inherit, true)
end)

t.test("a process that is not running is refused", function()
  refuses({ pid = 20 }, root, "there is no running process 20")
  refuses({ pid = { 10, 99 } }, root, "there is no running process 99")
  refuses({ tid = 13 }, root, "there is no running thread 13")
  refuses({ pid = 0 }, root, "'pid' must be a whole number")
  refuses({ pid = 10, cgroup = "/" }, root, "not both at once")
end)

t.test("a cgroup is found by name or by path, on every CPU", function()
  for _, name in ipairs { "web.slice", "/web.slice", "/my groups/web.slice" } do
    local resolved = scope.resolve({ cgroup = name }, root)
    t.equal({ resolved.cgroup, #resolved.targets }, { root .. "/my groups/web.slice", 4 })
  end
  refuses({ cgroup = "db.slice" }, root, "there is no cgroup 'db.slice' under /my groups")
end)

t.test("perf_event's own cgroup hierarchy comes before the unified one", function()
  local old = machine {
    ["/sys/devices/system/cpu/online"] = "0\n",
    ["/proc/self/mounts"] = "none /v2 cgroup2 rw 0 0\ncgroup /v1 cgroup rw,perf_event 0 0\n",
    ["/v1/job/tasks"] = "",
  }
  t.equal(scope.resolve({ cgroup = "job" }, old).cgroup, old .. "/v1/job")
end)

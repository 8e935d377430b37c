-- pcrun tables, on small tables in each kind of source.

local core = require "pcrun.core"
local cpu_tables = require "harness.cpu_tables"
local sysfs = require "harness.sysfs"
local t = require "harness"

local function source()
  local rows = {
    { EventName = "A.ONE", EventCode = "0x11" },
    { MetricName = "doubled_faults", MetricExpr = "2 * page\\-faults" },
    { MetricName = "lacking", MetricExpr = "NO.SUCH" },
  }
  return sysfs.tree { ["linux-9/tools/perf/pmu-events"] = cpu_tables.layout(rows) }
end

local function shell(line, ...)
  local run = t.exec { "sh", "-c", line, "sh", ... }
  t.equal(run.status, 0, run.err)
end

local function is_installed(folder)
  return core.file_status(folder .. "/arch/x86/tiny/all.json") ~= nil
end

t.test("installed tables give -M their metrics", function()
  t.need_machine(core.identity().arch == "x86_64", "an x86-64 CPU")
  local env = { XDG_DATA_HOME = t.folder() }
  t.contains(t.run({ env = env, "tables" }).out, env.XDG_DATA_HOME .. "/pcrun/", "not installed")
  t.run { env = env, status = 1, "stat", "-M", "doubled_faults", "true" }
  t.contains(t.run({ env = env, "tables", source() }).out, "tiny v1: 1 event, 2 metrics")
  local saved = t.folder() .. "/run.json"
  t.run { env = env, "--save", saved, "stat", "-M", "doubled_faults,lacking", "true" }
  local result = require("pcrun").read(saved)[1]
  t.equal(result:get "doubled_faults", 2 * result:get "page-faults")
  t.equal(result:get "lacking", nil)
  local sampled = { "--save", saved, "record", "-M", "lacking", "true", env = env }
  t.contains(t.run(sampled).err, "it needs NO.SUCH")
  t.contains(t.run({ "report", saved }).out, "it needs NO.SUCH")
  local bench = { "bench", "-e", "time,lacking", "--duration", "10ms", "true", env = env }
  t.contains(t.run(bench).out, "it needs NO.SUCH")
end)

t.test("they come from an archive, a .deb, or the newest package that apt has", function()
  t.need_program "dpkg-deb"
  local work = sysfs.tree {
    ["deb/DEBIAN/control"] = "Package: ab\nVersion: 1\nArchitecture: all\nMaintainer: a",
    ["deb/usr/src"] = {},
    ["bin/apt-cache"] = "#!/bin/sh\nprintf 'linux-source-%s\\n' 6.9 6.12 6.1 7.0-extra",
    ["bin/apt-get"] = '#!/bin/sh\nfor last; do :; done\ncp "$WORK/$last.deb" .',
  }
  local archive = work .. "/deb/usr/src/linux-source-6.12.tar.xz"
  shell('tar -cJf "$1" -C "$2" linux-9 && chmod -R 755 "$3"', archive, source(), work)
  shell('cd "$1" && dpkg-deb --build -Zgzip deb linux-source-6.12.deb', work)
  for _, given in ipairs { archive, work .. "/linux-source-6.12.deb", "--fetch" } do
    local env = { PCRUN_TABLES = t.folder() .. "/a b/", WORK = work }
    env.PATH = work .. "/bin:" .. os.getenv "PATH"
    t.run { env = env, "tables", given }
    t.equal(is_installed(env.PCRUN_TABLES), true, given)
    local failed = t.run { env = env, status = 1, "tables", "--fetch", "--package", "absent" }
    t.contains(failed.err, "apt could not download absent")
  end
end)

t.test("only pcrun's own tables are replaced, and only by whole ones", function()
  local parent = t.folder()
  local env = { PCRUN_TABLES = parent .. "/tables" }
  t.run { env = env, "tables", source() }
  t.run { env = env, "tables", source() }
  for given, message in pairs {
    [t.folder()] = "has no arch/x86/mapfile.csv",
    [t.file("linux.tar", "not an archive")] = "cannot unpack",
    [parent .. "/absent"] = "there is no",
  } do
    t.contains(t.run({ env = env, status = 1, "tables", given }).err, message)
  end
  t.equal({ is_installed(env.PCRUN_TABLES), core.list_folder(parent) }, { true, { "tables" } })

  local own = sysfs.tree { mine = "kept" }
  local run = t.run { env = { PCRUN_TABLES = own }, status = 1, "tables", source() }
  t.contains(run.err, "files that pcrun did not put there")
  t.equal(core.list_folder(own), { "mine" })
end)

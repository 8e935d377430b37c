local machine = require "pcrun.base.machine"
local sysfs = require "harness.sysfs"
local t = require "harness"

t.test("lists of CPUs are ascending, with each once", function()
  t.equal(machine.parse_cpus "0-3,8\n", { 0, 1, 2, 3, 8 })
  t.equal(machine.parse_cpus " 8, 2 - 3, 2,", { 2, 3, 8 })
  t.equal(machine.parse_cpus "", {})
  for _, text in ipairs { "3-1", "a", "1 2", "-1", "1-", "0x1", "1.0" } do
    t.contains(select(2, machine.parse_cpus(text)), "is not a list of CPUs")
  end
  t.contains(select(2, machine.parse_cpus "0-99999999999999999999"), "past the limit of 8191")
end)

t.test("a machine is described from its sysfs and procfs", function()
  local found = machine.describe(sysfs.machine "alder-lake")
  found.host, found.arch, found.kernel = nil, nil, nil
  t.equal(found, {
    cpu = "12th Gen Intel(R) Core(TM) i9-12900K",
    cpus = 24,
    smt = true,
    governor = "powersave",
    virtual = false,
    memory = 32614532 * 1024,
    caches = {
      { level = 1, kind = "data", bytes = 48 << 10, line = 64, shared_by = 2 },
      { level = 3, kind = "unified", bytes = 30 << 20, line = 64, shared_by = 24 },
    },
  })
end)

t.test("what a machine does not reveal is absent", function()
  local arm = machine.describe(sysfs.machine "neoverse")
  t.equal({ arm.cpu, arm.cpus, arm.caches, arm.memory, arm.smt }, { "Arm Neoverse N1", 64, {} })
  t.equal(machine.online_cpus(sysfs.tree {}), require("pcrun.core").get_affinity())
end)

t.test("this machine's kernel and architecture are uname's", function()
  local here = machine.describe()
  t.equal(here.kernel .. " " .. here.arch .. "\n", t.exec({ "uname", "-r", "-m" }).out)
end)

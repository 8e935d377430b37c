-- Symbols that come from text: /proc/kallsyms and perf-PID.map.

local binaries = require "harness.binaries"
local core = require "pcrun.core"
local t = require "harness"

local function root_with(files)
  local root = t.folder()
  for path, text in pairs(files) do
    binaries.tool { "mkdir", "-p", root .. path:match "^(.*)/" }
    t.file(root .. path, text)
  end
  return { root = root }
end

local function check(options, identity, expected)
  local symbols <close> = core.symbols(options)
  local note
  for address, name in pairs(expected) do
    local found = symbols:find(identity, address)
    t.equal(found.name, name or ("%s+0x%x"):format(found.object, address))
    note = found.note
  end
  return note
end

local TOP = 0xffffffff << 32

t.test("a kernel function ends at the next symbol, or with its text or its module", function()
  local options = root_with {
    ["/proc/kallsyms"] = table.concat({
      "0000000000000000 A fixed_percpu_data",
      "ffffffff81000000 T __do_copy",
      "ffffffff81000000 T copy",
      "ffffffff81000100 t long_one",
      "ffffffff81008000 T _etext",
      "ffffffff81100000 T init",
      "ffffffff81100080 D data",
      "ffffffffc0003000 t last\t[disk]",
      "ffffffffc0000000 t first\t[disk]",
      "ffffffffc0100000 t bpf_prog_a\t[bpf]",
      "ffffffffc0200000 t bpf_prog_b\t[bpf]",
    }, "\n") .. "\n",
  }
  local note = check(options, {}, {
    [TOP | 0x80ffffff] = false,
    [TOP | 0x810000ff] = "copy",
    [TOP | 0x81007fff] = "long_one",
    [TOP | 0x81008010] = false,
    [TOP | 0x81100010] = "init",
    [TOP | 0x81100090] = false,
    [TOP | 0xc0002fff] = "first",
    [TOP | 0xc0003010] = "last",
    [TOP | 0xc0050000] = false,
    [TOP | 0xc0100010] = "bpf_prog_a",
    [TOP | 0xc0180000] = false,
    [TOP | 0xc0300000] = false,
  })
  t.equal(note, nil)
end)

t.test("hidden kernel symbols give addresses and the remedy", function()
  local options = root_with { ["/proc/kallsyms"] = ("0000000000000000 T hidden\n"):rep(200) }
  t.contains(check(options, {}, { [0xffffffff81000000] = false }), "kptr_restrict")
  t.contains(check(root_with {}, {}, { [0xffffffff81000000] = false }), "cannot read")
end)

t.test("the running kernel's symbols", function()
  local listing = require("pcrun.base.files").read "/proc/kallsyms" or ""
  local at = listing:find(" T vfs_read\n", 1, true)
  local address = at and tonumber(listing:sub(at - 16, at - 1), 16)
  t.need_privilege(address and address ~= 0, "addresses in /proc/kallsyms")
  check({}, {}, { [address + 8] = "vfs_read" })
end)

local JIT = { path = "//anon", pid = 77 }

t.test("a JIT's map, as JITs write them", function()
  local options = root_with {
    ["/tmp/perf-77.map"] = "7f0000002000 20 LazyCompile:*fib /a b/fib.js:1\n"
      .. "rubbish\n\n7f0000005000\n"
      .. "0x00007f0000001000 0x0000000000000010 int java.lang.String.hashCode()\r\n"
      .. "7f0000003000 10 _ZN3jit4stubEv",
  }
  for _, path in ipairs { "//anon", "", "/memfd:doublemapper (deleted)", "[anon:v8]" } do
    local note = check(options, { path = path, pid = 77 }, {
      [0x7f000000201f] = "LazyCompile:*fib /a b/fib.js:1",
      [0x7f0000002020] = false,
      [0x7f0000001000] = "int java.lang.String.hashCode()",
      [0x7f0000003000] = "jit::stub()",
      [0x7f0000005000] = false,
    })
    t.equal(note, nil)
  end
  t.contains(check(options, { path = "//anon", pid = 78 }, { [0x7f0000002000] = false }), "perf-78")
end)

t.test("where a JIT used an address again, the last name is shown with a warning", function()
  local options = root_with { ["/tmp/perf-77.map"] = "1010 10 old\n1000 100 new\n1080 10 newest\n" }
  local note = check(options, JIT, { [0x1010] = "new", [0x1080] = "newest", [0x1090] = "new" })
  t.contains(note, "several names")
end)

t.test("a map left by an earlier process with the same id is not used", function()
  local pid = core.identity().pid
  local name = ("/tmp/perf-%d.map"):format(pid)
  local options =
    root_with { [name] = "1000 10 f\n", [("/proc/%d/stat"):format(pid)] = t.read "/proc/self/stat" }
  check(options, { path = "//anon", pid = pid }, { [0x1000] = "f" })
  binaries.tool { "touch", "-d", "10 minutes ago", options.root .. name }
  t.contains(check(options, { path = "//anon", pid = pid }, { [0x1000] = false }), "older than")
end)

t.test("a JIT in a container is found under its own id", function()
  local options = root_with {
    ["/proc/77/status"] = "Name:\tnode\nNSpid:\t77\t1\n",
    ["/proc/77/root/tmp/perf-1.map"] = "1000 10 inside\n",
  }
  check(options, JIT, { [0x1000] = "inside" })
end)

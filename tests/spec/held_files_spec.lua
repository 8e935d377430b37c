-- Files that are gone, or out of sight, by the time that their names are looked up.

local binaries = require "harness.binaries"
local core = require "pcrun.core"
local pc = require "pcrun"
local sampled = require "harness.sampled"
local t = require "harness"

local built = {}

-- A fresh copy of a program that needs no other file.
local function vanish(build_id)
  local flag = "-Wl,--build-id=" .. (build_id or "sha1")
  built[flag] = built[flag]
    or t.read(
      binaries.build("vanish", "tests/fixtures/symbols/vanish.c", "-D_GNU_SOURCE", "-static", flag)
    )
  local folder = t.folder()
  local path = t.file(folder .. "/vanish", built[flag])
  binaries.tool { "chmod", "+x", path }
  return path, folder
end

local function check(name, line)
  t.need_events "page-faults:u"
  local profile = pc.sample { pc.shell(line), on = "page-faults:u" }
  t.between(sampled.named(profile:by "function", "samples")[name], 100, 101, name)
  t.lacks(sampled.notes(profile), "shown by")
end

for _, id in ipairs { "sha1", "none" } do
  t.test("a program that deletes itself keeps its names, with build id " .. id, function()
    check("touch", vanish(id) .. " delete")
  end)

  t.test("a program in a memfd has names, with build id " .. id, function()
    check("touch", vanish(id) .. " memfd")
  end)
end

t.test("a program that is built anew keeps its names", function()
  check("touch", ("P=%s; $P; cp /bin/true $P.new; mv $P.new $P"):format((vanish())))
end)

local function need_namespaces()
  t.need_program "unshare"
  local run = t.exec { "unshare", "-mpf", "mount", "-t", "tmpfs", "none", t.folder() }
  t.need_privilege(run.status == 0, "mount namespaces")
end

t.test("a program behind a chroot has names", function()
  need_namespaces()
  check("touch", ("unshare --root %s /vanish"):format(select(2, vanish())))
end)

t.test("a program and a JIT in a container have names after it has gone", function()
  need_namespaces()
  local line = "unshare -mpf sh -ec 'mount -t tmpfs none %s; cd %s; mkdir tmp; cp %s .; %s'"
  local root = t.folder()
  check("touch", line:format(root, root, vanish(), "./vanish"))
  check("generated", line:format(root, root, vanish(), "exec unshare --root . /vanish jit"))
end)

t.test("a running program that was deleted is found through its process", function()
  local path = vanish "none"
  local identity, offset = binaries.by_inode(path), binaries.offsets(path).touch
  local root = t.folder()
  binaries.tool { "mkdir", "-p", root .. "/proc/77" }
  assert(os.rename(path, root .. "/proc/77/exe"))
  identity.pid, identity.mapped_at = 77, core.now()
  t.equal(binaries.find(identity, offset, { root = root }).name, "touch")
end)

t.test("a note gives no cause that is not known", function()
  local root = t.folder()
  binaries.tool { "mkdir", "-p", root .. "/proc/77/root" }
  local function note(path, pid, options)
    return binaries.find({ path = path, pid = pid, build_id = "x" }, 0, options).note
  end
  t.contains(note("/gone", 77, { root = root }), "/gone is in a chroot or a container")
  t.contains(note("/gone", 78, { root = root }), "deleted", "or else is in a chroot")
  t.lacks(note("/gone", core.identity().pid), "chroot")
  t.contains(note("/memfd:x (deleted)", 78, { root = root }), "memfd:x was only in memory")
end)

t.test("few descriptors are held, however many files are mapped", function()
  local path, folder = binaries.build("shapes", binaries.SHAPES, "-Wl,--build-id"), t.folder()
  local identity, offset = binaries.by_build_id(path), binaries.offsets(path).hidden
  local bytes, before = t.read(path), #core.list_folder "/proc/self/fd"
  local symbols <close> = core.symbols {}
  for i = 1, 300 do
    identity.path = t.file(folder .. "/" .. i, bytes)
    t.equal(symbols:find(identity, offset).name, "hidden")
  end
  t.between(#core.list_folder "/proc/self/fd" - before, 1, 256)
end)

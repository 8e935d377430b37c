-- What specs are written with. Each spec file runs in its own pcrun process; see tests/run.

local core = require "pcrun.core"

local t = {}

function t.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return assert(file:read "a")
end

t.pcrun = assert(core.real_path "/proc/self/exe")
t.root = assert(core.real_path ".")
t.is_root = core.identity().uid == 0
t.sanitized = t.read("/proc/self/maps"):find "libasan" ~= nil

local Skip = {}

-- For a test that another user, build or package lets run. CI fails if it runs nowhere.
function t.skip(reason)
  error(setmetatable({ reason = reason }, Skip))
end

-- For what no set-up can give a machine, such as a CPU's feature. CI lets this skip stand.
function t.need_machine(is_there, what)
  if not is_there then
    error(setmetatable({ reason = "needs a machine with " .. what, needs_machine = true }, Skip))
  end
end

-- For what root may do on most machines. Only a refusal to root is the machine's doing.
function t.need_privilege(is_allowed, what)
  if not is_allowed and not t.is_root then
    t.skip("needs root, for " .. what)
  end
  t.need_machine(is_allowed, what)
end

local function show(value, depth)
  if type(value) == "string" then
    return ("%q"):format(value):gsub("\\\n", "\\n")
  elseif type(value) ~= "table" or (depth or 0) > 5 then
    return tostring(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = ("%s=%s"):format(key, (show(item, (depth or 0) + 1)))
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ", ") .. "}"
end

local function fail(what, format, ...)
  error((what and what .. ": " or "") .. format:format(...), 3)
end

local function difference(actual, expected, path)
  if type(actual) ~= "table" or type(expected) ~= "table" then
    if actual ~= expected then
      return ("%sexpected %s, got %s"):format(
        path == "" and "" or "at " .. path .. ", ",
        (show(expected)),
        (show(actual))
      )
    end
    return nil
  end
  for _, side in ipairs { expected, actual } do
    for key in pairs(side) do
      local found =
        difference(rawget(actual, key), rawget(expected, key), path .. "." .. tostring(key))
      if found then
        return found
      end
    end
  end
end

-- Tables are compared by content.
function t.equal(actual, expected, what)
  local found = difference(actual, expected, "")
  if found then
    fail(what, "%s", found)
  end
end

function t.between(actual, low, high, what)
  if type(actual) ~= "number" or not (actual >= low and actual <= high) then
    fail(what, "expected %s to %s, got %s", low, high, (show(actual)))
  end
end

-- Every further argument must appear in `text`, literally.
function t.contains(text, ...)
  for _, part in ipairs { ... } do
    if type(text) ~= "string" or not text:find(part, 1, true) then
      fail(nil, "expected to find %s in:\n%s", (show(part)), text)
    end
  end
end

function t.lacks(text, part)
  if text:find(part, 1, true) then
    fail(nil, "did not expect %s in:\n%s", (show(part)), text)
  end
end

function t.raises(fn, ...)
  local ok, message = pcall(fn)
  if ok then
    fail(nil, "expected an error")
  end
  t.contains(message, ...)
  return message
end

local function quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

local scratch_count = 0

-- A new, empty folder; tests/run removes it.
function t.folder()
  scratch_count = scratch_count + 1
  local path = ("%s/%d.%d"):format(os.getenv "TMPDIR" or "/tmp", core.identity().pid, scratch_count)
  assert(core.make_folder(path))
  return path
end

-- Writes a file, in a new folder unless `path` is absolute, and returns its full path.
function t.file(path, text)
  path = path:find "^/" and path or t.folder() .. "/" .. path
  assert(core.write_file(path, text))
  return path
end

-- Runs { program, argument..., env = {}, cwd =, stdin = } and returns { status, out, err }.
function t.exec(spec)
  local folder = t.folder()
  local words = { spec.cwd and "cd " .. quote(spec.cwd) .. " && exec env" or "exec env" }
  for name, value in pairs(spec.env or {}) do
    table.insert(
      words,
      value and #words + 1 or 2,
      value and quote(name .. "=" .. value) or "-u " .. name
    )
  end
  for _, word in ipairs(spec) do
    words[#words + 1] = quote(word)
  end
  local stdin = spec.stdin and t.file(folder .. "/in", spec.stdin) or "/dev/null"
  words[#words + 1] = ("<%s >%s/out 2>%s/err"):format(quote(stdin), quote(folder), quote(folder))
  local _, how, code = os.execute(table.concat(words, " "))
  return {
    status = how == "signal" and 128 + code or code,
    out = t.read(folder .. "/out"),
    err = t.read(folder .. "/err"),
  }
end

-- The same, for pcrun itself. Any status but spec.status (by default 0) fails the test.
function t.run(spec)
  local run =
    t.exec { env = spec.env, cwd = spec.cwd, stdin = spec.stdin, t.pcrun, table.unpack(spec) }
  if run.status ~= (spec.status or 0) then
    fail(nil, "expected status %d, got %d:\n%s%s", spec.status or 0, run.status, run.out, run.err)
  end
  return run
end

function t.need_program(name)
  if t.exec({ "sh", "-c", 'command -v "$0"', name }).status ~= 0 then
    t.skip(name .. " is not installed")
  end
end

function t.need_events(events)
  local available, reason = require("pcrun").available(events)
  if not available then
    t.skip(reason)
  end
end

function t.need_exact_faults()
  if t.sanitized then
    t.skip "the sanitizer's own memory faults too"
  end
end

function t.need_breakpoints()
  local available, reason = require("pcrun").available "mem:0x1000/8:w:u"
  if not available then
    t.skip(reason)
  end
end

local function descriptors()
  local open = assert(core.list_folder "/proc/self/fd")
  table.sort(open)
  return table.concat(open, " ")
end

local is_named = {}

function t.test(name, body)
  -- One that ran would hide a namesake that never did.
  assert(not is_named[name], "two tests are named: " .. name)
  is_named[name] = true
  if not name:find(os.getenv "ONLY" or "", 1, true) then
    return
  end
  -- Whatever an earlier, failed test left open goes first.
  collectgarbage()
  local before = descriptors()
  local ok, problem = xpcall(body, function(raised)
    return getmetatable(raised) == Skip and raised or debug.traceback(tostring(raised), 2)
  end)
  if ok and descriptors() ~= before then
    ok, problem = false, ("leaked a descriptor: had %s, has %s"):format(before, descriptors())
  end
  if ok then
    print("ok " .. name)
  elseif getmetatable(problem) == Skip then
    local reason = problem.reason:gsub("%s+", " ")
    print(("skip %s\t%s%s"):format(name, reason, problem.needs_machine and "\tmachine" or ""))
  else
    print(("FAIL %s\n    %s"):format(name, (problem:gsub("\n", "\n    "))))
  end
  io.stdout:flush()
end

return t

-- What was measured is reported and saved, in the place that was named, whatever goes wrong later.

local core = require "pcrun.core"
local pc = require "pcrun"
local t = require "harness"
local tables = require "pcrun.base.tables"

local PRELUDE = 'local pc = require "pcrun"\n'

local function run(source, spec)
  spec.stdin = PRELUDE .. source
  table.insert(spec, "-")
  return t.run(spec)
end

local function count(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

local function swept(result)
  return tables.column(tables.column(result.cases, "params"), "n")
end

local FAILING_SWEEP = [[
local function make(p)
  assert(p.n < 3, "too large")
  return pc.kernel.spin { name = "grow" }
end
local spec = { pc.workload { name = "grow", make = make }, sweep = { n = { 1, 2, 3, 4 } }, %s }
]]

for verb, options in pairs { count = "events = 'time'", bench = "rounds = 3", sample = "" } do
  local source = FAILING_SWEEP:format(options)

  t.test(verb .. " reports and saves the points before one that fails", function()
    t.need_events "cpu-clock"
    local saved = t.folder() .. "/saved.json"
    local failed =
      run(source .. ("return pc.%s(spec)"):format(verb), { "--save", saved, status = 1 })
    t.contains(
      failed.err,
      "too large",
      "stopped at grow, n=3; the report has the 2 cases before it"
    )
    t.contains(failed.out, "incomplete: stopped at grow, n=3: stdin:3: too large")
    local results = pc.read(saved)
    t.equal({ #results, swept(results[1]) }, { 1, { 1, 2 } })
  end)

  t.test(verb .. " gives a script the error of a point as it was raised", function()
    t.need_events "cpu-clock"
    local catch = ("print(pcall(pc.%s, spec)) pc.fail('something else', 7)"):format(verb)
    local caught = run(source .. catch, { status = 7 })
    t.equal(
      { caught.out, caught.err },
      { "false\tstdin:3: too large\n", "pcrun: something else\n" }
    )
  end)
end

t.test("a sweep of commands names the point that they share, and keeps its status", function()
  local saved = t.folder() .. "/saved.json"
  local words = { "bench", "-r3", "-w0", "test {n} != 3", "true {n}", "--save", saved, status = 1 }
  local failed = t.run(tables.append(tables.merge({}, words), { "-s", "n=1,2,3" }))
  t.contains(failed.err, "status 1", "stopped at n=3; the report has the 4 cases")
  t.equal(swept(pc.read(saved)[1]), { 1, 1, 2, 2 })

  failed = t.run(tables.append(words, { "-s", "n=3,4" }))
  t.contains(failed.err, "stopped at n=3\n")
  t.equal({ failed.out, #pc.read(saved)[1].cases }, { "", 4 })
end)

t.test("a lone command's failure names the value, though its values run side by side", function()
  for _, how in ipairs { "-w0", "--together" } do
    local failed = t.run { "bench", "-r3", how, "test {n} != 2", "-s", "n=1,2,3", status = 1 }
    t.contains(failed.err, "stopped at n=2\n")
  end
end)

t.test("an error that is caught and raised again still has the finished points", function()
  local again = "local _, problem = pcall(pc.count, spec) pc.fail('sorry: ' .. problem, 9)"
  local failed = run(FAILING_SWEEP:format "events = 'time'" .. again, { status = 9 })
  t.contains(failed.out, "incomplete: stopped at grow, n=3")
end)

local SIZED = [[
local function sized(bytes)
  local r = pc.count { pc.kernel.spin, events = "time" }
  r.padding = ("x"):rep(bytes)
  return r
end
]]

local function run_limited(source, saved)
  local line = 'ulimit -f 8; exec "$0" --save "$1" -'
  return t.exec { "sh", "-c", line, t.pcrun, saved, stdin = PRELUDE .. SIZED .. source }
end

t.test("a save that fails costs neither the table nor the old file, under any name", function()
  for _, link in ipairs { "mv", "ln", "ln -s" } do
    local old, folder = t.file("old.json", "old"), t.folder()
    local saved = folder .. "/saved.json"
    t.equal(t.exec({ "sh", "-c", link .. ' "$0" "$1"', old, saved }).status, 0)
    local failed = run_limited("return sized(20000)", saved)
    t.equal({ failed.status, t.read(saved) }, { 1, "old" }, link)
    t.equal(core.list_folder(folder), { "saved.json" })
    t.contains(failed.err, "cannot write " .. saved .. ": File too large")
    t.contains(failed.out, "spin", "time")
  end
end)

t.test("a linked file is cut to the length of its new contents", function()
  local old, saved = t.file("old.json", ("old "):rep(5000)), t.folder() .. "/saved.json"
  assert(core.link_file(old, saved))
  t.equal(run_limited("return sized(1)", saved).status, 0)
  t.equal(#pc.read(old), 1)
end)

t.test("a result that does not fit leaves those before it readable", function()
  local saved = t.folder() .. "/saved.json"
  t.equal(run_limited("pc.report(sized(1)) return sized(20000)", saved).status, 1)
  t.equal(#pc.read(saved), 1)
end)

t.test("a disk that fills up leaves the old contents, replaced or added to", function()
  local folder = t.folder()
  local mount = 'mount -t tmpfs -o size=16k none "$1" && cd "$1"'
  local can_mount = t.exec({ "unshare", "-m", "sh", "-c", mount, "sh", folder }).status == 0
  t.need_privilege(can_mount, "mount namespaces")
  local line = mount
    .. [[ && echo old >a && ln -s a b
      "$0" --save b "$2" >/dev/null; cat a
      "$0" --save c "$2" first >/dev/null; "$0" report c --format json | wc -l]]
  local source = "if ... then pc.report(sized(1)) end return sized(99999)"
  local script = t.file("big.lua", PRELUDE .. SIZED .. source)
  local filled = t.exec { "unshare", "-m", "sh", "-c", line, t.pcrun, folder, script }
  t.equal({ filled.out, count(filled.err, "No space left") }, { "old\n1\n", 2 })
end)

t.test("a signal during a save ends the run after the save and the table", function()
  local source = SIZED
    .. [[
      local r = sized(1)
      r.signal = setmetatable({}, { __pairs = function()
        os.execute "kill -TERM $PPID"
        return next, {}
      end })
      pc.report(r)
      print "went on"]]
  local saved = t.file("saved.json", "old")
  local ended = run(source, { "--save", saved, status = 128 + 15 })
  t.contains(ended.out, "spin")
  t.lacks(ended.out, "went on")
  t.equal(#pc.read(saved), 1)
end)

local LEAVE = 'local leave = pc.load("libc.so.6"):bind("chdir", "elsewhere")\n'

local function with_elsewhere()
  local folder = t.folder()
  assert(core.make_folder(folder .. "/elsewhere"))
  return folder
end

for verb, options in pairs { count = "events = 'time'", bench = "rounds = 3", sample = "" } do
  t.test(verb .. " undoes a workload's change of folder", function()
    t.need_events "cpu-clock"
    local cwd = with_elsewhere()
    t.file(cwd .. "/here", "found")
    local source = ("pc.%s { leave, %s } print(io.open('here'):read())"):format(verb, options)
    t.equal(run(LEAVE .. source, { cwd = cwd }).out, "found\n")
  end)
end

t.test("a command runs where pcrun started, after a workload that left", function()
  local source = [[
    local r = pc.count { leave, pc.command { "test", "-d", "elsewhere" }, events = "time" }
    print(r.cases[2].exit)]]
  t.equal(run(LEAVE .. source, { cwd = with_elsewhere() }).out, "0\n")
end)

t.test("files are named from where pcrun started, even after a workload run by hand", function()
  t.need_events "page-faults"
  local cwd = with_elsewhere()
  t.file(cwd .. "/beside.lua", "return 'beside'")
  t.file(cwd .. "/look.lua", "return function(_, out) out:write 'looked' end")
  local source = [[
    local group <close> = assert(pc.group "page-faults")
    group:measure(leave)
    assert(not io.open "beside.lua")
    local r = pc.count { pc.kernel.spin, events = "time" }
    pc.report(r, { format = "look", output = "own.txt" })
    print(#pc.read "saved.json", (require "beside"))]]
  t.file(cwd .. "/script.lua", PRELUDE .. LEAVE .. source)
  local spec = { "script.lua", "--save", "saved.json", cwd = cwd, env = { PCRUN_PATH = "." } }
  t.equal({ t.run(spec).out, t.read(cwd .. "/own.txt") }, { "1\tbeside\n", "looked" })
  t.run(tables.append(spec, { "-o", "report.txt", "--format", "look.lua" }))
  t.equal({ t.read(cwd .. "/report.txt"), core.list_folder(cwd .. "/elsewhere") }, { "looked", {} })
end)

t.test("a saved file is read whatever its size", function()
  if t.sanitized then
    t.skip "too slow under the sanitizer"
  end
  local line = pc.format.json(require("harness.results").single())
  local endless = '{ echo "$1"; head -c 270000000 /dev/zero | tr "\\0" " "; echo "$1"; }'
  local read = t.exec { "sh", "-c", endless .. ' | "$0" report - --format json', t.pcrun, line }
  t.equal(read.out, line .. "\n" .. line .. "\n", read.err)
end)

t.test("a script is told at once if its changes make a saved result unreadable", function()
  local function warning(change)
    local source = SIZED .. "local r = sized(1) " .. change .. " return r"
    return run(source, { "--save", t.folder() .. "/saved.json", "--format", "csv" }).err
  end
  local added = warning "table.insert(r.cases[1].values, { name = 'mine', value = 3 })"
  t.contains(added, "saved.json will not load", "cases[1].values[2].status is missing")
  t.equal(warning "r.cases[1].values[1].high = math.huge", "")
end)

t.test("intervals save the machine once, and each has it when loaded", function()
  local saved = t.folder() .. "/saved.json"
  t.run { "stat", "-n", "-I1", "--interval-count=3", "--summary", "--save", saved, "sleep", "9" }
  local text, loaded = t.read(saved), pc.read(saved)
  t.equal({ #loaded, count(text, '"machine"') }, { 4, 2 })
  for _, result in ipairs(loaded) do
    t.equal(result.machine, pc.machine())
  end
  loaded[1].machine.host = "changed"
  t.equal(loaded[2].machine.host, pc.machine().host)

  local other = t.file("other.json", (text:gsub('"host":"', "%0other-")))
  local joined = t.folder() .. "/joined.json"
  t.run { "report", saved, other, "--save", joined }
  t.equal(pc.read(joined)[6].machine.host, "other-" .. pc.machine().host)
end)

t.test("a document is made once, when the intervals are over", function()
  local source = [[
    local made, seen = 0, 0
    local function document(_, out)
      local all = out:gather()
      if all then
        made = made + 1
        out:write(#all, " intervals\n")
      end
    end
    pc.count { pc.command { "sleep", "9" }, events = "time", interval = "1ms",
      on_interval = function(r)
        pc.report(r, { format = document, output = arg[1] })
        assert(made == 0, "made while counting")
        seen = seen + 1
        return seen < 40
      end }
    print(made)]]
  local path = t.folder() .. "/document"
  t.equal(t.run({ "-", path, stdin = PRELUDE .. source }).out, "1\n")
  t.equal(t.read(path), "40 intervals\n")
  t.equal(t.run({ "-", "-", stdin = PRELUDE .. source }).out, "40 intervals\n1\n")
end)

t.test("stat -I writes one page, with every interval", function()
  local page = t.run { "stat", "-n", "-I1", "--interval-count=5", "--format=html", "sleep", "9" }
  t.equal({ count(page.err, "<!doctype"), count(page.err, "<table>") }, { 1, 1 })
  t.equal(count(page.err, '"until">'), 5)
end)

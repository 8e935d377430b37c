local pc = require "pcrun"
local t = require "harness"

local PRELUDE = [[
local pc, results = require "pcrun", require "harness.results"
local r = results.single()
]]

local function run(source, spec)
  return t.run {
    "-",
    stdin = PRELUDE .. source,
    status = spec.status,
    env = spec.env,
    table.unpack(spec),
  }
end

local function count(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

-- `$0` is pcrun and `$1` the script.
local function shell(line, source)
  return t.exec { "sh", "-c", line, t.pcrun, t.file("script.lua", PRELUDE .. source) }
end

t.test("--output replaces a file, and --save keeps each result once, one a line", function()
  local output, saved = t.file("out.txt", "old"), t.file("saved.json", "old")
  local source = "pc.report(r) pc.report(r, 'csv') return results.sweep()"
  t.equal(run(source, { "-o", output, "--save", saved }).out, "")
  t.contains(t.read(output), "12.35 ms", "\ncase,n,", "walk")
  t.lacks(t.read(output), "old")
  t.equal({ count(t.read(saved), "\n"), #pc.read(saved) }, { 2, 2 })
end)

t.test("--format overrides the script's, by name or as a file", function()
  t.contains(run("pc.report(r, 'csv')", { "--format", "json" }).out, '{"format"')
  local file =
    t.file("mine.lua", "return function(result, out) out:write(result:get 'miss', '!') end")
  t.equal(run("return r", { "--format", file }).out, "0.03125!")
  local env = { PCRUN_PATH = file:match "^.*/" }
  t.equal(run("return r", { "--format", "mine", env = env }).out, "0.03125!")
  local wrong = t.file("wrong.lua", "return {}")
  t.contains(run("print 'ran'", { "--format", wrong, status = 1 }).err, "wrong.lua is not a format")
end)

t.test("a user's recipe is not mistaken for the format of the same name", function()
  local recipe = t.file("table.lua", "print 'ran' return require('pcrun').recipe { run = print }")
  local out = run("return r", { env = { PCRUN_PATH = recipe:match "^.*/" } }).out
  t.equal(out:sub(1, 4), "sort")
end)

t.test("a script may name its own file, and append to it", function()
  local path = t.file("log.json", "kept\n")
  run(("pc.report(r, { format = 'json', output = %q, append = true })"):format(path), {})
  t.equal(t.read(path):sub(1, 6), "kept\n{")
end)

t.test("a run that fails before it reports leaves the files as they were", function()
  local output, saved = t.file("out.txt", "old"), t.file("saved.json", "old")
  run("error 'early'", { "-o", output, "--save", saved, status = 1 })
  t.equal({ t.read(output), t.read(saved) }, { "old", "old" })
  local source = "pc.report(r, function(_, out) out:write 'half' error 'late' end)"
  run(source, { "-o", output, "--save", saved, status = 1 })
  t.equal(t.read(output), "old")
  t.equal(pc.read(saved)[1]:get "time", 12345678)
end)

t.test("a result once reported survives the process being killed", function()
  local output, saved = t.folder() .. "/out.txt", t.folder() .. "/saved.json"
  run("pc.report(r) os.execute 'kill -KILL $PPID'", { "-o", output, "--save", saved, status = 137 })
  t.contains(t.read(output), "12.35 ms")
  t.equal(#pc.read(saved), 1)
end)

t.test("a result that a failed gate owes is still reported, once", function()
  local fail = "table.insert(require('pcrun.result').owed, r) pc.fail('gate failed', 3)"
  t.equal(count(run(fail, { status = 3 }).out, "sort, n"), 1)
  t.equal(count(run("pc.report(r) " .. fail, { status = 3 }).out, "sort, n"), 1)
end)

t.test("a path that cannot be written is refused before the work", function()
  local paths = { ["No such file"] = "/no/such/out", ["Is a directory"] = t.folder() }
  paths["Not a directory"] = t.file("plain", "") .. "/out"
  paths["Permission denied"] = not t.is_root and "/out" or nil
  for message, path in pairs(paths) do
    for _, option in ipairs { "-o", "--save" } do
      local refused = run("print 'worked'", { option, path, status = 1 })
      t.contains(refused.err, "cannot write " .. path .. ": " .. message)
      t.equal(refused.out, "")
    end
  end
end)

t.test("a report may not overwrite the results that it comes from, or the saved ones", function()
  local results = require "harness.results"
  local path = results.saved(results.single())
  t.contains(t.run({ "report", path, "-o", path, status = 2 }).err, "would overwrite")
  local respelt = path:gsub("saved.json$", "./%0")
  t.contains(run("return r", { "-o", path, "--save", respelt, status = 2 }).err, "both name")
  t.equal(#pc.read(path), 1)
end)

t.test("options that had nothing to act on are pointed out", function()
  local path = t.folder() .. "/unused"
  t.contains(run("print(r)", { "--save", path }).err, "--save had no effect", "pc.report")
  t.contains(run("print(r)", { "-o", path }).err, "--output had no effect")
  t.equal(run("pc.write 'text'", { "-o", path }).err, "")
  t.equal(t.read(path), "text")
  t.equal(run("pc.report(r)", { "--save", path }).err, "")
end)

t.test("a full disk is an error", function()
  t.contains(run("return r", { "-o", "/dev/full", status = 1 }).err, "/dev/full: No space left")
  t.contains(run("return r", { "--save", "/dev/full", status = 1 }).err, "No space left")
  for _, source in ipairs { "return r", "io.write 'text'" } do
    local full = shell('"$0" "$1" >/dev/full', source)
    t.equal(full.status, 1)
    t.contains(full.err, "cannot write standard output: No space left")
  end
  for _, source in ipairs { "print 'text'", "io.write(('x'):rep(1 << 16))" } do
    local full = shell('"$0" "$1" >/dev/full', source)
    t.equal(full.status, 1)
    t.contains(full.err, "cannot write standard output: printed text was lost")
  end
end)

t.test("a closed pipe ends the run quietly, whether or not SIGPIPE is ignored", function()
  for _, trap in ipairs { "", "trap '' PIPE; " } do
    local piped = shell(trap .. '"$0" "$1" | head -n 1', "while true do pc.report(r) end")
    t.equal({ piped.out:sub(1, 4), piped.err }, { "sort", "" })
    piped = shell(trap .. '"$0" "$1" | head -n 1', "for line = 1, 50000 do print(line) end")
    t.equal({ piped.out, piped.err }, { "1\n", "" })
  end
end)

t.test("results reported one by one make one page in a file", function()
  local path = t.folder() .. "/page.html"
  run("for _ = 1, 50 do pc.report(results.single()) end", { "--format", "html", "-o", path })
  t.equal({ count(t.read(path), "<!doctype"), count(t.read(path), "<section>") }, { 1, 50 })
end)

t.test("colour is for terminals, and never with NO_COLOR", function()
  t.need_program "script"
  local function on_terminal(setting)
    local line = ('SHELL=/bin/sh TERM=xterm %s script -qec "$0 $1" /dev/null'):format(setting)
    local shown = shell(line, "return r")
    if shown.status ~= 0 then
      t.skip("no terminal can be opened: " .. shown.err)
    end
    return shown.out
  end
  t.contains(on_terminal "", "\27[1msort")
  t.lacks(on_terminal "NO_COLOR=1", "\27")
  t.lacks(run("return r", {}).out, "\27")
end)

local t = require "harness"

local ECHO = 'print(arg[0]:match "[^/]*$", table.concat(arg, "|"), table.concat({ ... }, "|"))'
local SINGLE = 'local pc, r = require "pcrun", require("harness.results").single()\n'

t.test("a script gets its arguments, less the common options before a --", function()
  local script = t.file("echo.lua", ECHO)
  local run = t.run { "--quiet", script, "a", "--seed=3", "-x", "--meta", "k=v", "--", "--strict" }
  t.equal(run.out, "echo.lua\ta|-x|--strict\ta|-x|--strict\n")
  t.equal(t.run({ "-", "é b", stdin = ECHO }).out, "-\té b\té b\n")
end)

t.test("a byte order mark, CRLF and a shebang leave a script and its line numbers alone", function()
  local text = "\239\187\191#!/usr/bin/env pcrun\r\nprint 'ran'\r\nerror 'here'\r\n"
  for _, run in ipairs {
    t.run { t.file("saved.lua", text), status = 1 },
    t.run { "-", stdin = text, status = 1 },
  } do
    t.equal(run.out, "ran\n")
    t.contains(run.err, ":3: here")
  end
end)

t.test("finalizers run when a script ends, however it ends", function()
  local kept = 'kept = setmetatable({}, { __gc = function() print "finalized" end })\n'
  local endings = { ["return 4"] = 4, ["error 'no'"] = 1, ["os.exit(5, true)"] = 5 }
  for ending, status in pairs(endings) do
    t.equal(t.run({ "-", stdin = kept .. ending, status = status }).out, "finalized\n", ending)
  end
end)

t.test("the seed, --meta and the command line are recorded", function()
  local script = t.file("one.lua", SINGLE .. "return r")
  local out = t.run({ "--seed", "7", script, "--meta", "commit=a=b", "--format=json" }).out
  t.contains(out, '"seed":7', '"meta":{"commit":"a=b"}', '"command":["pcrun","--seed","7",')
end)

t.test("require looks beside the calling script, wherever that is", function()
  local folder = t.folder()
  assert(require("pcrun.core").make_folder(folder .. "/lib"))
  t.file(folder .. "/lib/init.lua", 'return require "inner"')
  t.file(folder .. "/lib/inner.lua", 'return "found"')
  t.equal(
    t.run({ t.file(folder .. "/main.lua", 'print((require "lib"))'), cwd = "/" }).out,
    "found\n"
  )
end)

t.test("a script's own error has a traceback of its own frames", function()
  local script = t.file("bad.lua", "local function inner()\n  return #nil\nend\ninner()\n")
  local err = t.run({ script, status = 1 }).err
  t.contains(err, "pcrun: ", "bad.lua:2: attempt", "stack traceback:", "bad.lua:4: in main chunk")
  t.lacks(err, "lua/pcrun")
  t.lacks(err, "xpcall")
  t.contains(t.run({ "-", stdin = "error {}", status = 1 }).err, "raised a table", "stdin:1:")
  t.contains(t.run({ "-", stdin = "local function f() f() end f()", status = 1 }).err, "overflow")
end)

t.test("a mistake that pcrun notices is one line", function()
  t.equal(
    t.run({ "-", stdin = SINGLE .. "return r:get 'tme'", status = 1 }).err,
    "pcrun: stdin:2: unknown value 'tme'; did you mean 'time'?\n"
  )
  t.equal(t.run({ "-", stdin = "x = = 1", status = 1 }).err:find "traceback", nil)
  t.equal(
    t.run({ "-", stdin = 'require("pcrun").fail("no\27", 4)', status = 4 }).err,
    "pcrun: no\\x1b\n"
  )
end)

t.test("mistakes on the command line give status 2 before anything runs", function()
  local script = t.file("echo.lua", ECHO)
  for message, words in pairs {
    ["name a script or a recipe"] = {},
    ["unknown recipe 'reprot'; did you mean 'report'?"] = { "reprot" },
    ["cannot open absent.lua: No such file"] = { "absent.lua" },
    ["did you mean 'echo.lua'?"] = { "echo", cwd = script:match "^.*/" },
    ["unknown option '--fromat'; did you mean '--format'?"] = { "--fromat", "csv", script },
    ["go after its name"] = { "-e", "cycles", script },
    ["unknown format 'cvs'; did you mean 'csv'?"] = { script, "--format", "cvs" },
    ["--save needs a value: --save FILE"] = { script, "--save" },
    ["but is followed by --strict"] = { script, "-o", "--strict" },
    ["--seed must be a whole number"] = { script, "--seed", "1.5" },
    ["--meta takes KEY=VALUE"] = { script, "--meta", "key" },
    ["--strict takes no value"] = { script, "--strict=yes" },
    ["--simulate-cache needs --simulate"] = { script, "--simulate-cache", "l1d=48K" },
    ["would overwrite the script"] = { script, "-o", script },
  } do
    words.status = 2
    local run = t.run(words)
    t.contains(run.err, message)
    t.equal(run.out, "")
  end
end)

t.test("--help and --version run no script", function()
  local script = t.file("loud.lua", "print 'ran'")
  local help = t.run({ script, "--help" }).out
  t.contains(help, "Usage: pcrun", "--strict", "  report ")
  t.equal(t.run({ "-h" }).out, help)
  t.equal(t.run({ script, "--version" }).out, "pcrun " .. require("pcrun").version .. "\n")
end)

local VERSION = "pcrun " .. require("pcrun").version .. "\n"
local DEFINITION = [[{
  summary = "Echoes a command",
  params = { pc.param.command("command", "what to echo") },
  run = function(p) print(table.concat(p.command, " ")) end,
}]]

t.test("a plain script stays plain, whatever its comments, strings and names say", function()
  for _, text in ipairs {
    "-- pc.recipe { }",
    "--[[ return pc.recipe(x) ]]",
    'local _ = "pc.recipe { }", "recipe", [[.recipe(]], 1.5, 1 << 40',
    "local cake = { recipe = 1 }; local _ = cake.recipe",
    "function recipe() end; recipe()",
    'do local stat = require "stat" end return 0',
    'return require "show" { name = "stat" }',
    'return require "plain"',
  } do
    local source = 'local pc = require "pcrun"\nprint "ran"\n' .. text
    local script = t.file(t.folder() .. "/plain.lua", source)
    t.equal(t.run({ script, "--version" }).out, VERSION, text)
    t.equal(t.run({ "-", "--version", stdin = source }).out, VERSION, text)
    t.lacks(t.run({ script, "--help" }).out, "ran\n")
    t.equal(t.run({ script, "--format", "nosuch", status = 2 }).out, "", text)
  end
end)

t.test("a recipe owns its command's options, however it is made and read", function()
  local folder, start, constants = t.folder(), 'local pc = require "pcrun"\n', {}
  t.file(folder .. "/made.lua", start .. "return pc.recipe " .. DEFINITION)
  t.file(folder .. "/maker.lua", start .. "return { make = function(d) return pc.recipe(d) end }")
  for index = 1, 300 do
    constants[index] = ("'c%d'"):format(index)
  end
  local crowded = "local _ = {" .. table.concat(constants, ",") .. "}\n"
  for _, text in ipairs {
    "return pc.recipe " .. DEFINITION,
    "local recipe = pc.recipe\nreturn recipe " .. DEFINITION,
    "define = pc.recipe\nreturn define " .. DEFINITION,
    "return pc['recipe'] " .. DEFINITION,
    "local function make(api, d) return api.recipe(d) end\nreturn make(pc, " .. DEFINITION .. ")",
    crowded .. "return select(2, pcall(require('pcrun').recipe, " .. DEFINITION .. "))",
    'return require "made"',
    'local made = require "made"\nmade.stream = "stdout"\nreturn made',
    'return require("maker").make ' .. DEFINITION,
  } do
    for _, name in ipairs { t.file(folder .. "/mine.lua", start .. text), "-" } do
      local function output(...)
        return t.run({ name, stdin = start .. text, cwd = folder, ... }).out
      end
      t.equal(output("cc", "-o", "/no/x", "--version"), "cc -o /no/x --version\n", text)
      t.contains(output "--help", "Echoes a command")
    end
  end
end)

t.test("a script that does not compile says so, in place of answering for its command", function()
  local script = t.file("broken.lua", "return pc.recipe {")
  t.contains(t.run({ script, "cc", "--version", status = 1 }).err, "broken.lua:1:")
end)

t.test("a user's file is a format unless its code makes a recipe", function()
  local folder, script = t.folder(), t.file("single.lua", SINGLE .. "return r")
  local format = 'return function(_, out) out:write "mine.recipe()" end'
  t.file(folder .. "/mine.lua", "-- For use with pc.recipe { }\n" .. format)
  t.file(folder .. "/json.lua", 'local recipe = require("pcrun").recipe\nreturn recipe {}')
  local env = { PCRUN_PATH = folder }
  t.contains(t.run({ script, "--format", "mine", env = env }).out, "mine.recipe()")
  t.contains(t.run({ script, "--format", "json", env = env }).out, '"format":"pcrun/1"')
end)

t.test("what a script returns is reported, and a number is its exit status", function()
  local run =
    t.run { "-", "--format", "json", stdin = SINGLE .. "return { r, r }, r, 5", status = 5 }
  t.equal(select(2, run.out:gsub("\n", "")), 3)
  t.contains(
    t.run({ "-", stdin = "return 'text'", status = 1 }).err,
    "'text', which is not a result"
  )
  t.contains(t.run({ "-", stdin = "return print", status = 2 }).err, "use it with --format")
end)

t.test("--strict fails for a missing value, reported or not, after the report", function()
  local run = t.run { "--strict", "-", stdin = SINGLE .. "return r", status = 3 }
  t.contains(run.out, "12.35 ms")
  t.equal(run.err, "pcrun: --strict: cycles, ipc: this machine has no hardware PMU\n")
  t.run { "--strict", "-", stdin = SINGLE, status = 3 }
  local results = require "harness.results"
  t.run { "--strict", "report", results.saved(results.single()), status = 3 }
  local whole = results.new { cases = { { values = { results.entry("time", 1, "ns") } } } }
  t.run { "--strict", "report", results.saved(whole) }
end)

t.test("a file that is not Lua is sent to the recipe that takes it", function()
  local folder = t.folder()
  t.file(folder .. "/saved.json", "{}")
  for path, recipe in pairs {
    [t.root .. "/examples/matrix.c"] = "bench",
    [folder .. "/saved.json"] = "report",
    [t.pcrun] = "stat",
  } do
    t.contains(t.run({ path, status = 2 }).err, ("try `pcrun %s %s`"):format(recipe, path))
  end
end)

t.test("a pasted space or quote that Lua cannot read is named", function()
  for _, text in ipairs { "local\u{a0}a = 1", "print(\u{201c}a\u{201d})" } do
    t.contains(t.run({ "-", stdin = text, status = 1 }).err, "stdin:1:", "not ASCII")
  end
end)

t.test("a script's garbage is collected and its memory reused from the start", function()
  t.need_exact_faults()
  local script = [[
    local function resident()
      local file <close> = io.open "/proc/self/status"
      return tonumber(file:read("a"):match "RssAnon:%s*(%d+)")
    end
    local before = resident()
    for _ = 1, 100000 do
      local _ = {}
    end
    print(resident() - before)]]
  t.between(tonumber(t.run({ "-", stdin = script }).out), 0, 700, "KiB")
end)

t.test("an error keeps its status however many others are caught before it is rethrown", function()
  local script = [[
    local pc = require "pcrun"
    local _, usage = pcall(pc.fail, "bad usage", 2)
    local _, unknown = pcall(pc.events, "no-such-event")
    assert(type(usage) == "string" and unknown:find "unknown event")
    for n = 1, tonumber(arg[2]) do
      pcall(pc.fail, "another " .. n)
    end
    pcall(error, "not pcrun's")
    error(({ usage = usage, unknown = unknown })[arg[1] ], 0)]]
  for _, others in ipairs { 1, 25000 } do
    t.equal(t.run({ "-", "usage", others, stdin = script, status = 2 }).err, "pcrun: bad usage\n")
  end
  local plainly = t.run { "-", "usage", 1, stdin = (script:gsub(", 0%)$", ")")), status = 2 }
  t.contains(plainly.err, "bad usage\n")
  t.lacks(plainly.err, "traceback")
  t.lacks(t.run({ "-", "unknown", 1, stdin = script, status = 1 }).err, "traceback")
end)

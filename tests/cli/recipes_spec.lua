local dkjson = require "dkjson"
local t = require "harness"

local RECIPE = t.file(
  "probe.lua",
  [[
local pc = require "pcrun"
local param = pc.param
return pc.recipe {
  summary = "Echo the parameters",
  params = {
    param.size("max", "64M", "largest working set", { short = "m" }),
    param.integer("repeat", nil, "runs", { short = "r", min = 1 }),
    param.number("shift", nil, "an offset"),
    param.duration("delay", nil, "wait first", { short = "D", unit = "ms" }),
    param.events("events", nil, "what to count", { short = "e", long = { "event", "events" } }),
    param.string("separator", nil, "between fields", { short = "x", long = false }),
    param.choice("op", nil, "what to do", { choices = { "read", "write" } }),
    param.flag("all_cpus", "everywhere", { short = { "a", "s" } }),
    param.flag("detail", "more", { short = "d", many = true }),
    param.refused({ "-B", "--big-num" }, "numbers are always grouped"),
    param.command("command", "what to run", { short = "c", long = "command" }),
  },
  run = function(p)
    p.seed = require("pcrun.base.settings").get().seed
    print(pc.format.json(p))
  end,
}
]]
)

local function parsed(...)
  return (dkjson.decode(t.run({ RECIPE, ... }).out))
end

t.test("defaults apply, and values are converted", function()
  t.equal(parsed(), { max = 64 << 20, all_cpus = false, detail = 0, seed = 1 })
  local p = parsed("--max", "4 KiB", "--shift", "-1.5", "--op=write", "-D", "100", "--all-cpus")
  t.equal({ p.max, p.shift, p.op, p.delay, p.all_cpus }, { 4096, -1.5, "write", "100ms", true })
end)

t.test("short options cluster, count, repeat and take attached values", function()
  local p = parsed("-ddsdr5", "-x,", "-ecycles", "--event", "a,b", "-m1K", "-m2K")
  t.equal({ p.detail, p.all_cpus, p["repeat"], p.separator, p.max }, { 3, true, 5, ",", 2048 })
  t.equal(p.events, { "cycles", "a,b" })
  t.equal(parsed("-x", "").separator, "")
  t.equal(parsed("-x", "--seed").separator, "--seed")
end)

t.test("everything from the start of a command is the command's", function()
  local command = { "cc", "-a", "-o", "/no/such/x", "--format=y", "--seed", "z", "--help", "--" }
  for _, start in ipairs { {}, { "--" }, { "-c" }, { "--command" }, { "-c", "--" } } do
    local words = { "--seed", "9", table.unpack(start) }
    local p = parsed(table.unpack(table.move(command, 1, #command, #words + 1, words)))
    t.equal({ p.command, p.all_cpus, p.seed }, { command, false, 9 })
  end
  t.equal(parsed("--command=ls", "-a").command, { "ls", "-a" })
  t.equal(parsed("--", "-odd", "--simulate").command, { "-odd", "--simulate" })
end)

t.test("a wrong option gives status 2 and says what is wrong", function()
  for message, words in pairs {
    ["unknown option '--mxa'; did you mean '--max'?"] = { "--mxa", "1" },
    ["unknown option '-z'; see pcrun"] = { "-az" },
    ["does not support --big-num: numbers are always grouped"] = { "--big-num" },
    ["--max: 'lots' is not a size"] = { "-m", "lots" },
    ["--repeat: '1,000' is not a whole number; write it with no separators"] = { "-r1,000" },
    ["--repeat: 0 is too small"] = { "-r0" },
    ["--op: 'wrte' is not a choice; did you mean 'write'?"] = { "--op", "wrte" },
    ["'--max' requires an argument"] = { "--max" },
    ["'--all-cpus' does not take arguments"] = { "--all-cpus=yes" },
    ["unknown format 'nosuch'"] = { "--format", "nosuch", "ls" },
  } do
    t.contains(t.run({ status = 2, RECIPE, table.unpack(words) }).err, message)
  end
  t.contains(t.run({ "report", status = 2 }).err, "report needs FILE")
  t.contains(t.run({ "show", "a", "b", status = 2 }).err, "unexpected argument 'b'")
end)

t.test("a repeated option adds to a list or a count, or else the last one wins", function()
  local source = [[
    local pc = require "pcrun"
    return pc.recipe {
      params = {
        pc.param.string("one", "none", "", { short = "1" }),
        pc.param.string("all", {}, "", { short = "a", long = false, many = true }),
        pc.param.flag("level", "", { short = "l", many = true }),
        pc.param.flag("on", "", { short = "n" }),
      },
      run = function(p) print(p.one, table.concat(p.all, "|"), p.level, p.on) end,
    }]]
  local script = t.file("repeats.lua", source)
  t.equal(t.run({ script, "-1a", "--one", "-b", "-lln", "-n", "--level" }).out, "-b\t\t3\ttrue\n")
  t.equal(t.run({ script, "--one=", "-a", "", "-a=x", "-a", "--" }).out, "\t|=x|--\t0\tfalse\n")
end)

t.test("help is generated from the declarations", function()
  local help = t.run({ RECIPE, "-h" }).out
  t.contains(help, "Echo the parameters\n", "[OPTIONS] [[--] COMMAND...]", "-a, -s, --all-cpus")
  t.contains(help, "largest working set (default 64M)", "what to do (read, write)", "--save FILE")
  t.lacks(help, "big-num")
  t.equal(t.run({ "--help", RECIPE, "--max", "bad" }).out, help)
end)

t.test("names are looked up in PCRUN_PATH, then the config folder, then built in", function()
  local first, config = t.folder(), t.folder()
  assert(require("pcrun.core").make_folder(config .. "/pcrun"))
  t.file(first .. "/mine.lua", "print 'path'")
  t.file(config .. "/pcrun/mine.lua", "print 'config'")
  t.file(config .. "/pcrun/report.lua", "print 'my report'")
  local env = { PCRUN_PATH = "/no/such::" .. first, XDG_CONFIG_HOME = config }
  t.equal(t.run({ "mine", env = env }).out, "path\n")
  t.equal(t.run({ "report", env = env }).out, "my report\n")
  t.equal(t.run({ "mine", env = { XDG_CONFIG_HOME = config } }).out, "config\n")
  t.contains(t.run({ "mien", env = env, status = 2 }).err, "did you mean 'mine'?")
end)

t.test("a recipe can be built from one beside it or built in", function()
  local script = t.file(RECIPE:gsub("probe.lua$", "user.lua"), 'require "probe" { max = "1K" }')
  t.contains(t.run({ script }).out, '"max":1024')
  local results = require "harness.results"
  local source = ('return require "report" { files = %q }'):format(results.saved(results.single()))
  t.contains(t.run({ "-", stdin = source }).out, "12.35 ms")
end)

t.test("a recipe chooses its stream, format and status, and the command line overrides", function()
  local script = t.file(
    "loud.lua",
    [[return require("pcrun").recipe { stream = "stderr", format = "csv",
        run = function() return require("harness.results").single(), 7 end }]]
  )
  local run = t.run { script, status = 7 }
  t.equal({ run.out, run.err:sub(1, 5) }, { "", "case," })
  t.contains(t.run({ script, "--format", "json", "-o", "-", status = 7 }).out, '{"format"')
  t.contains(t.run({ script, "--strict", status = 7 }).err, "--strict: cycles")
end)

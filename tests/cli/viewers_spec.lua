-- Exports, as the programs that they are for read them.

local binaries = require "harness.binaries"
local browser = require "harness.browser"
local core = require "pcrun.core"
local json = require "dkjson"
local pc = require "pcrun"
local sampled = require "harness.sampled"
local t = require "harness"

local SOURCE = [[
char pages[1000 << 12];
static inline __attribute__((always_inline)) void poke(int from, int to) {
  for (int i = from; i < to; i++)
    ((volatile char *)pages)[i << 12] = 1;
}
__attribute__((noinline)) void early(int from) { poke(from, from + 100); }
__attribute__((noinline)) void between(void) { poke(200, 250); }
int main(void) { early(1); between(); early(300); return pages[5]; }
]]

local saved

local function profile_path()
  t.need_events "page-faults:u"
  if not saved then
    local program = binaries.build("app", t.file("app.c", SOURCE), "-O0", "-static")
    saved = t.folder() .. "/profile.json"
    local events = "page-faults:u,minor-faults/period=10/u"
    t.run { "record", "-g", "-e", events, "--save", saved, program }
  end
  return saved
end

local function exported(name, ...)
  local path = t.folder() .. "/export"
  t.run { "report", profile_path(), "--format", name, "-o", path, ... }
  return path
end

local function pprof(...)
  local home = t.folder()
  return binaries.tool { env = { HOME = home, GOCACHE = home }, "go", "tool", "pprof", ... }
end

t.test("go tool pprof reads every trigger, with lines and inlined functions", function()
  t.need_program "go"
  local path = exported "pprof"
  t.equal(t.exec({ "gzip", "-t", stdin = t.read(path) }).status, 0)
  local top = pprof("-top", "-lines", path)
  t.contains(top, "File: app", "Type: page-faults:u")
  t.equal(top:match "(%d+)[ %d.%%]+poke %S*app%.c:4 %(inline%)", "250", top)
  t.equal(pprof("-top", "-cum", path):match "(%d+) +[%d.]+%% +early\n", "200")
  local other = pprof("-top", "-sample_index=minor-faults/period=10/u", path)
  local expected = pc.read(profile_path())[1].triggers[2].weight
  t.equal(tonumber(other:match "of (%d+) total"), expected)
  t.contains(pprof("-tags", path), "thread:", "app")
end)

t.test("pprof and perf-script count an event that is read with the samples, once", function()
  t.need_events "page-faults:u"
  t.need_program "go"
  for _, on in ipairs { "page-faults:u", "page-faults:u,cpu-clock:u" } do
    local profile = pc.sample {
      pc.kernel.touch_pages { n = 500 },
      on = on,
      events = "minor-faults:u",
      iterations = 1,
    }
    local expected = 0
    for _, row in ipairs(profile:by "function") do
      expected = expected + row:get "minor-faults:u"
    end
    t.between(expected, 499, 500)
    local path = t.file("members.pb.gz", pc.format.render(profile, "pprof"))
    local top = pprof("-top", "-sample_index=minor-faults:u", path)
    t.equal(tonumber(top:match "of (%d+) total"), expected, on)
    local sum = 0
    for period in pc.format.render(profile, "perf-script"):gmatch " (%d+) minor%-faults:u:\n" do
      sum = sum + tonumber(period)
    end
    t.equal(sum, expected, on)
  end
end)

t.test("speedscope's stacks come in the order in which they ran", function()
  local document, order = json.decode(t.read(exported "speedscope")), {}
  for _, stack in ipairs(document.profiles[1].samples) do
    local name = stack[2] and document.shared.frames[stack[#stack - 1] + 1].name
    if (name == "early" or name == "between") and name ~= order[#order] then
      table.insert(order, name)
    end
  end
  t.equal(order, { "early", "between", "early" })
end)

t.test("perf-script has a heading and a stack for each sample", function()
  local text = t.read(exported("perf-script", "--on", "page-faults:u"))
  local _, count = ("\n\n" .. text):gsub(
    "\n\napp %d+/%d+ %[%d+%] %d+%.%d%d%d%d%d%d: 1 page%-faults:u:\n\t",
    ""
  )
  t.equal(count, pc.read(profile_path())[1].triggers[1].samples)
  local _, inlined =
    text:gsub("\t +%x+ poke %(inlined%)\n\t +0 early %(/%S+/app%)\n\t +0 main ", "")
  t.equal(inlined, 200)
  t.equal(sampled.named(pc.read(exported "folded")[1]:by "function", "weight").poke, 250)
end)

t.test("speedscope opens its own format, perf-script and pprof", function()
  local program = core.real_path(os.getenv "SPEEDSCOPE" or "")
  if not program then
    t.skip "speedscope is not installed; make deps-viewers installs it"
  end
  local page = program:gsub("/bin/[^/]*$", "/dist/release/index.html")
  for _, name in ipairs { "speedscope", "perf-script", "pprof" } do
    local encoded = binaries.tool { "base64", "-w0", exported(name) }
    local script =
      t.file("load.js", ("speedscope.loadFileFromBase64('export', '%s')"):format(encoded))
    local shown =
      browser.document(page .. "#view=sandwich&localProfilePath=" .. script, 1200, 20000)
    -- Its table holds only the rows in view, and of a pprof file no inlined function.
    t.contains(shown:gsub("<script.-</script>", ""), name == "pprof" and "early" or "poke")
  end
end)

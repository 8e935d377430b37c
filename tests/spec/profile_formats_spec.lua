local json = require "dkjson"
local make = require("harness.profiles").make
local pc = require "pcrun"
local t = require "harness"

local render = pc.format.render

-- Samples and weights disagree, as they do when the kernel adjusts the period.
local UNEVEN = {
  { "main", "parse", samples = 10, weight = 6000, faults = 1200 },
  {
    "main",
    "parse",
    "malloc",
    samples = 80,
    weight = 3000,
    faults = 34,
    object = "/lib/libc.so.6",
  },
  { "main", "emit", samples = 10, weight = 1000, faults = 0 },
  lost = 3,
  throttled = 2,
  notes = { "a note" },
}

local function view(profile, options)
  return render(profile, function(result, out)
    pc.format.named "profile"(result, out, options)
  end)
end

t.test("the table weighs by period, and shows counters, callers, loss and notes", function()
  t.equal(
    render(make(UNEVEN)),
    [[
app: 100 samples of cpu-clock (10.00 µs), 3 lost, 2 throttled
  in all: page-faults 1

   self   total  function  object     samples  page-faults
  60.0%   90.0%  parse     app             10        1,200
  30.0%   30.0%  malloc    libc.so.6       80           34
  10.0%   10.0%  emit      app             10            0
   0.0%  100.0%  main      app              0            -

  a note
]]
  )
end)

t.test("an empty profile still reports loss, in every format", function()
  local empty = make { lost = 5 }
  t.equal(render(empty), "app: 0 samples of cpu-clock (0 ns), 5 lost, 0 throttled\n")
  local run = t.run { "report", t.file("empty.json", render(empty, "json")), "--format", "folded" }
  t.equal({ run.out, run.err }, { "", "pcrun: the stacks are incomplete: 5 lost, 0 throttled\n" })
  t.contains(render(empty, "flamegraph"), "5 lost")
  t.contains(render(empty, "speedscope"), "5 lost")
end)

t.test("rows that are left out are summed, and top shows more or fewer", function()
  local spec = { flat = true }
  for index = 1, 40 do
    spec[index] = { ("f%02d"):format(index), samples = 1 }
  end
  local profile = make(spec)
  t.contains(render(profile), "50.0% in 20 more")
  t.contains(view(profile, { top = 2 }), "95.0% in 38 more")
  t.equal(select(2, view(profile, { top = 0 }):gsub("2%.5%%", "")), 40)
end)

t.test("other views", function()
  local profile = make(UNEVEN)
  t.contains(view(profile, { by = "object" }), "libc.so.6  /lib")
  t.contains(view(profile, { by = "thread" }), "tid", "100.0%")
  local callers = view(profile, { by = "caller", symbol = "malloc" })
  t.contains(callers, "callers of malloc", "parse")
  t.lacks(callers, "emit")
  t.raises(function()
    view(profile, { on = "cpu-clok" })
  end, "cpu-clock")
end)

t.test("a C++ function can be named without its scopes, templates and parameters", function()
  local names = {
    "app::Index<std::pair<int, long> >::add(int) const [clone .isra.0]",
    "long app::padd<long>(long)",
    "app::free(void*)",
    "free",
  }
  local stacks = {}
  for index, name in ipairs(names) do
    stacks[index] = { name, weight = 1 }
  end
  local profile = make(stacks)
  for symbol, index in pairs { add = 1, ["Index::add"] = 1, ["app::padd"] = 2, free = 4 } do
    local rows = profile:by("function", { symbol = symbol })
    t.equal({ #rows, rows[1].name }, { 1, names[index] })
  end
end)

t.test("long C++ names lose their arguments first, unless those tell them apart", function()
  local abridge = pc.format.abridge
  local map = "std::map<std::string, std::vector<int> >"
  t.equal(abridge({ map .. "::find(key const&) const", "a::f<long, long>()" }, 36), {
    "std::map<..>::find(key const&) const",
    "a::f<long, long>()",
  })
  t.equal(
    abridge({ map .. "::operator<<(std::pair<long, long>)" }, 20),
    { "std::map<..>::operator<<(..)" }
  )
  local overloads = { "parser::read(char const*)", "parser::read(std::string)" }
  t.equal(abridge(overloads, 10), overloads)
end)

t.test("a long Rust method keeps its type and trait", function()
  local names = {
    "<alloc::collections::btree::map::BTreeMap<K,V,A> as core::ops::drop::Drop>::drop",
    "core::hash::impls::<impl core::hash::Hash for u64>::hash",
    "<app::table::Table<alloc::string::String>>::find",
  }
  t.equal(pc.format.abridge(names, 30), {
    "<BTreeMap<..> as Drop>::drop",
    "core::hash::impls::<impl Hash for u64>::hash",
    "<Table<..>>::find",
  })
end)

t.test("the table fits 80 columns and obeys nothing in a name", function()
  local path = t.file(
    "long.json",
    render(
      make {
        { "main", ("ns::x"):rep(80), samples = 1, faults = 1 },
        { "\27[2Jevil\n", samples = 1, faults = 1 },
      },
      "json"
    )
  )
  local shown = t.run({ "report", path, env = { COLUMNS = "80" } }).out
  for line in shown:gmatch "[^\n]+" do
    t.between(utf8.len(line), 1, 80, line)
  end
  t.contains(shown, "\\x1b[2Jevil\\n")
end)

t.test("folded stacks carry weights", function()
  t.equal(
    render(make(UNEVEN), "folded"),
    "main;emit 1000\nmain;parse 6000\nmain;parse;malloc 3000\n"
  )
  local odd =
    make { { "Lfoo;.bar\nx", weight = 1 }, { "f", weight = 2 }, { "f", weight = 3, object = "/b" } }
  t.equal(render(odd, "folded"), "Lfoo:.bar\\nx 1\nf 5\n")
end)

t.test("cases and threads become roots where there are several, and triggers never mix", function()
  local profile = make {
    { "f", weight = 1, thread = "reader" },
    { "f", weight = 2, thread = "writer", case = 2 },
    { "g", weight = 50, thread = "writer", on = "page-faults" },
    cases = { { name = "old" }, { name = "new" } },
  }
  t.equal(render(profile, "folded"), "new;writer;f 2\nold;reader;f 1\n")
  t.contains(
    render(profile),
    "3 samples in all, 0 lost, 0 throttled",
    "old: 1 sample of page-faults (50)",
    "new: 1 sample of cpu-clock (2 ns)"
  )
  local views = json.decode(render(profile, "speedscope")).profiles
  t.equal({ views[1].endValue, views[2].endValue, views[2].unit }, { 3, 50, "none" })
end)

t.test("speedscope's stacks are the folded ones", function()
  local document = json.decode(render(make(UNEVEN), "speedscope"))
  local only, weights = document.profiles[1], {}
  t.equal(document["$schema"], "https://www.speedscope.app/file-format-schema.json")
  t.equal(
    { only.type, only.unit, only.startValue, only.endValue },
    { "sampled", "nanoseconds", 0, 10000 }
  )
  for index, stack in ipairs(only.samples) do
    for depth, frame in ipairs(stack) do
      stack[depth] = document.shared.frames[frame + 1].name
    end
    weights[table.concat(stack, ";")] = only.weights[index]
  end
  t.equal(weights, { ["main;emit"] = 1000, ["main;parse"] = 6000, ["main;parse;malloc"] = 3000 })
end)

t.test("raw samples cannot come from a file", function()
  t.raises(function()
    render(make(UNEVEN), "samples")
  end, "samples")
end)

-- From a probe's name to places in a file, which needs no privilege.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local t = require "harness"

local SOURCE = [[
#define KEPT __attribute__((noipa))
namespace app {
template <typename A, typename B> struct Pair { KEPT int add(A a, B b) const { return a + b; } };
KEPT int parse(int a) { return a + 1; }
KEPT int parse(const char *a) { return *a; }
}
extern "C" {
KEPT int keep(int a) { return a * 3; }
int small(int a) { return a * a; }
KEPT int rusty(int a) __asm__("_ZN4demo5Cache6lookup17h0123456789abcdefE");
int rusty(int a) { return a - 5; }
}
int main(int n, char **words) {
  return app::Pair<int, long>().add(n, 2) + app::parse(n) + app::parse(*words) + keep(small(n));
}
]]

local program, offsets

local function event(name)
  t.need_machine(require("pcrun.event.pmus").at():get "uprobe", "uprobes")
  if not program then
    program = t.folder() .. "/my app"
    binaries.tool { "g++", "-O2", "-g", "-o", program, t.file("app.cpp", SOURCE) }
    offsets = binaries.offsets(program)
  end
  return pc.events((name:gsub("FILE", program))).events[1]
end

local function places(name)
  local found, at = {}, {}
  for _, encoding in ipairs(event(name).encodings) do
    at[encoding.attr.config2] = true
  end
  for symbol, offset in pairs(offsets) do
    found[#found + 1] = at[offset] and symbol or nil
  end
  table.sort(found)
  return table.concat(found, " ")
end

t.test("a C++ or Rust function is found by its plain, whole or mangled name", function()
  local add = "_ZNK3app4PairIilE3addEil"
  for name, expected in pairs {
    ["app::Pair<int, long>::add(int, long) const"] = add,
    ["app::Pair::add"] = add,
    ["add"] = add,
    [add] = add,
    ["app::parse(char const*)"] = "_ZN3app5parseEPKc",
    ["'app::parse(int)'"] = "_ZN3app5parseEi",
    ["app::parse"] = "_ZN3app5parseEPKc _ZN3app5parseEi",
    ["demo::Cache::lookup"] = "_ZN4demo5Cache6lookup17h0123456789abcdefE",
    ["keep"] = "keep", -- which is spelt like modifiers
  } do
    t.equal(places("uprobe:FILE:" .. name), expected, name)
  end
end)

t.test("a probe stands in a list, a group and a formula, with terms", function()
  event "uprobe:FILE:keep"
  local list =
    "{uprobe:F:app::Pair<int, long>::add, uretprobe:F:keep/name=back/}, x = back / 'uprobe:F:keep'"
  local set = pc.events((list:gsub("F:", program .. ":")))
  t.equal({ #set.events, set.events[2].name, set.events[2].probe }, { 3, "back", "return" })
end)

t.test("overloads and inlined calls are pointed out", function()
  t.contains(event("uprobe:FILE:parse").warning, "is on 2 functions", "app::parse(int)")
  t.contains(event("uprobe:FILE:small").warning, "misses the calls that were inlined")
  t.equal(event("uprobe:FILE:keep").warning, nil)
end)

t.test("a probe that could only read 0 is an error that says why", function()
  for name, message in pairs {
    ["uprobe:FILE:smal"] = "did you mean 'small'?",
    ["uprobe:FILE:nothing_like_it"] = "it may be inlined, stripped, or in a library",
    ["uprobe:FILE.absent:keep"] = "there is no program or library",
    ["uprobe:libc:memmove"] = "only chooses a function for this CPU",
    ["uprobe:keep"] = "expected FILE:FUNCTION",
    ["uprobe:" .. t.file("script", "#!/bin/sh\n") .. ":main"] = "is it a script?",
  } do
    t.raises(function()
      event(name)
    end, message)
  end
end)

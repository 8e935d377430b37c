-- Reading folded stacks.

local pc = require "pcrun"
local t = require "harness"

local function read(text)
  return pc.read(t.file("stacks.folded", text))[1]
end

t.test("folded stacks are a profile, and are written again as they were", function()
  local text = "[unknown];operator new(unsigned long) 3\nmain 1\nmain;parse 12\n"
  local profile = read(text)
  t.equal(pc.format.render(profile, "folded"), text)
  t.equal({ profile.count, profile.dropped, profile:by("function")[3].total.weight }, { 16, 0, 13 })
  t.raises(function()
    profile:samples()
  end, "only aggregates")
  local saved = pc.read(t.file("saved.json", pc.format.render(profile, "json")))[1]
  t.equal(pc.format.render(saved, "folded"), text)
end)

t.test("line ends, a byte order mark, comments, repeats and marks change nothing", function()
  local profile = read "\u{FEFF}# by a script\r\n\r\n{main};read_[k]\t2\r\n{main};read_[k] 3.0  "
  t.equal(pc.format.render(profile, "folded"), "{main};read 5\n")
  t.equal(profile:by("object")[1].name, "[kernel]")
  t.equal(pc.format.render(read "a;b 1\ra;c 2\r", "folded"), "a;b 1\na;c 2\n")
end)

t.test("weights that are periods do not pass for millions of samples", function()
  local profile = read "a 250000\nb 750000\n"
  t.equal({ profile.count, profile.triggers[1].weight }, { 4, 1000000 })
  t.equal(read("first 1\na 3000000\nb 1000000\n").count, 5)
end)

t.test("fractions are kept", function()
  local profile = read "a 0.4\nb 0.1\nc 2\n"
  t.equal(pc.format.render(profile, "folded"), "a 400000\nb 100000\nc 2000000\n")
  t.equal(profile.on, "millionths")
end)

t.test("what is not a folded stack is named by its line", function()
  t.raises(function()
    read "a;b 1\na;c\n"
  end, "line 2 is not a folded stack")
  t.raises(function()
    read "a;b 1 2\na;c 3 4\n"
  end, "two weights on each line")
end)

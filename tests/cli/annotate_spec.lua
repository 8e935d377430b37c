-- pcrun annotate, on recorded page faults, whose places and counts are known.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local t = require "harness"

local tool = binaries.tool
local TEXT = t.read(t.root .. "/tests/fixtures/annotate/touch.c")

local function line_of(comment)
  return select(2, TEXT:match("^.-/%* " .. comment):gsub("\n", "")) + 1
end

local function build(folder, text, ...)
  t.file(folder .. "/touch.c", text)
  tool { cwd = folder, "cc", "-O1", "-g", "-Wl,--build-id", "-o", "touch", "touch.c", ... }
  return folder .. "/touch"
end

local function record(folder)
  t.need_exact_faults()
  local file = folder .. "/run.json"
  t.run { "record", "-e", "page-faults:u", "-c", "1", "--save", file, folder .. "/touch" }
  return file
end

local function recorded(text, ...)
  local folder = t.folder()
  build(folder, text or TEXT, ...)
  return record(folder), folder
end

local shared
local function usual()
  shared = shared or recorded()
  return shared
end

-- On one line, whatever was wrapped.
local function annotate(spec)
  local env = { LC_ALL = "C", COLUMNS = "100", PATH = spec.path }
  local run = t.run { status = spec.status, env = env, "annotate", table.unpack(spec) }
  return ((run.out .. run.err):gsub("%s+", " "))
end

local function sampled(list, describe)
  local found = {}
  for _, each in ipairs(list) do
    if each.weight > 0 then
      found[describe(each)] = each.weight
    end
  end
  return found
end

t.test("faults lie on their instructions, lines and loops", function()
  local profile = pc.read(usual())[1]
  local annotation = pc.annotate(profile)
  local touch = annotation.functions[1]
  t.equal({ #annotation.functions, touch.name, touch.weight }, { 1, "touch", 400 })
  t.equal(touch.share, 400 / profile.count)
  t.equal(
    sampled(touch.instructions, function(each)
      return each.frames[1].text:match "/%* (.-) %*/" .. " " .. each.function_share
    end),
    { ["own store 0.75"] = 300, ["inlined store 0.25"] = 100 }
  )
  t.equal(
    sampled(touch.lines, function(each)
      return each.line
    end),
    { [line_of "own store"] = 300, [line_of "calls poke"] = 100 }
  )
  local outer, inner = table.unpack(touch.loops)
  t.equal({ #touch.loops, outer.weight, inner.weight, inner.parent }, { 2, 400, 300, 1 })
  local size = tool({ "nm", "-S", touch.object }):match "(%x+) T touch\n"
  local listed = tool { "objdump", "--no-show-raw-insn", "--disassemble=touch", touch.object }
  t.equal(#touch.instructions, select(2, listed:gsub("\n +%x+:\t", "")))
  t.between(tonumber(size, 16) - touch.instructions[#touch.instructions].within, 1, 15)
end)

t.test(
  "with no symbol it shows the hottest, says what shares are of, and names the next",
  function()
    local text = annotate { usual() }
    t.contains(
      text,
      "touch (touch.c, touch)",
      "of all page-faults:u (400 samples)",
      "this function"
    )
    t.contains(text, ("75.0%% %d *pages = 2;"):format(line_of "own store"), "75.0% 300 ||")
    t.contains(text, ("%d > %d *at = 1;"):format(line_of "calls poke", line_of "inlined store"))
    t.contains(text, "other functions", "other touch", "the instruction that faulted")
    t.lacks(text, "after its cause")
  end
)

t.test("an inlined function is shown in each function that holds it", function()
  local found = pc.annotate(pc.read(usual())[1], "poke").functions
  t.equal({ found[1].inlined_in, found[1].weight }, { "touch", 100 })
  t.equal({ found[2].inlined_in, found[2].weight }, { "other", 50 })
  for _, instruction in ipairs(found[1].instructions) do
    t.equal(instruction.frames[#instruction.frames].name, "poke")
  end
  t.contains(annotate { usual(), "poke", "--top", "1" }, "poke, inlined in touch", "also in")
  t.contains(annotate { usual(), "pok", status = 1 }, "did you mean 'poke'")
end)

t.test("it fits any terminal, and source stays text", function()
  local hostile = "/* own store\t\27[31m \255 " .. ("漢"):rep(200) .. " */"
  local file = recorded((TEXT:gsub("/%* own store %*/", hostile)))
  for _, width in ipairs { 40, 80, 120, 160 } do
    for _, locale in ipairs { "C", "C.UTF-8" } do
      local env = { COLUMNS = tostring(width), LC_ALL = locale }
      local out = t.run({ env = env, "annotate", file, "--unfold" }).out
      t.equal(out:find "[\27\t\255]", nil)
      t.equal(out:find "│" ~= nil, locale ~= "C")
      t.equal(out:find "pages = 2[^\n]* 300 " ~= nil, width >= 120, "side by side")
      for line in out:gmatch "[^\n]+" do
        t.between(require("pcrun.base.text").width(line), 1, width, line)
      end
    end
  end
end)

t.test("a rebuilt binary is refused by both ids, and one that has moved can be named", function()
  local file, folder = recorded()
  local path, kept = folder .. "/touch", folder .. "/kept"
  local old = binaries.build_id(path)
  assert(os.rename(path, kept))
  local text = annotate { file, "touch" }
  t.contains(text, "No such file", "name it with --binary", "75.0% 300")
  t.lacks(text, "loop at")
  t.contains(annotate { file }, "touch has more (")

  local new = binaries.build_id(build(folder, TEXT, "-O2"))
  t.contains(annotate { file, status = 1 }, "is not the file that was profiled", old, new)
  t.contains(annotate { file, "--binary", path, status = 1 }, old, new)
  t.contains(annotate { file, "--binary", file, status = 1 }, "is not an ELF file")
  t.contains(annotate { file, "--binary", kept }, "75.0% 300 ||")
end)

t.test("a binary with no build id is checked by its date and its code", function()
  local file, folder = recorded(TEXT, "-Wl,--build-id=none")
  local path = folder .. "/touch"
  t.contains(annotate { file }, "has no build id, so pcrun cannot be sure", "75.0% 300 ||")
  tool { "touch", "-d", "tomorrow", path }
  t.contains(annotate { file, status = 1 }, "written after the profile")
  t.contains(annotate { file, "--binary", path }, "75.0% 300 ||")
  build(folder, TEXT, "-O0", "-Wl,--build-id=none")
  t.contains(annotate { file, "--binary", path, status = 1 }, "other code at touch+0x")
end)

t.test("a stripped binary has its debug file's lines, and without one its instructions", function()
  local folder = t.folder()
  local path = build(folder, TEXT)
  tool { "objcopy", "--only-keep-debug", path, path .. ".debug" }
  tool { "objcopy", "--strip-all", "--add-gnu-debuglink=" .. path .. ".debug", path }
  local file = record(folder)
  t.contains(annotate { file, "touch" }, "*pages = 2;", "75.0% 300 ||")
  local text = annotate { file, "touch", "--binary", path .. ".debug" }
  t.contains(text, "only the sampled places are listed")
  assert(os.remove(path .. ".debug"))
  t.contains(annotate { file, "touch" }, "there are no source lines", "75.0% 300 ||")
end)

t.test("a source that is newer, too short, missing or moved gets a note", function()
  local file, folder = recorded()
  local path, elsewhere = folder .. "/touch.c", t.folder()
  t.lacks(annotate { file }, "newer")
  tool { "touch", "-d", "tomorrow", path }
  t.contains(annotate { file }, "newer than the binary")
  t.file(path, "int x;\n")
  t.contains(annotate { file }, "too short to be what was compiled")
  assert(os.remove(path))
  t.contains(annotate { file }, "cannot read " .. path, "touch.c:" .. line_of "own store")
  t.file(elsewhere .. "/touch.c", TEXT)
  for _, source in ipairs { elsewhere, folder .. "=" .. elsewhere } do
    t.contains(annotate { file, "--source", source }, "*pages = 2;", "read from " .. elsewhere)
  end
  t.contains(annotate { file, "--source", path, status = 1 }, "is not a folder")
end)

t.test("without objdump it names the package, and still lists the samples", function()
  local text = annotate { usual(), path = t.folder() }
  t.contains(text, "no objdump", "the package binutils", "75.0% 300")
end)

t.test("it takes report's filters, and is a format for record", function()
  t.contains(annotate { usual(), "--from", "1ns" }, "of page-faults:u in from", "(400 samples)")
  t.contains(annotate { usual(), "--thread", "absent", status = 1 }, "no samples of the thread")
  t.contains(annotate { usual(), "--on", "cycles", status = 1 }, "no samples of the event")
  local path = usual():gsub("run.json$", "touch")
  local run = t.run { "record", "-e", "page-faults:u", "-c", "1", "--format", "annotate", path }
  t.contains(run.err, "(400 samples)", "*pages = 2;")
  local counts = t.root .. "/tests/release/0.1.0/results/count.json"
  t.contains(annotate { counts, status = 2 }, "holds no profile")
  local old = t.root .. "/tests/release/0.1.0/results/profile.json"
  t.contains(annotate { old, status = 1 }, "has lines but no instructions")
end)

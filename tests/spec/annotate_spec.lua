-- pc.annotate on both architectures' assembly, with samples put on chosen instructions.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local t = require "harness"

-- `rare` jumps back and is no loop; the code after the call of abort must not make it one.
local ASSEMBLY = {
  x86_64 = [[
    work: test %edi, %edi; je .Lrare
    .Lback: xor %eax, %eax
    .Louter: mov %esi, %ecx
    .Linner: lock addl $1, (%rdx); dec %ecx; jne .Linner
    call *%rbx; dec %edi; jne .Louter
    .rept 20; inc %eax; .endr
    js .Lfail; jo work.cold; ret
    .Lfail: call abort
    .Lrare: inc %edi; jmp .Lback
  ]],
  aarch64 = [[
    work: cmp w0, #0; b.eq .Lrare
    .Lback: mov w3, #0
    .Louter: mov w4, w1
    .Linner: str w4, [x2]; sub w4, w4, #1; cbnz w4, .Linner
    blr x5; sub w0, w0, #1; tbz w0, #31, .Louter
    .rept 20; add w3, w3, #1; .endr
    b.mi .Lfail; b.vs work.cold; ret
    .Lfail: bl abort
    .Lrare: add w0, w0, #1; b .Lback
  ]],
  switch = "work: dec %edi; js .Lend; jmp *%rax; nop; inc %esi; jmp work; .Lend: ret",
  switches = "work: jo .Lend; jmp *%rax; inc %esi; jmp work; .Lend: jmp *%rbx",
}

local AROUND = [[
  .type work, %%function; .type work.cold, %%function; .type abort, %%function
  %s
  .size work, . - work
  work.cold: nop; ret; .size work.cold, . - work.cold
  abort: ret; .size abort, . - abort
]]

local built = {}

-- Not position-independent, so that addresses differ from offsets.
local function build(kind)
  if not built[kind] then
    local source = t.file("work.s", AROUND:format(ASSEMBLY[kind]))
    local prefix = (kind == "aarch64" and kind or "x86_64") .. "-linux-gnu-"
    local path = source:sub(1, -3)
    binaries.tool { prefix .. "as", "-o", path .. ".o", source }
    binaries.tool { prefix .. "ld", "--build-id", "-e", "0", "-o", path, path .. ".o" }
    local offsets = binaries.offsets(path, prefix .. "objdump")
    built[kind] = function(name, within, samples, case)
      local place = { name = name, object = path, build_id = binaries.build_id(path) }
      place.offset, place.within = offsets[name] + within, within
      place.samples, place.case = samples, case
      return place
    end
  end
  return built[kind]
end

local function profile_of(places, trigger, simulation)
  local cases, recordings = {}, {}
  for index, place in ipairs(places) do
    local case, samples = place.case or 1, place.samples
    cases[case] = { name = "case" .. case, iterations = 1, values = {} }
    recordings[index] = {
      case = case,
      triggers = { trigger or { name = "cycles" } },
      columns = {},
      frames = { place },
      threads = { { pid = 1, tid = 1, name = "app" } },
      stacks = {
        {
          trigger = 1,
          thread = 1,
          frames = { 1 },
          samples = samples,
          weight = samples,
          counts = {},
        },
      },
    }
  end
  return require("pcrun.profile").new({ cases = cases, simulation = simulation }, recordings)
end

local function shown(profile, view)
  local text = pc.format.render(profile, function(result, out)
    out.unicode = false
    pc.format.named "annotate"(result, out, view)
  end)
  return (text:gsub("%s+", " "))
end

local INNER = { x86_64 = 8, aarch64 = 16 }

for _, arch in ipairs { "x86_64", "aarch64" } do
  t.test(arch .. ": jumps, calls and loops", function()
    local profile = profile_of { build(arch)("work", INNER[arch], 9) }
    local work = pc.annotate(profile, "work").functions[1]
    local code, loops, targets = work.instructions, {}, {}
    for index, instruction in ipairs(code) do
      loops[index] = instruction.loop or 0
      targets[#targets + 1] = instruction.is_target and index or nil
    end
    t.equal(table.concat(loops), "0001222111" .. ("0"):rep(26))
    t.equal(targets, { 3, 4, 5, 34, 35 })
    t.equal({ code[5].weight, code[7].target, code[7].flow }, { 9, INNER[arch], "branch" })
    t.equal({ code[8].flow, code[8].callee }, { "call" })
    t.equal({ code[32].callee, code[34].callee }, { "work.cold", "abort" })
    t.equal({ work.loops[2].head, work.loops[2].depth }, { INNER[arch], 2 })
    t.equal(code[5].mnemonic, arch == "x86_64" and "lock addl" or "str")
    t.equal(code[10].operands, arch == "x86_64" and "" or "w0, #31,")
    t.equal(pc.annotate(profile, "work", { intel = true }).functions[1].loops, work.loops)
  end)

  t.test(arch .. ": cold code is folded with its share, and cold parts are shown", function()
    local at = build(arch)
    local last = pc.annotate(profile_of { at("work", 0, 1) }).functions[1].instructions[36].within
    local profile =
      profile_of { at("work", INNER[arch], 999), at("work", last, 1), at("work.cold", 0, 250) }
    local text = shown(profile, { symbol = "work" })
    t.contains(text, "80.0% of all cycles", "99.9% 999 ||>", "0.1% 1 .. 26 instructions folded")
    t.contains(text, ("loop at 0x%x: 99.9%%"):format(INNER[arch]), "work.cold (work) 20.0% of all")
    t.lacks(shown(profile, { symbol = "work", unfold = true }), "folded")
  end)
end

t.test("a loop through one switch is found, and several get a note", function()
  local one = pc.annotate(profile_of { build "switch"("work", 7, 1) }).functions[1]
  t.equal({ #one.loops, one.loops[1].head, one.loops[1].weight }, { 1, 0, 1 })
  t.lacks(table.concat(one.notes), "indirect")
  local several = pc.annotate(profile_of { build "switches"("work", 0, 1) }).functions[1]
  t.equal(several.loops, {})
  t.contains(table.concat(several.notes), "indirect jumps are not followed")
end)

t.test("a sample after a lock prefix belongs to that instruction", function()
  local at = build "x86_64"
  local profile = profile_of { at("work", INNER.x86_64, 2), at("work", INNER.x86_64 + 1, 3) }
  t.equal(pc.annotate(profile).functions[1].instructions[5].weight, 5)
end)

t.test("each case has its own listing and shares", function()
  local at = build "x86_64"
  local profile = profile_of { at("work", 0, 3), at("abort", 0, 1), at("abort", 0, 5, 2) }
  t.contains(shown(profile), "case1: work (work) 75.0% of all", "case2: abort (work) 100.0% of all")
  t.contains(shown(profile, { symbol = "work" }), "case2: no samples of cycles in work")
  t.lacks(shown(profile, { case = "case2" }), "case1")
  t.equal(pc.annotate(profile, "abort").functions[1].share, 6 / 9)
end)

t.test("the kernel, the vDSO and generated code are passed over, or listed with no text", function()
  local places = { build "x86_64"("work", 0, 10) }
  for index, name in ipairs { "kernel", "vdso", "jit" } do
    places[index + 1] =
      { name = name, object = "[" .. name .. "]", offset = -4000, within = 0x24, samples = 30 }
  end
  local profile = profile_of(places)
  t.contains(shown(profile), "kernel has more (30.0%), but", "work (work) 10.0%")
  for name, why in pairs { kernel = "kernel's code", vdso = "vDSO's code", jit = "at run time" } do
    t.contains(shown(profile, { symbol = name }), why, "100.0% 30 0x24")
  end
end)

t.test("it says whether a sample can land after its cause", function()
  local function accuracy(trigger, simulation)
    local place = { name = "f", object = "[kernel]", offset = 8, within = 8, samples = 1 }
    return pc.annotate(profile_of({ place }, trigger, simulation)).accuracy
  end
  t.contains(accuracy { name = "cycles:u" }, "after its cause", ":pp")
  t.contains(accuracy { name = "cycles:p", precision = 1 }, "after its cause")
  t.contains(accuracy { name = "cycles:P", precision = 2 }, "precise")
  t.contains(accuracy { name = "mem:0x1000:w" }, "after its cause")
  t.contains(accuracy { name = "cpu-clock" }, "after its cause")
  t.lacks(accuracy { name = "cpu-clock" }, ":pp")
  t.lacks(accuracy { name = "sched:sched_switch" }, "after")
  t.lacks(accuracy({ name = "instructions" }, { engine = "callgrind" }), "after")
end)

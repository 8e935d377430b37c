-- The kinds of core, as Linux 6.12's drivers see them: counters, generic events, constraints and
-- what they publish in sysfs.

local tables = require "pcrun.base.tables"

local drivers = {}

local EVENT, CODE, WITH_FLAGS, ANY = 0xff, 0xffff, 0xff84ffff, 0xffffffff
local INVALID = -1

local function fixed(number)
  return 1 << 32 + number
end

-- A constraint is { least precision, mask, lowest code, highest code, counters }.
local function on(mask, code, counters, highest)
  return { 0, mask, code, highest or code, counters }
end

local function precise(level, constraint)
  constraint[1] = level
  return constraint
end

local INTEL_FIXED = {
  on(WITH_FLAGS, 0xc0, fixed(0) | ANY),
  on(WITH_FLAGS, 0x3c, fixed(1) | ANY),
  on(WITH_FLAGS, 0x300, fixed(2)),
}

local INTEL_GENERIC = {
  cycles = 0x3c,
  instructions = 0xc0,
  ["cache-references"] = 0x4f2e,
  ["cache-misses"] = 0x412e,
  branches = 0xc4,
  ["branch-misses"] = 0xc5,
  ["bus-cycles"] = 0x13c,
  ["ref-cycles"] = 0x13c,
  ["L1-dcache-loads"] = 0x81d0,
  ["L1-dcache-stores"] = 0x82d0,
  ["dTLB-loads"] = 0x81d0,
  ["dTLB-stores"] = 0x82d0,
  ["dTLB-load-misses"] = 0xe08,
  ["dTLB-store-misses"] = 0xe49,
  ["branch-loads"] = 0xc4,
  ["branch-load-misses"] = 0xc5,
}

local function intel_generic(offcore, own)
  local codes = tables.merge({}, INTEL_GENERIC, own)
  for index, name in ipairs { "LLC-loads", "LLC-load-misses", "LLC-stores", "LLC-store-misses" } do
    -- Only that each has its own value in the extra register matters here.
    codes[name] = { offcore, index }
  end
  return codes
end

local X86_FORMAT = {
  event = "config:0-7",
  umask = "config:8-15",
  edge = "config:18",
  inv = "config:23",
  cmask = "config:24-31",
}
local INTEL_FORMAT = tables.merge(
  { pc = "config:19", ldlat = "config1:0-15", offcore_rsp = "config1:0-63" },
  X86_FORMAT
)
local BIG_FORMAT = tables.merge({ frontend = "config1:0-23" }, INTEL_FORMAT)

function drivers.skylake(smt)
  local both = smt and ",any=1" or ""
  return {
    kind = "intel",
    counters = (smt and 0xf or 0xff) | 7 << 32,
    generic = intel_generic(0x1b7, {
      ["ref-cycles"] = 0x300,
      ["L1-dcache-load-misses"] = 0x151,
      ["L1-icache-load-misses"] = 0x283,
      ["iTLB-loads"] = 0x2085,
      ["iTLB-load-misses"] = 0xe85,
    }),
    constraints = tables.append({ on(CODE, 0x1c0, 2), precise(1, on(0, 0, 0xf)) }, INTEL_FIXED, {
      on(EVENT, 0xd0, 0xf, 0xd2),
      on(EVENT, 0xcd, 0xf),
      on(EVENT, 0xc6, 0xf),
    }),
    registers = { { 0xf3, 0xb3, 0xb3, 2 }, { CODE, 0x1cd, 0x1cd, 1 }, { CODE, 0x1c6, 0x1c6, 1 } },
    format = tables.merge({ any = "config:21" }, BIG_FORMAT),
    events = {
      ["mem-loads"] = "event=0xcd,umask=0x1,ldlat=3",
      ["mem-stores"] = "event=0xd0,umask=0x82",
      ["topdown-total-slots"] = "event=0x3c,umask=0x0" .. both,
      ["topdown-total-slots.scale"] = smt and 2 or 4,
      ["topdown-slots-issued"] = "event=0xe,umask=0x1",
      ["topdown-slots-retired"] = "event=0xc2,umask=0x2",
      ["topdown-fetch-bubbles"] = "event=0x9c,umask=0x1",
      ["topdown-recovery-bubbles"] = "event=0xd,umask=0x3,cmask=1" .. both,
      ["topdown-recovery-bubbles.scale"] = smt and 2 or 4,
    },
    rates = { [0x13c] = 0.01, [0x10e] = 2, [0x2c2] = 1.6, [0x19c] = 0.8, [0x100030d] = 0.05 },
  }
end

local SHARES = "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound"

function drivers.golden_cove()
  local core = {
    kind = "intel",
    counters = 0xff | 0xf << 32 | 0xff << 48,
    has_shares = true,
    needs_aux = true,
    generic = intel_generic(0x12a, {
      ["L1-dcache-load-misses"] = 0xe124,
      ["L1-icache-load-misses"] = 0xe424,
      ["dTLB-load-misses"] = 0xe12,
      ["dTLB-store-misses"] = 0xe13,
      ["iTLB-loads"] = INVALID,
      ["iTLB-load-misses"] = 0xe11,
    }),
    constraints = tables.append({
      on(WITH_FLAGS, 0x100, fixed(0)),
      on(WITH_FLAGS, 0x400, fixed(3)),
      -- The highest precision is to be had on counter 0 alone, which load latency cannot use.
      precise(3, on(CODE, 0x1cd, 0)),
      precise(1, on(CODE, 0x1cd, 0xfe)),
      precise(1, on(EVENT, 0xc0, 0xfe)),
      precise(3, on(0, 0, 1)),
      on(WITH_FLAGS, 0x13c, fixed(2) | ANY),
    }, INTEL_FIXED),
    registers = { { EVENT, 0x2a, 0x2b, 2 }, { CODE, 0x1cd, 0x1cd, 1 }, { CODE, 0x1c6, 0x1c6, 1 } },
    format = BIG_FORMAT,
    events = {
      slots = "event=0x00,umask=0x4",
      ["mem-loads"] = "event=0xcd,umask=0x1,ldlat=3",
      ["mem-stores"] = "event=0xcd,umask=0x2",
      ["mem-loads-aux"] = "event=0x03,umask=0x82",
    },
    rates = { [0x400] = 6, [0x13c] = 1, [0x300] = 1 },
  }
  local index, rates = 0, { 2.4, 0.6, 1.2, 1.8, 0.3, 0.45, 0.6, 1.2 }
  for name in SHARES:gmatch "%S+" do
    local code = 0x8000 + (index << 8)
    core.events["topdown-" .. name] = ("event=0x00,umask=%#x"):format(code >> 8)
    core.rates[code] = rates[index + 1]
    table.insert(core.constraints, on(CODE, code, 1 << 48 + index))
    index = index + 1
  end
  tables.append(core.constraints, {
    on(EVENT, 0x2e, 0xff),
    on(EVENT, 0x3c, 0xff),
    on(EVENT, 0x01, 0xf, 0x8f),
    on(CODE, 0x1a3, 0xf),
    on(CODE, 0x2a3, 0xf),
    on(CODE, 0x8a3, 0xf),
    on(CODE, 0x4a4, 1),
    on(CODE, 0x8a4, 1),
    on(CODE, 0x2cd, 1),
    on(EVENT, 0xce, 1),
    on(EVENT, 0xd0, 0xf, 0xdf),
  })
  return core
end

function drivers.gracemont()
  return {
    kind = "intel",
    counters = 0x3f | 7 << 32,
    generic = intel_generic(0x1b7, {
      ["L1-icache-loads"] = 0x380,
      ["L1-icache-load-misses"] = 0x280,
      ["iTLB-loads"] = INVALID,
      ["iTLB-load-misses"] = 0x481,
    }),
    constraints = tables.append({
      precise(3, on(WITH_FLAGS, 0xc0, fixed(0))),
      precise(3, on(0, 0, 1)),
      precise(1, on(CODE, 0x5d0, 3)),
      on(WITH_FLAGS, 0x13c, fixed(2) | ANY),
    }, INTEL_FIXED),
    registers = { { EVENT, 0xb7, 0xb7, 2 }, { CODE, 0x5d0, 0x5d0, 1 } },
    format = INTEL_FORMAT,
    events = {
      ["mem-loads"] = "event=0xd0,umask=0x5,ldlat=3",
      ["mem-stores"] = "event=0xd0,umask=0x6",
      ["topdown-retiring"] = "event=0xc2,umask=0x0",
      ["topdown-bad-spec"] = "event=0x73,umask=0x0",
      ["topdown-fe-bound"] = "event=0x71,umask=0x0",
      ["topdown-be-bound"] = "event=0x74,umask=0x0",
    },
    rates = { [0x13c] = 1, [0x300] = 1, [0xc2] = 2, [0x73] = 0.5, [0x71] = 1, [0x74] = 1.5 },
  }
end

function drivers.zen(generation)
  return {
    kind = "amd",
    counters = 0x3f,
    generic = {
      cycles = 0x76,
      instructions = 0xc0,
      ["cache-references"] = 0xff60,
      ["cache-misses"] = 0x964,
      branches = 0xc2,
      ["branch-misses"] = 0xc3,
      ["stalled-cycles-frontend"] = 0xa9,
      ["ref-cycles"] = generation >= 4 and 0x100000120 or nil,
      ["L1-dcache-loads"] = 0x40,
      ["L1-dcache-load-misses"] = 0xc860,
      ["L1-icache-loads"] = 0x80,
      ["L1-icache-load-misses"] = 0x81,
      ["dTLB-loads"] = 0xff45,
      ["dTLB-load-misses"] = 0xf045,
      ["iTLB-loads"] = 0x84,
      ["iTLB-load-misses"] = 0xff85,
      ["branch-loads"] = 0xc2,
      ["branch-load-misses"] = 0xc3,
    },
    format = tables.merge({}, X86_FORMAT, { event = "config:0-7,32-35" }),
    events = {},
    rates = { [0xff45] = 0.004, [0xf045] = 0.001 },
  }
end

return drivers

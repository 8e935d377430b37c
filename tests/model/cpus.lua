-- The modelled CPUs. `devices` names the fixture whose other PMUs a CPU has, `own_devices`
-- replaces some, and `libpfm` is the table to force where cpuid cannot be answered.

local drivers = require "model.drivers"

-- What family 19h adds to the fixture's uncore, and what came with Zen 4.
local function zen_uncore(generation)
  local l3 = { event = "config:0-7", umask = "config:8-15", threadmask = "config:56-57" }
  l3.coreid, l3.sliceid = "config:42-44", "config:48-50"
  l3.enallslices, l3.enallcores = "config:46", "config:47"
  local pmus = { amd_l3 = { type = 12, cpumask = "0", format = l3 } }
  if generation >= 4 then
    local fabric = { event = "config:0-7,32-37", umask = "config:8-15,24-27" }
    local memory = { event = "config:0-7", rdwrmask = "config:8-9" }
    pmus.amd_df = { type = 11, cpumask = "0", format = fabric }
    pmus.amd_umc_0 = { type = 15, cpumask = "0", format = memory }
    pmus.amd_umc_1 = { type = 16, cpumask = "0", format = memory }
  end
  return pmus
end

local function zen(generation, family, number, libpfm)
  return {
    id = { "AuthenticAMD", family, number, 1 },
    libpfm = libpfm,
    devices = "zen",
    own_devices = zen_uncore(generation),
    cores = function()
      return { cpu = drivers.zen(generation) }
    end,
  }
end

return {
  skylake = {
    id = { "GenuineIntel", 6, 0x5e, 3 },
    libpfm = "skl",
    devices = "skylake",
    cores = function(smt)
      return { cpu = drivers.skylake(smt) }
    end,
  },
  ["sapphire-rapids"] = {
    id = { "GenuineIntel", 6, 0x8f, 8 },
    libpfm = "spr",
    devices = "sapphire-rapids",
    cores = function()
      return { cpu = drivers.golden_cove() }
    end,
  },
  ["alder-lake"] = {
    id = { "GenuineIntel", 6, 0x97, 2 },
    libpfm = "ix86arch",
    devices = "alder-lake",
    cores = function()
      return { cpu_core = drivers.golden_cove(), cpu_atom = drivers.gracemont() }
    end,
  },
  zen3 = zen(3, 25, 0x21, "amd64_fam19h_zen3"),
  zen4 = zen(4, 25, 0x61, "amd64_fam19h_zen4"),
  zen5 = zen(5, 26, 0x44, "none"),
}

-- The modelled CPUs. `devices` names the fixture whose other PMUs a CPU has, and `libpfm` the
-- table to force where cpuid cannot be answered.

local drivers = require "model.drivers"

local function zen(generation, family, number, libpfm)
  return {
    id = { "AuthenticAMD", family, number, 1 },
    libpfm = libpfm,
    devices = "zen",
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

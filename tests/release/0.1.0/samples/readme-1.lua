local pc = require "pcrun"

local zlib = pc.load "libz.so.1"          -- any C function, with no harness
local data = pc.buffer "64K"

return pc.bench {
  zlib:bind("crc32", 0, data, #data),
  zlib:bind("adler32", 1, data, #data),
  events = "time,page-faults",            -- or "ipc,l1d-miss-rate", or a formula
}

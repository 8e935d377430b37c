-- Counts and samples the system's zlib over a file's bytes, with no C harness.
--
--   pcrun examples/crc32.lua [FILE]

local pc = require "pcrun"

local path = arg[1] or "/proc/self/exe"
local file, problem = io.open(path, "rb")
local bytes = file and file:read "a" or pc.fail(problem or path .. " cannot be read")

local zlib = pc.load "libz.so.1"
local data = pc.buffer(#bytes):write(bytes)
local crc32 = zlib:bind("crc32", 0, data, #bytes)

local counts = pc.count {
  crc32,
  events = { "time, instructions, ipc", ("ns-per-byte = time / %d / 100"):format(#bytes) },
  iterations = 100,
}

-- Written by a format, so that --format json gives only JSON.
pc.report(counts, function(result, out)
  local checksum = zlib:call("crc32", 0, data, #bytes) & 0xffffffff
  out:write(("CRC-32 of %s: %08x\n\n"):format(pc.format.quantity(#bytes, "B"), checksum))
  pc.format.named "table"(result, out)
end)

return pc.sample { crc32, on = "cycles", fallback = "cpu-clock", duration = "200ms" }

local pc = require "pcrun"

local zlib = pc.load "libz.so.1"
local data = pc.buffer("64K"):write "123456789"
assert(zlib:call("crc32", 0, data, 9) & 0xffffffff == 0xcbf43926)
return pc.count { zlib:bind("crc32", 0, data, #data), events = "time", iterations = 100 }

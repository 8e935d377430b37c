local pc = require "pcrun"

local sampler <close> = assert(pc.sampler { on = "cpu-clock", period = "100us" })
local job <close> = pc.kernel.sort { n = 10000 }:prepare()
sampler:measure(job, 10) -- start, loop and stop, all in C

sampler:start() -- or around any code
local text = ("x"):rep(1 << 20):upper()
sampler:stop()
print(#text, sampler:profile())

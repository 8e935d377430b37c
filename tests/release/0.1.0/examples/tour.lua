-- A short tour, run by `make demo`: count, compare and sample.

local pc = require "pcrun"

local function step(title, code)
  pc.write(function(out)
    out:write(out.first and "" or "\n", out:paint("bold", title), "\n")
    out:write(out:paint("cyan", code), "\n")
  end)
end

-- Shows a line of Lua, runs it, and reports its result.
local function show(title, code)
  step(title, code)
  pc.report(assert(load("return " .. code, title, "t", { pc = pc }))())
end

show(
  "1. Count: 1,000 fresh pages fault 1,000 times",
  [[pc.count { pc.kernel.touch_pages { n = 1000 }, events = "page-faults,time,ipc" }]]
)
show(
  "2. Compare: three sorts, side by side",
  [[pc.bench { pc.kernel.sort { n = 1000 }, compare = "algorithm",
           sweep = { algorithm = { "libc", "inline", "radix" } } }]]
)
show(
  "3. Sample: where does libc's sort spend its time?",
  [[pc.sample { pc.kernel.sort { algorithm = "libc" }, duration = "300ms",
            on = "cycles", fallback = "cpu-clock" }]]
)

if not pc.available "instructions" then
  step(
    "4. There are no hardware counters here, so simulate them",
    "pcrun --simulate examples/big_group.lua\n"
  )
  local first = 0 -- as in stock Lua, the program's own name has the lowest index
  while arg[first - 1] do
    first = first - 1
  end
  local example = arg[0]:gsub("tour%.lua$", "big_group.lua")
  pc.count { pc.command { arg[first], "--simulate", example }, events = "time" }
end

step("Next", "pcrun doctor    pcrun stat ls    pcrun memory    pcrun --help")

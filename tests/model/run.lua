-- The work of tests/model/run.

local words = { ... }
local is_verbose = words[1] == "-v" and table.remove(words, 1)
local machine = require("harness.model").new(table.remove(words, 1))
local run = machine:exec(words)
io.stdout:write(run.out)
io.stderr:write(run.err, is_verbose and require("harness").read(machine.root .. "/log") or "")
os.exit(run.status)

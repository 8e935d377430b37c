local pc = require "pcrun"

local lib = pc.compile "examples/matrix.c"
return pc.count { lib.by_rows, lib.by_columns, events = "instructions,l1d-miss-rate" }

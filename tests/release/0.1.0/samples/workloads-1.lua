local pc = require "pcrun"

local sort = pc.workload {
  name = "table.sort",
  params = { n = 1000 },                              -- what it takes, with defaults
  setup = function(params) return { n = params.n } end,
  items = function(state) return state.n end,         -- for per-item figures
  before = function(state)                            -- uncounted, before each iteration
    for i = 1, state.n do state[i] = math.random() end
  end,
  run = function(state) table.sort(state) end,
}
return pc.count { sort, events = "time", sweep = { n = { 100, 1000 } } }

-- What do the compiler's flags do to one loop?

local pc = require "pcrun"

local SOURCE = [[
#include <pcrun/workload.h>

int values[4096];

PCRUN_WORKLOAD(sum, ctx, n)
{
    volatile int unknown = 4096; /* as a real length would be */
    int count = unknown;
    pcrun_items(ctx, count);
    while (n--) {
        int total = 0;
        for (int i = 0; i < count; i++)
            total += values[i];
        PCRUN_KEEP(total);
    }
}
]]

local sum = pc.workload {
  name = "sum",
  make = function(params)
    return pc.compile({ source = SOURCE, flags = params.flags }).sum
  end,
}

return pc.bench {
  sum,
  sweep = { flags = { "-O2", "-O0", "-O3", "-O3 -funroll-loops" } },
  compare = "flags", -- these run side by side, and the first is the baseline
}

-- pcrun report: shows saved results again, in any format.

local pc = require "pcrun"

local view = {}

return pc.recipe {
  summary = "Show saved results, in any format",
  description = [[
Examples:
  pcrun report run.json
  pcrun report perf.data --format pprof -o profile.pb.gz
  pcrun report profile.json --by line --symbol lookup
  pcrun report profile.json --by thread,function --from 2s --to 2.5s
  pcrun report profile.json --program cc1 --format flamegraph -o cc1.html
  pcrun report laptop.json server.json --format html -o both.html]],
  params = {
    pc.param.string("files", nil, "from --save, perf or other tools; - is standard input", {
      positional = true,
      many = true,
      required = true,
      placeholder = "FILE",
    }),
    pc.param.views(),
    pc.param.string("symbol", nil, "in that table: only this function", { placeholder = "NAME" }),
    pc.param.string("on", nil, "only this trigger", { placeholder = "EVENT" }),
    pc.param.integer("top", nil, "in that table: how many rows; 0 for all", { min = 0 }),
    pc.param.part "program",
    pc.param.part "thread",
    pc.param.part "state",
    pc.param.integer("pid", nil, "only this process", { min = 0 }),
    pc.param.part "from",
    pc.param.part "to",
  },
  view = view,
  run = function(p)
    local results = {}
    for _, path in ipairs(p.files) do
      local loaded = pc.read(path)
      table.move(loaded, 1, #loaded, #results + 1, results)
    end
    local filter = { program = p.program, thread = p.thread, pid = p.pid, state = p.state }
    filter.from, filter.to = p.from, p.to
    for index, result in ipairs(next(filter) and results or {}) do
      if result.kind ~= "profile" then
        pc.fail(("--%s is for profiles, not a %s"):format(next(filter), result.kind), 2)
      elseif result.baseline then
        pc.fail(("--%s is for pcrun diff, not for its result"):format(next(filter)), 2)
      end
      results[index] = result:slice(filter)
    end
    view.by, view.symbol, view.on, view.top =
      p.by and table.concat(p.by, ","), p.symbol, p.on, p.top
    if not next(view) then
      return results
    end
    pc.report(results, function(result, out, chosen)
      if result.kind ~= "profile" then
        pc.fail(
          ("--by, --symbol, --on and --top are for profiles, not a %s"):format(result.kind),
          2
        )
      end
      pc.format.named "profile"(result, out, chosen)
    end)
  end,
}

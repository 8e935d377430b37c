-- pcrun annotate: a saved profile's source lines and instructions, each with its share.

local pc = require "pcrun"

local param = pc.param

---The profiles in the file that have the part and the symbol. If none has, the first says why.
---@param p table
---@return pcrun.Profile[]
local function profiles_of(p)
  local filter = { program = p.program, thread = p.thread, pid = p.pid, state = p.state }
  filter.from, filter.to = p.from, p.to
  local profiles, problem = {}, nil
  for _, result in ipairs(pc.read(p.file)) do
    if result.kind == "profile" then
      local is_found, part = pcall(function()
        local slice = next(filter) and not result.baseline and result:slice(filter) or result
        slice:by("function", { symbol = p.symbol, object = p.object, on = p.on })
        return slice
      end)
      if is_found then
        table.insert(profiles, part)
      else
        problem = problem or part
      end
    end
  end
  if not profiles[1] and problem then
    error(problem, 0)
  elseif not profiles[1] then
    pc.fail(("%s holds no profile; make one with pcrun record --save"):format(p.file), 2)
  end
  return profiles
end

local OF_VIEW =
  { "symbol", "on", "unfold", "intel", "top", "binary", "source", "debuginfod", "object" }

local view = {}

return pc.recipe {
  summary = "Show a function's source and instructions, each with its share",
  description = [[
It reads the binary that was profiled, and needs objdump, from binutils.

  pcrun record --save run.json ./mine
  pcrun annotate run.json
  pcrun annotate run.json lookup --on page-faults --unfold
  pcrun annotate run.json --binary old/mine --source ~/src/mine]],
  params = {
    param.string("file", nil, "written by pcrun record --save; - is standard input", {
      positional = true,
      required = true,
    }),
    param.string("symbol", nil, "a function, inlined or not; by default the hottest", {
      positional = true,
    }),
    param.string("on", nil, "the sampled event; by default the first", { placeholder = "EVENT" }),
    param.flag("unfold", "show cold code too"),
    param.flag("intel", "use Intel's syntax for x86-64"),
    param.integer("top", nil, "show N of the matches, by default 10; 0 shows all", { min = 0 }),

    param.string("binary", nil, "a program or library that has moved", {
      many = true,
      placeholder = "FILE",
    }),
    param.string("source", nil, "where the sources are now; or OLD=NEW", {
      many = true,
      placeholder = "FOLDER",
    }),
    param.flag("debuginfod", "fetch debug files from $DEBUGINFOD_URLS"),

    param.string("case", nil, "only the case with this name or number", { placeholder = "NAME" }),
    param.string("object", nil, "only this program's or library's code", { placeholder = "NAME" }),
    param.part "program",
    param.part "thread",
    param.part "state",
    param.integer("pid", nil, "only this process", { min = 0 }),
    param.part "from",
    param.part "to",
  },
  format = "annotate",
  view = view,
  run = function(p)
    for _, name in ipairs(OF_VIEW) do
      view[name] = p[name]
    end
    view.case = p.case and (math.tointeger(tonumber(p.case)) or p.case)
    return profiles_of(p)
  end,
}

local pc = require "pcrun"
local t = require "harness"

local param = pc.param

local function echo(...)
  return pc.recipe {
    params = { ... },
    run = function(p)
      return p
    end,
  }
end

t.test("a recipe called from Lua converts its parameters and adds the defaults", function()
  local recipe = echo(
    param.size("max", "64M", "largest"),
    param.integer("rounds", 3, "how many"),
    param.duration("duration", "1s", "how long"),
    param.flag("per-thread", "each thread"),
    param.choice("op", "read", "what to do", { choices = { "read", "write" } }),
    param.list("sizes", "1K, 2K", "sizes", { of = "size" }),
    param.events("events", nil, "events"),
    param.command("command", "what to run")
  )
  t.equal(recipe { max = "1M", rounds = 1e3, per_thread = true, command = { "ls", "-a" } }, {
    max = 1 << 20,
    rounds = 1000,
    duration = "1s",
    ["per-thread"] = true,
    per_thread = true,
    op = "read",
    sizes = { 1024, 2048 },
    command = { "ls", "-a" },
  })
  local set = pc.events "time"
  assert(recipe({ events = set }).events[1] == set)
end)

t.test("a run cannot change a default for the next", function()
  local recipe = echo(param.list("names", { "a" }, "names"))
  table.insert(recipe().names, "b")
  t.equal(recipe().names, { "a" })
end)

t.test("a wrong parameter raises at the caller's line", function()
  local recipe = echo(param.size("max", nil, "largest", { required = true, min = 64 }))
  for message, arguments in pairs {
    ["unknown parameter 'mxa'; did you mean 'max'?"] = { mxa = 1 },
    ["parameter 'max': 'big' is not a size"] = { max = "big" },
    ["parameter 'max' is required"] = {},
    ["8 is too small; the least is 64"] = { max = 8 },
    ["by name"] = { "1M" },
  } do
    t.raises(function()
      return recipe(arguments)
    end, "recipe_spec.lua:", message)
  end
end)

t.test("mistakes in a declaration are caught when it is made", function()
  for message, declare in pairs {
    ["the default of 'wait': the duration 5 needs a unit"] = { "duration", "wait", 5 },
    ["needs its choices"] = { "choice", "op", "read" },
    ["did you mean 'short'?"] = { "size", "max", 1, "help", { shrot = "m" } },
    ["must be one letter"] = { "size", "max", 1, "help", { short = "mx" } },
    ["unknown kind of parameter 'intger'; did you mean 'integer'?"] = { "intger", "n" },
  } do
    t.raises(function()
      param[declare[1]](table.unpack(declare, 2))
    end, message)
  end
  t.raises(function()
    echo(param.flag("a", "one", { short = "x" }), param.flag("b", "two", { short = "x" }))
  end, "'-x' is declared twice")
  t.raises(function()
    pc.recipe { summary = "nothing to do" }
  end, "needs a 'run' function")
end)

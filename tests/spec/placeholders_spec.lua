-- Values in a command: what is given is what the program gets, with a shell or without.
local pc = require "pcrun"
local t = require "harness"

local function printed(make, spec, params)
  spec.stdout = t.folder() .. "/out"
  local job <close> = make(spec)(params):prepare()
  job:run()
  return t.read(spec.stdout)
end

local VALUES =
  { "plain", "", "a  b", "it's", [["$HOME" `id` \n \]], "; exit 9 #", "*", "x\ny", "{v}" }

t.test("a value is one piece of text in any quotes", function()
  local lines = {
    [[printf '[%s]' {v} '{v}' "{v}" | cat]],
    [[printf '[%s]' "$(printf %s {v})" "$(printf %s '{v}')" "`printf %s {v}`"]],
    [[: \' "'" '"' $((1 << (2))); (printf '[%s]' \{v}); printf '[%s]' "$none{v}" $none{v}]],
    "# it's {v}\ncat <<E\n[{v}]\nE\nprintf '[%s]' {v} '{v}'",
    [[printf '[%s]' "$(: $((2 * (3))); printf %s {v})" {v} '{v}']],
  }
  for _, v in ipairs(VALUES) do
    local one = "[" .. v .. "]"
    t.equal(printed(pc.command, { "printf", "[%s]", "{v}" }, { v = v }), one)
    for index, line in ipairs(lines) do
      local expected = one .. (index == 4 and "\n" or "") .. one .. one
      t.equal(printed(pc.shell, { line }, { v = v }), expected, line)
    end
  end
end)

t.test("a value is not taken for a descriptor, and a number can be reckoned with", function()
  t.equal(printed(pc.shell, { "echo {n}>&1; echo $(({n} * 2))" }, { n = 2 }), "2\n4\n")
  t.equal(printed(pc.shell, { "cat <<'E'\n{v}\nE" }, { v = "$x 'y'" }), "$x 'y'\n")
end)

t.test("{key...} gives no word, one or several", function()
  local cases = {
    { "", "[a][z]" },
    { {}, "[a][z]" },
    { "-9", "[a][-9][z]" },
    { " -9  *;$x ", "[a][-9][*;$x][z]" },
    { { "b c", 3, "" }, "[a][b c][3][][z]" },
  }
  for _, case in ipairs(cases) do
    local params = { f = case[1] }
    t.equal(printed(pc.command, { "printf", "[%s]", "a", "{f...}", "z" }, params), case[2])
    t.equal(printed(pc.shell, { "printf '[%s]' a {f...} z|cat" }, params), case[2])
  end
end)

t.test("{key...} must stand alone", function()
  local misplaced =
    { pc.command { "echo", "-{f...}" }, pc.shell "echo ' {f...} '", pc.shell "x{f...}" }
  for _, command in ipairs(misplaced) do
    t.raises(function()
      command({ f = "a b" }):prepare()
    end, "{f...} gives any number of words", "write {f}")
  end
  t.raises(function()
    pc.command "{f...}"({ f = "" }):prepare()
  end, "leaves no program")
end)

t.test("a sweep can go up by any factor", function()
  t.equal(pc.doubling(64, "4K", 8), { 64, 512, 4096 })
  t.equal(pc.doubling(1, 12, 1.5), { 1, 2, 3, 5, 8, 11 })
  t.equal(#pc.doubling(1, math.maxinteger - 1, 10), 19)
  t.raises(function()
    pc.doubling(1, 8, 1)
  end, "multiplier must be more than 1")
  t.raises(function()
    pc.doubling(1, 8, 1.0000001)
  end, "at most 100000 points")
end)

local function swept(values)
  return pc.count { pc.command { "true", "{v}" }, sweep = { v = values }, events = "time" }
end

t.test("numbers that are kept as text still select and plot as numbers", function()
  local result = swept { "-1.0", "1.10", "007", "0x10", "1e3", "4K" }
  local observations = require "pcrun.report.chart.observations"
  local points = observations.of({ result })[1]
  for index, number in ipairs { -1, 1.1, 7, 16, 1000, 4096 } do
    assert(result:case { v = number } == result.cases[index], number)
    t.equal(points[index].x, number)
  end
  t.equal(observations.of({ swept { 3.9, "3.10", 3.11 } })[1].x, nil)
  t.equal(observations.of({ swept { "1m", "2m", "3m" } })[1].x, nil)
  t.equal(#pc.diff(swept { 3.0 }, swept { "3.0" }).cases, 2)
end)

t.test("a case is not labelled with a swept key that it never reads", function()
  local lazy = pc.workload { name = "lazy", setup = function() end, run = function() end }
  local result = pc.bench {
    pc.command { "true", "{n}", name = "takes" },
    pc.command { "true", name = "lacks" },
    lazy,
    sweep = { n = { 71, 72 } },
    events = "time",
    rounds = 1,
    warmup = 0,
    iterations = 1,
  }
  t.equal(result:case({ "takes", n = 72 }).unread, nil)
  t.equal(pc.format.label(result.cases[4]), "takes, n=72")
  local shown = tostring(result)
  for _, name in ipairs { "lacks", "lazy" } do
    local case = result:case { name, n = 72 }
    t.equal({ case.unread, case.params, pc.format.label(case) }, { { "n" }, { n = 72 }, name })
    t.equal(select(2, shown:gsub("\n +" .. name .. " +%- ", "")), 2, shown)
  end
  t.contains(shown, "no value shown for 'n' never read it")
end)

t.test("a key that `make` passes on need be read by only one workload", function()
  local function passing(setup)
    local inner = pc.workload { setup = setup, run = function() end }
    return pc.workload {
      make = function(p)
        return inner { n = p.n }
      end,
    }
  end
  local lazy = passing(function() end)
  local reading = passing(function(p)
    return p.n
  end)
  local cases = pc.count({ lazy, reading, sweep = { n = { 1 } }, events = "time" }).cases
  t.equal({ cases[1].unread, cases[2].unread }, { { "n" } })
  local problem = t.raises(function()
    pc.count { lazy, sweep = { n = { 1 } }, events = "time" }
  end, "no workload takes a parameter 'n'")
  t.lacks(problem, "did you mean")
end)

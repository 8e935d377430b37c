-- Results that 0.1.0 saved open whole.

local dkjson = require "dkjson"
local pc = require "pcrun"
local release = require "harness.release"
local t = require "harness"

local function documents(text)
  local list = {}
  for line in text:gmatch "[^\n]+" do
    table.insert(list, (assert(dkjson.decode(line))))
  end
  return list
end

-- A later release may add fields, but no items to a list, and may not turn an integer to a float.
local function check_holds(actual, saved, path)
  if type(saved) ~= "table" then
    t.equal(actual, saved, path)
    if type(saved) == "number" then
      t.equal(math.type(actual), math.type(saved), path)
    end
    return
  end
  t.equal(type(actual), "table", path)
  t.equal(#actual, #saved, "the length of " .. path)
  for key, item in pairs(saved) do
    check_holds(actual[key], item, path .. "." .. key)
  end
end

local function check_methods(holder, saved, path)
  for _, entry in ipairs(saved.values) do
    t.equal(holder:get(entry.name), entry.value, path)
    check_holds(holder:entry(entry.name), entry, path)
  end
  for index, part in ipairs(saved.parts or {}) do
    check_methods(holder.parts[index], part, path .. ".parts." .. index)
  end
end

for _, name in ipairs(release.names("results", "json")) do
  local path = release.result(name)

  t.test(name .. ".json is read with every field, and its methods find every value", function()
    local saved, results = documents(t.read(path)), pc.read(path)
    check_holds(results, saved, name)
    for number, result in ipairs(results) do
      for index, case in ipairs(saved[number].cases) do
        check_methods(result:case(index), case, ("%s.%d.cases.%d"):format(name, number, index))
        for _, entry in ipairs(case.values) do
          t.equal(result:get(entry.name, index), entry.value)
        end
      end
    end
  end)

  t.test(name .. ".json loses nothing when it is saved again", function()
    local copy = t.folder() .. "/copy.json"
    local run = t.run { "report", path, "--format", "json", "--save", copy }
    check_holds(documents(run.out), documents(t.read(path)), name)
    check_holds(documents(t.read(copy)), documents(t.read(path)), name)
  end)
end

t.test("a saved profile has its views", function()
  local profile = pc.read(release.result "profile-addresses")[1]
  for view, name in pairs { region = "pages", field = "pages.head", object = "/usr/bin/pcrun" } do
    local row = profile:by(view)[1]
    t.equal({ row.name, row.samples, row.share }, { name, 100, 1 }, view)
  end
  profile = pc.read(release.result "profile-stacks")[1]
  t.equal(profile.functions[1].name, "heavy")
  t.equal(profile:by("line", { symbol = "heavy" })[1].line, 3)
  t.equal(profile:by("caller", { symbol = "heavy" })[1].name, "pcrun_run_split")
end)

t.test("a saved result is the baseline of a diff with a new one", function()
  local old = pc.read(release.result "simulated-bench")[1]
  t.equal(pc.diff(old, old):entry("instructions", 2).change.ratio, 1)

  t.need_exact_faults()
  local new = pc.count { pc.kernel.touch_pages { n = 10 }, events = "page-faults:u" }
  local diff = pc.diff(release.result "count-user", new)
  t.equal(diff:entry("page-faults:u", 2).change.ratio, 1)
end)

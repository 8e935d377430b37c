-- The layout of lua/pcrun that docs/architecture.md describes: every use goes down.

local core = require "pcrun.core"
local t = require "harness"
local tables = require "pcrun.base.tables"

local FOLDERS = tables.positions {
  "init",
  "cli",
  "report",
  "verb",
  "run",
  "workload",
  "measure",
  "profile",
  "result",
  "statistics",
  "event",
  "base",
}

-- The only uses between folders that share a parent.
local SIDEWAYS = {
  ["report.chart report.text"] = true,
  ["measure.simulate measure.counters"] = true,
  ["measure.sampler measure.counters"] = true,
}

local IN_C = tables.positions { "core", "embedded", "heap" }

-- The text of each module, by its name less "pcrun.".
local function read_modules(folder, prefix, modules)
  for _, name in ipairs(assert(core.list_folder(folder))) do
    local path = folder .. "/" .. name
    if core.file_status(path).kind == "folder" then
      read_modules(path, prefix .. name .. ".", modules)
    elseif name:find "%.lua$" then
      modules[prefix .. name:sub(1, -5)] = t.read(path)
    end
  end
  return modules
end

-- Any string that names a module is a use, wherever it stands. A name that is put together, or
-- that names nothing, could hide one.
local function uses_of(name, modules, faults)
  local uses = {}
  local code = modules[name]:gsub("\n%s*%-%-[^\n]*", ""):gsub('__name ==? "[^"]*"', "")
  for used in code:gmatch "[\"'[]pcrun%.([%w._%%-]*)[\"'%]]" do
    if modules[used] or modules[used .. ".init"] then
      table.insert(uses, modules[used] and used or used .. ".init")
    elseif used ~= "" and not IN_C[used] then
      table.insert(faults, ("%s names pcrun.%s, which is no module"):format(name, used))
    end
  end
  if code:find "[\"']pcrun%.[\"']" then
    table.insert(faults, name .. " puts a module's name together")
  elseif code:find "require%s*%(?%s*[\"']pcrun[\"']" then
    table.insert(uses, "init")
  end
  return uses
end

local function may_use(name, used)
  if name:find "^report%.format%." then
    return used == "init" -- formats are written as a user's are
  end
  local own, other = name:match "^[^.]+", used:match "^[^.]+"
  local inner, other_inner = name:match "^([^.]+%.[^.]+)%.", used:match "^([^.]+%.[^.]+)%."
  if own == other and inner and other_inner and inner ~= other_inner then
    return SIDEWAYS[inner .. " " .. other_inner]
  end
  return FOLDERS[own] and FOLDERS[other] and FOLDERS[own] <= FOLDERS[other]
end

local function find_circles(name, uses, path, done, faults)
  local at = tables.positions(path)[name]
  if at then
    table.insert(faults, ("a circle: %s > %s"):format(table.concat(path, " > ", at), name))
  elseif not done[name] then
    for _, used in ipairs(uses[name]) do
      if used ~= name then
        find_circles(used, uses, tables.append({}, path, { name }), done, faults)
      end
    end
    done[name] = true
  end
end

local function faults_of(modules)
  local faults, uses, done = {}, {}, {}
  for _, name in ipairs(tables.keys(modules)) do
    uses[name] = uses_of(name, modules, faults)
    if not FOLDERS[name:match "^[^.]+"] then
      table.insert(faults, name .. " is in no known folder")
    end
    for _, used in ipairs(uses[name]) do
      if not may_use(name, used) then
        table.insert(faults, ("%s uses %s"):format(name, used))
      end
    end
  end
  for _, name in ipairs(tables.keys(modules)) do
    find_circles(name, uses, {}, done, faults)
  end
  return table.concat(faults, "\n")
end

local modules = read_modules("lua/pcrun", "", {})

t.test("no module uses one above it, and none is in a circle", function()
  t.between(#tables.keys(modules), 100, 1000)
  t.equal(faults_of(modules), "")
end)

t.test("each way of reaching up is found", function()
  for code, fault in pairs {
    ['local report = require "pcrun.report"'] = "result.late uses report.init",
    ["local function f() return require('pcrun.verb.diff') end"] = "result.late uses verb.diff",
    ['local HOMES = { "pcrun.profile.rows" }'] = "result.late uses profile.rows",
    ["local x = package.loaded[ [[pcrun.cli]] ]"] = "result.late uses cli.init",
    ['local pc = require "pcrun"'] = "result.late uses init",
    ['require("pcrun." .. name)'] = "puts a module's name together",
    ['require(("pcrun.%s"):format(name))'] = "which is no module",
  } do
    t.contains(faults_of(tables.merge({}, modules, { ["result.late"] = code })), fault)
  end
  local circle = { ["base.a"] = 'require "pcrun.base.b"', ["base.b"] = 'require "pcrun.base.a"' }
  t.contains(faults_of(circle), "a circle: base.a > base.b > base.a")
  t.contains(faults_of { ["verb.count.a"] = '"pcrun.verb.bench.a"', ["verb.bench.a"] = "" }, "uses")
end)

t.test("the verbs do not know about the simulator", function()
  for _, name in ipairs(tables.keys(modules)) do
    local word = modules[name]:lower():match "simulat%a*" or modules[name]:match "callgrind"
    -- pc.diff runs nothing, and must tell saved results that were simulated from the others.
    if name:find "^run%." or name:find "^verb%." and name ~= "verb.diff" then
      t.equal(word, nil, name)
    end
  end
end)

t.test("no type is declared twice", function()
  local home = {}
  for _, name in ipairs(tables.keys(modules)) do
    for class in modules[name]:gmatch "%-%-%-@class ([%w.]+)" do
      t.equal(home[class], nil, class .. " in " .. name)
      home[class] = name
    end
  end
end)

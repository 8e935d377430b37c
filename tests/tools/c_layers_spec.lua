-- The C code points one way: between folders, and between the files of src/core.

local core = require "pcrun.core"
local t = require "harness"

-- A folder may use only itself and those after it. Each one under src/ must be here.
local ORDER = {
  "src/host",
  "src/bind",
  "src/core/bench",
  "src/core/simulate",
  "src/core/heap",
  "src/core/sampler",
  "src/core/child",
  "src/core/job",
  "src/core/collector",
  "src/core/profile",
  "src/core/symbols",
  "src/core/record",
  "src/core/source",
  "src/core",
  "src/kernels",
  "src/kernels/support",
  "src/include/benchmark",
  "src/include/benchmark/parts",
  "src/include/pcrun",
  "src/preload",
  "src/older",
}

local function lines_of(command)
  local run = t.exec(command)
  t.equal(run.status, 0, run.err)
  local lines = {}
  for line in run.out:gmatch "[^\n]+" do
    table.insert(lines, line)
  end
  table.sort(lines)
  return lines
end

local function folder_of(path)
  return path:match "^(.*)/"
end

-- These two list uses, each as { from = a file, to = a file, what = a header or symbol }.
local function includes(root)
  local uses = {}
  for _, file in ipairs(lines_of { cwd = root, "find", "src", "-name", "*.[ch]" }) do
    local text = "\n" .. t.read(root .. "/" .. file)
    for header in text:gmatch '\n%s*#%s*include%s*["<]([^">]+)' do
      for _, base in ipairs { folder_of(file), "src", "src/include" } do
        local path = core.real_path(("%s/%s/%s"):format(root, base, header))
        if path then
          table.insert(uses, { from = file, to = path:sub(#root + 2), what = header })
          break
        end
      end
    end
  end
  return uses
end

-- Objects are found from their sources, since a build keeps those of files that have gone.
local function references(root, objects)
  t.need_program "nm"
  local homes, wanted = {}, {}
  for _, file in ipairs(lines_of { cwd = root, "find", "src", "-name", "*.c" }) do
    local object = ("%s/%s.o"):format(objects, file:sub(1, -3))
    for _, line in ipairs(lines_of { "nm", "--extern-only", "--portability", object }) do
      local symbol, kind = line:match "^(%S+) (%S)"
      if kind:find "[Uvw]" then
        table.insert(wanted, { from = file, what = symbol })
      else
        homes[symbol] = file
      end
    end
  end
  local uses = {}
  for _, use in ipairs(wanted) do
    use.to = homes[use.what]
    if use.to then
      table.insert(uses, use)
    end
  end
  return uses
end

local function upward(uses)
  local depths = {}
  for depth, folder in ipairs(ORDER) do
    depths[folder] = depth
  end
  local function depth_of(file)
    return depths[folder_of(file)] or error(folder_of(file) .. " has no place in ORDER")
  end
  local faults = {}
  for _, use in ipairs(uses) do
    if depth_of(use.to) < depth_of(use.from) then
      table.insert(faults, ("%s uses %s, from %s"):format(use.from, use.what, folder_of(use.to)))
    end
  end
  return faults
end

local function circles(uses)
  local callees = {}
  for _, use in ipairs(uses) do
    callees[use.from] = callees[use.from] or {}
    table.insert(callees[use.from], use.to)
  end
  local faults, path, places, done = {}, {}, {}, {}
  local function visit(file)
    if done[file] or not file:find "^src/core/" then
      return
    elseif places[file] then
      table.insert(faults, table.concat(path, " > ", places[file]) .. " > " .. file)
      return
    end
    table.insert(path, file)
    places[file] = #path
    for _, callee in ipairs(callees[file] or {}) do
      visit(callee)
    end
    table.remove(path)
    done[file] = true
  end
  for _, use in ipairs(uses) do
    visit(use.from)
  end
  return faults
end

local OBJECTS = folder_of(t.pcrun) .. "/obj"

t.test("no folder includes a header from one above it", function()
  t.equal(table.concat(upward(includes(t.root)), "\n"), "")
end)

t.test("no folder uses a symbol from one above it", function()
  t.equal(table.concat(upward(references(t.root, OBJECTS)), "\n"), "")
end)

t.test("no files of src/core call each other in a circle", function()
  t.equal(table.concat(circles(references(t.root, OBJECTS)), "\n"), "")
end)

t.test("each kind of fault is found in a tree that has it", function()
  t.need_program "cc"
  local root = core.real_path(t.folder())
  lines_of { cwd = root, "mkdir", "-p", "src/core/job", "src/core/bench", "src/core/new" }
  t.file(root .. "/src/core/bench/high.h", "")
  for name, text in pairs {
    ["bench/high"] = "int high;",
    ["job/a"] = '#include "../bench/high.h"\nvoid b(void); void a(void) { b(); }',
    ["job/b"] = '#include "core/bench/high.h"\nvoid c(void); void b(void) { c(); }',
    ["job/c"] = "extern int high; void a(void); void c(void) { if (high) a(); }",
  } do
    local source = t.file(("%s/src/core/%s.c"):format(root, name), text .. "\n")
    lines_of { cwd = root, "cc", "-Isrc", "-c", source, "-o", source:sub(1, -2) .. "o" }
  end
  t.equal(upward(includes(root)), {
    "src/core/job/a.c uses ../bench/high.h, from src/core/bench",
    "src/core/job/b.c uses core/bench/high.h, from src/core/bench",
  })
  local uses = references(root, root)
  t.equal(upward(uses), { "src/core/job/c.c uses high, from src/core/bench" })
  t.equal(
    circles(uses),
    { "src/core/job/a.c > src/core/job/b.c > src/core/job/c.c > src/core/job/a.c" }
  )
  t.file(root .. "/src/core/new/d.h", '#include "core/bench/high.h"\n')
  t.raises(function()
    upward(includes(root))
  end, "src/core/new has no place in ORDER")
end)

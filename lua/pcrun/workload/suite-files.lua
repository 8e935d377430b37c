-- Whether several Google Benchmark sources are one suite, or versions of one.

local tables = require "pcrun.base.tables"

local suite_files = {}

---What a preprocessed source defines that no other file of its suite can: main(), and the names of
---its benchmarks.
---@param text string
---@return string[]? nil if it does not use benchmark/benchmark.h
function suite_files.definitions(text)
  if not text:find("pcrun_suite", 1, true) then
    return nil
  end
  -- gcc breaks a macro's expansion up with line markers.
  text = text:gsub("\n#[^\n]*", "")
  local names = { text:find "%f[%w_]int%s+main%s*%(" and "main" or nil }
  for name in text:gmatch "::%s*pcrun_named%s*(%b())" do
    table.insert(names, (name:gsub("%s", "")))
  end
  return tables.distinct(names)
end

---Files that define the same thing are versions, and each is a build. The rest go into every one
---of those; if there are no versions, into the first file.
---@param paths string[]
---@param definitions_of table<string, string[]>
---@return table<string, true> builds
function suite_files.builds(paths, definitions_of)
  local builds, owner_of = {}, {}
  for _, path in ipairs(paths) do
    for _, name in ipairs(definitions_of[path]) do
      if owner_of[name] then
        builds[path], builds[owner_of[name]] = true, true
      end
      owner_of[name] = path
    end
  end
  if paths[1] and not next(builds) then
    builds[paths[1]] = true
  end
  return builds
end

return suite_files

-- pc.builds: files of workloads, as a command line names them.

local compile = require "pcrun.workload.compile"
local errors = require "pcrun.base.errors"
local file_kind = require "pcrun.workload.file-kind"
local libraries = require "pcrun.workload.library"
local suite_files = require "pcrun.workload.suite-files"
local tables = require "pcrun.base.tables"

local files = {}

---One file, built with one set of flags.
---@class pcrun.FileBuild
---@field library pcrun.Library
---@field path string
---@field flags string?
---@field checkout pcrun.Checkout? if it is a revision's
---@field label string what tells it from the other builds
---@field is_suite boolean? whether it has Google Benchmark's cases
---@field names string[] of its workloads: sorted, or as a suite registered them
---@field has table<string, true> the same
---@field wanted string[] those that the filter keeps, in order

local NO_WORKLOAD = " has no PCRUN_WORKLOAD; a script can call its functions with lib:bind"

---@param name string
---@param filters string[]?
---@return boolean
local function is_wanted(name, filters)
  for _, filter in ipairs(filters or {}) do
    if ("^" .. name .. "$"):find(filter, 1, true) then
      return true
    end
  end
  return not filters
end

---@param path string
---@return boolean
local function is_source(path)
  return file_kind(path:match "%.[^.]*$" or "") == "source"
end

---@param path string
---@param flag_sets string[]?
---@param folder string?
---@return boolean has_workloads
---@return string[]? definitions if it is a suite's
local function definitions(path, flag_sets, folder)
  local of_suite
  for _, flags in ipairs(flag_sets or { "" }) do
    local has_workloads, found = compile.definitions { path, flags = flags, folder = folder }
    if has_workloads then
      return true
    end
    of_suite = of_suite or found
  end
  return false, of_suite
end

---@param given string[]
---@param flag_sets string[]?
---@param folder string?
---@return table<string, boolean> is_build
---@return table<string, string[]> definitions_of the files of suites
local function find_builds(given, flag_sets, folder)
  local is_build, of_suites, definitions_of, has_workloads = {}, {}, {}, false
  for _, path in ipairs(given) do
    if is_source(path) and given[2] then
      is_build[path], definitions_of[path] = definitions(path, flag_sets, folder)
      of_suites[#of_suites + 1] = definitions_of[path] and path
      has_workloads = has_workloads or is_build[path]
    else
      is_build[path] = not path:find "%.[ao]$"
    end
  end
  -- Beside a file of workloads, one may include the header only for DoNotOptimize.
  if has_workloads then
    of_suites = tables.filter(of_suites, function(path)
      return definitions_of[path][1]
    end)
  end
  return tables.merge(is_build, suite_files.builds(of_suites, definitions_of)), definitions_of
end

---Sources with no workload, objects and archives are built into each source that has a workload.
---So are the further files of a suite.
---@param given string[]
---@param flag_sets string[]?
---@param folder string?
---@return string[] paths one for each build
---@return string[] companions
---@return string[] plain_companions those that are not a suite's
local function sort_files(given, flag_sets, folder)
  local paths, companions, can_take_them = {}, {}, false
  local is_build, definitions_of = find_builds(given, flag_sets, folder)
  for _, path in ipairs(given) do
    table.insert(is_build[path] and paths or companions, path)
    can_take_them = can_take_them or is_build[path] and is_source(path)
  end
  if companions[1] and not can_take_them then
    errors.exit(1, companions[1] .. NO_WORKLOAD)
  end
  return paths,
    companions,
    tables.filter(companions, function(path)
      return not definitions_of[path]
    end)
end

---Of companions with one name, as in old/table.c and new/table.c, a source takes the one beside it.
---@param path string
---@param paths string[] all the builds
---@param companions string[]
---@return string[]
local function companions_of(path, paths, companions)
  local folder, is_given, has_build, own = path:match "^(.-)[^/]*$", {}, {}, {}
  for _, each in ipairs(paths) do
    has_build[each:match "^(.-)[^/]*$"] = true
  end
  for _, companion in ipairs(companions) do
    is_given[companion] = true
  end
  for _, companion in ipairs(companions) do
    local place, name = companion:match "^(.-)([^/]*)$"
    local is_anothers = place ~= folder and has_build[place] and is_given[folder .. name]
    if not is_anothers then
      table.insert(own, companion)
    end
  end
  return own
end

---Each file, built with each set of flags.
---@param paths string[]
---@param companions string[]
---@param flag_sets string[]?
---@param folder string?
---@return pcrun.FileBuild[]
local function builds_of(paths, companions, flag_sets, folder)
  local builds = {}
  for _, path in ipairs(paths) do
    if flag_sets and not is_source(path) then
      errors.usage("--flags is for source files, and %s is built already", path)
    end
    for _, flags in ipairs(flag_sets or { "" }) do
      local spec = { path, flags = flags, table.unpack(companions_of(path, paths, companions)) }
      spec.folder = folder
      local library = is_source(path) and compile.compile(spec) or libraries.load(path)
      local label, names, has = { paths[2] and path }, {}, {}
      if flag_sets and flag_sets[2] then
        table.insert(label, flags)
      end
      local is_suite = nil
      for name, each in pairs(library) do
        is_suite = is_suite or each.suite_case and true
        table.insert(names, name)
        has[name] = true
      end
      if not names[1] then
        errors.exit(1, path .. NO_WORKLOAD)
      end
      local build = { library = library, path = path, flags = flags, names = names, has = has }
      build.label, build.is_suite = table.concat(label, " "), is_suite
      table.insert(builds, build)
    end
  end
  return builds
end

---Sets each build's `wanted`.
---@param builds pcrun.FileBuild[]
---@param filters string[]?
function files.choose(builds, filters)
  local has_any = false
  for _, build in ipairs(builds) do
    build.wanted = tables.filter(build.names, function(name)
      return is_wanted(name, filters)
    end)
    has_any = has_any or build.wanted[1] ~= nil
  end
  if builds[1] and not has_any then
    local all = table.concat(builds[1].names, ", ")
    errors.usage("--filter matches no workload of %s, which has %s", builds[1].path, all)
  end
end

---Each set of flags makes a build, and paths in them start at `folder`.
---@param paths string[] sources, libraries, and what is to be built into the sources
---@param options { flags: string[]?, filter: string[]?, folder: string? }?
---@return pcrun.FileBuild[]
---@return string[] companions the files that were built into others
function files.builds(paths, options)
  options = options or {}
  local kinds = { flags = "table", filter = "table", folder = "string" }
  errors.check_options("pc.builds", options, kinds)
  local own, companions, plain_companions = sort_files(paths, options.flags, options.folder)
  local builds = builds_of(own, companions, options.flags, options.folder)
  files.choose(builds, options.filter)
  return builds, plain_companions
end

return files

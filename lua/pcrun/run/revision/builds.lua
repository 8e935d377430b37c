-- Files of workloads, built in each checkout from that revision's own sources.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local file_kind = require "pcrun.workload.file-kind"
local files = require "pcrun.base.files"
local own_code = require "pcrun.run.revision.own-code"
local paths = require "pcrun.run.revision.paths"
local tables = require "pcrun.base.tables"
local workload_files = require "pcrun.workload.files"

local builds = {}

---@param path string
---@return boolean
local function is_benchmark(path)
  local text = files.read(path) or ""
  return text:find "PCRUN_WORKLOAD" ~= nil or text:find "PCRUN_FIXTURE" ~= nil
end

---Where a checkout has a file that the user named. A benchmark may be newer than the revision, and
---is lent to it; the code that it measures never is.
---@param self pcrun.Revisions
---@param checkout pcrun.Checkout
---@param given string
---@return string? path nil if the revision does without it
local function find_in(self, checkout, given)
  local full, is_source = paths.join(self.folder, given), file_kind(given) == "source"
  local inside = paths.within(self.repository, full)
  if not inside then
    if file_kind(given) == "library" then
      errors.usage("%s is outside the repository, and so the same for every revision", given)
    end
    return full
  end
  local path = checkout.root .. "/" .. inside
  local function is_there(each)
    return core.file_status(each.root .. "/" .. inside)
  end
  if is_there(checkout) then
    own_code.check_link(self.repository, checkout, path)
  elseif not is_source then
    self:refuse_missing(checkout, given)
  elseif is_benchmark(full) then
    paths.copy(self.repository, checkout.root, { inside })
    local text = "%s has no %s, so the work tree's is built there"
    table.insert(self.notes, text:format(checkout.name, given))
  elseif tables.filter(self, is_there)[1] then
    table.insert(self.notes, ("%s has no %s, and is built without it"):format(checkout.name, given))
    return nil
  else
    self:refuse_missing(checkout, given)
  end
  return path
end

---A checkout's builds as one, so that each workload is compared across revisions and nothing else.
---@param checkout pcrun.Checkout
---@param parts pcrun.FileBuild[]
---@param title_of fun(part: pcrun.FileBuild, name: string): string
---@return pcrun.FileBuild
local function joined(checkout, parts, title_of)
  local build = { label = checkout.name, checkout = checkout, path = checkout.name }
  build.library, build.names, build.has, build.wanted = {}, {}, {}, {}
  for _, part in ipairs(parts) do
    local is_wanted = tables.positions(part.wanted)
    build.is_suite = build.is_suite or part.is_suite
    for _, name in ipairs(part.names) do
      local title = title_of(part, name)
      build.library[title], build.has[title] = part.library[name], true
      table.insert(build.names, title)
      if is_wanted[name] then
        table.insert(build.wanted, title)
      end
    end
  end
  return build
end

---@param self pcrun.Revisions
---@param given string[]
---@param options { flags: string[]?, filter: string[]? }
---@return pcrun.FileBuild[] builds one for each checkout
---@return string[] companions
function builds.of(self, given, options)
  for _, flags in ipairs(options.flags or {}) do
    own_code.check_build(self.repository, "--flags", flags)
  end
  local parts_of, all, companions, as_given = {}, {}, {}, {}
  for index, checkout in ipairs(self) do
    local found = tables.map(given, function(name)
      local path = find_in(self, checkout, name)
      as_given[path or name] = name
      return path
    end)
    local parts, others = self:building(checkout, function()
      if not found[1] then
        errors.exit(1, "it has none of the files")
      end
      return workload_files.builds(found, { flags = options.flags, folder = checkout.folder })
    end)
    parts_of[index] = parts
    tables.append(all, parts)
    tables.append(companions, others)
  end
  local function spelt(path)
    return as_given[path]
  end
  for _, part in ipairs(all) do
    part.path = spelt(part.path)
  end
  workload_files.choose(all, options.filter)
  local has_files = tables.distinct(tables.column(all, "path"))[2] ~= nil
  local function title_of(part, name)
    local words = { has_files and part.path or nil }
    if options.flags and options.flags[2] then
      table.insert(words, part.flags)
    end
    return table.concat(tables.append(words, { name }), " ")
  end
  local function is_inside(name)
    return paths.within(self.repository, paths.join(self.folder, name))
  end
  if not tables.filter(given, is_inside)[1] then
    local text = "warning: no file is in the repository, so only what they include can differ"
    table.insert(self.notes, text)
  end
  local made = {}
  for index, checkout in ipairs(self) do
    made[index] = joined(checkout, parts_of[index], title_of)
  end
  return made, tables.distinct(tables.map(companions, spelt))
end

return builds

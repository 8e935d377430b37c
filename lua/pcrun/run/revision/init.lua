-- pc.revisions: git revisions, each built in a scratch checkout, for pc.bench to compare.

local checkouts = require "pcrun.run.revision.checkout"
local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local git = require "pcrun.run.revision.git"
local interrupt = require "pcrun.base.interrupt"
local own_code = require "pcrun.run.revision.own-code"
local paths = require "pcrun.run.revision.paths"
local scratch = require "pcrun.run.revision.scratch"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local revisions = {}

local WORK_TREE = "work tree"

-- To `git bisect run`, these mean "try another commit" and "stop".
local SKIP, STOP = 125, 128

---@class pcrun.Checkout
---@field name string as it was given, or "work tree"
---@field commit string? for the work tree, that of HEAD
---@field modified boolean? whether the work tree's tracked files differ from it
---@field root string
---@field folder string what stands there for the current folder
---@field env table<string, string|false> for commands that run there
---@field filled_at integer a file's `changed` is later only if the build wrote it
---@field failure integer the exit status if it cannot be built
local Checkout = {}
Checkout.__index = Checkout

---@class pcrun.Revisions
---@field [integer] pcrun.Checkout
---@field work_tree pcrun.Checkout? the second, if only one revision was named
---@field repository string its root
---@field folder string the current one
---@field notes string[] for the result
---@field package build string?
---@field package section any
---@field package remover any
local Revisions = {}
Revisions.__index = Revisions

---A copy of a workload, whose cases have this revision's name and `revision`.
---@param workload pcrun.Workload
---@return pcrun.Workload
function Checkout:claim(workload)
  local claimed = workload:with { name = self.name }
  claimed.revision =
    { name = self.name, commit = self.commit, root = self.root, modified = self.modified }
  return claimed
end

---@param checkout pcrun.Checkout
---@return string
local function title_of(checkout)
  return checkout.name == WORK_TREE and "the work tree"
    or ("%s (%s)"):format(checkout.name, checkout.commit:sub(1, 10))
end

---Calls `body`, and blames the checkout for an error in it.
---@param checkout pcrun.Checkout
---@param body fun(): any, any
---@return any, any
function Revisions.building(_, checkout, body)
  local is_done, first, second = pcall(body)
  if is_done then
    return first, second
  end
  interrupt.check()
  local problem = errors.value_of(first)
  if not problem or problem.status ~= 1 then
    error(first, 0)
  end
  local message = ("cannot build %s: %s"):format(title_of(checkout), problem.message)
  return errors.exit(checkout.failure, message)
end

---@param checkout pcrun.Checkout
---@param path string a program or library that it lacks
function Revisions:refuse_missing(checkout, path)
  if self.build then
    local message = "%s has no %s after `%s`"
    errors.exit(checkout.failure, message:format(title_of(checkout), path, self.build))
  end
  errors.usage("%s does not track %s; say how to make it with --build", title_of(checkout), path)
end

---Checks that these shell lines would run each revision's own code, and gives the checkouts the
---inputs that they lack.
---@param lines string[]
---@param options { steps: string[]?, sweep: table<string, any[]>? }? `steps` are uncounted lines
function Revisions:prepare(lines, options)
  options = options or {}
  errors.check_options("prepare", options, { steps = "table", sweep = "table" })
  local commands = require "pcrun.run.revision.commands"
  commands.prepare(self, lines, options.steps or {}, options.sweep or {})
end

---As pc.builds, with one build for each checkout.
---@param given string[]
---@param options { flags: string[]?, filter: string[]? }?
---@return pcrun.FileBuild[]
---@return string[] companions
function Revisions:builds(given, options)
  errors.check_options("builds", options or {}, { flags = "table", filter = "table" })
  return require("pcrun.run.revision.builds").of(self, given, options or {})
end

---Removes the checkouts.
function Revisions:close()
  local _ <close> = self.section
  local _ <close> = self.remover
  self.section, self.remover = nil, nil
end

---@package
---@param raised any
function Revisions:__close(raised)
  local problem = errors.value_of(raised)
  -- A command that fails or cannot be started says nothing of a commit's speed.
  if problem and (problem.ending or problem.status == 126 or problem.status == 127) then
    problem.status = interrupt.caught() and problem.status or SKIP
  end
  self:close()
end

---@param repository string
---@param name string
---@return string commit
local function resolve(repository, name)
  local commit = git.commit(repository, name)
  if commit then
    return commit
  end
  local hint
  if git.run(repository, "rev-parse", "--is-shallow-repository") == "true" then
    hint = "; this clone is shallow, so fetch it first, or all with `git fetch --unshallow`"
  elseif git.commit(repository, "origin/" .. name) then
    hint = ("; did you mean 'origin/%s'?"):format(name)
  else
    local known = git.run(repository, "for-each-ref", "--format=%(refname:short)")
    hint = errors.hint(name, git.split(known, "\n"))
  end
  return errors.exit(2, ("unknown revision '%s'%s"):format(name, hint))
end

---@param folder string
---@return string
local function repository_of(folder)
  if not files.find_program "git" then
    errors.exit(1, "revisions need git, which is not on the PATH; install git")
  end
  local root, said = git.try(folder, "rev-parse", "--show-toplevel")
  if not root then
    errors.usage("revisions need a git work tree, and %s is not in one:\n%s", folder, said)
  end
  root = assert(core.real_path(root))
  if paths.within(root, scratch.parent()) then
    errors.usage "the checkouts would be inside the repository; set TMPDIR to a folder outside it"
  end
  return root
end

---@param self pcrun.Revisions
---@param checkout pcrun.Checkout
local function fill(self, checkout)
  if checkout.name == WORK_TREE then
    checkouts.work_tree(self.repository, checkout.root, self.notes)
    checkout.modified = git.run(self.repository, "status", "--porcelain", "-uno") ~= "" or nil
  else
    checkouts.commit(self.repository, checkout.root, checkout.commit, self.notes)
  end
  git.must_run("/", { "mkdir", "-p", checkout.folder })
  -- Files take their times from a coarser clock than pcrun's.
  local stamp = checkout.root .. "/.git/filled"
  assert(core.write_file(stamp, ""))
  checkout.filled_at = core.file_status(stamp).changed
  repeat
    assert(core.write_file(stamp, ""))
  until core.file_status(stamp).changed ~= checkout.filled_at
end

---@param line string
---@param checkout pcrun.Checkout
local function build(line, checkout)
  if not settings.get().quiet and core.terminal_width(io.stderr) then
    io.stderr:write("building ", text.plain(title_of(checkout)), "\n")
  end
  local argv = { "/bin/sh", "-c", 'exec /bin/sh -c -- "$1" >&2', "sh", line }
  local output, said, outcome = git.run_program(checkout.folder, argv)
  if not output then
    local ending = outcome.error or ("exit status %d"):format(outcome.status)
    errors.exit(1, ("`%s`: %s%s"):format(line, ending, said == "" and "" or "\n" .. said))
  end
end

---@param self pcrun.Revisions
local function note_twins(self)
  local first = {}
  for _, checkout in ipairs(self) do
    if checkout.commit and not checkout.modified then
      local tree = git.run(self.repository, "rev-parse", checkout.commit .. "^{tree}")
      if first[tree] then
        local warning = "warning: %s and %s are the same: no tracked file differs"
        table.insert(self.notes, warning:format(first[tree], checkout.name))
      end
      first[tree] = first[tree] or checkout.name
    end
  end
end

---@param self pcrun.Revisions
local function make_checkouts(self)
  local parent
  self.section = interrupt.catch()
  self.remover, parent = scratch.new()
  -- A path's length moves the stack and the strings that hold it, and so changes speed.
  local pattern = ("%%s/%%0%dd"):format(#tostring(#self))
  for index, checkout in ipairs(self) do
    checkout.root = pattern:format(parent, index)
    checkout.folder = paths.join(checkout.root, assert(paths.within(self.repository, self.folder)))
    checkout.env = git.environment(checkout.folder)
    self:building(checkout, function()
      fill(self, checkout)
    end)
  end
  note_twins(self)
  -- Only now, so that the user can go on editing during the builds.
  for _, checkout in ipairs(self.build and self or {}) do
    self:building(checkout, function()
      build(self.build, checkout)
    end)
  end
end

---Checks out and builds these revisions, or one and the work tree. Close the value afterwards.
---@param names string|string[]
---@param options { build: string? }? a shell line
---@return pcrun.Revisions
function revisions.new(names, options)
  names, options = tables.listed(names), options or {}
  errors.check_options("pc.revisions", options, { build = "string" })
  if not names[1] then
    errors.raise "pc.revisions needs a revision, as in pc.revisions 'main'"
  end
  local folder = core.real_path "." or errors.raise "the current folder has been removed"
  local repository = repository_of(folder)
  local self = { repository = repository, folder = folder, build = options.build, notes = {} }
  setmetatable(self, Revisions)
  own_code.check_environment(repository)
  own_code.check_build(repository, "--build", options.build or "")

  local head = git.commit(repository, "HEAD")
  for index, name in ipairs(names) do
    errors.check_options("pc.revisions", { name = name }, { name = "string" })
    if tables.positions(names)[name] ~= index then
      errors.usage("the revision '%s' is given twice", name)
    end
    local commit = resolve(repository, name)
    -- A baseline that cannot be built would fail at every step of a bisection.
    local failure = index == 1 and commit ~= head and STOP or SKIP
    self[index] = setmetatable({ name = name, commit = commit, failure = failure }, Checkout)
  end
  if not self[2] then
    self.work_tree = setmetatable({ name = WORK_TREE, commit = head, failure = SKIP }, Checkout)
    self[2] = self.work_tree
  end

  local is_made, problem = pcall(make_checkouts, self)
  if not is_made then
    self:close()
    error(problem, 0)
  end
  return self
end

return revisions

-- What the tests of `pcrun stat` share.

local core = require "pcrun.core"
local files = require "pcrun.base.files"
local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local stat = {}

-- Words from strings split at spaces, from lists as they are, and "steps" as the program's path.
function stat.words(...)
  local words = {}
  for _, part in ipairs { ... } do
    if type(part) == "table" then
      table.move(part, 1, #part, #words + 1, words)
    else
      for word in tostring(part):gmatch "%S+" do
        words[#words + 1] = word == "steps" and native.program "steps" or word
      end
    end
  end
  return words
end

-- Runs `pcrun stat`, and checks its status. `how` may have status, cwd and env.
function stat.run(how, ...)
  local spec = stat.words("stat", ...)
  spec.status, spec.cwd, spec.env = how.status, how.cwd, how.env
  return t.run(spec)
end

-- The lines of -x output, each a list of fields.
function stat.rows(text, separator)
  local rows = {}
  for line in text:gmatch "[^\n]+" do
    local fields = {}
    for field in (line .. (separator or ",")):gmatch("(.-)" .. (separator or ",")) do
      fields[#fields + 1] = field
    end
    rows[#rows + 1] = #fields > 4 and fields or nil
  end
  return rows
end

-- The result of `pcrun stat`, as saved.
function stat.result(how, ...)
  local path = t.folder() .. "/saved.json"
  stat.run(how, { "--save", path }, ...)
  return pc.read(path)[1]
end

-- Starts a command and leaves it running; closing the value ends it.
function stat.background(spec)
  local job <close> = pc.command(spec):prepare()
  local child = job:launch()
  child:release()
  return child
end

function stat.wait_until(is_done, what)
  for _ = 1, 6000 do
    local found = is_done()
    if found then
      return found
    end
    core.wait(core.now() + 5000000)
  end
  error("gave up waiting for " .. what, 2)
end

-- The pid that a `mark` step wrote.
function stat.marked(path)
  return stat.wait_until(function()
    return math.tointeger(files.line(path))
  end, path)
end

-- A folder with the FIFOs that an `ask` step uses.
function stat.control_folder()
  local folder = t.folder()
  t.exec { "mkfifo", "ctl", "ack", cwd = folder }
  return folder
end

function stat.need_whole_machine()
  local group <close>, problem = pc.group { "page-faults", cpus = "all" }
  return group or t.skip(problem)
end

return stat

-- What a format writes to. The text is held until the format has finished, so that one that fails
-- leaves nothing half written.

local errors = require "pcrun.base.errors"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

---A paragraph's `text` and `style`, a table's `rows` and layout, or what was `written` directly.
---@class pcrun.Written: pcrun.Layout
---@field text string?
---@field lead string? what stands before the text
---@field style string?
---@field rows pcrun.Cell[][]?
---@field written string?

---@class pcrun.Out
---@field width integer columns to fit
---@field terminal boolean the text goes to one
---@field color boolean
---@field unicode boolean
---@field file boolean the text goes to a file that was named, not to a standard stream
---@field first boolean nothing has been reported to this destination yet
---@field results pcrun.Result[] all that are being reported in this call
---@field state table the format's own, kept between reports to one destination
---@field blocks pcrun.Written[]? if set, it is given the paragraphs and tables, not laid out
---@field package is_reported boolean as against rendered to a string
---@field package pieces string[]
---@field index integer the place of this result among them
---@field package earlier pcrun.Result[]
---@field package gathered pcrun.Result[]?
---@field package may_wait boolean? a document is not to be made yet
---@field package waits boolean? the format makes one, and was told to wait
local Out = {}
Out.__index = Out

local out = {}

local DEFAULT_WIDTH, NARROWEST, WIDEST = 100, 40, 1000

---How a script lays out a result whose meaning the general formats cannot know.
---@alias pcrun.OwnLayout { title: string, format: pcrun.Format }

---@type table<pcrun.Result, pcrun.OwnLayout>
out.layouts = setmetatable({}, { __mode = "k" })

local STYLES =
  { bold = 1, dim = 2, red = 31, green = 32, yellow = 33, blue = 34, magenta = 35, cyan = 36 }

---Takes strings and numbers, as a file does.
---@param ... string|number
---@return pcrun.Out
function Out:write(...)
  if getmetatable(self) ~= Out then
    errors.raise "write is called with a colon, as in out:write 'text'"
  end
  local pieces, given = self.pieces, { ... }
  for index = 1, select("#", ...) do
    local piece = given[index]
    if type(piece) == "number" then
      piece = numbers.exact(piece)
    elseif type(piece) ~= "string" then
      errors.raise("out:write takes strings and numbers, not %s", errors.describe(piece))
    end
    pieces[#pieces + 1] = piece
  end
  if self.blocks then
    local last, written = self.blocks[#self.blocks], table.concat(pieces, "", #pieces - #given + 1)
    if last and last.written then
      last.written = last.written .. written
    elseif written:find "%S" then
      table.insert(self.blocks, { written = written })
    end
  end
  return self
end

---For what the format itself has no place for. It goes to standard error, unless --quiet.
---@param message string
function Out:warn(message)
  if self.is_reported and not require("pcrun.base.settings").get().quiet then
    io.stderr:write("pcrun: ", message, "\n")
  end
end

---`line` in a style, or as it is where there is no colour.
---@param style string? bold, dim, red, green, yellow, blue, magenta or cyan
---@param line string
---@return string
function Out:paint(style, line)
  if style and not STYLES[style] then
    errors.unknown("style", style, tables.keys(STYLES))
  end
  local is_painted = self.color and style and line ~= ""
  return is_painted and ("\27[%dm%s\27[0m"):format(STYLES[style], line) or line
end

---@param result pcrun.Result
---@return pcrun.OwnLayout? layout if it was reported with the option `page`
function Out:layout_of(result) -- luacheck: ignore self
  return out.layouts[result]
end

---For a format that makes one document of several results. Gives nil until the last of them, and
---then all, with any that went to the same file before; what is written next replaces that file.
---@return pcrun.Result[]?
function Out:gather()
  self.waits = self.may_wait
  if self.waits or self.index < #self.results then
    return nil
  end
  self.gathered = tables.append({}, self.earlier, self.results)
  return self.gathered
end

---@class pcrun.OutTarget
---@field stream file*? where the text will go, if it may be a terminal
---@field path string? where it will go otherwise
---@field used boolean? whether a report went there before
---@field state table?
---@field gathered pcrun.Result[]?

---@param target pcrun.OutTarget
---@param results pcrun.Result[]
---@return pcrun.Out
local function new(target, results)
  local terminal = target.stream and require("pcrun.core").terminal_width(target.stream)
  local asked = math.tointeger(tonumber(os.getenv "COLUMNS" or ""))
  local width = asked or terminal ~= 0 and terminal or DEFAULT_WIDTH
  return setmetatable({
    width = math.min(math.max(width, NARROWEST), WIDEST),
    terminal = terminal ~= nil,
    color = terminal ~= nil and (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb",
    unicode = text.unicode,
    file = target.path ~= nil,
    is_reported = (target.path or target.stream) ~= nil,
    first = not target.used,
    results = results,
    state = target.state or {},
    earlier = target.gathered or {},
    pieces = {},
  }, Out)
end

---A stand-in for a recipe's view that notes what a format takes from it.
---@param view table
---@return table watched
---@return table unread
local function watch(view)
  local unread, watching = tables.merge({}, view), {}
  function watching.__index(_, name)
    unread[name] = nil
    return view[name]
  end
  function watching.__pairs()
    for name in pairs(view) do
      unread[name] = nil
    end
    return pairs(view)
  end
  return setmetatable({}, watching), unread
end

---Runs a format over results.
---@param format pcrun.Format
---@param results pcrun.Result[]
---@param target pcrun.OutTarget
---@param may_wait boolean? a format that makes one document is not to make it yet
---@return string? text unless the format waits
---@return pcrun.Result[]? gathered if the format made one document
function out.render(format, results, target, may_wait)
  local self = new(target, results)
  local view = self.is_reported and require("pcrun.base.settings").get().view
  local watched, unread = watch(view or {})
  self.may_wait = may_wait
  for index, result in ipairs(results) do
    self.index = index
    format(result, self, view and next(view) and watched or nil)
    self.first = false
  end
  if self.waits then
    return nil
  end
  for _, name in ipairs(tables.keys(unread)) do
    if unread[name] then
      self:warn(("%s has no effect on this report"):format(errors.option(name)))
    end
  end
  return table.concat(self.pieces), self.gathered
end

---The text that `write` makes of something other than a result.
---@param write fun(out: pcrun.Out)
---@param target pcrun.OutTarget
---@return string
function out.compose(write, target)
  local self = new(target, {})
  write(self)
  return table.concat(self.pieces)
end

return out

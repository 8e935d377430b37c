-- Formats that can show only one kind of result, as a flame graph needs a profile.

local errors = require "pcrun.base.errors"
local result = require "pcrun.result"
local settings = require "pcrun.base.settings"
local tables = require "pcrun.base.tables"

local suitable = {}

---@type table<pcrun.Format, string>
local kind_needed = setmetatable({}, { __mode = "k" })

---@type table<pcrun.Format, boolean?>
local takes_explained = setmetatable({}, { __mode = "k" })

---What is known of a result, even before it is made.
---@alias pcrun.Expected { kind: string?, explains: boolean? }

---@param shown pcrun.Result
---@return pcrun.Expected
function suitable.describe(shown)
  local explained = shown.kind == "bench" and tables.column(shown.cases, "explanation") or {}
  return { kind = shown.kind, explains = explained[1] ~= nil }
end

---Declares that no other kind of result is to be reported in a format.
---@param kind "count"|"bench"|"profile"
---@param format pcrun.Format
---@param also { explained: boolean? }? it can show an explained comparison too
---@return pcrun.Format format the same
function suitable.only(kind, format, also)
  result.check_kind(kind)
  if type(format) ~= "function" then
    errors.raise("pc.format.only takes a kind and a function, not %s", errors.describe(format))
  end
  errors.check_options("pc.format.only", also or {}, { explained = "boolean" })
  kind_needed[format], takes_explained[format] = kind, also and also.explained
  return format
end

---Why a format cannot show a kind of result, if it cannot.
---@param format pcrun.Format
---@param name string|pcrun.Format how it was asked for
---@param expected pcrun.Expected
---@return string?
function suitable.problem(format, name, expected)
  local needed, kind = kind_needed[format], expected.kind
  if not needed or needed == kind or expected.explains and takes_explained[format] then
    return nil
  end
  local wanted = result.KINDS[needed]
  return ("%s is for %s, not %s; use %s, or a format that takes any result, such as html"):format(
    type(name) == "string" and ("the format '%s'"):format(name) or "the format",
    wanted.noun,
    result.KINDS[kind] and result.KINDS[kind].noun or errors.describe(kind),
    wanted.made_by
  )
end

---@type table<pcrun.Format, boolean>
local has_warned = setmetatable({}, { __mode = "k" })

---Says so once, without refusing: scripts written for 0.1.0 render any result in any format.
---@param format pcrun.Format
---@param name string|pcrun.Format
---@param shown pcrun.Result
function suitable.warn(format, name, shown)
  local problem = suitable.problem(format, name, suitable.describe(shown))
  if problem and not has_warned[format] and not settings.get().quiet then
    has_warned[format] = true
    io.stderr:write("pcrun: ", errors.locate("%s", problem), "\n")
  end
end

return suitable

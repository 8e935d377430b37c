-- Opens one event, settling for less where that is all there is and the result stays true.

local tables = require "pcrun.base.tables"

local open = {}

---@class pcrun.Opened
---@field result any what `try` returned
---@field attr pcrun.Attr
---@field levels string "user+kernel", "user" or "kernel"

local ONLY_IN_KERNEL =
  { ["context-switches"] = true, ["cpu-migrations"] = true, ["cgroup-switches"] = true }

---@param encoding pcrun.Encoding
---@return boolean
local function knows_levels(encoding)
  return encoding.class ~= "uncore" and encoding.class ~= "other"
end

---Whether counting user mode alone says anything. Most tracepoints would read 0.
---@param event pcrun.Event
---@param encoding pcrun.Encoding
---@return boolean
local function can_be_user_only(event, encoding)
  if encoding.class == "tracepoint" then
    return (event.tracepoint or ""):find "^syscalls:" ~= nil
  end
  return knows_levels(encoding) and not ONLY_IN_KERNEL[event.generic]
end

local IS_INVALID = { EINVAL = true, EOPNOTSUPP = true, ENXIO = true }

---Precision is given up last: AMD's IBS has it, but cannot leave out guests. There, a precise
---event that IBS does not take is said not to exist.
---@param event pcrun.Event
---@param attr pcrun.Attr
---@param try fun(attr: pcrun.Attr): any, string?, string?
---@return any result
---@return string? message
---@return string? code
local function try_variants(event, attr, try)
  local may_count_guests = attr.exclude_guest and not event.chose_guest
  local result, message, code = try(attr)
  while not result do
    local may_lower = event.max_precision and (attr.precise_ip or 0) > 0
    if IS_INVALID[code] and may_count_guests and attr.exclude_guest then
      attr.exclude_guest = nil
    elseif may_lower and (IS_INVALID[code] or code == "ENOENT") then
      attr.precise_ip = attr.precise_ip - 1
      attr.exclude_guest = attr.exclude_guest or may_count_guests
    else
      break
    end
    result, message, code = try(attr)
  end
  return result, message, code
end

---@param event pcrun.Event
---@param encoding pcrun.Encoding
---@param user_only boolean?
---@return pcrun.Attr
local function first_attr(event, encoding, user_only)
  local attr = tables.merge({}, encoding.attr)
  attr.exclude_guest = attr.exclude_guest or not event.chose_guest and knows_levels(encoding)
  attr.precise_ip = event.max_precision and 3 or attr.precise_ip
  attr.filter = event.filter
  if user_only then
    attr.exclude_kernel, attr.exclude_hv = true, true
  end
  return attr
end

---@param event pcrun.Event
---@param encoding pcrun.Encoding
---@param try fun(attr: pcrun.Attr): any, string?, string? opens it, or gives nil, message, errno
---@param target pcrun.Target? to explain a refusal
---@return pcrun.Opened?
---@return pcrun.Refusal?
function open.event(event, encoding, try, target)
  local attr = first_attr(event, encoding)
  if attr.exclude_kernel and ONLY_IN_KERNEL[event.generic] then
    local reason = "it happens only in the kernel, so in user mode it would always read 0"
    return nil, { status = "unsupported", reason = reason, code = "EINVAL" }
  end

  local result, message, code = try_variants(event, attr, try)
  local is_denied = code == "EACCES" or code == "EPERM"
  if is_denied and not event.chose_levels and can_be_user_only(event, encoding) then
    attr = first_attr(event, encoding, true)
    result, message, code = try_variants(event, attr, try)
  end
  if not result then
    local attempt = { encoding = encoding, attr = attr, target = target }
    return nil,
      require("pcrun.measure.counters.refusal").explain(attempt, message or "", code or "")
  end
  local levels = attr.exclude_kernel and "user" or attr.exclude_user and "kernel" or "user+kernel"
  return { result = result, attr = attr, levels = levels }
end

return open

-- A ledger: the memory in which a command's or a workload's allocations are counted.

local core = require "pcrun.core"
local embedded = require "pcrun.embedded"
local errors = require "pcrun.base.errors"
local tables = require "pcrun.base.tables"
local text = require "pcrun.base.text"

local ledger = {}

---In the order of their words.
ledger.EVENTS = { "allocations", "allocated-bytes", "peak-heap" }

local LIBRARY = "preload.so"

---What a pass or a sampler wants of the heap.
---@class pcrun.HeapRequest
---@field finds_peak boolean
---@field periods table<string, integer>? of the events that are sampled
---@field memory integer? for their samples

---@class pcrun.Ledger
---@field core any the userdata
---@field package is_closed boolean?
---@field package last_obstacle string?
local Ledger = {}
Ledger.__index = Ledger

local OBSTACLES = {
  ["not loaded"] = "%s did not load pcrun's library; it may be statically linked, set-user-ID or"
    .. " 32-bit, or run as another user",
  ["own malloc"] = "the program has its own allocator, in %s",
  ["own new"] = "%s has its own operator new, which does not just call malloc",
  go = "%s is written in Go, which has its own allocator",
  rust = "%s has its own Rust global allocator",
  ["late library"] = "a library was loaded while the workload ran; load it in the set-up",
  ["early child"] = "a process that the set-up started cannot be followed; run it as a command",
  ["no room"] = "pcrun ran out of room to count the heap of %s",
}

---@param request pcrun.HeapRequest
---@param inherits boolean?
---@return pcrun.Ledger
function ledger.open(request, inherits)
  local options = tables.map(ledger.EVENTS, function(name)
    return request.periods and request.periods[name] or 0
  end)
  tables.merge(
    options,
    { finds_peak = request.finds_peak, inherits = inherits, memory = request.memory }
  )
  local opened, problem = core.ledger(embedded.text(LIBRARY), options)
  if not opened then
    errors.raise("cannot make room to count the heap: %s", problem)
  end
  return setmetatable({ core = opened }, Ledger)
end

---Sends this process's allocations through the library until the value is closed. It counts none.
---@return table? redirection
---@return string? problem
function ledger.redirect()
  local is_loaded, problem = core.load_heap_library(embedded.text(LIBRARY))
  if not is_loaded then
    return nil, "cannot load pcrun's library: " .. problem
  end
  local function restore()
    core.redirect_allocations(false)
  end
  core.redirect_allocations(true)
  return setmetatable({}, { __close = restore }), nil
end

---Why its counts are not whole. It can still be asked once it is closed.
---@return string?
function Ledger:obstacle()
  if not self.is_closed then
    local kind, culprit = self.core:obstacle()
    self.last_obstacle = kind and OBSTACLES[kind]:format(text.plain(culprit)) or self.last_obstacle
  end
  return self.last_obstacle
end

function Ledger:close()
  if not self.is_closed then
    self:obstacle()
    self.is_closed = true
    self.core:close()
  end
end

Ledger.__close = Ledger.close

return ledger

-- uprobe:FILE:FUNCTION, kprobe:FUNCTION, and their kinds for returns.

local core = require "pcrun.core"
local elf_header = require "pcrun.base.elf-header"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local function_names = require "pcrun.base.function-names"
local provider = require "pcrun.event.provider"
local tables = require "pcrun.base.tables"

local probe = {}

---@class pcrun.Probe
---@field kind "uprobe"|"uretprobe"|"kprobe"|"kretprobe"
---@field file string?
---@field symbol string

---@alias pcrun.FunctionEntry { symbol: string, name: string, offset: integer, kind: string? }

local MOST_FUNCTIONS, MOST_NAMED = 64, 4
local RETURNS = 1

-- The names of the libraries that a file needs lie near its start.
local START_BYTES = 4 << 20

---Whether pcrun's own loader would take it.
---@param path string
---@return boolean
local function is_native(path)
  local own, other = elf_header.read "/proc/self/exe" or {}, elf_header.read(path) or {}
  return other.bits == own.bits and other.machine == own.machine
end

---As the dynamic loader finds it, with or without its version.
---@param name string such as "libc" or "libz.so.1"
---@return string?
local function find_library(name)
  local paths = {}
  for folder in (os.getenv "LD_LIBRARY_PATH" or ""):gmatch "[^:]+" do
    for _, file in ipairs(core.list_folder(folder) or {}) do
      table.insert(paths, folder .. "/" .. file)
    end
  end
  for path in (files.read "/etc/ld.so.cache" or ""):gmatch "%f[^%z]/[^%z]+" do
    table.insert(paths, path)
  end
  -- Where there is no cache.
  for path in (files.read "/proc/self/maps" or ""):gmatch " (/[^\n]+)" do
    table.insert(paths, path)
  end
  return tables.filter(paths, function(path)
    local file = path:match "[^/]*$"
    local is_named = file == name or file:match "^(.-)%.so[.%d]*$" == name:gsub("%.so$", "")
    return is_named and is_native(path)
  end)[1]
end

---@param name string
---@param owner string
---@return string path
local function find_file(name, owner)
  local path = files.is_file(name) and name
    or not name:find "/" and (files.find_program(name) or find_library(name))
    or errors.raise("%s: there is no program or library '%s'", owner, name)
  if not elf_header.read(path) then
    errors.raise(
      "%s: %s is not a program or library that can be read; is it a script?",
      owner,
      path
    )
  end
  -- A workload may change the folder, and a link under /proc leads into a container.
  return path:find "^/" and path or files.canonical "." .. "/" .. path
end

---A call reaches a function's cold part, or one that was split off, by way of its entry.
---@param entry pcrun.FunctionEntry
---@return boolean
local function is_called(entry)
  return not entry.symbol:find "%.cold" and not entry.symbol:find "%.part%."
end

---@param all pcrun.FunctionEntry[]
---@param name string
---@return pcrun.FunctionEntry[]
local function entries_named(all, name)
  local called, seen = tables.filter(all, is_called), {}
  local matches = function_names.matcher(called, name)
  local named = tables.filter(all, function(entry)
    return entry.symbol == name or is_called(entry) and matches(entry.name)
  end)
  -- An old version is for old programs, and often calls the new one.
  local has_current = tables.filter(named, function(entry)
    return entry.kind ~= "old"
  end)[1]
  return tables.filter(named, function(entry)
    local is_wanted = not seen[entry.offset] and not (has_current and entry.kind == "old")
    seen[entry.offset] = seen[entry.offset] or is_wanted
    return is_wanted
  end)
end

---@param all pcrun.FunctionEntry[]
---@param found pcrun.FunctionEntry[]
---@param wanted pcrun.Probe
---@param owner string
local function check_entries(all, found, wanted, owner)
  if not found[1] then
    local names = tables.map(tables.column(all, "name"), function_names.without_parameters)
    local nearest = errors.nearest(wanted.symbol, names)
    local hint = nearest and ("did you mean '%s'?"):format(nearest)
      or "it may be inlined, stripped, or in a library"
    errors.raise("%s: %s has no function '%s'; %s", owner, wanted.file, wanted.symbol, hint)
  elseif #found > MOST_FUNCTIONS then
    local text = "%s: that name fits %d functions, and the limit is %d; write more of it"
    errors.raise(text, owner, #found, MOST_FUNCTIONS)
  elseif tables.positions(tables.column(found, "kind")).indirect then
    local text = "%s: %s only chooses a function for this CPU, and is not called itself; a profile"
      .. " shows the name of the one that runs"
    errors.raise(text, owner, wanted.symbol)
  end
end

---@param found pcrun.FunctionEntry[]
---@param is_inlined boolean
---@param danger string? why the kernel must follow its returns
---@param owner string
---@return string?
local function warning_on(found, is_inlined, danger, owner)
  local names, parts = tables.distinct(tables.column(found, "name")), {}
  if #found > 1 then
    local listed = table.concat(names, ", ", 1, math.min(#names, MOST_NAMED))
    local text = "is on %d functions: %s%s"
    table.insert(parts, text:format(#found, listed, #names > MOST_NAMED and ", ..." or ""))
  end
  if is_inlined then
    table.insert(parts, "misses the calls that were inlined; build the function with noinline")
  end
  if danger then
    table.insert(parts, "aborts a program that throws through the function, since " .. danger)
  end
  return parts[1] and owner .. " " .. table.concat(parts, "; it ")
end

---C++, Rust and Go walk their own stacks, and abort at the return address that the kernel plants.
---@param path string
---@param all pcrun.FunctionEntry[]
---@return boolean
local function unwinds(path, all)
  for _, entry in ipairs(all) do
    if
      entry.symbol ~= entry.name and entry.symbol:find "^_[ZR]" or entry.name == "runtime.main"
    then
      return true
    end
  end
  return files.first_bytes(path, START_BYTES):find("c++.so", 1, true) ~= nil
end

---@param wanted pcrun.Probe
---@param owner string
---@return table[] attrs
---@return string? warning
local function in_file(wanted, owner)
  local path = find_file(wanted.file, owner)
  local identity = files.identity(path)
  local symbols <close> = core.symbols {}
  local all = symbols:entries(identity)
  local found, is_inlined = entries_named(all, wanted.symbol), false
  check_entries(all, found, wanted, owner)
  for _, entry in ipairs(found) do
    is_inlined = is_inlined or symbols:is_also_inlined(identity, entry.offset)
  end
  local returns, danger
  if wanted.kind == "uretprobe" and unwinds(path, all) then
    returns, danger = provider.returns_of(path, found)
  end
  local attrs = tables.map(returns or tables.column(found, "offset"), function(offset)
    return { probed = path, config2 = offset, config = returns and 0 }
  end)
  return attrs, warning_on(found, is_inlined, danger, owner)
end

---The kernel would take the first of several with one name, or refuse without saying why.
---@param root string
---@param name string
---@param owner string
---@return table[] attrs
---@return string? warning
local function in_kernel(root, name, owner)
  local listed, all = files.read(root .. "/proc/kallsyms") or "", {}
  for address, symbol in listed:gmatch "(%x+) [tTwW] (%S+)" do
    if symbol:sub(1, #name) == name then
      all[#all + 1] = { symbol = symbol, name = symbol, offset = tonumber(address, 16) }
    end
  end
  local found = entries_named(all, name)
  if listed ~= "" then
    check_entries(all, found, { kind = "kprobe", file = "the kernel", symbol = name }, owner)
  end
  if not found[2] then
    return { { probed = found[1] and found[1].symbol or name } }
  end
  return tables.map(found, function(entry)
    return { probed = "", config2 = entry.offset }
  end),
    warning_on(found, false, nil, owner)
end

---@param pmus pcrun.Pmus
---@param wanted pcrun.Probe
---@param owner string
---@return table fields of an event
function probe.encode(pmus, wanted, owner)
  local family = wanted.kind:gsub("ret", "")
  local pmu, is_return = pmus:get(family), wanted.kind ~= family
  local fields = { probe = is_return and "return" or "call" }
  if not pmu then
    fields.reason = ("this kernel was built without CONFIG_%s_EVENTS"):format(family:upper())
    return fields
  end
  local attrs
  if wanted.file then
    attrs, fields.warning = in_file(wanted, owner)
  else
    attrs, fields.warning = in_kernel(pmus.root, wanted.symbol, owner)
  end
  fields.encodings = tables.map(attrs, function(attr)
    attr.type, attr.config = pmu.type, attr.config or is_return and RETURNS or 0
    return { pmu = pmu.name, class = "tracepoint", attr = attr }
  end)
  return fields
end

return probe

-- Writes the C file that carries pcrun's Lua and its assets: embed.lua OUTPUT [NAME=]FILE...

---@param path string
---@return string
local function read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

---@type table<string, string>
local escapes = {}
for byte = 0, 255 do
  escapes[string.char(byte)] = ("\\%03o"):format(byte)
end

---@param bytes string?
---@return string
local function blob(bytes)
  if not bytes then
    return "{NULL, 0}"
  end
  return ('{"%s", %d}'):format(bytes:gsub("[^%w _]", escapes), #bytes)
end

local rows = {}

---@param path string
---@param text string
local function embed(path, text)
  local is_lua = path:find "%.lua$"
  -- "=" marks the chunk as pcrun's own; a user's files start with "@".
  local code = is_lua and string.dump(assert(load(text, "=" .. path))) or nil
  local printable = path:find "^scripts/" or path:find "^lua/pcrun/report/format/"
  local kept_text = (printable or not is_lua) and text or nil
  rows[#rows + 1] = ('    {"%s", %s, %s},\n'):format(path, blob(code), blob(kept_text))
end

for index = 2, #arg do
  local name, path = arg[index]:match "^([^=]*)=(.*)"
  embed(name or arg[index], read(path or arg[index]))
end
-- It is plain Lua, and some systems file it under 5.3 alone.
local dkjson = package.searchpath("dkjson", package.path .. ";/usr/share/lua/5.3/?.lua")
embed("lua/dkjson.lua", read(assert(dkjson, "dkjson is not installed")))

-- Each row starts with its path, by which pcrun searches them.
table.sort(rows)

local output = assert(io.open(arg[1], "w"))
assert(output:write '#include "host/embedded.h"\n\nconst struct pc_embedded pc_embedded[] = {\n')
assert(output:write(table.concat(rows), "};\nconst size_t pc_embedded_count = ", #rows, ";\n"))
assert(output:close())

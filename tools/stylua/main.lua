-- Runs StyLua on Lua 5.4, which its conda-forge builds cannot parse.
--
--   main.lua STYLUA check|write FILE...

package.path = arg[0]:gsub("stylua/main%.lua$", "?.lua;") .. package.path
local mask = require "stylua.mask"

local stylua, mode = arg[1], arg[2]

---@param word string
---@return string
local function quote(word)
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

---@param path string
---@param text string
local function write(path, text)
  local file = assert(io.open(path, "wb"))
  assert(file:write(text))
  assert(file:close())
end

---Runs a shell command with `input` on its standard input.
---@param command string
---@param input string
---@return string output
---@return boolean? succeeded
local function filter(command, input)
  local scratch = os.tmpname()
  write(scratch, input)
  local pipe = assert(io.popen(("%s <%s"):format(command, quote(scratch))))
  local output, succeeded = pipe:read "a", pipe:close()
  os.remove(scratch)
  return output, succeeded
end

---@param path string
local function process(path)
  assert(loadfile(path))
  local file <close> = assert(io.open(path, "rb"))
  local source = file:read "a"
  local masked, originals = mask.apply(source)
  local output, succeeded = filter(quote(stylua) .. " --config-path .stylua.toml -", masked)
  assert(succeeded, "StyLua failed")
  local formatted = mask.remove(output, originals)
  if formatted == source then
    return
  end
  assert(mask.meaning(formatted) == mask.meaning(source), "formatting would change its meaning")
  if mode == "write" then
    write(path, formatted)
  else
    io.write((filter(("diff -u %s -"):format(quote(path)), formatted)))
    error("not formatted; run 'make format'", 0)
  end
end

local all_passed = true
for index = 3, #arg do
  local passed, problem = pcall(process, arg[index])
  if not passed then
    io.stderr:write(("%s: %s\n"):format(arg[index], problem))
    all_passed = false
  end
end
os.exit(all_passed)

-- Runs `lua-language-server --check` on some of the project's files, with all its types in view.
--
--   typecheck.lua SERVER FOLDER FILE...     the server may write in FOLDER

local json = require "dkjson"

local server, folder = arg[1], arg[2]

---@param path string
---@return table
local function read_json(path)
  local file <close> = assert(io.open(path))
  return assert(json.decode(file:read "a")) --[[@as table]]
end

local report = folder .. "/check.json"
os.remove(report)
local command = "%s --check=. --checklevel=Warning --quiet --check_format=json --logpath=%s"
  .. " --metapath=%s/meta --check_out_path=%s"
os.execute(command:format(server, folder, folder, report))

local here = "file://" .. assert(io.popen "pwd -P"):read "l" .. "/"
local found = {}
for uri, problems in pairs(read_json(report)) do
  local path = uri:gsub("%%(%x%x)", function(code)
    return string.char(tonumber(code, 16))
  end)
  assert(path:sub(1, #here) == here, path .. " is outside the project")
  found[path:sub(#here + 1)] = problems
end

local clean = true
for index = 3, #arg do
  for _, problem in ipairs(found[arg[index]] or {}) do
    local start = problem.range.start
    local place = ("%s:%d:%d"):format(arg[index], start.line + 1, start.character + 1)
    print(("%s: %s [%s]"):format(place, problem.message:gsub("\n", "\n    "), problem.code))
    clean = false
  end
end
os.exit(clean)

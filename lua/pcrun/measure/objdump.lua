-- Instructions as text, from binutils' objdump, and where each leads.

local child = require "pcrun.measure.child"
local core = require "pcrun.core"
local files = require "pcrun.base.files"
local interrupt = require "pcrun.base.interrupt"
local tables = require "pcrun.base.tables"

local objdump = {}

local LONGEST_INSTRUCTION = 15

local PREFIXES = tables.positions {
  "addr32",
  "bnd",
  "cs",
  "data16",
  "ds",
  "lock",
  "notrack",
  "rep",
  "repnz",
  "repz",
}

---Patterns of mnemonics; the first that matches counts.
local FLOWS = {
  x86_64 = {
    { "^jmp", "jump" },
    { "^j", "branch" },
    { "^loop", "branch" },
    { "^call", "call" },
    { "^ret", "stop" },
    { "^ud[012]", "stop" },
    { "^hlt", "stop" },
    { "^int3", "padding" },
    { "^nop", "padding" },
  },
  aarch64 = {
    { "^b$", "jump" },
    { "^br$", "jump" },
    { "^bra[ab]", "jump" },
    { "^bc?%.", "branch" },
    { "^[ct]bn?z$", "branch" },
    { "^bl$", "call" },
    { "^blr", "call" },
    { "^ret", "stop" },
    { "^brk$", "stop" },
    { "^udf$", "stop" },
    { "^nop$", "padding" },
  },
}

---@param arch string
---@param word string
---@param operands string
---@return string?
local function flow_of(arch, word, operands)
  if word == "xchg" and operands:find "^%%?ax,%%?ax$" then
    return "padding"
  end
  for _, row in ipairs(FLOWS[arch]) do
    if word:find(row[1]) then
      return row[2]
    end
  end
end

---@class pcrun.Disassembled
---@field address integer
---@field mnemonic string
---@field operands string
---@field flow string?
---@field destination integer? the address of a direct jump or call

---@param arch string
---@param address integer
---@param text string
---@return pcrun.Disassembled
local function parse(arch, address, text)
  local word, operands = text:gsub("%s+", " "):match "^(%S*) ?(.-) ?$"
  local mnemonic = word
  while PREFIXES[word] and operands ~= "" do
    word, operands = operands:match "^(%S*) ?(.*)$"
    mnemonic = mnemonic .. " " .. word
  end
  local flow = flow_of(arch, word, operands)
  local found = { address = address, mnemonic = mnemonic, operands = operands, flow = flow }
  if flow == "jump" or flow == "branch" or flow == "call" then
    local bare = operands:gsub(" ?//.*", ""):gsub(" <.*", "")
    local before, digits = (" " .. bare):match "^(.*) 0?x?(%x+)$"
    -- Indirect ones end in a register such as x3 on arm64, and may end in a comment on x86.
    if digits and not word:find "^bl?r" and not bare:find "# " then
      found.operands, found.destination = before:sub(2), tonumber(digits, 16)
    end
  end
  return found
end

---@param arch string
---@return string? path
---@return string? problem
local function find_program(arch)
  local is_native = arch == core.identity().arch
  local name = is_native and "objdump" or arch .. "-linux-gnu-objdump"
  local path = files.find_program(name)
  if path then
    return path
  end
  local package = is_native and "binutils" or ("binutils-%s-linux-gnu"):format(arch:gsub("_", "-"))
  return nil, ("there is no %s to disassemble with; install the package %s"):format(name, package)
end

---@param path string
---@param arch string
---@param options string[]
---@return string? text
---@return string? problem
local function disassemble(path, arch, options)
  local program, problem = find_program(arch)
  if not program then
    return nil, problem
  end
  local argv = { program, "--disassemble", "--disassemble-zeroes", "--no-show-raw-insn", "-wC" }
  tables.append(argv, options, { path })
  local output <close>, output_path = files.in_memory()
  local messages <close>, messages_path = files.in_memory()
  local outcome = child.run {
    argv = argv,
    env = { LC_ALL = "C", DEBUGINFOD_URLS = "" },
    stdin = "/dev/null",
    stdout = output_path,
    stderr = messages_path,
  }
  interrupt.check()
  if outcome.status ~= 0 then
    return nil,
      ("%s failed: %s"):format(program, outcome.error or messages:read "l" or "no message")
  end
  return output:read "a"
end

---The instructions that start from `first` and before `past`.
---@param path string absolute
---@param arch "x86_64"|"aarch64"
---@param first integer an address
---@param past integer
---@param is_intel boolean?
---@return pcrun.Disassembled[]?
---@return string? problem
function objdump.read(path, arch, first, past, is_intel)
  local output, problem = disassemble(path, arch, {
    ("--start-address=0x%x"):format(first),
    ("--stop-address=0x%x"):format(past + LONGEST_INSTRUCTION),
    is_intel and arch == "x86_64" and "-Mintel" or nil,
  })
  if not output then
    return nil, problem
  end
  local found = {}
  for digits, text in output:gmatch "\n *(%x+):\t([^\n]*)" do
    local address = tonumber(digits, 16)
    if address < past then
      table.insert(found, parse(arch, address, text))
    end
  end
  if not found[1] or found[1].address ~= first then
    return nil, ("%s found no code at 0x%x in %s"):format(find_program(arch), first, path)
  end
  return found
end

---A whole file's direct calls of, and jumps to, the start of a function.
---@param path string absolute
---@param arch "x86_64"|"aarch64"
---@return table<integer|string, pcrun.Disassembled[]>? by destination; for a stub, by its function
function objdump.ways_in(path, arch)
  local output, found = disassemble(path, arch, {}), {}
  for digits, text, label in (output or ""):gmatch "\n *(%x+):\t([^\n<]*)<([^\n]*)>" do
    local each = not label:find "[+-]0x%x+$" and parse(arch, tonumber(digits, 16), text)
    local key = each and each.destination and (label:match "^(.*)@plt$" or each.destination)
    if key then
      found[key] = found[key] or {}
      table.insert(found[key], each)
    end
  end
  return output and found
end

return objdump

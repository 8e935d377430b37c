-- The header of an ELF file, which says what can run it and where its segments are listed.

local files = require "pcrun.base.files"

local elf_header = {}

---@class pcrun.ElfHeader
---@field bits 32|64
---@field is_little_endian boolean
---@field machine integer
---@field segments_at integer the offset of the list of segments
---@field segments integer how many there are

local MAGIC, BYTES = "\127ELF", 64

-- From the machine to the number of segments, skipping what nothing here needs.
local FIELDS = {
  [32] = "I2 xxxx xxxx I4 xxxx xxxx xxxx I2",
  [64] = "I2 xxxx xxxxxxxx i8 xxxxxxxx xxxx xxxx I2",
}

---@param path string
---@return pcrun.ElfHeader? nothing unless it is an ELF file that can be read
function elf_header.read(path)
  local bytes = files.first_bytes(path, BYTES)
  if #bytes < BYTES or bytes:sub(1, #MAGIC) ~= MAGIC then
    return nil
  end
  local header = { bits = bytes:byte(5) == 2 and 64 or 32, is_little_endian = bytes:byte(6) == 1 }
  local layout = (header.is_little_endian and "<" or ">") .. FIELDS[header.bits]
  header.machine, header.segments_at, header.segments = layout:unpack(bytes, 19)
  return header
end

return elf_header

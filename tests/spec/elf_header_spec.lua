local elf_header = require "pcrun.base.elf-header"
local t = require "harness"

local function read(start, layout, ...)
  local bytes = ("c16"):pack("\127ELF" .. start) .. layout:pack(...)
  return elf_header.read(t.file("file", ("c64"):pack(bytes)))
end

t.test("a header is read in either width and byte order", function()
  t.equal(
    read("\2\1", "<I2I2I4I8I8I8I4I2I2I2", 3, 62, 1, 4096, 64, 9000, 0, 64, 56, 13),
    { bits = 64, is_little_endian = true, machine = 62, segments_at = 64, segments = 13 }
  )
  t.equal(
    read("\1\2", ">I2I2I4I4I4I4I4I2I2I2", 3, 20, 1, 4096, 52, 9000, 0, 52, 32, 7),
    { bits = 32, is_little_endian = false, machine = 20, segments_at = 52, segments = 7 }
  )
end)

t.test("a script, a header cut short, a folder and a missing file have none", function()
  local script, short = t.file("script", ("#!/bin/sh\n"):rep(9)), t.file("short", "\127ELF\2\1")
  for _, path in ipairs { script, short, t.folder(), "/no/such/file" } do
    t.equal(elf_header.read(path), nil, path)
  end
end)

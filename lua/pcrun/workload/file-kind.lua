-- pc.file_kind: whether a word of a command line names a file that pc.builds takes.

local KINDS = { so = "library", o = "object", a = "object" }
for ending in ("c cc cpp cxx c++ C"):gmatch "%S+" do
  KINDS[ending] = "source"
end

---@param word string one with a space in it is a command line
---@return "source"|"library"|"object"|nil
return function(word)
  return not word:find "%s" and KINDS[word:match "%.([^./]+)$"] or nil
end

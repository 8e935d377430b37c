-- As much Markdown as the tests of the docs need: fenced blocks, links and headings.

local markdown = {}

-- The anchor that GitHub gives a heading.
local function anchor_of(heading)
  return (heading:lower():gsub("[^%w%s_%-\128-\255]", ""):gsub("%s", "-"))
end

local function read_prose(page, line, number)
  local heading = line:match "^#+%s+(.-)%s*$"
  if heading then
    page.anchors[anchor_of(heading)] = true
  end
  for target in line:gsub("`[^`]*`", ""):gmatch "%]%(([^%s)]+)" do
    table.insert(page.links, { line = number, target = target })
  end
end

-- Returns { blocks = { { line, info, text }... }, links = { { line, target }... }, anchors = set }.
function markdown.parse(text)
  local page = { blocks = {}, links = {}, anchors = {} }
  local block, number = nil, 0
  for line in text:gmatch "([^\n]*)\n?" do
    number = number + 1
    local info = line:match "^%s*```%s*(.-)%s*$"
    if block and info == "" then
      table.insert(page.blocks, block)
      block = nil
    elseif block then
      block.text = block.text .. line .. "\n"
    elseif info then
      block = { line = number, info = info, text = "" }
    else
      read_prose(page, line, number)
    end
  end
  assert(not block, block and ("the block at line %d never ends"):format(block.line))
  return page
end

return markdown

-- The docs are true as far as a machine can tell: their samples run and their links lead somewhere.

local core = require "pcrun.core"
local examples = require "harness.examples"
local markdown = require "harness.markdown"
local t = require "harness"

local pages = {}
for path in t.exec({ "sh", "-c", "ls README.md docs/*.md" }).out:gmatch "[^\n]+" do
  pages[#pages + 1] = path
end

local function broken_links(path)
  local broken = {}
  for _, link in ipairs(markdown.parse(t.read(path)).links) do
    if not link.target:find "^%a+:" then
      local file, anchor = link.target:match "^([^#]*)#?(.*)$"
      file = file == "" and path or (path:match "^.*/" or "") .. file
      local found = core.file_status(file)
        and (anchor == "" or markdown.parse(t.read(file)).anchors[anchor])
      broken[#broken + 1] = not found and ("line %d: %s"):format(link.line, link.target) or nil
    end
  end
  return broken
end

local function run_sample(block)
  -- Padded, so that an error names the page's own line.
  examples.run_sample(("\n"):rep(block.line) .. block.text, t.root .. "/examples")
end

t.test("a link to a missing page or heading is found, but not one inside code", function()
  local folder = t.folder()
  t.file(folder .. "/other.md", "# The `pc.count` verb\n")
  local page = t.file(
    folder .. "/page.md",
    "# Top\n[a](other.md#the-pccount-verb) [b](#top) [c](https://example.org) `t[1](x)`\n"
      .. "```lua\nt[1](x)\n```\n[d](absent.md) [e](other.md#top)\n"
  )
  t.equal(broken_links(page), { "line 6: absent.md", "line 6: other.md#top" })
end)

t.test("a sample that fails is reported at its line on the page", function()
  local blocks = markdown.parse("Text\n\n```lua\nlocal a = 1\nerror 'stale'\n```\n").blocks
  t.raises(function()
    run_sample(blocks[1])
  end, "sample.lua:5: stale")
end)

for _, path in ipairs(pages) do
  t.test(path .. " links only to what exists", function()
    t.equal(table.concat(broken_links(path), "; "), "")
  end)
  for _, block in ipairs(markdown.parse(t.read(path)).blocks) do
    if block.info:find "^lua" and block.info ~= "lua fragment" then
      t.test(("the sample at %s:%d runs"):format(path, block.line), function()
        run_sample(block)
      end)
    end
  end
end

-- What a release left behind is never edited: a test that it fails is mended in the product.

local release = require "harness.release"
local t = require "harness"

t.test("no file of 0.1.0 was changed, added or removed", function()
  local run = t.exec {
    "sh",
    "-c",
    "find . -type f | LC_ALL=C sort | xargs sha256sum | diff ../0.1.0.sha256 -",
    cwd = release.folder,
  }
  t.equal(run, { status = 0, out = "", err = "" })
end)

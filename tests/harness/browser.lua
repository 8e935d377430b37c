-- Opens pages in headless Chromium, with no network.

local json = require "dkjson"
local t = require "harness"

local browser = {}

-- The document as it stands once it has loaded, or once its timers have run for `milliseconds`.
function browser.document(path, width, milliseconds)
  t.need_program "chromium"
  local home = t.folder()
  local run = t.exec {
    env = { HOME = home, XDG_CONFIG_HOME = home, XDG_CACHE_HOME = home, TMPDIR = home },
    "chromium",
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--user-data-dir=" .. home,
    ("--window-size=%d,900"):format(width),
    milliseconds and "--virtual-time-budget=" .. milliseconds or "--no-default-browser-check",
    "--dump-dom",
    "file://" .. path,
    -- Chromium will not start as root with its sandbox on.
    t.is_root and "--no-sandbox" or nil,
  }
  if run.err:find "No usable sandbox" then
    t.skip "Chromium's sandbox needs user namespaces, or chromium-sandbox"
  end
  t.equal(run.status, 0, run.err)
  return run.out
end

-- Undoes encodeURIComponent(JSON.stringify(...)), which is how a page's script reports.
function browser.decode(encoded)
  return json.decode((encoded:gsub("%%(%x%x)", function(code)
    return string.char(tonumber(code, 16))
  end)))
end

return browser

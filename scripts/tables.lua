-- pcrun tables: says which of the vendors' tables this CPU has, and installs them.

local pc = require "pcrun"

local MARK = "installed-by-pcrun"

---Takes the data folder, and a path or else a package. The old tables stay until the new are whole.
local INSTALL = [[
set -eu
folder=$1 source=$2 package=$3 mark=$4
fail() { echo "pcrun: $*" >&2; exit 1; }
unpack() {
  XZ_OPT=-T0 tar -x -C "$work/all" --no-same-owner --force-local -f "$1" \
    --wildcards '*arch/x86/*.json' '*arch/x86/mapfile.csv'
}
newest() {
  apt-cache pkgnames linux-source- | grep -E '^linux-source-[0-9.]+$' | sort -V | tail -n 1
}

if [ -n "$(ls -A "$folder" 2>/dev/null)" ] && [ ! -e "$folder/$mark" ]; then
  fail "$folder holds files that pcrun did not put there; move them, or set PCRUN_TABLES"
fi
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM
mkdir -p "$work/all" "$work/new/arch"

if [ -z "$source" ]; then
  command -v apt-get >/dev/null || fail "this system has no apt; give a folder or an archive"
  [ -n "$package" ] || package=$(newest)
  [ -n "$package" ] || fail "apt knows no linux-source package; run apt-get update"
  (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download -- "$package") ||
    fail "apt could not download $package; apt-get update may help"
  source=$(ls "$work"/*.deb)
fi

all=$work/all
if [ -d "$source" ]; then
  all=$(cd "$source" && pwd)
elif [ ! -e "$source" ]; then
  fail "there is no $source"
elif [ "${source%.deb}" != "$source" ]; then
  dpkg-deb --fsys-tarfile "$source" | tar -xO --wildcards '*/linux-source-*.tar.*' >"$work/tar" &&
    unpack "$work/tar" || fail "cannot unpack tables from $source"
else
  unpack "$source" || fail "cannot unpack tables from $source"
fi

map=$(find -H "$all/" -path '*/arch/x86/mapfile.csv' | sort | head -n 1)
[ -n "$map" ] || fail "$source has no arch/x86/mapfile.csv, as Linux has in tools/perf/pmu-events"
cp -RL "$(dirname "$map")" "$work/new/arch/x86"
chmod -R u+w "$work/new"
basename "$source" >"$work/new/$mark"
[ ! -e "$folder" ] || mv "$folder" "$work/old"
mv "$work/new" "$folder"
]]

---@param p table
local function install(p)
  local folder = pc.tables().folder or pc.fail "there is no data folder; set HOME or PCRUN_TABLES"
  local words =
    { "sh", "-c", INSTALL, "sh", folder:match "^(.-)/*$", p.source or "", p.package or "", MARK }
  if not os.execute(pc.format.escape.shell(words)) then
    pc.fail "the tables were not installed"
  end
end

return pc.recipe {
  summary = "Install the CPU vendors' tables of events and metrics, or show this CPU's",
  description = [[
They come with Linux's source, and go to $PCRUN_TABLES, by default
~/.local/share/pcrun/pmu-events. No root is needed.

  pcrun tables --fetch             from the newest linux-source package in apt
  pcrun tables linux-6.12.tar.xz   from an archive, a .deb or a folder
  pcrun tables                     what is installed for this CPU]],
  params = {
    pc.param.string("source", nil, "a folder or archive to take them from", { positional = true }),
    pc.param.flag("fetch", "download Linux's source with apt, about 150 MB"),
    pc.param.string("package", nil, "with --fetch: the package, as in linux-source-6.12", {
      placeholder = "NAME",
    }),
  },
  run = function(p)
    if p.fetch and p.source then
      pc.fail("--fetch cannot be combined with a source", 2)
    elseif p.package and not p.fetch then
      pc.fail("--package needs --fetch", 2)
    elseif p.source == "" then
      pc.fail("the source's name is empty", 2)
    elseif p.fetch or p.source then
      install(p)
    end
    local found = pc.tables()
    local summary = found.problem
      or ("%s %s: %s, %s"):format(
        found.name,
        found.version,
        pc.format.counted(found.events, "event"),
        pc.format.counted(found.metrics, "metric")
      )
    pc.write(function(out)
      local rows =
        { { "Folder", found.folder or "none" }, { "CPU", found.id or "?" }, { "Tables", summary } }
      for _, row in ipairs(rows) do
        out:write(("%-8s%s\n"):format(row[1], pc.format.text(row[2])))
      end
    end)
  end,
}

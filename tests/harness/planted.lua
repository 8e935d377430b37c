-- Two builds of a program whose cost is its page faults, which are sampled one by one, so that
-- what `explain` finds has a known answer.

local pc = require "pcrun"
local t = require "harness"

local planted = {}

planted.SOURCE = [[
#include <pcrun/workload.h>
#include <string.h>
#include <sys/mman.h>
#define CALLED __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))
static char pages[256][4096] __attribute__((aligned(4096)));
#define TOUCH(first, count) for (int i = 0; i < (count); i++) *(volatile char *)pages[(first) + i] = 1
static void *(*volatile fill)(void *, int, size_t) = memset;
CALLED static void lex(void)
{
    TOUCH(0, 40);
}
static INLINED void hash(void)
{
    TOUCH(40, 20);
}
CALLED static void parse(void)
{
    TOUCH(60, 30); /* first */
    hash();
    TOUCH(90, 10); /* last */
}
static void all(void)
{
    madvise(pages, sizeof pages, MADV_DONTNEED);
    lex();
    parse();
}
#ifdef MAIN
int main(void) { all(); }
#else
PCRUN_WORKLOAD(work, ctx, n) { while (n--) all(); }
#endif
]]

-- The source with each piece of text replaced by the next.
function planted.edited(...)
  local text, edits = planted.SOURCE, { ... }
  for index = 1, #edits, 2 do
    local first, last = assert(text:find(edits[index], 1, true))
    text = text:sub(1, first - 1) .. edits[index + 1] .. text:sub(last + 1)
  end
  return text
end

-- Two comment lines move everything, and 12 more faults come between the two lines of `parse`.
planted.SLOWER = planted.edited(
  "CALLED static void lex",
  "/* one\n   two */\nCALLED static void lex",
  "    hash();\n",
  "    hash();\n    TOUCH(100, 12);\n"
)
planted.LINE = 23

local built = {}

function planted.workload(name, text, flags)
  t.need_program "cc"
  built[text] = built[text] or pc.compile { t.file("w.c", text), flags = flags }
  return built[text].work { name = name }
end

return planted

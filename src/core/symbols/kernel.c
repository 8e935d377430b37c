/* The kernel's functions, from /proc/kallsyms, which gives no sizes. */
#include "core/symbols/object.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The bits of a rank below the alias's hold a number for the block of code that it is in. */
enum { BLOCK_BITS = 32, SMALLEST_PAGE = 4096 };

struct reader {
    struct pc_ranges *functions;
    char module[128];
    uint32_t block;
    uint64_t shift; /* from where the list has the kernel to where a recording had it */
};

/* A module is one block. Each BPF program and trampoline is its own, with unlisted code between. */
static void enter_block(struct reader *reader, const char *module)
{
    if (strncmp(module, reader->module, sizeof reader->module - 1) != 0) {
        snprintf(reader->module, sizeof reader->module, "%s", module);
        reader->block++;
    } else if (strncmp(module, "\t[bpf]", 6) == 0 || strncmp(module, "\t[__builtin", 11) == 0) {
        reader->block++;
    }
}

static bool ends_text(const char *name)
{
    return strcmp(name, "_etext\n") == 0 || strcmp(name, "_einittext\n") == 0;
}

/* "ffffffff81000080 T name", and for a module "\t[module]". */
static void read_line(struct reader *reader, const char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (!address || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || rest[3] == '$')
        return;
    char type = rest[1];
    const char *name = rest + 3;
    size_t length = strcspn(name, "\t\n");
    enter_block(reader, name + length);
    /* It is of another boot, in which modules lay elsewhere too, but not by the same distance. */
    if (reader->shift && name[length] == '\t')
        return;
    address += reader->shift;

    /* What is not a function is kept without a name, to end the function before it. */
    struct pc_range range = {
        .start = address, .end = UINT64_MAX, .rank = reader->block, .unsized = true};
    if (!strchr("tTwW", type) || ends_text(name))
        length = 0;
    else
        range.rank |= pc_alias_rank(name, length, type != 't') << BLOCK_BITS;
    pc_ranges_add(reader->functions, range, name, length);
}

/* The last function of a block is trusted only to the end of its page. */
static void end_blocks(struct pc_ranges *functions)
{
    uint32_t next_block = 0;
    for (size_t i = functions->count; i-- > 0;) {
        struct pc_range *range = &functions->items[i];
        if (i + 1 < functions->count && range[1].start > range->start)
            next_block = (uint32_t)range[1].rank;
        uint64_t page_end = (range->start | (SMALLEST_PAGE - 1)) + 1;
        if ((uint32_t)range->rank != next_block && page_end < range->end)
            range->end = page_end;
    }
}

static uint64_t address_of(FILE *file, const char *symbol)
{
    char line[1024], name[1024];
    uint64_t address = 0;
    while (!address && fgets_unlocked(line, sizeof line, file))
        if (sscanf(line, "%*s %*c %1023s", name) == 1 && strcmp(name, symbol) == 0)
            address = strtoull(line, NULL, 16);
    rewind(file);
    return address;
}

void pc_load_kernel_functions(struct pc_object *object)
{
    char path[PATH_MAX], line[1024];
    if (!pc_kernel_symbols_path(object, path))
        return;
    FILE *file = fopen(path, "re");
    if (!file) {
        pc_object_set_note(object, "cannot read %s (%s), so kernel code is shown by address", path,
                           strerror(errno));
        return;
    }
    /* Hidden addresses all read as zero. So do a few per-CPU symbols that may come first. */
    struct reader reader = {.functions = &object->functions};
    uint64_t landmark = object->start ? address_of(file, object->symbols->landmark) : 0;
    reader.shift = object->start - landmark;
    /* With no build id, only the same place shows that it is the same kernel. */
    bool is_placed = !object->start || (landmark && (object->build_id.size || !reader.shift));
    for (size_t lines = 0; is_placed && fgets_unlocked(line, sizeof line, file); lines++) {
        read_line(&reader, line);
        if (lines == 100 && object->functions.count == 0)
            break;
    }
    fclose(file);
    pc_ranges_sort(&object->functions);
    end_blocks(&object->functions);
    if (landmark && !is_placed)
        pc_object_set_note(object, "the recording has no build id for a kernel of another boot, so "
                                   "its code is shown by address");
    else if (object->functions.count == 0)
        pc_object_set_note(object, "the kernel hides its symbols, so its code is shown by address; "
                                   "set kernel.kptr_restrict to 0, or grant CAP_SYSLOG");
}

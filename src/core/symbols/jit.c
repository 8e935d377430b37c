/* Generated code, from the /tmp/perf-PID.map that a JIT writes: lines of "START SIZE name". */
#include "core/symbols/object.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_line(struct pc_ranges *functions, const char *line)
{
    char *size_text, *name;
    uint64_t start = strtoull(line, &size_text, 16);
    uint64_t size = strtoull(size_text, &name, 16);
    if (size_text == line || name == size_text || !isblank((unsigned char)*name))
        return;
    name += strspn(name, " \t");
    size_t length = strcspn(name, "\r\n");
    struct pc_range range = {.start = start, .end = start + size, .rank = functions->count};
    if (length)
        pc_ranges_add(functions, range, name, length);
}

static bool reuses_addresses(const struct pc_ranges *functions)
{
    for (size_t i = 0; i < functions->count; i++) {
        const struct pc_range *range = &functions->items[i];
        if (range->outer &&
            strcmp(pc_ranges_name(functions, range),
                   pc_ranges_name(functions, &functions->items[range->outer - 1])) != 0)
            return true;
    }
    return false;
}

void pc_load_jit_functions(struct pc_object *object)
{
    int fd = pc_jit_map_open(object);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file) {
        if (fd >= 0)
            close(fd);
        return;
    }
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
        add_line(&object->functions, line);
    free(line);
    fclose(file);
    pc_ranges_sort(&object->functions);
    if (reuses_addresses(&object->functions))
        pc_object_set_note(object,
                           "perf-%u.map gives some addresses several names; the last is shown, "
                           "which may be wrong for early samples",
                           object->inner_pid);
}

/* Generated code, from the /tmp/perf-PID.map that a JIT writes: lines of "START SIZE name". */
#include "core/symbols/object.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* File times and a process's start time are both coarse. */
static const int64_t CLOCK_SLACK = 2000000000;

static FILE *open_process_file(const struct pc_symbols *symbols, uint32_t pid, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/%u/%s", symbols->root, pid, name);
    return fopen(path, "re");
}

bool pc_process_start(const struct pc_symbols *symbols, uint32_t pid, int64_t *start)
{
    FILE *file = open_process_file(symbols, pid, "stat");
    if (!file)
        return false;
    char text[1024];
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);

    /* The twentieth field after the name, in ticks since boot. */
    const char *field = strrchr(text, ')');
    for (int i = 0; field && i < 20; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return false;
    struct timespec real, since_boot;
    clock_gettime(CLOCK_REALTIME, &real);
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    *start = pc_nanoseconds(real) - pc_nanoseconds(since_boot) +
             strtoll(field, NULL, 10) * (1000000000 / sysconf(_SC_CLK_TCK));
    return true;
}

/* The id by which a process knows itself, which differs in a container. */
static unsigned long inner_pid(const struct pc_object *object)
{
    unsigned long pid = object->pid;
    FILE *file = open_process_file(object->symbols, object->pid, "status");
    if (!file)
        return pid;
    for (char line[512]; fgets(line, sizeof line, file);)
        if (strncmp(line, "NSpid:\t", 7) == 0)
            pid = strtoul(strrchr(line, '\t'), NULL, 10);
    fclose(file);
    return pid;
}

static FILE *open_map(struct pc_object *object)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/proc/%u/root/tmp/perf-%lu.map", object->symbols->root,
             object->pid, inner_pid(object));
    int fd = pc_open_regular(path, &status);
    if (fd < 0) {
        snprintf(path, sizeof path, "%s/tmp/perf-%u.map", object->symbols->root, object->pid);
        fd = pc_open_regular(path, &status);
    }
    if (fd < 0) {
        pc_object_set_note(object, "cannot read %s (%s), so generated code is shown by address",
                           path, errno == ENOEXEC ? "not a file" : strerror(errno));
        return NULL;
    }
    FILE *file = NULL;
    if (pc_nanoseconds(status.st_mtim) < object->mapped_at - CLOCK_SLACK)
        pc_object_set_note(
            object, "%s is older than its process, so generated code is shown by address", path);
    else
        file = fdopen(fd, "r");
    if (!file)
        close(fd);
    return file;
}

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
    FILE *file = open_map(object);
    if (!file)
        return;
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
                           object->pid);
}

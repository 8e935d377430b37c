/* What /proc tells of a process while it lives. */
#include "core/symbols/object.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void pc_process_path(const struct pc_symbols *symbols, uint32_t pid, const char *name,
                     char path[PATH_MAX])
{
    /* A recording's pids now belong to others, and no process has 0. */
    snprintf(path, PATH_MAX, "%s/proc/%u/%s", symbols->root, symbols->is_of_a_recording ? 0 : pid,
             name);
}

static FILE *open_process_file(const struct pc_symbols *symbols, uint32_t pid, const char *name)
{
    char path[PATH_MAX];
    pc_process_path(symbols, pid, name, path);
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

uint32_t pc_process_inner_pid(const struct pc_symbols *symbols, uint32_t pid)
{
    FILE *file = open_process_file(symbols, pid, "status");
    if (!file)
        return pid;
    for (char line[512]; fgets(line, sizeof line, file);)
        if (strncmp(line, "NSpid:\t", 7) == 0)
            pid = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
    fclose(file);
    return pid;
}

static enum pc_root compare(const struct pc_symbols *symbols, uint32_t pid, const char *name,
                            const char *own_path)
{
    char path[PATH_MAX];
    struct stat its, own;
    pc_process_path(symbols, pid, name, path);
    if (stat(path, &its) != 0 || stat(own_path, &own) != 0)
        return PC_ROOT_UNKNOWN;
    return pc_same_inode(&its, &own) ? PC_ROOT_OURS : PC_ROOT_OTHER;
}

enum pc_root pc_process_root(const struct pc_symbols *symbols, uint32_t pid)
{
    enum pc_root root = compare(symbols, pid, "root", "/");
    return root == PC_ROOT_OURS ? compare(symbols, pid, "ns/mnt", "/proc/self/ns/mnt") : root;
}

const char *pc_symbols_thread_name(struct pc_symbols *symbols, uint32_t tid)
{
    char path[PATH_MAX], name[64] = "";
    pc_process_path(symbols, tid, "comm", path);
    FILE *file = fopen(path, "re");
    if (file) {
        (void)!fgets(name, sizeof name, file);
        fclose(file);
    }
    const char *answer = pc_symbols_answer(symbols, "%.*s", (int)strcspn(name, "\n"), name);
    return answer ? answer : "";
}

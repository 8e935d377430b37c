#include "available.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

struct cgroup_layout {
    const char *marker; /* what precedes the path in /proc/self/cgroup */
    const char *mount;
    const char *limits[2]; /* the second may be absent */
    const char *usage;
    const char *cache_keys[2]; /* in memory.stat: usage that the kernel can drop */
};

static const struct cgroup_layout CGROUP_LAYOUTS[] = {
    {"0::",
     "/sys/fs/cgroup",
     {"memory.max", "memory.high"},
     "memory.current",
     {"inactive_file ", "active_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     {"memory.limit_in_bytes"},
     "memory.usage_in_bytes",
     {"total_inactive_file ", "total_active_file "}},
};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

uint64_t kernel_read_number(const char *folder, const char *name, const char *key,
                            uint64_t otherwise)
{
    FILE *file = open_in(folder, name);
    if (!file)
        return otherwise;
    uint64_t result = otherwise;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) == 0) {
            char *digits = line + strlen(key), *end;
            uint64_t number = strtoull(digits, &end, 10);
            result = end > digits ? number : otherwise;
            break;
        }
    }
    fclose(file);
    return result;
}

static void tighten(struct kernel_available *available, uint64_t limit, uint64_t used,
                    const char *wording)
{
    uint64_t left = limit > used ? limit - used : 0;
    if (limit != UINT64_MAX && left < available->bytes)
        *available = (struct kernel_available){left, wording};
}

static void apply_cgroup(struct kernel_available *available, const struct cgroup_layout *layout,
                         const char *folder)
{
    for (int i = 0; i < 2 && layout->limits[i]; i++) {
        uint64_t limit = kernel_read_number(folder, layout->limits[i], "", UINT64_MAX);
        /* Version 1 spells "no limit" as a number just under 2^63. */
        if (limit > INT64_MAX / 2)
            continue;
        uint64_t used = kernel_read_number(folder, layout->usage, "", 0);
        uint64_t cache = kernel_read_number(folder, "memory.stat", layout->cache_keys[0], 0) +
                         kernel_read_number(folder, "memory.stat", layout->cache_keys[1], 0);
        tighten(available, limit, used > cache ? used - cache : 0, "under the cgroup's limit");
    }
}

/* Every ancestor's limit binds. In a container, only the mount's own folder may exist. */
static void apply_ancestors(struct kernel_available *available, const struct cgroup_layout *layout,
                            const char *root, char *path)
{
    for (;;) {
        char folder[PATH_MAX];
        if (snprintf(folder, sizeof folder, "%s%s%s", root, layout->mount, path) < PATH_MAX)
            apply_cgroup(available, layout, folder);
        char *slash = strrchr(path, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static void apply_cgroups(struct kernel_available *available, const char *root)
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        for (size_t i = 0; i < sizeof CGROUP_LAYOUTS / sizeof *CGROUP_LAYOUTS; i++) {
            const struct cgroup_layout *layout = &CGROUP_LAYOUTS[i];
            char *marker = strstr(line, layout->marker);
            if (marker)
                apply_ancestors(available, layout, root, marker + strlen(layout->marker));
        }
    }
    fclose(file);
}

static void apply_rlimit(struct kernel_available *available, const char *root, int resource,
                         const char *usage_key, const char *wording)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        tighten(available, limit.rlim_cur,
                kernel_read_number(root, "proc/self/status", usage_key, 0) * 1024, wording);
}

struct kernel_available kernel_available_memory(const char *root)
{
    struct kernel_available available = {UINT64_MAX, ""};
    uint64_t kib = kernel_read_number(root, "proc/meminfo", "MemAvailable:", UINT64_MAX);
    if (kib != UINT64_MAX)
        tighten(&available, kib * 1024, 0, "on this machine");
    apply_cgroups(&available, root);
    apply_rlimit(&available, root, RLIMIT_AS,
                 "VmSize:", "under the address-space limit (ulimit -v)");
    apply_rlimit(&available, root, RLIMIT_DATA, "VmData:", "under the data limit (ulimit -d)");
    return available;
}

/* The named ranges of memory in this process, to which sampled data addresses are attributed. */
#ifndef PC_CORE_REGIONS_H
#define PC_CORE_REGIONS_H

#include <stddef.h>
#include <stdint.h>

enum { PC_MOST_REGIONS = 1024, PC_REGION_NAME_SIZE = 64 };

struct pc_region {
    uint64_t number; /* below PC_MOST_REGIONS; a later region with this number replaces it */
    uint64_t start;
    uint64_t bytes; /* 0 once it is gone */
    char name[PC_REGION_NAME_SIZE];
};

/* These allocate nothing, and any thread may call them. An owner's region replaces its earlier one
 * of the same name. */
void pc_region_declare(const void *owner, const char *name, const void *pointer, size_t bytes);
void pc_regions_forget(const void *owner);

/* How many regions have been left out because PC_MOST_REGIONS were in use. */
uint64_t pc_regions_refused(void);

struct pc_region_watcher {
    void (*changed)(void *context, const struct pc_region *region);
    void *context;
    struct pc_region_watcher *next;
};

/* A new watcher is first told of the regions that exist. */
void pc_regions_watch(struct pc_region_watcher *watcher);
void pc_regions_unwatch(struct pc_region_watcher *watcher);

#endif

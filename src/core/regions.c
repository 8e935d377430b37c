#include "core/regions.h"

#include <pthread.h>
#include <string.h>

struct slot {
    const void *owner; /* null when free */
    struct pc_region region;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot slots[PC_MOST_REGIONS];
static size_t slots_used;
static uint64_t refused;
static struct pc_region_watcher *watchers;

static void announce(const struct pc_region *region)
{
    for (struct pc_region_watcher *watcher = watchers; watcher; watcher = watcher->next)
        watcher->changed(watcher->context, region);
}

static struct slot *slot_for(const void *owner, const char *name)
{
    struct slot *vacant = NULL;
    for (struct slot *slot = slots; slot < slots + slots_used; slot++) {
        if (slot->owner == owner && strncmp(slot->region.name, name, PC_REGION_NAME_SIZE - 1) == 0)
            return slot;
        if (!slot->owner && !vacant)
            vacant = slot;
    }
    if (!vacant && slots_used < PC_MOST_REGIONS)
        vacant = &slots[slots_used++];
    return vacant;
}

void pc_region_declare(const void *owner, const char *name, const void *pointer, size_t bytes)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = slot_for(owner, name);
    if (slot) {
        slot->owner = owner;
        slot->region = (struct pc_region){
            .number = (uint64_t)(slot - slots), .start = (uintptr_t)pointer, .bytes = bytes};
        memcpy(slot->region.name, name, strnlen(name, PC_REGION_NAME_SIZE - 1));
        announce(&slot->region);
    } else {
        refused++;
    }
    pthread_mutex_unlock(&lock);
}

void pc_regions_forget(const void *owner)
{
    pthread_mutex_lock(&lock);
    for (struct slot *slot = slots; slot < slots + slots_used; slot++) {
        if (slot->owner == owner) {
            slot->owner = NULL;
            slot->region.bytes = 0;
            announce(&slot->region);
        }
    }
    pthread_mutex_unlock(&lock);
}

uint64_t pc_regions_refused(void)
{
    pthread_mutex_lock(&lock);
    uint64_t count = refused;
    pthread_mutex_unlock(&lock);
    return count;
}

void pc_regions_watch(struct pc_region_watcher *watcher)
{
    pthread_mutex_lock(&lock);
    watcher->next = watchers;
    watchers = watcher;
    for (struct slot *slot = slots; slot < slots + slots_used; slot++)
        if (slot->owner)
            watcher->changed(watcher->context, &slot->region);
    pthread_mutex_unlock(&lock);
}

void pc_regions_unwatch(struct pc_region_watcher *watcher)
{
    pthread_mutex_lock(&lock);
    struct pc_region_watcher **link = &watchers;
    while (*link && *link != watcher)
        link = &(*link)->next;
    if (*link)
        *link = watcher->next;
    pthread_mutex_unlock(&lock);
}

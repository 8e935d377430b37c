/* pcrun's side of a ledger (preload/ledger.h). */
#ifndef PC_CORE_HEAP_HEAP_H
#define PC_CORE_HEAP_HEAP_H

#include "preload/host.h"

#include <sys/types.h>

struct pc_heap_options {
    const char *library; /* the bytes of the one that is preloaded */
    size_t library_size;
    bool finds_peak, inherits;
    uint64_t periods[PC_HEAP_EVENTS];
    size_t sample_bytes;
};

struct pc_heap {
    struct pc_ledger *ledger;
    size_t size;
    int file;
    pid_t owner;
    unsigned users;
    bool has_no_process; /* so an exec that has not arrived never will */
    bool was_attached;
    uint64_t began, ended; /* when it was first started, and last stopped */
};

/* NULL, with errno set, on failure. Each user closes it. */
struct pc_heap *pc_heap_open(const struct pc_heap_options *options);
struct pc_heap *pc_heap_share(struct pc_heap *heap);
void pc_heap_release(struct pc_heap *heap);

/* Announces the command's own program. */
void pc_heap_expect(struct pc_heap *heap, const char *path);

/* Why the counts are not whole, and the file at fault. It gives an exec that is under way a
 * moment to arrive. */
enum pc_heap_obstacle pc_heap_obstacle(const struct pc_heap *heap, const char **culprit);

/* The library in this process, or NULL until it has been loaded. Loading gives why it failed. */
const struct pc_heap_host *pc_heap_host(void);
const char *pc_heap_load_host(const char *library, size_t size);

#endif

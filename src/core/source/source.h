/* The one interface to anything that counts. A meter drives its sources; see core/source/meter.h.
 */
#ifndef PC_CORE_SOURCE_SOURCE_H
#define PC_CORE_SOURCE_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Windows nest in this order, outermost first, so that a costly reading never falls inside a
 * finer one's window. */
enum pc_layer {
    PC_LAYER_SAMPLER,
    PC_LAYER_USAGE,
    PC_LAYER_DEVICE,
    PC_LAYER_SOFTWARE,
    PC_LAYER_VARIABLE,
    PC_LAYER_HARDWARE_TIMES,
    PC_LAYER_HARDWARE_BY_SYSTEM_CALL,
    PC_LAYER_CLOCK,
    PC_LAYER_HARDWARE_IN_USER_SPACE,
};

#define PC_OPEN_WINDOW UINT64_MAX /* -1, in arithmetic that wraps */
#define PC_CLOSE_WINDOW UINT64_C(1)

struct pc_source {
    /* Adds sign * reading to each of `words`. It must not allocate or touch fresh memory. */
    void (*snapshot)(struct pc_source *source, uint64_t *words, uint64_t sign);
    /* Optional. They run at start and stop, outside every window, and not on suspension. */
    void (*enable)(struct pc_source *source);
    void (*disable)(struct pc_source *source);
    /* Optional, for a source whose words lag behind its snapshots: brings them up to date. */
    void (*settle)(struct pc_source *source);
    /* Optional, for a source that shares its layer: hands the part of its snapshot that can be
     * costly to a new source, of an outer layer and with no words, and returns that. */
    struct pc_source *(*divide)(struct pc_source *source);
    /* Releases the source and its memory. */
    void (*close)(struct pc_source *source);
    size_t word_count;
    enum pc_layer layer;

    /* The meter's. */
    uint64_t *words;
    struct pc_source *inner, *outer;
};

/* Each returns null, with errno set, on failure. */

/* One word: nanoseconds of wall time. */
struct pc_source *pc_clock_source(void);

/* One word: the growth of a variable. */
struct pc_source *pc_variable_source(const volatile uint64_t *variable);

/* Three words: user time, system time and context switches, of the reading thread or else of the
 * whole process and the children it has waited for. */
struct pc_source *pc_usage_source(bool whole_process);

/* The words of a group of one (see group.h), whose value is a level and not a sum: the process's
 * most resident bytes while started. */
struct pc_source *pc_peak_source(void);

#endif

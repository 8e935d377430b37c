/* One perf_event group on one target, as a source. */
#ifndef PC_CORE_SOURCE_GROUP_H
#define PC_CORE_SOURCE_GROUP_H

#include "core/perf.h"
#include "core/source/source.h"

/* Its words; the members' values follow, in the order they were added. A failed read adds the
 * time to the first, which so stays non-zero in any sum or difference of readings that it spoilt.
 */
enum { PC_GROUP_FAILURE, PC_GROUP_ENABLED, PC_GROUP_RUNNING, PC_GROUP_VALUES };

struct pc_group_options {
    struct pc_target target; /* the group closes its cgroup descriptor */
    enum pc_layer layer;     /* PC_LAYER_HARDWARE_IN_USER_SPACE is granted where it is offered */
    bool inherit;
    bool on_exec;       /* the target's exec, and not the first start, enables it */
    bool stays_enabled; /* it holds no counter, so stopping need not disable it */
};

struct pc_source *pc_group_new(struct pc_group_options options, size_t most_members);

/* Returns 0 or an errno value. A refused member leaves the group as it was. */
int pc_group_add(struct pc_source *source, struct perf_event_attr attr, const char *filter,
                 uint64_t *id);

/* Call it once, after the last member. */
void pc_group_finish(struct pc_source *source);

#endif

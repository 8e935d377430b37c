#include "core/source/group.h"

#include "core/clock.h"
#include "core/source/user_read.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* What read() gives. */
struct reading {
    uint64_t member_count, enabled, running;
    struct {
        uint64_t value, id;
    } members[];
};

struct member {
    int fd;
    uint64_t id;
};

struct group {
    struct pc_source source;
    size_t count;
    struct pc_user_event *mapped; /* ends with one that has no page */
    struct pc_user_clock clock;
    struct member *members;
    struct reading *reading;
    size_t room;
    bool awaits_exec;
    struct pc_group_options options;
    pid_t mapper;           /* a fork does not copy the pages */
    struct pc_source times; /* see divide_group */
};

static size_t size_of_reading(size_t members)
{
    const struct reading *reading = NULL;
    return sizeof *reading + members * sizeof *reading->members;
}

/* Adds the times, and the values of the first `count` members. */
static void add_reading(struct group *group, uint64_t *words, uint64_t sign, size_t count)
{
    enum { ATTEMPTS = 1000 };
    struct member *leader = group->members;
    struct reading *reading = group->reading;
    size_t size = size_of_reading(group->count);
    ssize_t got = read(leader->fd, reading, size);
    /* ECHILD: an inherited copy is half built or half gone. */
    for (int i = 0; got < 0 && errno == ECHILD && i < ATTEMPTS; i++) {
        usleep(100);
        got = read(leader->fd, reading, size);
    }
    /* A pinned group that lost its counters reads no bytes. */
    if (got != (ssize_t)size || reading->members[0].id != leader->id) {
        words[PC_GROUP_FAILURE] += pc_now();
        if (!pc_perf_is_event(leader->fd, leader->id))
            leader->fd = -1;
        return;
    }
    words[PC_GROUP_ENABLED] += sign * reading->enabled;
    words[PC_GROUP_RUNNING] += sign * reading->running;
    for (size_t i = 0; i < count; i++)
        words[PC_GROUP_VALUES + i] += sign * reading->members[i].value;
}

static void read_by_system_call(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    struct group *group = (struct group *)source;
    add_reading(group, words, sign, group->count);
}

static inline void add_counts(const struct group *group, uint64_t *words, uint64_t sign)
{
    const struct pc_user_event *event = group->mapped;
    words += PC_GROUP_VALUES;
    pc_user_fence();
    do
        *words++ += sign * pc_user_count(*event, pc_user_counter);
    while ((++event)->page);
    pc_user_fence();
}

static inline bool add_times(const struct group *group, uint64_t *words, uint64_t sign)
{
    uint64_t since, ticks = pc_user_ticks();
    pc_user_keep_order();
    if (!pc_user_clock_since(&group->clock, ticks, &since))
        return false;
    uint64_t enabled = group->clock.enabled + since, running = group->clock.running + since;
    words[PC_GROUP_ENABLED] += sign * enabled;
    words[PC_GROUP_RUNNING] += sign * running;
    return true;
}

/* Not inlined, so that the usual reading does not pay for this function's registers. */
__attribute__((noinline)) static void add_times_afresh(struct group *group, uint64_t *words,
                                                       uint64_t sign)
{
    if (pc_user_clock_set(&group->clock, pc_user_ticks)) {
        words[PC_GROUP_ENABLED] += sign * group->clock.enabled;
        words[PC_GROUP_RUNNING] += sign * group->clock.running;
    } else {
        add_reading(group, words, sign, 0);
    }
}

__attribute__((noinline)) static void open_with_counts(const struct group *group, uint64_t *words)
{
    add_counts(group, words, PC_OPEN_WINDOW);
}

__attribute__((noinline)) static void open_afresh(struct group *group, uint64_t *words)
{
    add_times_afresh(group, words, PC_OPEN_WINDOW);
    open_with_counts(group, words);
}

/* The times are read outside the counts' window, since what they cost varies. */
static void read_in_user_space(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    struct group *group = (struct group *)source;
    if (sign == PC_CLOSE_WINDOW) {
        add_counts(group, words, PC_CLOSE_WINDOW);
        if (!add_times(group, words, PC_CLOSE_WINDOW))
            add_times_afresh(group, words, PC_CLOSE_WINDOW);
    } else if (add_times(group, words, PC_OPEN_WINDOW)) {
        open_with_counts(group, words);
    } else {
        open_afresh(group, words);
    }
}

/* Only the leader is toggled: with PERF_IOC_FLAG_GROUP, members can silently stand still. */
static void enable_group(struct pc_source *source)
{
    struct group *group = (struct group *)source;
    if (!group->awaits_exec && ioctl(group->members[0].fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
        source->words[PC_GROUP_FAILURE] += pc_now();
    group->awaits_exec = false;
}

static void disable_group(struct pc_source *source)
{
    ioctl(((struct group *)source)->members[0].fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void unmap_pages(struct group *group)
{
    for (struct pc_user_event *event = group->mapped; event && event->page; event++) {
        if (group->mapper == getpid())
            munmap((void *)event->page, (size_t)getpagesize());
        event->page = NULL;
    }
}

static void close_cgroup(struct group *group)
{
    if (group->options.target.cgroup >= 0)
        close(group->options.target.cgroup);
    group->options.target.cgroup = -1;
}

static void close_group(struct pc_source *source)
{
    struct group *group = (struct group *)source;
    close_cgroup(group);
    unmap_pages(group);
    for (size_t i = group->count; i-- > 0;)
        pc_perf_close(group->members[i].fd, group->members[i].id);
    free(group->mapped);
    free(group->members);
    free(group->reading);
    free(group);
}

static struct group *group_of_times(struct pc_source *times)
{
    return (struct group *)((char *)times - offsetof(struct group, times));
}

static void read_times(struct pc_source *times, uint64_t *words, uint64_t sign)
{
    struct group *group = group_of_times(times);
    words += group->source.words - times->words;
    if (!add_times(group, words, sign))
        add_times_afresh(group, words, sign);
}

static void read_counts(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    add_counts((struct group *)source, words, sign);
}

static void close_with_times(struct pc_source *times)
{
    close_group(&group_of_times(times)->source);
}

static void leave_to_times(struct pc_source *source)
{
    (void)source;
}

/* A group that is off its counters, as one of a hybrid CPU's always is, needs read() for its
 * times. That must not fall inside another group's window. The outer part is closed last. */
static struct pc_source *divide_group(struct pc_source *source)
{
    struct group *group = (struct group *)source;
    source->snapshot = read_counts;
    source->close = leave_to_times;
    group->times = (struct pc_source){
        .snapshot = read_times, .close = close_with_times, .layer = PC_LAYER_HARDWARE_TIMES};
    return &group->times;
}

struct pc_source *pc_group_new(struct pc_group_options options, size_t most_members)
{
    struct group *group = malloc(sizeof *group);
    if (!group) {
        if (options.target.cgroup >= 0)
            close(options.target.cgroup);
        return NULL;
    }
    *group = (struct group){
        .source = {.snapshot = read_by_system_call,
                   .close = close_group,
                   .word_count = PC_GROUP_VALUES,
                   .layer = options.layer},
        .mapped = calloc(most_members + 1, sizeof *group->mapped),
        .members = calloc(most_members + 1, sizeof *group->members),
        .reading = calloc(1, size_of_reading(most_members)),
        .room = most_members,
        .awaits_exec = options.on_exec,
        .options = options,
    };
    if (!group->mapped || !group->members || !group->reading) {
        close_group(&group->source);
        return NULL;
    }
    return &group->source;
}

int pc_group_add(struct pc_source *source, struct perf_event_attr attr, const char *filter,
                 uint64_t *id)
{
    struct group *group = (struct group *)source;
    bool leads = group->count == 0;
    if (group->count == group->room)
        return E2BIG;

    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
                       PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.inherit = group->options.inherit;
    attr.disabled = leads;
    attr.enable_on_exec = leads && group->options.on_exec;
    attr.pinned &= leads;
    attr.exclusive &= leads;
    if (source->layer == PC_LAYER_HARDWARE_IN_USER_SPACE && !pc_user_request(&attr))
        source->layer = PC_LAYER_HARDWARE_BY_SYSTEM_CALL;

    struct pc_target target = group->options.target;
    target.filter = filter;
    int fd = pc_perf_open(&attr, target, leads ? -1 : group->members[0].fd);
    if (fd < 0)
        return -fd;
    *id = 0;
    ioctl(fd, PERF_EVENT_IOC_ID, id);
    group->members[group->count++] = (struct member){fd, *id};
    source->word_count++;
    return 0;
}

static bool map_pages(struct group *group)
{
    group->mapper = getpid();
    for (size_t i = 0; i < group->count; i++) {
        void *page =
            mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, group->members[i].fd, 0);
        if (page == MAP_FAILED)
            return false;
        group->mapped[i] = pc_user_event_of(page);
        if (!pc_user_offered(page))
            return false;
    }
    return true;
}

void pc_group_finish(struct pc_source *source)
{
    struct group *group = (struct group *)source;
    close_cgroup(group);
    if (source->layer == PC_LAYER_HARDWARE_IN_USER_SPACE) {
        if (map_pages(group)) {
            source->snapshot = read_in_user_space;
            source->divide = divide_group;
            group->clock.page = group->mapped->page;
            group->clock.sequence = PC_USER_CLOCK_UNSET;
        } else {
            unmap_pages(group);
            source->layer = PC_LAYER_HARDWARE_BY_SYSTEM_CALL;
        }
    }
    bool enabled_for_good =
        group->options.stays_enabled &&
        (group->awaits_exec || ioctl(group->members[0].fd, PERF_EVENT_IOC_ENABLE, 0) == 0);
    if (!enabled_for_good) {
        source->enable = enable_group;
        source->disable = disable_group;
    }
}

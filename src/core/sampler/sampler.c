#include "core/sampler/sampler.h"

#include "core/clock.h"
#include "core/collector/wall_clock.h"
#include "core/descriptor.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MARKER_BYTES = 512 << 10 };

#define ALWAYS_SAMPLED                                                                             \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

/* A source that counts nothing: its window is when its thread's leaders are enabled. */
struct gate {
    struct pc_source source;
    struct pc_sampler *sampler;
    int thread;
};

struct pc_sampler *pc_sampler_new(const struct pc_collector_options *options)
{
    struct pc_sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    sampler->owner = getpid();
    sampler->collector = pc_collector_new(options);
    sampler->drain =
        sampler->collector ? pc_drain_new(sampler->collector, &sampler->decoder) : NULL;
    if (!sampler->drain) {
        int error = errno;
        pc_collector_free(sampler->collector);
        free(sampler);
        errno = error;
        return NULL;
    }
    return sampler;
}

static void unmap_rings(struct pc_sampler *sampler)
{
    while (sampler->ring_count > 0)
        pc_ring_unmap(&sampler->rings[--sampler->ring_count]);
    free(sampler->rings);
    sampler->rings = NULL;
}

void pc_sampler_free(struct pc_sampler *sampler)
{
    /* The child of a fork has neither the threads nor the rings. */
    if (!sampler || sampler->owner != getpid())
        return;
    pc_meter_close(&sampler->meter);
    pc_regions_unwatch(&sampler->watcher);
    pc_regions_forget(sampler);
    pc_drain_free(sampler->drain);
    unmap_rings(sampler);
    pc_sampler_keep(sampler, 0);
    free(sampler->descriptors);
    pc_decoder_free(&sampler->decoder);
    pc_collector_free(sampler->collector);
    free(sampler);
}

static bool make_room(struct pc_sampler *sampler)
{
    if (sampler->descriptor_count < sampler->descriptor_capacity)
        return true;
    size_t capacity = (2 * sampler->descriptor_capacity) + 8;
    struct pc_descriptor *grown = reallocarray(sampler->descriptors, capacity, sizeof *grown);
    if (!grown)
        return false;
    sampler->descriptors = grown;
    sampler->descriptor_capacity = capacity;
    return true;
}

int pc_sampler_open(struct pc_sampler *sampler, struct perf_event_attr attr,
                    struct pc_target target, const struct pc_descriptor *leader)
{
    int leader_fd = leader ? leader->fd : -1;
    attr.size = sizeof attr;
    attr.sample_type |= ALWAYS_SAMPLED;
    attr.sample_id_all = 1;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    attr.read_format |=
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (!make_room(sampler))
        return ENOMEM;
    /* A command is no workload of this process. */
    bool is_of_command =
        sampler->descriptor_count > 0 ? sampler->descriptors->awaits_exec : attr.enable_on_exec;
    target.is_shielded = !is_of_command;
    int fd = pc_perf_open(&attr, target, leader_fd);
    if (fd < 0)
        return -fd;

    struct pc_descriptor descriptor = {
        .fd = fd,
        .switched_by = PC_NEVER_SWITCHED,
        .awaits_exec = attr.enable_on_exec,
        .counts_lost = attr.read_format & PC_FORMAT_LOST,
    };
    int error = ioctl(fd, PERF_EVENT_IOC_ID, &descriptor.id) == 0 ? 0 : errno;
    if (!error && !pc_decoder_add_event(&sampler->decoder, &attr, descriptor.id))
        error = ENOMEM;
    if (error) {
        pc_descriptor_close(fd);
        return error;
    }
    sampler->may_flood |= attr.watermark;
    sampler->descriptors[sampler->descriptor_count++] = descriptor;
    return 0;
}

void pc_sampler_keep(struct pc_sampler *sampler, size_t count)
{
    while (sampler->descriptor_count > count) {
        const struct pc_descriptor *last = &sampler->descriptors[--sampler->descriptor_count];
        pc_perf_close(last->fd, last->id);
    }
}

int pc_sampler_map(struct pc_sampler *sampler, size_t count, size_t pages)
{
    unmap_rings(sampler);
    sampler->rings = calloc(count + 1, sizeof *sampler->rings);
    if (!sampler->rings)
        return ENOMEM;
    sampler->ring_count = count + 1;
    int error = pc_ring_map(sampler->rings, -1, MARKER_BYTES / (size_t)sysconf(_SC_PAGESIZE));
    for (size_t i = 0; i < count && !error; i++)
        error = pc_ring_map(&sampler->rings[i + 1], sampler->descriptors[i].fd, pages);
    if (error)
        unmap_rings(sampler);
    return error;
}

int pc_sampler_redirect(struct pc_sampler *sampler, size_t from, size_t to)
{
    const struct pc_descriptor *all = sampler->descriptors;
    return ioctl(all[from].fd, PERF_EVENT_IOC_SET_OUTPUT, all[to].fd) == 0 ? 0 : errno;
}

/* Only leaders are switched: PERF_IOC_FLAG_GROUP leaves members that count nothing. They close in
 * reverse, so that the last one's window lies within all the others. */
static void switch_gate(struct pc_source *source,
                        uint64_t *words, // NOLINT(readability-non-const-parameter): a source's type
                        uint64_t sign)
{
    (void)words;
    const struct gate *gate = (struct gate *)source;
    struct pc_sampler *sampler = gate->sampler;
    struct pc_descriptor *all = sampler->descriptors;
    if (!gate->thread && sampler->meter.thread_count > 0) /* a team's windows are its threads' */
        return;
    uint32_t tid = gate->thread && sampler->markers.tells_of_pauses ? (uint32_t)gettid() : 0;
    if (sign == PC_OPEN_WINDOW) {
        pc_markers_open_window(&sampler->markers, tid);
        for (size_t i = 0; i < sampler->descriptor_count; i++)
            if (all[i].switched_by == gate->thread && !all[i].awaits_exec)
                ioctl(all[i].fd, PERF_EVENT_IOC_ENABLE, 0);
    } else {
        for (size_t i = sampler->descriptor_count; i-- > 0;)
            if (all[i].switched_by == gate->thread)
                ioctl(all[i].fd, PERF_EVENT_IOC_DISABLE, 0);
        pc_markers_close_window(&sampler->markers, tid);
    }
}

void pc_sampler_switch_machine_wide(const struct pc_sampler *sampler, bool is_on)
{
    const struct pc_descriptor *all = sampler->descriptors;
    for (size_t i = 0; i < sampler->descriptor_count; i++)
        if (all[i].is_machine_wide)
            ioctl(all[i].fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void start_gate(struct pc_source *source)
{
    pc_sampler_switch_machine_wide(((struct gate *)source)->sampler, true);
}

static void stop_gate(struct pc_source *source)
{
    pc_sampler_switch_machine_wide(((struct gate *)source)->sampler, false);
}

static void close_gate(struct pc_source *source)
{
    free(source);
}

static bool add_gate(struct pc_sampler *sampler, struct pc_meter *meter, int thread)
{
    struct gate *gate = malloc(sizeof *gate);
    if (!gate)
        return false;
    *gate = (struct gate){
        .source = {.snapshot = switch_gate,
                   .enable = thread ? NULL : start_gate,
                   .disable = thread ? NULL : stop_gate,
                   .close = close_gate,
                   .layer = PC_LAYER_SAMPLER},
        .sampler = sampler,
        .thread = thread,
    };
    pc_meter_add(meter, &gate->source);
    return true;
}

static bool build_meter(struct pc_sampler *sampler, size_t threads)
{
    struct pc_meter *meter = &sampler->meter;
    bool built = add_gate(sampler, meter, 0) && (!threads || pc_meter_add_threads(meter, threads));
    for (size_t i = 0; built && i < threads; i++)
        built = add_gate(sampler, &meter->thread_meters[i], (int)i + 1);
    return built && pc_meter_finish(meter);
}

int pc_sampler_begin(struct pc_sampler *sampler, size_t threads, bool watches_regions)
{
    if (!build_meter(sampler, threads))
        return ENOMEM;
    sampler->markers =
        (struct pc_markers){.ring = sampler->rings,
                            .drain = sampler->drain,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .tells_of_pauses = sampler->collector->options.follows_threads};
    sampler->watcher =
        (struct pc_region_watcher){.changed = pc_markers_region, .context = &sampler->markers};
    if (watches_regions)
        pc_regions_watch(&sampler->watcher);
    return pc_drain_begin(sampler->drain, sampler->rings, sampler->ring_count, sampler->may_flood);
}

int pc_sampler_read(const struct pc_descriptor *leader, struct pc_reading *reading)
{
    enum { COUNT, ENABLED, RUNNING, VALUES };
    uint64_t words[VALUES + (2 * PC_MOST_MEMBERS)];
    if (!pc_perf_is_event(leader->fd, leader->id))
        return EBADF;
    ssize_t size = read(leader->fd, words, sizeof words);
    if (size <= 0)
        return size < 0 ? errno : ENODATA;
    *reading = (struct pc_reading){
        .enabled = words[ENABLED], .running = words[RUNNING], .count = words[COUNT]};
    if (reading->count > PC_MOST_MEMBERS)
        return E2BIG;
    const uint64_t *word = words + VALUES;
    for (size_t i = 0; i < reading->count; i++) {
        reading->values[i] = *word++;
        reading->lost[i] = leader->counts_lost ? *word++ : 0;
    }
    return 0;
}

bool pc_sampler_was_full(const struct pc_sampler *sampler)
{
    for (size_t i = 1; i < sampler->ring_count; i++)
        if (__atomic_load_n(&sampler->rings[i].was_full, __ATOMIC_RELAXED))
            return true;
    return false;
}

struct pc_moment pc_sampler_borrow(struct pc_sampler *sampler)
{
    struct pc_collector *collector = sampler->collector;
    struct pc_moment moment = {.time = pc_now()};
    moment.measured = pc_markers_measured(&sampler->markers, moment.time);
    pc_drain_borrow(sampler->drain, sampler->markers.open_windows > 0 ? moment.time : UINT64_MAX);
    pc_wall_clock_settle(collector, moment.time);
    /* The timeline must reach the end, however early the last sample came. */
    pc_timeline_at(&collector->timeline, moment.measured - collector->earlier);
    return moment;
}

void pc_sampler_begin_anew(struct pc_sampler *sampler, struct pc_moment moment)
{
    pc_collector_begin_anew(sampler->collector, moment.time, moment.measured);
    for (size_t i = 1; i < sampler->ring_count; i++)
        __atomic_store_n(&sampler->rings[i].was_full, false, __ATOMIC_RELAXED);
    sampler->markers.lost = 0;
}

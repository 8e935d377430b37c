#include "core/sampler/drain.h"

#include "core/clock.h"
#include "core/descriptor.h"
#include "core/sampler/scheduling.h"
#include "core/sampler/slabs.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MOST_BACKLOG = 128 << 20, /* past this the rings fill, and the kernel counts what is lost */
    LONGEST_WAIT_MS = 10,     /* a mapped file must be opened before it goes */
    BLIND_WAIT_MS = 5,
    /* A record is stamped before it is written, and a virtual CPU may be stopped in between. */
    LATEST_ARRIVAL_NS = 50 * 1000 * 1000,
    MOST_HELD_BACK = 4 << 20,
    FLOOD_BYTES = 16 << 20,
};

/* What the copier has made ready for the sorter. */
struct delivery {
    struct pc_batch *first, *last;
    size_t bytes;
    uint64_t horizon; /* no record older than this is still to come */
    uint64_t flush;   /* the last request that these batches satisfy */
    bool is_ready, out_of_memory;
};

struct pc_drain {
    struct pc_collector *collector;
    struct pc_order order;
    pthread_mutex_t collector_lock; /* for those two */

    struct pc_ring *rings;
    size_t ring_count;
    struct pollfd *polled; /* the rings, then `bell` */
    int bell;
    int wait_ms;
    struct pc_slabs slabs;
    uint64_t copied_at;
    pthread_t threads[2];
    size_t thread_count;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    struct delivery delivery;
    uint64_t flushes_asked, flushes_done, flush_until;
    bool has_begun, is_closing;
};

static void append(struct delivery *delivery, struct pc_batch *first, struct pc_batch *last)
{
    *(delivery->last ? &delivery->last->next : &delivery->first) = first;
    delivery->last = last;
}

/* Records wait for older ones, but not for longer than it takes a few megabytes to arrive. That is
 * safe, since a mapping is in its ring before any sample that depends on it is stamped. */
static uint64_t time_held_back(size_t bytes, uint64_t elapsed)
{
    double time = bytes > 0 ? (double)elapsed * MOST_HELD_BACK / (double)bytes : LATEST_ARRIVAL_NS;
    return time < LATEST_ARRIVAL_NS ? (uint64_t)time : LATEST_ARRIVAL_NS;
}

static void copy_ring(struct pc_drain *drain, struct pc_ring *ring, struct delivery *copied)
{
    for (size_t waiting = pc_ring_waiting(ring); waiting > 0;) {
        struct pc_batch *batch = pc_slabs_take(&drain->slabs, ring, waiting);
        if (!batch) {
            copied->out_of_memory = true;
            return;
        }
        append(copied, batch, batch);
        copied->bytes += batch->size;
        waiting -= batch->size;
    }
}

static struct delivery copy_rings(struct pc_drain *drain)
{
    struct delivery copied = {0};
    uint64_t now = pc_now();
    for (size_t i = 0; i < drain->ring_count; i++)
        copy_ring(drain, &drain->rings[i], &copied);
    uint64_t held_back = time_held_back(copied.bytes, now - drain->copied_at);
    copied.horizon = now > held_back ? now - held_back : 0;
    drain->copied_at = now;
    return copied;
}

static void wait_for_records(struct pc_drain *drain)
{
    poll(drain->polled, drain->ring_count + 1, drain->wait_ms);
    /* A descriptor whose thread has ended is always ready, yet others may still fill its ring. */
    for (size_t i = 0; i <= drain->ring_count; i++) {
        if (drain->polled[i].revents & (POLLHUP | POLLERR | POLLNVAL)) {
            drain->polled[i].fd = -1;
            drain->wait_ms = BLIND_WAIT_MS;
        }
    }
    eventfd_t rung = 0;
    if (drain->polled[drain->ring_count].revents & POLLIN)
        eventfd_read(drain->bell, &rung);
}

static void *run_copier(void *argument)
{
    struct pc_drain *drain = argument;
    struct delivery *delivery = &drain->delivery;
    pc_run_promptly();
    pthread_mutex_lock(&drain->lock);
    while (!drain->is_closing) {
        if (!drain->has_begun || delivery->bytes > MOST_BACKLOG) {
            pthread_cond_wait(&drain->changed, &drain->lock);
            continue;
        }
        pthread_mutex_unlock(&drain->lock);
        wait_for_records(drain);
        uint64_t flush = __atomic_load_n(&drain->flushes_asked, __ATOMIC_SEQ_CST);
        struct delivery copied = copy_rings(drain);
        pthread_mutex_lock(&drain->lock);
        if (copied.first)
            append(delivery, copied.first, copied.last);
        delivery->bytes += copied.bytes;
        delivery->horizon = copied.horizon;
        delivery->flush = flush;
        delivery->out_of_memory |= copied.out_of_memory;
        delivery->is_ready =
            delivery->first || delivery->out_of_memory || flush != drain->flushes_done;
        if (delivery->is_ready)
            pthread_cond_broadcast(&drain->changed);
    }
    pthread_mutex_unlock(&drain->lock);
    return NULL;
}

/* These cannot wait for their turn. */
static void foresee_mappings(struct pc_drain *drain, const struct pc_batch *batch)
{
    const struct perf_event_header *header = NULL;
    for (size_t at = 0; (header = pc_record_at((const char *)batch->words + at, batch->size - at));
         at += header->size) {
        struct pc_record record;
        if (header->type == PERF_RECORD_MMAP2 && pc_decode(drain->order.decoder, header, &record))
            pc_collector_foresee(drain->collector, &record.mapping);
    }
}

static void sort_and_add(struct pc_drain *drain, const struct delivery *delivery)
{
    struct pc_collector *collector = drain->collector;
    pthread_mutex_lock(&drain->collector_lock);
    collector->out_of_memory |= delivery->out_of_memory;
    for (struct pc_batch *batch = delivery->first, *next = NULL; batch; batch = next) {
        next = batch->next;
        foresee_mappings(drain, batch);
        collector->out_of_memory |= !pc_order_add(&drain->order, batch);
    }
    pc_order_release(&drain->order, delivery->horizon, pc_collect, collector);
    collector->counts.malformed += drain->order.malformed;
    drain->order.malformed = 0;
    pthread_mutex_unlock(&drain->collector_lock);
}

static void *run_sorter(void *argument)
{
    struct pc_drain *drain = argument;
    pc_run_patiently();
    pthread_mutex_lock(&drain->lock);
    while (!drain->is_closing) {
        if (!drain->delivery.is_ready) {
            pthread_cond_wait(&drain->changed, &drain->lock);
            continue;
        }
        struct delivery taken = drain->delivery;
        if (taken.flush != drain->flushes_done)
            taken.horizon = drain->flush_until;
        drain->delivery = (struct delivery){0};
        pthread_cond_broadcast(&drain->changed);
        pthread_mutex_unlock(&drain->lock);
        sort_and_add(drain, &taken);
        pthread_mutex_lock(&drain->lock);
        drain->flushes_done = taken.flush;
        pthread_cond_broadcast(&drain->changed);
    }
    pthread_mutex_unlock(&drain->lock);
    return NULL;
}

static int start_thread(struct pc_drain *drain, void *(*run)(void *), const char *name)
{
    pthread_t *thread = &drain->threads[drain->thread_count];
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, drain);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return error;
    drain->thread_count++;
    pthread_setname_np(*thread, name);
    pc_keep_off_a_pinned_cpu(*thread);
    return 0;
}

struct pc_drain *pc_drain_new(struct pc_collector *collector, const struct pc_decoder *decoder)
{
    struct pc_drain *drain = malloc(sizeof *drain);
    if (!drain)
        return NULL;
    *drain =
        (struct pc_drain){.collector = collector,
                          .order = {.decoder = decoder},
                          .wait_ms = LONGEST_WAIT_MS,
                          .collector_lock = PTHREAD_MUTEX_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .bell = pc_descriptor_set_aside(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))};
    int error =
        drain->bell < 0 ? errno : start_thread(drain, run_copier, PC_OWN_THREAD_PREFIX "drain");
    if (!error)
        error = start_thread(drain, run_sorter, PC_OWN_THREAD_PREFIX "tally");
    if (error) {
        pc_drain_free(drain);
        errno = error;
        return NULL;
    }
    return drain;
}

static void announce(struct pc_drain *drain, bool *flag)
{
    pthread_mutex_lock(&drain->lock);
    *flag = true;
    pthread_cond_broadcast(&drain->changed);
    pthread_mutex_unlock(&drain->lock);
}

int pc_drain_begin(struct pc_drain *drain, struct pc_ring *rings, size_t count, bool may_flood)
{
    drain->polled = calloc(count + 1, sizeof *drain->polled);
    if (!drain->polled)
        return ENOMEM;
    for (size_t i = 0; i <= count; i++)
        drain->polled[i] =
            (struct pollfd){.fd = i < count ? rings[i].fd : drain->bell, .events = POLLIN};
    if (may_flood)
        pc_slabs_prepare(&drain->slabs, FLOOD_BYTES);
    drain->rings = rings;
    drain->ring_count = count;
    announce(drain, &drain->has_begun);
    return 0;
}

void pc_drain_wake(struct pc_drain *drain)
{
    eventfd_write(drain->bell, 1);
}

void pc_drain_borrow(struct pc_drain *drain, uint64_t until)
{
    pthread_mutex_lock(&drain->lock);
    drain->flush_until = until;
    uint64_t flush = __atomic_add_fetch(&drain->flushes_asked, 1, __ATOMIC_SEQ_CST);
    pc_drain_wake(drain);
    while (drain->flushes_done != flush)
        pthread_cond_wait(&drain->changed, &drain->lock);
    pthread_mutex_unlock(&drain->lock);
    pthread_mutex_lock(&drain->collector_lock);
}

void pc_drain_return(struct pc_drain *drain)
{
    pthread_mutex_unlock(&drain->collector_lock);
}

uint64_t pc_drain_cpu_time(const struct pc_drain *drain)
{
    uint64_t total = 0;
    for (size_t i = 0; i < drain->thread_count; i++) {
        clockid_t clock = 0;
        struct timespec used;
        if (pthread_getcpuclockid(drain->threads[i], &clock) == 0 &&
            clock_gettime(clock, &used) == 0)
            total += ((uint64_t)used.tv_sec * 1000000000U) + (uint64_t)used.tv_nsec;
    }
    return total;
}

void pc_drain_free(struct pc_drain *drain)
{
    if (!drain)
        return;
    announce(drain, &drain->is_closing);
    if (drain->bell >= 0)
        pc_drain_wake(drain);
    for (size_t i = 0; i < drain->thread_count; i++)
        pthread_join(drain->threads[i], NULL);
    for (struct pc_batch *batch = drain->delivery.first, *next = NULL; batch; batch = next) {
        next = batch->next;
        pc_batch_free(batch);
    }
    pc_order_free(&drain->order);
    pc_slabs_free(&drain->slabs);
    if (drain->bell >= 0)
        pc_descriptor_close(drain->bell);
    free(drain->polled);
    free(drain);
}

/* Stands between a program and perf_event. A cpu-clock event backs each of the model's, so
 * descriptors, inheritance and rings are the kernel's own; readings are rewritten. */
#undef _FORTIFY_SOURCE
#include "model.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1 << 20, STEADY_TICKS = 1000000 };

static struct events all;
static struct event *by_descriptor[MOST_DESCRIPTORS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Not through dlsym, which a sanitizer's start and a signal handler cannot bear. */
static long kernel(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

static struct event *event_at(long fd)
{
    return fd >= 0 && fd < MOST_DESCRIPTORS ? by_descriptor[fd] : NULL;
}

static void write_log(const char *call, const struct event *event, int error)
{
    char path[PATH_MAX], line[512];
    const struct perf_event_attr *a = &event->attr;
    (void)snprintf(path, sizeof path, "%s/log", model_root());
    int length = snprintf(
        line, sizeof line,
        "%s error=%d pmu=%d type=%u config=%#llx config1=%#llx leads=%d leader=%#llx period=%llu "
        "precise_ip=%d exclude_user=%d exclude_kernel=%d exclude_hv=%d exclude_guest=%d "
        "exclude_host=%d inherit=%d sample_type=%#llx\n",
        call, error, event->pmu ? (int)event->pmu->type : 0, a->type, a->config, a->config1,
        event->leader == event, event->leader->attr.config, a->sample_period, (int)a->precise_ip,
        (int)a->exclude_user, (int)a->exclude_kernel, (int)a->exclude_hv, (int)a->exclude_guest,
        (int)a->exclude_host, (int)a->inherit, a->sample_type);
    long fd = kernel(SYS_open, (long)path, O_WRONLY | O_APPEND | O_CREAT, 0600, 0, 0, 0);
    kernel(SYS_write, fd, (long)line, length, 0, 0, 0);
    kernel(SYS_close, fd, 0, 0, 0, 0, 0);
}

static size_t running_word(uint64_t format)
{
    return format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 2 : 1;
}

static void advance(struct event *leader, uint64_t running)
{
    if (running <= leader->seen)
        return;
    double share = model_share(leader, &all), passed = (double)(running - leader->seen);
    leader->running += (uint64_t)(passed * share);
    leader->ticks += (uint64_t)((model_machine()->is.is_steady ? STEADY_TICKS : passed) * share);
    leader->seen = running;
}

/* Books the time so far, before the groups that compete change. */
static void settle(void)
{
    static uint64_t words[4 * MOST_EVENTS];
    for (size_t i = 0; i < all.count; i++) {
        struct event *event = all.at[i];
        uint64_t format = event->attr.read_format;
        if (event->leader == event && event->is_enabled &&
            format & PERF_FORMAT_TOTAL_TIME_RUNNING &&
            kernel(SYS_read, event->fd, (long)words, sizeof words, 0, 0, 0) > 0)
            advance(event, words[running_word(format)]);
    }
}

/* A group that can never run takes no samples. */
static void silence_if_starved(const struct event *leader)
{
    bool is_starved = !model_can_run(leader, &all);
    for (size_t i = 0; i < all.count; i++) {
        struct event *event = all.at[i];
        uint64_t period = event->attr.sample_period;
        if (event->leader != leader || !period || event->is_silenced == is_starved)
            continue;
        period = is_starved ? UINT64_C(1) << 60 : event->attr.freq ? 1000000000 / period : period;
        kernel(SYS_ioctl, event->fd, PERF_EVENT_IOC_PERIOD, (long)&period, 0, 0, 0);
        event->is_silenced = is_starved;
    }
}

static struct perf_event_attr backing_of(const struct event *event)
{
    struct perf_event_attr attr = event->attr;
    attr.size = sizeof attr;
    if (event->pmu) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_CPU_CLOCK;
        attr.config1 = attr.config2 = 0;
        attr.precise_ip = attr.exclude_user = 0;
        attr.exclude_kernel = attr.exclude_hv = 1;
    }
    return attr;
}

static long open_event(const struct perf_event_attr *asked, int pid, int cpu, int group, long flags)
{
    struct event *event = calloc(1, sizeof *event);
    if (!event || all.count == MOST_EVENTS)
        abort();
    size_t size = asked->size ? asked->size : PERF_ATTR_SIZE_VER0;
    memcpy(&event->attr, asked, size < sizeof *asked ? size : sizeof *asked);
    event->leader = event_at(group) ? event_at(group) : event;
    event->pid = pid == 0 ? gettid() : pid;
    event->cpu = event->backing_cpu = cpu;
    event->is_enabled = !asked->disabled || asked->enable_on_exec;
    bool is_real = asked->type == PERF_TYPE_SOFTWARE || asked->type == PERF_TYPE_TRACEPOINT ||
                   asked->type == PERF_TYPE_BREAKPOINT;
    int error = is_real ? 0 : model_admit(event, &all);
    /* An event of one kind of core runs only while its thread is there. */
    if (cpu < 0 && event->leader != event)
        event->backing_cpu = event->leader->backing_cpu;
    else if (cpu < 0 && event->pmu)
        event->backing_cpu = (int)event->pmu->cpu;
    struct perf_event_attr attr = backing_of(event);
    long fd =
        error ? -1
              : kernel(SYS_perf_event_open, (long)&attr, pid, event->backing_cpu, group, flags, 0);
    error = error || fd >= 0 ? error : errno;
    if (!is_real)
        write_log("open", event, error);
    if (error || fd >= MOST_DESCRIPTORS) {
        free(event);
        errno = error;
        return fd;
    }
    event->fd = (int)fd;
    event->references = 1;
    by_descriptor[fd] = all.at[all.count++] = event;
    silence_if_starved(event->leader);
    return fd;
}

/* Samples carry the backing clock's values, so a group that samples must read the same. */
static void rewrite(struct event *event, uint64_t *words)
{
    struct event *leader = event->leader;
    uint64_t format = event->attr.read_format;
    bool is_group = format & PERF_FORMAT_GROUP, samples = false;
    if (!(format & PERF_FORMAT_TOTAL_TIME_RUNNING))
        return;
    advance(leader, words[running_word(format)]);
    words[running_word(format)] = leader->running;
    for (size_t i = 0; i < all.count; i++)
        samples |= all.at[i]->leader == leader && all.at[i]->attr.sample_period;
    uint64_t *value = is_group ? words + running_word(format) + 1 : words;
    for (size_t i = 0; i < all.count; i++) {
        const struct event *member = all.at[i];
        if (is_group ? member->leader != leader : member != event)
            continue;
        if (member->pmu && !samples)
            *value = leader->ticks * model_rate(member) / 1000;
        else if (leader->running == 0)
            *value = 0;
        value += 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
    }
}

static void forget(struct event *event)
{
    settle();
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (all.at[i] == event)
            continue;
        if (all.at[i]->leader == event)
            all.at[i]->leader = all.at[i];
        all.at[kept++] = all.at[i];
    }
    all.count = kept;
    silence_if_starved(event->leader);
    free(event);
}

long syscall(long number, ...)
{
    long a[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(list, long);
    va_end(list);
    if (number != SYS_perf_event_open)
        return kernel(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    pthread_mutex_lock(&lock);
    long fd = open_event((const void *)a[0], (int)a[1], (int)a[2], (int)a[3], a[4]);
    pthread_mutex_unlock(&lock);
    return fd;
}

ssize_t read(int fd, void *buffer, size_t size)
{
    struct event *event = event_at(fd);
    ssize_t got = kernel(SYS_read, fd, (long)buffer, (long)size, 0, 0, 0);
    if (!event || got <= 0)
        return got;
    pthread_mutex_lock(&lock);
    rewrite(event, buffer);
    if (event->attr.pinned && event->seen && model_share(event, &all) == 0)
        got = 0;
    pthread_mutex_unlock(&lock);
    return got;
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    long argument = va_arg(list, long);
    va_end(list);
    struct event *event = event_at(fd);
    int result = (int)kernel(SYS_ioctl, fd, (long)request, argument, 0, 0, 0);
    if (event && (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)) {
        pthread_mutex_lock(&lock);
        settle();
        event->is_enabled = request == PERF_EVENT_IOC_ENABLE;
        pthread_mutex_unlock(&lock);
    }
    return result;
}

/* pcrun moves its descriptors out of a workload's way. */
int fcntl(int fd, int command, ...)
{
    va_list list;
    va_start(list, command);
    long argument = va_arg(list, long);
    va_end(list);
    struct event *event = event_at(fd);
    int result = (int)kernel(SYS_fcntl, fd, command, argument, 0, 0, 0);
    if (event && result >= 0 && (command == F_DUPFD || command == F_DUPFD_CLOEXEC)) {
        by_descriptor[result] = event;
        event->fd = result;
        event->references++;
    }
    return result;
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

int close(int fd)
{
    struct event *event = event_at(fd);
    if (event) {
        pthread_mutex_lock(&lock);
        by_descriptor[fd] = NULL;
        if (--event->references == 0)
            forget(event);
        pthread_mutex_unlock(&lock);
    }
    return (int)kernel(SYS_close, fd, 0, 0, 0, 0, 0);
}

/* The page offers no rdpmc, but the log shows who would have used it. */
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    const struct event *event = event_at(fd);
    if (event && event->pmu)
        write_log("map", event, 0);
    return (void *)kernel(SYS_mmap, (long)address, (long)size, protection, flags, fd, offset);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
    __attribute__((alias("mmap")));

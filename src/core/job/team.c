#include "core/job/team.h"

#include "core/clock.h"
#include "core/job/crash.h"
#include "core/job/evictor.h"
#include "core/job/guard.h"
#include "core/runner.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum order { SET_UP, RUN, CONCLUDE, TEAR_DOWN };
enum { MOST_CPUS = 8192 };

/* One thread's share of a run. Suspended blocks do not count towards how long it lasted. */
struct stint {
    uint64_t began, lasted, suspensions;
};

struct member {
    _Alignas(128) struct pc_job job;
    struct pc_team *team;
    pthread_t thread;
    sem_t has_order;
    int tid;
    struct stint stint;
};

struct pc_team {
    struct member *members;
    struct stint *stints; /* room to sort them in */
    size_t count;
    bool shares_cpus;
    const struct pc_evictor *evictor;
    enum order order;
    struct pc_meter *thread_meters;
    uint64_t n;
    atomic_size_t arrived, running;
    sem_t done;
};

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

/* Waking from sleep takes too long, and too unevenly, to be the starting gun. */
static void wait_for_the_others(struct pc_team *team)
{
    atomic_fetch_add(&team->arrived, 1);
    while (atomic_load(&team->arrived) < team->count)
        sched_yield();
    if (team->shares_cpus)
        return;
    /* A thread that yielded may have lost its CPU to another process for a whole time slice. */
    const uint64_t patience = 20000000, since = pc_now();
    atomic_fetch_add(&team->running, 1);
    while (atomic_load(&team->running) < team->count)
        if (pc_now() - since > patience)
            sched_yield();
}

static uint64_t time_counted(const struct pc_meter *meter)
{
    for (const struct pc_source *source = meter->outermost; source; source = source->inner)
        if (source->layer == PC_LAYER_CLOCK)
            return source->words[0];
    return 0;
}

PC_RUNNER static void run_member(struct pc_job *job, struct pc_meter *meter, uint64_t n)
{
    struct member *member = (struct member *)job;
    struct pc_team *team = member->team;
    if (team->evictor)
        pc_evict(team->evictor);
    if (!meter) {
        wait_for_the_others(team);
        pc_job_run_alone(job, n);
        return;
    }
    uint64_t time = time_counted(meter), suspensions = meter->words[PC_METER_SUSPENSIONS];
    wait_for_the_others(team);
    member->stint.began = pc_now();
    pc_measure_alone(meter, job, n);
    member->stint.lasted = time_counted(meter) - time;
    member->stint.suspensions = meter->words[PC_METER_SUSPENSIONS] - suspensions;
}

static void conclude_member(struct pc_job *job, struct pc_meter *meter, uint64_t n)
{
    (void)meter;
    (void)n;
    pc_job_conclude_alone(job);
}

static void *serve(void *argument)
{
    struct member *member = argument;
    struct pc_spare_stack spare;
    pc_crash_use_stack(&spare);
    member->tid = gettid();
    for (enum order order = SET_UP; order != TEAR_DOWN;) {
        take(&member->has_order);
        const struct pc_team *team = member->team;
        struct pc_meter *meters = team->thread_meters;
        order = team->order;
        if (order == SET_UP)
            pc_guard_setup(&member->job);
        else if (order == RUN)
            pc_guard(run_member, &member->job, meters ? &meters[member - team->members] : NULL,
                     team->n);
        else if (order == CONCLUDE)
            pc_guard(conclude_member, &member->job, NULL, 0);
        else
            pc_guard_teardown(&member->job);
        sem_post(&member->team->done);
    }
    return NULL;
}

static void alert_members(struct pc_job *job)
{
    for (size_t i = 0; i < job->team->count; i++)
        pc_guard_alert(job->team->members[i].tid);
}

/* Orders the newest thread. */
static void order_last(struct pc_job *job, enum order order)
{
    struct pc_team *team = job->team;
    struct pc_guard guard;
    pc_guard_enter(&guard, job);
    team->order = order;
    sem_post(&team->members[team->count - 1].has_order);
    take(&team->done);
    pc_guard_leave(&guard);
}

static void collect_failure(struct pc_job *job, const struct pc_job *copy)
{
    if (copy->failed && !job->failed) {
        job->failed = true;
        memcpy(job->failure, copy->failure, sizeof job->failure);
    }
}

static int start_thread(struct member *member, int cpu)
{
    cpu_set_t set[MOST_CPUS / CPU_SETSIZE];
    CPU_ZERO_S(sizeof set, set);
    CPU_SET_S((size_t)cpu, sizeof set, set);

    /* Requests to stop are the main thread's to hear. */
    sigset_t unheard;
    sigemptyset(&unheard);
    sigaddset(&unheard, SIGINT);
    sigaddset(&unheard, SIGTERM);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof set, set);
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &unheard, &before);
    int error = pthread_create(&member->thread, &attributes, serve, member);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

static bool has_repeats(const int *cpus, size_t count)
{
    cpu_set_t set[MOST_CPUS / CPU_SETSIZE];
    CPU_ZERO_S(sizeof set, set);
    for (size_t i = 0; i < count; i++)
        CPU_SET_S((size_t)cpus[i], sizeof set, set);
    return (size_t)CPU_COUNT_S(sizeof set, set) < count;
}

int pc_team_setup(struct pc_job *job, const int *cpus, size_t count)
{
    struct pc_job model = *job;
    struct pc_team *team = job->team = calloc(1, sizeof *team);
    if (!team)
        return ENOMEM;
    sem_init(&team->done, 0, 0);
    team->members = aligned_alloc(_Alignof(struct member), count * sizeof *team->members);
    team->stints = calloc(count, sizeof *team->stints);
    if (!team->members || !team->stints)
        return ENOMEM;
    team->shares_cpus = has_repeats(cpus, count);
    team->evictor = job->evictor;

    job->ask_to_return = alert_members;
    model.evictor = NULL;
    model.context.threads = (uint32_t)count;
    while (team->count < count && !job->failed && !job->is_cut_short) {
        struct member *member = &team->members[team->count];
        model.context.thread = (uint32_t)team->count;
        *member = (struct member){.job = model, .team = team};
        sem_init(&member->has_order, 0, 0);
        int error = start_thread(member, cpus[team->count]);
        if (error)
            return error;
        team->count++;
        order_last(job, SET_UP);
        collect_failure(job, &member->job);
    }
    return 0;
}

/* Last first, so that thread 0 can free what they all share. */
void pc_team_teardown(struct pc_job *job)
{
    struct pc_team *team = job->team;
    if (!team)
        return;
    while (team->count > 0) {
        order_last(job, TEAR_DOWN);
        struct member *member = &team->members[--team->count];
        pthread_join(member->thread, NULL);
        collect_failure(job, &member->job);
    }
    free(team->members);
    free(team->stints);
    free(team);
    job->team = NULL;
}

void pc_team_conclude(struct pc_job *job)
{
    struct pc_team *team = job->team;
    team->order = CONCLUDE;
    for (size_t i = 0; i < team->count; i++)
        sem_post(&team->members[i].has_order);
    for (size_t i = 0; i < team->count; i++)
        take(&team->done);
    for (size_t i = 0; i < team->count; i++)
        collect_failure(job, &team->members[i].job);
}

size_t pc_team_size(const struct pc_team *team)
{
    return team->count;
}

const struct pc_job *pc_team_job(const struct pc_team *team, size_t index)
{
    return &team->members[index].job;
}

int pc_team_tid(const struct pc_team *team, size_t index)
{
    return team->members[index].tid;
}

static int by_beginning(const void *left, const void *right)
{
    const struct stint *a = left, *b = right;
    return (a->began > b->began) - (a->began < b->began);
}

/* A wait between one thread's end and another's start is the scheduler's, and is left out. */
static void add_team_time(struct pc_team *team, struct pc_meter *meter)
{
    for (size_t i = 0; i < team->count; i++)
        team->stints[i] = team->members[i].stint;
    qsort(team->stints, team->count, sizeof *team->stints, by_beginning);

    const struct stint *longest = team->stints;
    uint64_t reached = 0;
    for (const struct stint *s = team->stints; s < team->stints + team->count; s++) {
        uint64_t from = s->began > reached ? s->began : reached, end = s->began + s->lasted;
        if (end > from) {
            meter->words[PC_METER_TEAM_TIME] += end - from;
            reached = end;
        }
        longest = s->lasted > longest->lasted ? s : longest;
    }
    /* So that their cost is taken off this time, as it is off each thread's. */
    meter->words[PC_METER_SUSPENSIONS] += longest->suspensions;
}

static void run_together(struct pc_job *job, struct pc_meter *meter, uint64_t n)
{
    struct pc_team *team = job->team;
    team->order = RUN;
    team->thread_meters = meter && meter->thread_count == team->count ? meter->thread_meters : NULL;
    team->n = n;
    atomic_store(&team->arrived, 0);
    atomic_store(&team->running, 0);

    if (meter) {
        meter->words[PC_METER_MEASURES]++;
        pc_meter_start(meter);
    }
    for (size_t i = 0; i < team->count; i++) {
        team->members[i].job.context.seed = job->context.seed;
        sem_post(&team->members[i].has_order);
    }
    for (size_t i = 0; i < team->count; i++)
        take(&team->done);
    if (meter)
        pc_meter_stop(meter);

    if (meter && team->thread_meters)
        add_team_time(team, meter);
    for (size_t i = 0; i < team->count; i++)
        collect_failure(job, &team->members[i].job);
}

/* Cold iterations each have a barrier, or one thread would be evicting while another works. */
void pc_team_run(struct pc_job *job, struct pc_meter *meter, uint64_t n)
{
    if (!job->team->evictor) {
        run_together(job, meter, n);
        return;
    }
    while (n-- && !job->failed && !job->is_cut_short)
        run_together(job, meter, 1);
}

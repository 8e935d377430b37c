/* The division of threads' lifetimes into states, on records whose times are known exactly. */
#include "check.h"
#include "core/collector/collector.h"
#include "core/collector/fields.h"
#include "core/collector/wall_clock.h"

#include <string.h>

enum { TICKS = 1, OWN_WAKES, ALL_WAKES, PERIOD = 100, PID = 10, MILLISECOND = 1000000 };

static struct pc_collector *collector;

static void collect(struct pc_record record)
{
    pc_collect(collector, &record);
}

/* One running thread, whose time is measured from 1000. */
static void begin(void)
{
    pc_collector_free(collector);
    collector = pc_collector_new(&(struct pc_collector_options){.columns = 1,
                                                                .memory = 4096,
                                                                .most_stacks = 100,
                                                                .slice_length = 1000,
                                                                .most_slices = 8,
                                                                .follows_threads = true,
                                                                .follows_new_threads = true});
    pc_table_append(&collector->fields, &(struct pc_field_place){.offset = 0, .size = 4});
    pc_table_append(&collector->fields, &(struct pc_field_place){.offset = 4, .size = 4});
    struct pc_stream stream = {.id = TICKS, .purpose = PC_FOR_RUNNING, .origins = {PC_FROM_PERIOD}};
    pc_collector_add_stream(collector, &stream);
    pc_collector_add_stream(
        collector,
        &(struct pc_stream){.id = OWN_WAKES, .purpose = PC_FOR_OWN_WAKES, .field_count = 2});
    pc_collector_add_stream(
        collector,
        &(struct pc_stream){.id = ALL_WAKES, .purpose = PC_FOR_ALL_WAKES, .field_count = 2});
    collector->followed.stream = stream;
    collector->followed.period = PERIOD;
    collector->followed.is_timed = true;
    pc_follow_found(collector, &(struct pc_found_thread){.pid = PID, .tid = PID, .kernel_id = 77});
    collect((struct pc_record){PC_RECORD_RESUME, .unspent = 1000, .time = 1000});
}

static void leave(uint32_t tid, uint64_t time, bool is_preempted)
{
    collect((struct pc_record){PERF_RECORD_SWITCH, .switched = {tid, 0, true, is_preempted},
                               .time = time});
}

static void enter(uint32_t tid, uint64_t time)
{
    collect((struct pc_record){PERF_RECORD_SWITCH, .switched = {.tid = tid}, .time = time});
}

static void tick(uint64_t time)
{
    collect((struct pc_record){
        PERF_RECORD_SAMPLE,
        .sample = {.id = TICKS, .pid = PID, .tid = PID, .time = time, .period = PERIOD}});
}

static void wake(uint64_t stream, uint32_t waker, uint32_t flags, uint64_t time)
{
    const uint32_t raw[] = {flags, 77};
    collect((struct pc_record){PERF_RECORD_SAMPLE, .sample = {.id = stream,
                                                              .pid = PID,
                                                              .tid = waker,
                                                              .time = time,
                                                              .raw = raw,
                                                              .raw_size = sizeof raw}});
}

static void start_thread(uint32_t tid, uint64_t time)
{
    collect((struct pc_record){PERF_RECORD_FORK, .task = {PID, PID, tid, PID}, .time = time});
}

static uint32_t tid_of(uint32_t row)
{
    const uint64_t *serial = pc_table_item(&collector->sampled_threads, row);
    return ((const struct pc_thread *)pc_table_item(&collector->spaces.threads, *serial))->tid;
}

/* With a waker of 0, whoever that was. */
static uint64_t time_in(uint32_t tid, const char *state, uint32_t waker)
{
    const struct pc_profile *profile = &collector->profile;
    uint64_t time = 0;
    for (uint32_t number = 1; number <= profile->tables[PC_SUMS].count; number++) {
        const struct pc_sum_row *sum = pc_profile_row(profile, PC_SUMS, number);
        const struct pc_waker_row *woke =
            sum->key.waker ? pc_profile_row(profile, PC_WAKERS, sum->key.waker) : NULL;
        if (tid_of(sum->key.thread) == tid && (!waker || (woke && tid_of(woke->thread) == waker)) &&
            strcmp(pc_text(&profile->tables[PC_TEXTS], sum->key.state), state) == 0)
            time += sum->figures[PC_FIGURE_WEIGHT];
    }
    return time;
}

static void states_add_up_to_a_lifetime(void)
{
    begin();
    tick(1120);
    leave(PID, 1150, true);
    enter(PID, 1200);
    leave(PID, 1230, false);
    start_thread(11, 1220);
    enter(11, 1300);
    wake(OWN_WAKES, 11, 0, 4000);
    wake(ALL_WAKES, 11, 0, 4001);
    collect((struct pc_record){PERF_RECORD_EXIT, .task = {PID, PID, 11, PID}, .time = 4100});
    enter(PID, 4500);
    pc_wall_clock_settle(collector, 5000);
    CHECK_EQUAL(time_in(PID, "running", 0), 150 + 30 + 500);
    CHECK_EQUAL(time_in(PID, "ready", 0), 50 + 500);
    CHECK_EQUAL(time_in(PID, "sleeping", 11), 2770);
    CHECK_EQUAL(time_in(11, "ready", 0), 80);
    CHECK_EQUAL(time_in(11, "running", 0), 2800);
    CHECK_EQUAL(collector->weights[0], 4000 + 2880);
    for (uint64_t time = 1000; time < 3000; time += 1000)
        CHECK_EQUAL(pc_timeline_at(&collector->timeline, time)[PC_FIGURE_WEIGHT], 2000);
}

static void an_interrupt_is_no_thread(void)
{
    begin();
    start_thread(11, 1000);
    leave(PID, 1000, false);
    wake(OWN_WAKES, 11, 0x08, 2000);
    wake(ALL_WAKES, 11, 0x08, 2000);
    CHECK_EQUAL(time_in(PID, "sleeping", 0), 1000);
    CHECK_EQUAL(time_in(PID, "sleeping", 11), 0);
}

static void a_thread_that_is_woken_as_it_leaves_is_ready(void)
{
    begin();
    wake(ALL_WAKES, 99, 0, 1990);
    leave(PID, 2000, false);
    enter(PID, 3000);
    wake(ALL_WAKES, 99, 0, 3100);
    leave(PID, 3000 + MILLISECOND, false);
    enter(PID, 5000 + MILLISECOND);
    CHECK_EQUAL(time_in(PID, "ready", 0), 1000);
    CHECK_EQUAL(time_in(PID, "sleeping", 0), 2000);
}

static void a_thread_that_was_found_runnable_may_have_been_ready(void)
{
    begin();
    enter(PID, 1700);
    pc_wall_clock_settle(collector, 2000);
    CHECK_EQUAL(time_in(PID, "ready", 0), 700);
    CHECK_EQUAL(time_in(PID, "running", 0), 300);
}

static void pauses_are_left_out_of_a_wait(void)
{
    begin();
    leave(PID, 1100, false);
    collect((struct pc_record){PC_RECORD_PAUSE, .time = 1500});
    collect((struct pc_record){PC_RECORD_RESUME, .unspent = 8500, .time = 9000});
    collect((struct pc_record){PC_RECORD_PAUSE, .time = 9200});
    enter(PID, 9900);
    pc_wall_clock_settle(collector, 20000);
    CHECK_EQUAL(time_in(PID, "sleeping", 0), 400 + 200);
    CHECK_EQUAL(collector->weights[0], 700);
}

static void a_lost_switch_loses_no_time(void)
{
    begin();
    leave(PID, 1100, false);
    tick(3000);
    pc_wall_clock_settle(collector, 3500);
    CHECK_EQUAL(time_in(PID, "running", 0), 600);
    CHECK_EQUAL(collector->weights[0], 2500);
}

static void a_thread_that_calls_exec_takes_the_first_ones_place(void)
{
    begin();
    start_thread(11, 1000);
    collect((struct pc_record){PERF_RECORD_EXIT, .task = {PID, PID, PID, PID}, .time = 2000});
    collect(
        (struct pc_record){PERF_RECORD_COMM, .name = {PID, PID, true, "new", false}, .time = 2100});
    pc_wall_clock_settle(collector, 9000);
    CHECK_EQUAL(collector->weights[0], 1000 + 1100 + 6900);
}

static void a_wait_goes_on_in_the_next_profile(void)
{
    begin();
    start_thread(11, 1000);
    pc_wall_clock_settle(collector, 3000);
    pc_collector_begin_anew(collector, 3000, 2000);
    enter(11, 3400);
    CHECK_EQUAL(time_in(11, "ready", 0), 400);
    CHECK_EQUAL(collector->walker.places.count, 1);
}

static void kernel_functions_tell_why_a_thread_waits(void)
{
    CHECK_EQUAL(pc_kernel_clue("__mutex_lock.constprop.0"), PC_CLUE_LOCK);
    CHECK_EQUAL(pc_kernel_clue("futex_wait_queue"), PC_CLUE_FUTEX);
    CHECK_EQUAL(pc_kernel_clue("__arm64_sys_fdatasync"), PC_CLUE_DISK);
    CHECK_EQUAL(pc_kernel_clue("jbd2_log_wait_commit"), PC_CLUE_DISK);
    CHECK_EQUAL(pc_kernel_clue("do_nanosleep"), PC_NO_CLUE);
    const struct pc_stack_row none = {0};
    CHECK_EQUAL(pc_state_of_wait(collector, PC_NO_CLUE, none, true), PC_DISK);
    CHECK_EQUAL(pc_state_of_wait(collector, pc_kernel_clue("kernel_clone"), none, true),
                PC_SLEEPING);
}

int main(void)
{
    RUN(states_add_up_to_a_lifetime);
    RUN(an_interrupt_is_no_thread);
    RUN(a_thread_that_is_woken_as_it_leaves_is_ready);
    RUN(a_thread_that_was_found_runnable_may_have_been_ready);
    RUN(pauses_are_left_out_of_a_wait);
    RUN(a_lost_switch_loses_no_time);
    RUN(a_thread_that_calls_exec_takes_the_first_ones_place);
    RUN(a_wait_goes_on_in_the_next_profile);
    RUN(kernel_functions_tell_why_a_thread_waits);
    pc_collector_free(collector);
    return 0;
}

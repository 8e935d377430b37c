/* Gives events their counters, and groups their turns. */
#include "model.h"

static bool is_within(uint64_t code, uint64_t mask, uint64_t low, uint64_t high)
{
    return (code & mask) >= low && (code & mask) <= high;
}

static uint64_t counters_for(const struct event *event)
{
    const struct pmu *pmu = event->pmu;
    for (const struct constraint *row = model_machine()->constraints; row->pmu; row++) {
        if (row->pmu == pmu->type && event->attr.precise_ip >= row->least_precision &&
            is_within(event->code, row->mask, row->low, row->high))
            return row->counters & pmu->counters;
    }
    return (uint32_t)pmu->counters;
}

static bool needs(const struct event *event, const struct extra_register *row)
{
    return event->pmu->type == row->pmu && is_within(event->code, row->mask, row->low, row->high);
}

static bool has_registers(const struct events *events, const struct extra_register *row)
{
    uint64_t distinct = 0;
    for (size_t i = 0; i < events->count; i++) {
        bool is_new = needs(events->at[i], row);
        for (size_t j = 0; is_new && j < i; j++)
            is_new = !needs(events->at[j], row) || events->at[j]->extra != events->at[i]->extra;
        distinct += is_new;
    }
    return distinct <= row->count;
}

/* perf_assign_events: the choosiest go first, each to a fixed counter or else the lowest free. */
bool model_fits(const struct events *hardware)
{
    enum { COUNTERS = 64 };
    if (hardware->count > COUNTERS)
        return false;
    uint64_t allowed[COUNTERS], taken = 0;
    for (size_t i = 0; i < hardware->count; i++)
        allowed[i] = counters_for(hardware->at[i]);
    for (int choices = 0; choices <= COUNTERS; choices++) {
        for (size_t i = 0; i < hardware->count; i++) {
            if (__builtin_popcountll(allowed[i]) != choices)
                continue;
            uint64_t free = allowed[i] & ~taken, fixed = free >> FIRST_FIXED << FIRST_FIXED;
            if (!free)
                return false;
            taken |= fixed ? fixed & -fixed : free & -free;
        }
    }
    for (const struct extra_register *row = model_machine()->registers; row->pmu; row++) {
        if (!has_registers(hardware, row))
            return false;
    }
    return true;
}

void model_add_group(struct events *to, const struct event *leader, const struct events *all)
{
    for (size_t i = 0; i < all->count; i++) {
        if (all->at[i]->leader == leader && all->at[i]->pmu)
            to->at[to->count++] = all->at[i];
    }
}

static const struct pmu *pmu_of_group(const struct event *leader, const struct events *all)
{
    for (size_t i = 0; i < all->count; i++) {
        if (all->at[i]->leader == leader && all->at[i]->pmu)
            return all->at[i]->pmu;
    }
    return NULL;
}

/* The watchdog is a pinned cycles event on every CPU. */
static struct events *idle_counters(const struct pmu *pmu)
{
    static struct events on;
    static struct event watchdog;
    watchdog = (struct event){.pmu = pmu, .code = pmu->kind == AMD ? 0x76 : 0x3c};
    on.at[0] = &watchdog;
    on.count = model_machine()->is.watchdog && pmu->kind <= AMD;
    return &on;
}

static bool put_on(struct events *on, const struct event *leader, const struct events *all)
{
    size_t before = on->count;
    model_add_group(on, leader, all);
    bool fits = model_fits(on);
    on->count = fits ? on->count : before;
    return fits;
}

bool model_can_run(const struct event *leader, const struct events *all)
{
    const struct pmu *pmu = pmu_of_group(leader, all);
    return !pmu || put_on(idle_counters(pmu), leader, all);
}

static bool is_rival(const struct event *one, const struct event *other)
{
    bool shares_cpu = one->cpu == other->cpu || one->cpu < 0 || other->cpu < 0;
    return shares_cpu && (one->pid == other->pid || one->pid < 0 || other->pid < 0);
}

/* The part of the time for which a group counts. Pinned groups go on first. The others follow
 * until one does not fit, and each has its turn at the head of the queue. */
double model_share(const struct event *leader, const struct events *all)
{
    static struct events queue;
    const struct pmu *pmu = pmu_of_group(leader, all);
    if (!pmu)
        return 1;
    struct events *on = idle_counters(pmu);
    queue.count = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct event *other = all->at[i];
        if (other->leader != other || !(other->is_enabled || other == leader) ||
            !is_rival(leader, other) || pmu_of_group(other, all) != pmu)
            continue;
        if (!other->attr.pinned) {
            queue.at[queue.count++] = other;
            continue;
        }
        bool is_on = put_on(on, other, all);
        if (other == leader)
            return is_on;
    }
    size_t pinned = on->count, turns = 0;
    for (size_t head = 0; head < queue.count; head++) {
        on->count = pinned;
        for (size_t i = 0; i < queue.count; i++) {
            const struct event *next = queue.at[(head + i) % queue.count];
            if (!put_on(on, next, all))
                break;
            turns += next == leader;
        }
    }
    return turns ? (double)turns / (double)queue.count : 0;
}

/* A model of Linux's x86 PMU drivers, preloaded into the program under test; see docs/testing.md.
 */
#pragma once

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The function that this library stands in front of. */
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

enum { MOST_ROWS = 256, MOST_EVENTS = 4096, FIRST_FIXED = 32 };

enum kind { INTEL, AMD, IBS, UNCORE, FREE_RUNNING };

/* Each row is a line of numbers in the description that harness/model.lua writes. */
struct pmu {
    uint64_t type, kind, counters, has_shares, needs_aux;
    uint64_t cpu; /* the one that has it, on a hybrid CPU; else all ones */
};

struct generic {
    uint64_t pmu, type, config, code, extra;
};

/* Holds for codes that lie between `low` and `high` under `mask`. The first that holds counts. */
struct constraint {
    uint64_t pmu, least_precision, mask, low, high, counters;
};

/* Events of this code need one of a few registers, which those with equal config1 share. */
struct extra_register {
    uint64_t pmu, mask, low, high, count;
};

struct rate {
    uint64_t pmu, code, extra, thousandths;
};

struct machine {
    struct {
        uint64_t is_amd, signature, watchdog, is_unprivileged, is_steady;
    } is;
    struct pmu pmus[MOST_ROWS];
    struct generic generics[MOST_ROWS];
    struct constraint constraints[MOST_ROWS];
    struct extra_register registers[MOST_ROWS];
    struct rate rates[4 * MOST_ROWS];
};

struct event {
    struct perf_event_attr attr; /* as asked for */
    const struct pmu *pmu;       /* none for a software event */
    uint64_t code, extra;
    struct event *leader;
    int fd, references, pid, cpu, backing_cpu;
    bool is_enabled, is_silenced;
    /* A leader's: the kernel's running time when last looked at, and the model's own. */
    uint64_t seen, running, ticks;
};

/* Events in the order in which they were opened. */
struct events {
    struct event *at[MOST_EVENTS + 1];
    size_t count;
};

/* machine.c. Lists end with a row of zeros. */
const char *model_root(void);
const struct machine *model_machine(void);
const struct pmu *model_pmu(uint64_t type);
uint64_t model_rate(const struct event *event);

/* driver.c: sets the event's PMU and code, or gives the errno of its refusal. */
int model_admit(struct event *event, const struct events *all);

/* schedule.c */
void model_add_group(struct events *to, const struct event *leader, const struct events *all);
bool model_fits(const struct events *hardware);
bool model_can_run(const struct event *leader, const struct events *all);
double model_share(const struct event *leader, const struct events *all);

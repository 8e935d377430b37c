/* A workload that has been set up, and the measured loop. Every kind of in-process work, native,
 * bound or Lua, is a pcrun_workload here. */
#ifndef PC_CORE_JOB_JOB_H
#define PC_CORE_JOB_JOB_H

#include "core/job/returned.h"
#include "core/source/meter.h"

#include <pcrun/workload.h>

enum { PC_JOB_MOST_NOTES = 8, PC_JOB_TEXT = 320 };

enum pc_read_as { PC_UNREAD, PC_READ_AS_INTEGER, PC_READ_AS_NUMBER, PC_READ_AS_STRING };

struct pc_parameter {
    const char *name, *text;
    bool has_integer, has_number;
    int64_t integer;
    double number;
    enum pc_read_as read_as;
};

struct pc_team;
struct pc_latency;
struct pc_evictor;

struct pc_job {
    pcrun_context context; /* first, so that the host's functions can find the job */
    void (*run)(pcrun_context *context, uint64_t n); /* the workload's, or a wrapper of it */
    const struct pcrun_workload *workload;
    const char *name;
    struct pc_parameter *parameters;
    size_t parameter_count;
    const struct pc_evictor *evictor; /* for cold runs */
    struct pc_team *team;             /* for a job of several threads; see team.h */
    struct pc_latency *latency;       /* optional, and shared by a team; see latency.h */
    bool has_float_mode;              /* its library chose one; see float_mode.h */
    uint64_t float_mode;

    /* See guard.h. The function is called from a signal handler. A job that has been cut short is
     * not run again, and the counts of its last run mean nothing. */
    void (*ask_to_return)(struct pc_job *job);
    volatile bool is_cut_short;

    /* What the workload has said. Nothing is allocated, as it may speak while it is measured. */
    bool failed, has_answer;
    uint64_t items, bytes, answer;
    const char *conclusion; /* the workload's own text, which lasts until it next runs */
    char failure[PC_JOB_TEXT];
    char notes[PC_JOB_MOST_NOTES][PC_JOB_TEXT];
    size_t note_count;
    /* The first parameters it asked for and was not given, for suggestions. */
    char asked[16][32];
    size_t asked_count;

    /* For a bound function that is checked: the bits of its result that mean something. */
    uint64_t returned_mask;
    struct pc_returned returned;
};

extern const struct pcrun_host pc_host;

/* Runs set-up. The caller has zeroed the job and filled in its workload, name, parameters and
 * evictor, and its context's seed, state and thread numbers. Teardown is due even on failure. */
void pc_job_setup(struct pc_job *job);
void pc_job_teardown(struct pc_job *job);

/* Whether the workload has a `conclude`, and the call of it on this thread. */
bool pc_job_concludes(const struct pc_job *job);
void pc_job_conclude_alone(struct pc_job *job);

/* `n` iterations on this thread; run.h also takes a team. Check job->failed afterwards. */
void pc_job_run_alone(struct pc_job *job, uint64_t n);

/* The same between a start and a stop, adding to the meter's words. */
void pc_measure_alone(struct pc_meter *meter, struct pc_job *job, uint64_t n);

/* Do nothing, and nothing but suspend: they show the runner's own cost. */
extern const struct pcrun_workload pc_empty_workload, pc_suspending_workload;

#endif

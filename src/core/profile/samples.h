/* A profile's samples, as a list for each field: about 20 bytes a sample. */
#ifndef PC_CORE_PROFILE_SAMPLES_H
#define PC_CORE_PROFILE_SAMPLES_H

#include "core/integers.h"

enum { PC_MOST_COLUMNS = 64, PC_MOST_REGISTERS = 64, PC_MOST_BRANCHES = 64, PC_MOST_VALUES = 128 };

enum pc_sample_field {
    PC_SAMPLE_SUM,      /* the row that it is part of, which has its trigger, thread and stack */
    PC_SAMPLE_TIME,     /* since its case began */
    PC_SAMPLE_INTERVAL, /* measured time since its trigger's previous sample */
    PC_SAMPLE_CPU,
    PC_SAMPLE_IP,
    PC_SAMPLE_PERIOD,
    PC_SAMPLE_ADDRESS,
    PC_SAMPLE_LATENCY,
    PC_SAMPLE_REGISTERS, /* how many */
    PC_SAMPLE_BRANCHES,  /* how many */
    PC_SAMPLE_VALUES,    /* how many, of a tracepoint's or a probe's fields */
    PC_SAMPLE_FIELDS,
};

enum pc_branch_field {
    PC_BRANCH_FROM,
    PC_BRANCH_TO,
    PC_BRANCH_FROM_LOCATION,
    PC_BRANCH_TO_LOCATION,
    PC_BRANCH_CYCLES,
    PC_BRANCH_MISPREDICTED, /* this and the next are both 0 if the hardware does not say */
    PC_BRANCH_PREDICTED,
    PC_BRANCH_FIELDS,
};

/* A value is one or the other. */
enum pc_value_field { PC_VALUE_NUMBER, PC_VALUE_TEXT, PC_VALUE_FIELDS };

/* Where each part of a sample goes among the lists. A sample's own fields come first. */
enum {
    PC_FIRST_BRANCH_LIST = PC_SAMPLE_FIELDS,
    PC_REGISTER_LIST = PC_FIRST_BRANCH_LIST + PC_BRANCH_FIELDS,
    PC_FIRST_VALUE_LIST,
    PC_FIRST_DELTA_LIST = PC_FIRST_VALUE_LIST + PC_VALUE_FIELDS,
    PC_SAMPLE_LISTS = PC_FIRST_DELTA_LIST + PC_MOST_COLUMNS,
};

struct pc_sample_row {
    uint64_t fields[PC_SAMPLE_FIELDS];
    uint64_t deltas[PC_MOST_COLUMNS];
    uint64_t registers[PC_MOST_REGISTERS];
    uint64_t branches[PC_MOST_BRANCHES][PC_BRANCH_FIELDS];
    uint64_t values[PC_MOST_VALUES][PC_VALUE_FIELDS];
};

struct pc_samples {
    size_t columns;
    size_t count;
    size_t bytes, most_bytes;
    struct pc_integers lists[PC_SAMPLE_LISTS];
};

struct pc_samples_reader {
    size_t columns;
    size_t left;
    struct pc_integers_reader lists[PC_SAMPLE_LISTS];
};

/* Once `most_bytes` are used, or memory has run out, further samples are left out. */
void pc_samples_add(struct pc_samples *samples, const struct pc_sample_row *sample);
void pc_samples_free(struct pc_samples *samples);

void pc_samples_read(const struct pc_samples *samples, struct pc_samples_reader *reader);

/* Returns false at the end, and at a sample that claims too many of anything. */
bool pc_samples_next(struct pc_samples_reader *reader, struct pc_sample_row *sample);

#endif

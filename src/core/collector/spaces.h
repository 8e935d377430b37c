/* What each sampled process has mapped and what its threads are called, as time passes. */
#ifndef PC_CORE_COLLECTOR_SPACES_H
#define PC_CORE_COLLECTOR_SPACES_H

#include "core/record/record.h"
#include "core/symbols/symbols.h"
#include "core/table.h"

enum { PC_THREAD_NAME_SIZE = 16 };

struct pc_mapping {
    uint64_t start, end, offset;
    struct pc_object *object; /* null unless it is executable */
    uint32_t label;           /* a text that names it as data */
};

/* A thread from its creation or exec to its end or next exec. */
struct pc_thread {
    uint64_t serial;
    uint32_t pid, tid;
    char name[PC_THREAD_NAME_SIZE];
    char program[PC_THREAD_NAME_SIZE]; /* the first name of its process, or that of its last exec */
};

struct pc_space; /* sorted mappings, shared after a fork until one side changes them */

struct pc_spaces {
    struct pc_table processes, tasks; /* by pid and by tid, as they are now */
    struct pc_table threads;          /* of struct pc_thread */
};

void pc_spaces_init(struct pc_spaces *spaces);
void pc_spaces_free(struct pc_spaces *spaces);

/* These return false when memory runs out. A new mapping replaces whatever it overlaps. */
bool pc_spaces_map(struct pc_spaces *spaces, uint32_t pid, struct pc_mapping mapping);
bool pc_spaces_name(struct pc_spaces *spaces, const struct pc_name_record *record);
bool pc_spaces_fork(struct pc_spaces *spaces, const struct pc_task_record *record);
void pc_spaces_exit(struct pc_spaces *spaces, const struct pc_task_record *record);

/* Threads get new numbers. Returns false when memory runs out. */
bool pc_spaces_forget_ended(struct pc_spaces *spaces);

/* The number in `threads`, or 0 when memory runs out. */
uint32_t pc_spaces_thread(struct pc_spaces *spaces, uint32_t pid, uint32_t tid);

/* Both may give NULL, and the second takes it. */
const struct pc_space *pc_spaces_find(const struct pc_spaces *spaces, uint32_t pid);
const struct pc_mapping *pc_space_mapping(const struct pc_space *space, uint64_t address);

#endif

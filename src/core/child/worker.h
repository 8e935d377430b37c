/* A worker is pcrun executed again, which answers requests through a pair of pipes. It holds all
 * four ends, so its parent needs no descriptor between uses, and it dies with its parent. */
#ifndef PC_CORE_CHILD_WORKER_H
#define PC_CORE_CHILD_WORKER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Set in a worker's environment until it has read it. */
#define PC_WORKER_VARIABLE "PCRUN_WORKER"

struct pc_pipe_end {
    int number;
    ino_t inode;
};

/* One side's view of the other. Zeroed, it is closed. */
struct pc_worker {
    pid_t pid;   /* the worker's, on its parent's side */
    pid_t owner; /* a fork of the parent must leave the worker alone */
    bool is_connected, is_paused, has_signal;
    int in, out, spare;
    struct pc_pipe_end requests, replies; /* those in the worker */
};

/* These return 0 or an errno value. `argv` ends with a null. */
int pc_worker_start(struct pc_worker *worker, char *const argv[]);
int pc_worker_reconnect(struct pc_worker *worker);
void pc_worker_disconnect(struct pc_worker *worker);

/* In the worker: connects to the parent. False if this process is no worker. */
bool pc_worker_enter(struct pc_worker *parent);

/* Stops all its threads. It must be resumed before it is asked anything. */
void pc_worker_pause(struct pc_worker *worker);
void pc_worker_resume(struct pc_worker *worker);

/* False if the other side has gone. */
bool pc_worker_write(const struct pc_worker *worker, const void *bytes, size_t size);
bool pc_worker_read(const struct pc_worker *worker, void *bytes, size_t size);

/* Waits for something to read. A signal that is or was caught is passed on to the worker, once. */
void pc_worker_await(struct pc_worker *worker);

/* Waits for the worker to end, and kills it if it does not. Returns its wait status. */
int pc_worker_reap(struct pc_worker *worker);

#endif

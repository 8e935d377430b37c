/* What pcrun and its launcher say over their socket. Both ends are the same binary. */
#ifndef PC_CORE_CHILD_PROTOCOL_H
#define PC_CORE_CHILD_PROTOCOL_H

#include "core/child/launcher.h"

#include <sched.h>

#define PC_LAUNCHER_NAME "pcrun-launcher"
#define PC_LAUNCHER_FLAG "--launcher-socket"

enum { PC_AFFINITY_SETS = 8 };

enum pc_request_kind {
    PC_REQUEST_HOLD,    /* the command's text follows; answered by a pid, or by -errno */
    PC_REQUEST_RELEASE, /* this and STOP are answered by one outcome between them */
    PC_REQUEST_STOP,
    PC_REQUEST_CONFIRM, /* answered by an outcome with is_running, or by the real one */
    PC_REQUEST_LEAVE,   /* unlike a closed socket, spares what finished commands left running */
};

struct pc_request {
    enum pc_request_kind kind;
    int signal;
    struct pc_command command;
    cpu_set_t affinity[PC_AFFINITY_SETS];
};

/* 0 or an errno value, and never SIGPIPE. */
int pc_send_all(int socket, const void *bytes, size_t size);

#endif

#include "core/record/perf_clock.h"

#include "core/clock.h"
#include "core/perf.h"
#include "core/record/ring.h"

#include <sys/prctl.h>
#include <unistd.h>

bool pc_perf_clock_lead(int64_t *lead)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .sample_type = PERF_SAMPLE_TIME,
                                   .sample_id_all = true,
                                   .comm = true,
                                   .exclude_kernel = true};
    int fd = pc_perf_open(&attr, (struct pc_target){.cpu = -1, .cgroup = -1}, -1);
    struct pc_ring ring = {0};
    uint64_t record[8];
    size_t size = 0;
    if (fd >= 0 && pc_ring_map(&ring, fd, 1) == 0) {
        /* Taking its own name again makes a record, which ends in its time. */
        char name[16] = "";
        prctl(PR_GET_NAME, name);
        prctl(PR_SET_NAME, name);
        uint64_t after = pc_now();
        size = pc_ring_waiting(&ring) <= sizeof record ? pc_ring_waiting(&ring) : 0;
        if (size) {
            pc_ring_take(&ring, record, size);
            *lead = (int64_t)(record[size / sizeof *record - 1] - after);
        }
        pc_ring_unmap(&ring);
    }
    if (fd >= 0)
        close(fd);
    return size > 0;
}

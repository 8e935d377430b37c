/* What glibc 2.31 and the headers of Linux 5.10 lack. */
#ifndef PC_OLDER_SYSTEM_H
#define PC_OLDER_SYSTEM_H

#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#define PERF_SAMPLE_WEIGHT_STRUCT (1U << 24)
#endif

/* Sets attr->build_id, a bit of the word after read_format. */
static inline void pc_ask_for_build_ids(struct perf_event_attr *attr)
{
    enum { BUILD_ID = 34 };
    unsigned char *flags = (unsigned char *)&attr->read_format + sizeof attr->read_format;
    flags[BUILD_ID / 8] |= 1 << BUILD_ID % 8;
}

#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#define PC_IS_KNOWN_ALONE __libc_single_threaded
#else
#define PC_IS_KNOWN_ALONE 0

const char *strerrno(int error); /* libiberty's */
#define strerrorname_np strerrno

static inline const char *sigabbrev_np(int number)
{
    static const char *const names[] = {
        NULL,   "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
        "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
        "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
    return number > 0 && number <= SIGSYS ? names[number] : NULL;
}
#endif

#endif

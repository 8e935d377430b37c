/* The records of a perf.data file. Memory follows what has been read, and never a stated size. */
#ifndef PC_CORE_RECORD_PERF_FILE_H
#define PC_CORE_RECORD_PERF_FILE_H

#include "core/record/decoder.h"

#include <stdio.h>

/* perf's own kinds of record begin here. */
enum {
    PC_PERF_FIRST_OWN = 64,
    PC_PERF_TRACING_DATA = 66,
    PC_PERF_FINISHED_ROUND = 68,
    PC_PERF_AUXTRACE = 71,
    PC_PERF_COMPRESSED = 81,
    PC_PERF_COMPRESSED2 = 83,
};

struct pc_perf_file {
    FILE *stream;
    uint64_t start, end; /* of the records; the end is at most the file's */

    /* What came of reading them. */
    uint64_t sound_until; /* an offset; the end, unless a record is cut short or damaged */
    uint64_t trace_bytes; /* of processors' traces */
    uint64_t malformed;
    const char *problem; /* why compressed records could not be read */
    bool out_of_memory;
};

/* Gives each record as it lies in the file, and the offset after it, until `visit` returns false.
 * It holds nothing that would leak if `visit` jumped away. */
void pc_perf_file_scan(struct pc_perf_file *file,
                       bool (*visit)(void *context, const struct perf_event_header *record,
                                     uint64_t after),
                       void *context);

/* Gives the kernel's records, decoded; in time order if they all have times. */
void pc_perf_file_decode(struct pc_perf_file *file, const struct pc_decoder *decoder,
                         bool has_times,
                         void (*consume)(void *context, const struct pc_record *record),
                         void *context);

#endif

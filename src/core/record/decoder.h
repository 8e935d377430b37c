/* Decodes records by the attributes of the events that wrote them, whether they lie in a ring or in
 * a file. Nothing here trusts a length that a record states. */
#ifndef PC_CORE_RECORD_DECODER_H
#define PC_CORE_RECORD_DECODER_H

#include "core/record/record.h"
#include "core/table.h"

/* All zeroes is a decoder with no events. */
struct pc_decoder {
    struct pc_table events;
    bool has_one_event; /* then every record is of that, whatever its id */
};

/* Several events must agree on where a record has its id, as PERF_SAMPLE_IDENTIFIER makes them.
 * Returns false when memory runs out. */
bool pc_decoder_add_event(struct pc_decoder *decoder, const struct perf_event_attr *attr,
                          uint64_t id);
void pc_decoder_free(struct pc_decoder *decoder);

/* The record that starts `bytes`, which are aligned to 8; or NULL if it is not whole. The other
 * functions take only records that this has returned. */
const struct perf_event_header *pc_record_at(const void *bytes, size_t available);

/* Quicker than decoding. It is 0 for a record that has none. */
uint64_t pc_decode_time(const struct pc_decoder *decoder, const struct perf_event_header *header);

/* Returns false for a malformed record, or a sample of an unknown event. */
bool pc_decode(const struct pc_decoder *decoder, const struct perf_event_header *header,
               struct pc_record *record);

#endif

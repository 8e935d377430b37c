/* The values that a tracepoint or a probe gives with each sample. */
#ifndef PC_CORE_COLLECTOR_FIELDS_H
#define PC_CORE_COLLECTOR_FIELDS_H

#include "core/collector/state.h"

enum pc_field_form {
    PC_FIELD_UNSIGNED,
    PC_FIELD_SIGNED,
    PC_FIELD_TEXT,
    PC_FIELD_BYTES,    /* given as hexadecimal text */
    PC_FIELD_REGISTER, /* its offset is a position among the event's registers */
};

/* What the field's own bytes hold: its value, or the size and offset of that. */
enum pc_field_reach { PC_FIELD_IN_PLACE, PC_FIELD_FROM_START, PC_FIELD_FROM_HERE };

struct pc_field_place {
    uint32_t form, reach;
    uint32_t offset, size;
};

/* A stream's field, by its position there. It is 0 if the sample is too short to hold it. */
uint64_t pc_field_number(const struct pc_collector *collector, const struct pc_stream *stream,
                         const struct pc_sample *sample, size_t position);

void pc_take_fields(struct pc_collector *collector, const struct pc_stream *stream,
                    const struct pc_sample *sample, struct pc_sample_row *row);

#endif

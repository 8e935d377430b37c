#include "core/collector/fields.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_TEXT = 4096 };

static const struct pc_field_place *place_of(const struct pc_collector *collector,
                                             const struct pc_stream *stream, size_t position)
{
    return pc_table_item(&collector->fields, stream->first_field + (uint32_t)position + 1);
}

static const uint8_t *bytes_at(const struct pc_sample *sample, size_t offset, size_t size)
{
    bool is_inside = sample->raw && offset + size <= sample->raw_size;
    return is_inside ? (const uint8_t *)sample->raw + offset : NULL;
}

/* Both architectures keep the low byte first. */
static uint64_t number_at(const struct pc_field_place *place, const struct pc_sample *sample)
{
    if (place->form == PC_FIELD_REGISTER)
        return place->offset < sample->event_register_count ? sample->event_registers[place->offset]
                                                            : 0;
    uint64_t value = 0;
    const uint8_t *bytes = bytes_at(sample, place->offset, place->size);
    if (!bytes || place->size == 0 || place->size > sizeof value)
        return 0;
    memcpy(&value, bytes, place->size);
    uint64_t sign = place->form == PC_FIELD_SIGNED ? UINT64_C(1) << ((8 * place->size) - 1) : 0;
    return (value ^ sign) - sign;
}

static uint32_t text_at(struct pc_collector *collector, const struct pc_field_place *place,
                        const struct pc_sample *sample)
{
    size_t offset = place->offset;
    size_t size = place->size;
    if (place->reach != PC_FIELD_IN_PLACE) {
        uint64_t both = number_at(place, sample);
        offset = (both & UINT16_MAX) + (place->reach == PC_FIELD_FROM_HERE ? offset + size : 0);
        size = both >> 16 & UINT16_MAX;
    }
    char text[LONGEST_TEXT + 1] = "";
    const uint8_t *bytes = bytes_at(sample, offset, size);
    if (bytes && place->form == PC_FIELD_TEXT)
        (void)snprintf(text, sizeof text, "%.*s", (int)size, (const char *)bytes);
    for (size_t i = 0; bytes && place->form == PC_FIELD_BYTES && i < size && i < LONGEST_TEXT / 2;
         i++)
        (void)snprintf(text + (2 * i), 3, "%02x", bytes[i]);
    uint32_t number = pc_texts_intern(&collector->profile.tables[PC_TEXTS], text);
    pc_allocated(collector, number);
    return number;
}

uint64_t pc_field_number(const struct pc_collector *collector, const struct pc_stream *stream,
                         const struct pc_sample *sample, size_t position)
{
    return position < stream->field_count ? number_at(place_of(collector, stream, position), sample)
                                          : 0;
}

void pc_take_fields(struct pc_collector *collector, const struct pc_stream *stream,
                    const struct pc_sample *sample, struct pc_sample_row *row)
{
    /* The texts of samples that are dropped would grow without bound. */
    const struct pc_samples *samples = &collector->profile.samples;
    bool is_wanted = samples->bytes < samples->most_bytes;
    /* A 32-bit program passes its arguments elsewhere. */
    bool has_any = sample->raw || sample->event_register_abi == PERF_SAMPLE_REGS_ABI_64;
    row->fields[PC_SAMPLE_VALUES] = is_wanted && has_any ? stream->field_count : 0;
    for (size_t i = 0; i < row->fields[PC_SAMPLE_VALUES]; i++) {
        const struct pc_field_place *place = place_of(collector, stream, i);
        bool is_text = place->form == PC_FIELD_TEXT || place->form == PC_FIELD_BYTES;
        row->values[i][PC_VALUE_NUMBER] = is_text ? 0 : number_at(place, sample);
        row->values[i][PC_VALUE_TEXT] = is_text ? text_at(collector, place, sample) : 0;
    }
}

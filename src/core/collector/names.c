#include "core/collector/names.h"

struct naming {
    struct pc_table *tables;
    struct pc_table objects; /* of struct seen_object */
    bool has_failed;
};

struct seen_object {
    struct pc_object *object;
    uint64_t row;
};

static uint32_t checked(struct naming *naming, uint32_t number)
{
    naming->has_failed |= !number;
    return number;
}

static uint32_t text(struct naming *naming, const char *text)
{
    return text ? checked(naming, pc_texts_intern(&naming->tables[PC_TEXTS], text)) : 0;
}

static uint32_t row(struct naming *naming, enum pc_profile_table table, const void *key)
{
    return checked(naming, pc_table_intern(&naming->tables[table], key));
}

static uint32_t object_row(struct naming *naming, struct pc_object *object)
{
    uint32_t number = checked(naming, pc_table_intern(&naming->objects, (const void *)&object));
    if (!number)
        return 0;
    struct seen_object *seen = pc_table_item(&naming->objects, number);
    if (!seen->row) {
        const char *path = object ? pc_object_path(object) : "[unknown]";
        bool is_file = path[0] == '/' && path[1] != '/';
        struct pc_object_row key = {
            .path = text(naming, is_file || !object ? path : pc_object_name(object)),
            .build_id = object ? text(naming, pc_object_build_id(object)) : 0,
        };
        seen->row = row(naming, PC_OBJECTS, &key);
    }
    return (uint32_t)seen->row;
}

static struct pc_location_row location_of(struct naming *naming, const struct pc_place *place)
{
    static const struct pc_source_frame NOWHERE[] = {
        [PC_UNKNOWN_CODE] = {.name = "[unknown]"},
        [PC_BETWEEN_SAMPLES] = {.name = "[between samples]"},
        [PC_UNSEEN_WAIT] = {.name = "[off the CPU]"},
        [PC_NOT_STARTED] = {.name = "[not started]"},
    };
    uint32_t object = object_row(naming, place->object);
    uint64_t offset = place->object ? place->offset : 0;
    struct pc_code code = place->object
                              ? pc_object_code(place->object, offset)
                              : (struct pc_code){.count = 1, .frames = &NOWHERE[place->offset]};
    struct pc_location_row location = {.offset = offset,
                                       .within = (uint32_t)(offset - code.function_start)};
    for (size_t i = code.count; i-- > 0;) {
        const struct pc_source_frame *source = &code.frames[i];
        struct pc_function_row function = {.name = text(naming, source->name),
                                           .defined_in = text(naming, source->defined_in),
                                           .object = object};
        struct pc_frame_row frame = {.function = row(naming, PC_FUNCTIONS, &function),
                                     .file = text(naming, source->file),
                                     .line = source->file ? (uint32_t)source->line : 0,
                                     .inlined_at = location.frame};
        location.frame = row(naming, PC_FRAMES, &frame);
    }
    checked(naming, location.frame);
    return location;
}

static void name_places(struct naming *naming, const struct pc_table *places)
{
    for (uint32_t number = 1; !naming->has_failed && number <= places->count; number++) {
        struct pc_location_row location = location_of(naming, pc_table_item(places, number));
        checked(naming, pc_table_append(&naming->tables[PC_LOCATIONS], &location));
    }
}

static uint32_t name_or_unknown(struct naming *naming, const char *name)
{
    return text(naming, name[0] ? name : "[unknown]");
}

static void name_threads(struct naming *naming, const struct pc_collector *collector)
{
    for (uint32_t number = 1; number <= collector->sampled_threads.count; number++) {
        const uint64_t *serial = pc_table_item(&collector->sampled_threads, number);
        const struct pc_thread *thread = pc_table_item(&collector->spaces.threads, *serial);
        struct pc_thread_row named = {.pid = thread->pid,
                                      .tid = thread->tid,
                                      .name = name_or_unknown(naming, thread->name),
                                      .program = name_or_unknown(naming, thread->program)};
        checked(naming, pc_table_append(&naming->tables[PC_THREADS], &named));
    }
}

static void add_notes(struct naming *naming, const struct pc_walker *walker, struct pc_table *notes)
{
    for (uint32_t number = 1; number <= naming->objects.count; number++) {
        const struct seen_object *seen = pc_table_item(&naming->objects, number);
        const char *note = seen->object ? pc_object_note(seen->object) : NULL;
        if (note)
            checked(naming, pc_texts_intern(notes, note));
    }
    if (walker->has_32_bit_code)
        checked(naming, pc_texts_intern(notes, "DWARF stacks of 32-bit code have no callers; build "
                                               "it with frame pointers and use --call-graph fp"));
}

bool pc_collector_name(struct pc_collector *collector, struct pc_table *notes)
{
    struct naming naming = {
        .tables = collector->profile.tables,
        .objects = PC_TABLE(sizeof(struct pc_object *), sizeof(struct seen_object)),
        .has_failed = collector->out_of_memory,
    };
    pc_table_free(&naming.tables[PC_LOCATIONS]);
    pc_table_free(&naming.tables[PC_THREADS]);
    pc_symbols_read_sampled(collector->symbols);
    name_places(&naming, &collector->walker.places);
    name_threads(&naming, collector);
    add_notes(&naming, &collector->walker, notes);
    pc_table_free(&naming.objects);
    return !naming.has_failed;
}

#include "core/profile/views.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Code that a program only uses: the system's, and that of compilers and package managers. */
static const char *const LIBRARY_OBJECTS[] = {"/usr/lib*", "/lib/*", "/lib64/*", "\\[*"};
static const char *const LIBRARY_SOURCES[] = {
    "/usr/include/*", "/usr/lib/*",   "/usr/local/include/*", "*/include/c++/*",
    "/rustc/*",       "/rust/deps/*", "*cargo/registry/*",    "*/lib/rustlib/*",
};

static const char *const STUBS[] = {"*@plt"};

struct line {
    struct pc_frame_row key;
    uint64_t first;
};

static uint32_t holder_of(const struct pc_profile *profile, uint32_t frame)
{
    return pc_frame(profile, pc_outermost_frame(profile, frame))->function;
}

static const struct pc_function_row *function_of(const struct pc_profile *profile, uint32_t frame)
{
    return pc_profile_row(profile, PC_FUNCTIONS, pc_frame(profile, frame)->function);
}

static bool matches(const struct pc_profile *profile, uint32_t text, const char *const *patterns,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], pc_text(&profile->tables[PC_TEXTS], text), 0) == 0)
            return true;
    return false;
}

static enum pc_ownership ownership_of(const struct pc_profile *profile, uint32_t frame)
{
    uint32_t file = pc_frame(profile, frame)->file;
    /* The simulator has no line for a caller that calls one function from several. */
    if (!file && !pc_frame(profile, frame)->inlined_at)
        file = function_of(profile, frame)->defined_in;
    const struct pc_object_row *object =
        pc_profile_row(profile, PC_OBJECTS, function_of(profile, frame)->object);
    if (matches(profile, object->path, LIBRARY_OBJECTS, COUNT(LIBRARY_OBJECTS)))
        return PC_LIBRARY;
    if (file)
        return matches(profile, file, LIBRARY_SOURCES, COUNT(LIBRARY_SOURCES)) ? PC_LIBRARY
                                                                               : PC_OWN_LINE;
    return matches(profile, function_of(profile, frame)->name, STUBS, COUNT(STUBS)) ? PC_LIBRARY
                                                                                    : PC_OWN_OBJECT;
}

struct pc_line_of_frame *pc_find_lines(const struct pc_profile *profile)
{
    uint32_t count = profile->tables[PC_FRAMES].count;
    struct pc_line_of_frame *lines = calloc((size_t)count + 1, sizeof *lines);
    struct pc_table seen = PC_TABLE(sizeof(struct pc_frame_row), sizeof(struct line));
    for (uint32_t frame = 1; lines && frame <= count; frame++) {
        struct pc_frame_row key = *pc_frame(profile, frame);
        key.function = holder_of(profile, frame);
        key.inlined_at = 0;
        uint32_t number = pc_table_intern(&seen, &key);
        if (!number) {
            free(lines);
            lines = NULL;
            break;
        }
        struct line *line = pc_table_item(&seen, number);
        if (!line->first)
            line->first = frame;
        lines[frame].first = (uint32_t)line->first;
        lines[frame].ownership = key.file && line->first != frame ? lines[line->first].ownership
                                                                  : ownership_of(profile, frame);
    }
    pc_table_free(&seen);
    return lines;
}

static uint32_t by_function(const struct pc_position *at)
{
    return holder_of(at->profile, at->chosen);
}

static uint32_t by_inlined(const struct pc_position *at)
{
    return pc_frame(at->profile, at->frame)->function;
}

static uint32_t by_line(const struct pc_position *at)
{
    return at->lines[at->frame].first;
}

/* The innermost frame of the stack that is the user's own, and the function that it called. */
struct origin {
    uint32_t frame, called;
};

static struct origin find_origin(const struct pc_position *at, const struct pc_stack_row *stack,
                                 enum pc_ownership least)
{
    const struct pc_profile *profile = at->profile;
    struct origin origin = {0};
    do {
        origin.frame = pc_innermost_frame(profile, stack->location);
        for (; origin.frame; origin.frame = pc_frame(profile, origin.frame)->inlined_at) {
            if (at->lines[origin.frame].ownership >= least)
                return origin;
            origin.called = pc_frame(profile, origin.frame)->function;
        }
    } while ((stack = pc_callers(profile, stack)));
    return (struct origin){0};
}

static struct origin origin_of(const struct pc_position *at, const struct pc_stack_row *stack)
{
    struct origin origin = find_origin(at, stack, PC_OWN_LINE);
    if (!origin.frame)
        origin = find_origin(at, stack, PC_OWN_OBJECT);
    uint32_t sampled = pc_innermost_frame(at->profile, stack->location);
    return origin.frame ? origin : (struct origin){pc_outermost_frame(at->profile, sampled), 0};
}

static uint32_t by_origin(const struct pc_position *at)
{
    uint32_t frame = origin_of(at, &at->sum->stack).frame;
    return pc_frame(at->profile, frame)->file ? at->lines[frame].first : frame;
}

static uint32_t by_entry(const struct pc_position *at)
{
    return origin_of(at, &at->sum->stack).called;
}

static uint32_t by_instruction(const struct pc_position *at)
{
    return at->stack->location;
}

static uint32_t by_object(const struct pc_position *at)
{
    return function_of(at->profile, at->frame)->object;
}

static uint32_t by_caller(const struct pc_position *at)
{
    uint32_t around = pc_frame(at->profile, at->chosen)->inlined_at;
    const struct pc_stack_row *callers = pc_callers(at->profile, at->stack);
    if (around)
        return pc_frame(at->profile, around)->function;
    return callers ? holder_of(at->profile, pc_innermost_frame(at->profile, callers->location)) : 0;
}

static uint32_t by_callee(const struct pc_position *at)
{
    const struct pc_profile *profile = at->profile;
    uint32_t frame = pc_innermost_frame(profile, at->stack->location);
    if (frame == at->chosen)
        return at->called ? holder_of(profile, pc_innermost_frame(profile, at->called)) : 0;
    while (pc_frame(profile, frame)->inlined_at != at->chosen)
        frame = pc_frame(profile, frame)->inlined_at;
    return pc_frame(profile, frame)->function;
}

static const struct pc_thread_row *thread_of(const struct pc_position *at)
{
    return pc_profile_row(at->profile, PC_THREADS, at->sum->thread);
}

static uint32_t by_thread(const struct pc_position *at)
{
    return at->sum->thread;
}

static uint32_t by_process(const struct pc_position *at)
{
    return thread_of(at)->pid;
}

static uint32_t by_program(const struct pc_position *at)
{
    return thread_of(at)->program;
}

static uint32_t by_case(const struct pc_position *at)
{
    return at->sum->case_number;
}

static uint32_t by_region(const struct pc_position *at)
{
    return at->sum->region;
}

static uint32_t by_field(const struct pc_position *at)
{
    return at->sum->field;
}

static uint32_t by_source(const struct pc_position *at)
{
    return at->sum->source;
}

static uint32_t by_state(const struct pc_position *at)
{
    return at->sum->state;
}

static uint32_t by_waker(const struct pc_position *at)
{
    return at->sum->waker;
}

static uint32_t by_waker_origin(const struct pc_position *at)
{
    const struct pc_waker_row *waker =
        at->sum->waker ? pc_profile_row(at->profile, PC_WAKERS, at->sum->waker) : NULL;
    return waker && waker->stack.location ? origin_of(at, &waker->stack).frame : 0;
}

static uint32_t by_time(const struct pc_position *at)
{
    return at->slice;
}

static const struct pc_view VIEWS[] = {
    {.name = "function", .key = by_function, .is_of_location = true},
    {.name = "inlined", .key = by_inlined, .is_of_location = true},
    {.name = "line", .key = by_line, .needs_lines = true, .is_of_location = true},
    {.name = "origin", .key = by_origin, .needs_lines = true},
    {.name = "entry", .key = by_entry, .needs_lines = true},
    {.name = "object", .key = by_object, .is_of_location = true},
    {.name = "instruction", .key = by_instruction, .is_of_location = true},
    {.name = "caller", .key = by_caller},
    {.name = "callee", .key = by_callee},
    {.name = "thread", .key = by_thread},
    {.name = "process", .key = by_process},
    {.name = "program", .key = by_program},
    {.name = "case", .key = by_case},
    {.name = "region", .key = by_region},
    {.name = "field", .key = by_field},
    {.name = "source", .key = by_source},
    {.name = "state", .key = by_state},
    {.name = "waker", .key = by_waker},
    {.name = "waker origin", .key = by_waker_origin, .needs_lines = true},
    {.name = "time", .key = by_time},
};

const struct pc_view *pc_view_named(const char *name)
{
    for (size_t i = 0; i < COUNT(VIEWS); i++)
        if (strcmp(VIEWS[i].name, name) == 0)
            return &VIEWS[i];
    return NULL;
}

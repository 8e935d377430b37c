#include "core/source/meter.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local struct pc_meter *newest_started;
static unsigned forks; /* between the first process and this one */

void pc_meter_add(struct pc_meter *meter, struct pc_source *source)
{
    struct pc_source *outer = meter->innermost;
    while (outer && outer->layer > source->layer)
        outer = outer->outer;
    source->outer = outer;
    source->inner = outer ? outer->inner : meter->outermost;
    *(outer ? &outer->inner : &meter->outermost) = source;
    *(source->inner ? &source->inner->outer : &meter->innermost) = source;
}

bool pc_meter_add_threads(struct pc_meter *meter, size_t count)
{
    meter->thread_meters = calloc(count, sizeof *meter->thread_meters);
    meter->thread_count = meter->thread_meters ? count : 0;
    return meter->thread_meters != NULL;
}

/* Returns how many words one meter needs, and shares them out if `words` is given. */
static size_t lay_out(struct pc_meter *meter, uint64_t *words)
{
    size_t used = PC_METER_OWN_WORDS;
    for (struct pc_source *source = meter->outermost; source; source = source->inner) {
        source->words = words ? words + used : NULL;
        used += source->word_count;
    }
    meter->words = words;
    meter->word_count = used;
    return used;
}

static size_t lay_out_with_threads(struct pc_meter *meter, uint64_t *words)
{
    enum { WORDS_BETWEEN_THREADS = 16 }; /* so that no two threads share a cache line */
    size_t used = lay_out(meter, words);
    for (size_t i = 0; i < meter->thread_count; i++) {
        used += WORDS_BETWEEN_THREADS;
        used += lay_out(&meter->thread_meters[i], words ? words + used : NULL);
    }
    return meter->word_count = used;
}

static void divide_sources(struct pc_meter *meter)
{
    for (struct pc_source *source = meter->outermost; source; source = source->inner) {
        bool shares_layer = (source->outer && source->outer->layer == source->layer) ||
                            (source->inner && source->inner->layer == source->layer);
        if (source->divide && shares_layer)
            pc_meter_add(meter, source->divide(source));
    }
}

bool pc_meter_finish(struct pc_meter *meter)
{
    meter->forks = forks;
    divide_sources(meter);
    for (size_t i = 0; i < meter->thread_count; i++)
        divide_sources(&meter->thread_meters[i]);
    uint64_t *words = calloc(lay_out_with_threads(meter, NULL), sizeof *words);
    lay_out_with_threads(meter, words);
    return words != NULL;
}

static void close_sources(struct pc_meter *meter)
{
    for (struct pc_source *source = meter->innermost, *next; source; source = next) {
        next = source->outer;
        source->close(source);
    }
}

void pc_meter_close(struct pc_meter *meter)
{
    if (meter->started)
        pc_meter_stop(meter);
    close_sources(meter);
    for (size_t i = 0; i < meter->thread_count; i++)
        close_sources(&meter->thread_meters[i]);
    free(meter->thread_meters);
    free(meter->words);
    *meter = (struct pc_meter){0};
}

static inline void open_window(const struct pc_meter *meter)
{
    for (struct pc_source *source = meter->outermost; source; source = source->inner)
        source->snapshot(source, source->words, PC_OPEN_WINDOW);
}

static inline void close_window(const struct pc_meter *meter)
{
    for (struct pc_source *source = meter->innermost; source; source = source->outer)
        source->snapshot(source, source->words, PC_CLOSE_WINDOW);
}

static bool window_is_open(const struct pc_meter *meter)
{
    return meter->started && meter->suspension_depth == 0;
}

void pc_meter_start(struct pc_meter *meter)
{
    meter->started = true;
    meter->starts++;
    meter->suspension_depth = 0;
    meter->older = newest_started;
    meter->lone_source =
        !meter->older && meter->outermost == meter->innermost ? meter->outermost : NULL;
    newest_started = meter;
    for (struct pc_source *source = meter->outermost; source; source = source->inner)
        if (source->enable)
            source->enable(source);
    open_window(meter);
}

void pc_meter_stop(struct pc_meter *meter)
{
    if (meter->suspension_depth == 0)
        close_window(meter);
    for (struct pc_source *source = meter->innermost; source; source = source->outer)
        if (source->disable)
            source->disable(source);
    meter->started = false;
    for (struct pc_meter **link = &newest_started; *link; link = &(*link)->older) {
        if (*link == meter) {
            *link = meter->older;
            break;
        }
    }
}

static void settle(const struct pc_meter *meter)
{
    for (struct pc_source *source = meter->outermost; source; source = source->inner)
        if (source->settle)
            source->settle(source);
}

void pc_meter_reset(struct pc_meter *meter)
{
    if (meter->started)
        settle(meter);
    memset(meter->words, 0, meter->word_count * sizeof *meter->words);
    if (window_is_open(meter))
        open_window(meter);
}

void pc_meter_copy(const struct pc_meter *meter, uint64_t *words)
{
    if (meter->started)
        settle(meter);
    memcpy(words, meter->words, meter->word_count * sizeof *words);
    if (window_is_open(meter))
        for (struct pc_source *source = meter->innermost; source; source = source->outer)
            source->snapshot(source, words + (source->words - meter->words), PC_CLOSE_WINDOW);
}

__attribute__((noinline)) static void suspend_each(void)
{
    for (struct pc_meter *meter = newest_started; meter; meter = meter->older) {
        if (meter->suspension_depth++ == 0) {
            close_window(meter);
            meter->words[PC_METER_SUSPENSIONS]++;
        }
    }
}

/* Oldest first, so that windows nest as they did when the meters were started. */
__attribute__((noinline)) static void resume_each(void)
{
    for (const struct pc_meter *done = NULL; done != newest_started;) {
        struct pc_meter *meter = newest_started;
        while (meter->older != done)
            meter = meter->older;
        /* One that was started inside the block has no suspension to end. */
        if (meter->suspension_depth > 0 && --meter->suspension_depth == 0)
            open_window(meter);
        done = meter;
    }
}

/* One source in all is the case whose cost shows, so it needs no loop and no stack. */
void pc_suspend(void)
{
    struct pc_meter *meter = newest_started;
    struct pc_source *source = meter ? meter->lone_source : NULL;
    if (!source) {
        suspend_each();
    } else if (meter->suspension_depth++ == 0) {
        meter->words[PC_METER_SUSPENSIONS]++;
        source->snapshot(source, source->words, PC_CLOSE_WINDOW);
    }
}

void pc_resume(void)
{
    struct pc_meter *meter = newest_started;
    struct pc_source *source = meter ? meter->lone_source : NULL;
    if (!source || meter->suspension_depth != 1) {
        resume_each();
    } else {
        meter->suspension_depth = 0;
        source->snapshot(source, source->words, PC_OPEN_WINDOW);
    }
}

bool pc_meter_any_started(void)
{
    return newest_started != NULL;
}

struct pc_meter_mark pc_meter_mark(void)
{
    struct pc_meter *newest = newest_started;
    return (struct pc_meter_mark){newest, newest ? newest->suspension_depth : 0};
}

void pc_meter_unwind(struct pc_meter_mark mark)
{
    while (newest_started && newest_started != mark.newest)
        pc_meter_stop(newest_started);
    while (newest_started && newest_started->suspension_depth > mark.suspension_depth)
        pc_resume();
}

bool pc_meter_is_inherited(const struct pc_meter *meter)
{
    return meter->forks != forks;
}

void pc_meter_forget_started(void)
{
    forks++;
    for (; newest_started; newest_started = newest_started->older)
        newest_started->started = false;
}

/* What an object says of itself, and the texts that its look-ups leave. */
#include "core/symbols/object.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { LEAST_ROOM = 8 << 20 };

const char *pc_object_path(const struct pc_object *object)
{
    return object->path;
}

const char *pc_object_name(const struct pc_object *object)
{
    return object->name;
}

const char *pc_object_note(const struct pc_object *object)
{
    return object->note;
}

static void replace_text(char **text, const char *format, va_list arguments)
{
    free(*text);
    if (vasprintf(text, format, arguments) < 0)
        *text = NULL;
}

char *pc_formatted(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    replace_text(&text, format, arguments);
    va_end(arguments);
    return text;
}

void pc_object_set_note(struct pc_object *object, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    replace_text(&object->note, format, arguments);
    va_end(arguments);
}

bool pc_object_has_room(struct pc_object *object)
{
    if (!object->symbols->is_memory_limited)
        return true;
    void *room = mmap(NULL, LEAST_ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room != MAP_FAILED)
        return munmap(room, LEAST_ROOM) == 0;
    pc_object_set_note(object, "too little memory is left (ulimit -v, ulimit -d), so some names, "
                               "lines and callers are missing");
    return false;
}

const char *pc_symbols_answer(struct pc_symbols *symbols, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    replace_text(&symbols->answer, format, arguments);
    va_end(arguments);
    return symbols->answer;
}

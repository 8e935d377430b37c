#include "parameters.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool kernel_fail(pcrun_context *ctx, const char *format, ...)
{
    char why[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    pcrun_fail(ctx, why);
    return false;
}

bool kernel_integer(pcrun_context *ctx, const char *name, uint64_t least, uint64_t most,
                    uint64_t *value)
{
    int64_t given = pcrun_integer(ctx, name, INT64_MIN);
    if (given == INT64_MIN)
        return true;
    if (given < (int64_t)least)
        return kernel_fail(ctx, "'%s' must be at least %" PRIu64 ", not %" PRId64, name, least,
                           given);
    if ((uint64_t)given > most)
        return kernel_fail(ctx, "'%s' must be at most %" PRIu64 ", not %" PRId64, name, most,
                           given);
    *value = (uint64_t)given;
    return true;
}

bool kernel_choice(pcrun_context *ctx, const char *name, const char *const choices[], int *index)
{
    const char *given = pcrun_string(ctx, name, choices[0]);
    char listed[128] = "";
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(given, choices[i]) == 0) {
            *index = i;
            return true;
        }
        const char *separator = choices[i + 1] ? ", " : " or ";
        size_t used = strlen(listed);
        snprintf(listed + used, sizeof listed - used, "%s%s", i ? separator : "", choices[i]);
    }
    return kernel_fail(ctx, "'%s' must be %s, not '%.64s'", name, listed, given);
}

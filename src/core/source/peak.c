/* Peak memory of a region. getrusage would give the peak of the process's whole life. */
#include "core/clock.h"
#include "core/descriptor.h"
#include "core/source/group.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct peak {
    struct pc_source source;
    int status, clear_refs;
    bool was_reset;
    char text[8192];
};

static void forget_peak(struct pc_source *source)
{
    static const char reset_high_water_mark = '5';
    struct peak *peak = (struct peak *)source;
    peak->was_reset = write(peak->clear_refs, &reset_high_water_mark, 1) == 1;
}

static void read_peak(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    static const char label[] = "VmHWM:";
    struct peak *peak = (struct peak *)source;
    if (sign == PC_OPEN_WINDOW)
        return;
    ssize_t size = pread(peak->status, peak->text, sizeof peak->text - 1, 0);
    peak->text[size > 0 ? size : 0] = '\0';
    const char *line = strstr(peak->text, label);
    if (!line || !peak->was_reset) {
        words[PC_GROUP_FAILURE] += pc_now();
        return;
    }
    uint64_t bytes = strtoull(line + strlen(label), NULL, 10) * 1024;
    if (bytes > words[PC_GROUP_VALUES])
        words[PC_GROUP_VALUES] = bytes;
}

static void close_peak(struct pc_source *source)
{
    struct peak *peak = (struct peak *)source;
    if (peak->status >= 0)
        pc_descriptor_close(peak->status);
    if (peak->clear_refs >= 0)
        pc_descriptor_close(peak->clear_refs);
    free(peak);
}

struct pc_source *pc_peak_source(void)
{
    struct peak *peak = calloc(1, sizeof *peak);
    if (!peak)
        return NULL;
    peak->source = (struct pc_source){.snapshot = read_peak,
                                      .enable = forget_peak,
                                      .close = close_peak,
                                      .word_count = PC_GROUP_VALUES + 1,
                                      .layer = PC_LAYER_USAGE};
    peak->status = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    peak->clear_refs = peak->status < 0 ? -1 : open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    if (peak->clear_refs < 0) {
        int error = errno;
        close_peak(&peak->source);
        errno = error;
        return NULL;
    }
    peak->status = pc_descriptor_set_aside(peak->status);
    peak->clear_refs = pc_descriptor_set_aside(peak->clear_refs);
    return &peak->source;
}

/* pcrun's side of workload.h. */
#include "core/job/job.h"
#include "core/regions.h"

#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void copy_text(char *to, size_t room, const char *from)
{
    size_t length = strnlen(from, room - 1);
    memcpy(to, from, length);
    to[length] = '\0';
}

static void host_fail(pcrun_context *context, const char *why)
{
    struct pc_job *job = (struct pc_job *)context;
    if (!job->failed)
        copy_text(job->failure, sizeof job->failure, why && *why ? why : "it gave no reason");
    job->failed = true;
}

static void remember_asked(struct pc_job *job, const char *name)
{
    for (size_t i = 0; i < job->asked_count; i++)
        if (strncmp(job->asked[i], name, sizeof *job->asked - 1) == 0)
            return;
    if (job->asked_count < COUNT(job->asked))
        copy_text(job->asked[job->asked_count++], sizeof *job->asked, name);
}

static const struct pc_parameter *find(pcrun_context *context, const char *name, enum pc_read_as as)
{
    struct pc_job *job = (struct pc_job *)context;
    for (size_t i = 0; i < job->parameter_count; i++) {
        if (strcmp(job->parameters[i].name, name) == 0) {
            job->parameters[i].read_as = as;
            return &job->parameters[i];
        }
    }
    if (job->parameter_count > 0)
        remember_asked(job, name);
    return NULL;
}

static void refuse(pcrun_context *context, const struct pc_parameter *parameter, const char *wanted)
{
    char why[PC_JOB_TEXT];
    snprintf(why, sizeof why, "'%s' must be %s, not '%s'", parameter->name, wanted,
             parameter->text);
    host_fail(context, why);
}

static int64_t host_integer(pcrun_context *context, const char *name, int64_t otherwise)
{
    const struct pc_parameter *parameter = find(context, name, PC_READ_AS_INTEGER);
    if (parameter && !parameter->has_integer)
        refuse(context, parameter, "a whole number or a size such as 64K");
    return parameter && parameter->has_integer ? parameter->integer : otherwise;
}

static double host_number(pcrun_context *context, const char *name, double otherwise)
{
    const struct pc_parameter *parameter = find(context, name, PC_READ_AS_NUMBER);
    if (parameter && !parameter->has_number)
        refuse(context, parameter, "a number");
    return parameter && parameter->has_number ? parameter->number : otherwise;
}

static const char *host_string(pcrun_context *context, const char *name, const char *otherwise)
{
    const struct pc_parameter *parameter = find(context, name, PC_READ_AS_STRING);
    return parameter ? parameter->text : otherwise;
}

static void host_items(pcrun_context *context, uint64_t per_iteration)
{
    ((struct pc_job *)context)->items = per_iteration;
}

static void host_bytes(pcrun_context *context, uint64_t per_iteration)
{
    ((struct pc_job *)context)->bytes = per_iteration;
}

static void host_answer(pcrun_context *context, uint64_t checksum)
{
    struct pc_job *job = (struct pc_job *)context;
    job->answer = checksum;
    job->has_answer = true;
}

static void host_note(pcrun_context *context, const char *text)
{
    struct pc_job *job = (struct pc_job *)context;
    for (size_t i = 0; i < job->note_count; i++)
        if (strncmp(job->notes[i], text, sizeof *job->notes - 1) == 0)
            return;
    if (job->note_count < COUNT(job->notes))
        copy_text(job->notes[job->note_count++], sizeof *job->notes, text);
}

static void host_region(pcrun_context *context, const char *name, const void *start, size_t bytes)
{
    pc_region_declare(context, name, start, bytes);
}

static void host_suspend(pcrun_context *context)
{
    (void)context;
    pc_suspend();
}

static void host_resume(pcrun_context *context)
{
    (void)context;
    pc_resume();
}

const struct pcrun_host pc_host = {
    .suspend = host_suspend,
    .resume = host_resume,
    .integer = host_integer,
    .number = host_number,
    .string = host_string,
    .fail = host_fail,
    .items = host_items,
    .answer = host_answer,
    .region = host_region,
    .note = host_note,
    .bytes = host_bytes,
};

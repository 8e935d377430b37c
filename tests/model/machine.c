/* Reads the description of the CPU. */
#include "model.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct machine machine;
static char root[PATH_MAX / 2];

const char *model_root(void)
{
    const char *named = root[0] ? NULL : getenv("PMU_MODEL");
    if (named)
        (void)snprintf(root, sizeof root, "%s", named);
    return root;
}

/* A table is a line with its number of rows, then the rows. */
static void read_table(FILE *file, void *rows, size_t row_size, size_t room)
{
    char line[512];
    size_t count = fgets(line, sizeof line, file) ? strtoul(line, NULL, 16) : 0;
    if (count * row_size > room)
        abort();
    for (char *to = rows; count > 0 && fgets(line, sizeof line, file); count--) {
        char *at = line;
        for (size_t i = 0; i < row_size; i += sizeof(uint64_t), to += sizeof(uint64_t)) {
            uint64_t number = strtoull(at, &at, 16);
            memcpy(to, &number, sizeof number);
        }
    }
}

#define READ_LIST(list) read_table(file, list, sizeof *(list), sizeof(list) - sizeof *(list))

const struct machine *model_machine(void)
{
    if (machine.is.signature)
        return &machine;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/description", model_root());
    FILE *file = fopen(path, "re");
    if (!file)
        abort();
    read_table(file, &machine.is, sizeof machine.is, sizeof machine.is);
    READ_LIST(machine.pmus);
    READ_LIST(machine.generics);
    READ_LIST(machine.constraints);
    READ_LIST(machine.registers);
    READ_LIST(machine.rates);
    (void)fclose(file);
    return &machine;
}

const struct pmu *model_pmu(uint64_t type)
{
    for (const struct pmu *pmu = model_machine()->pmus; pmu->type; pmu++) {
        if (pmu->type == type)
            return pmu;
    }
    return NULL;
}

/* A rate for PMU 1, which is never modelled, holds on every kind of core. */
uint64_t model_rate(const struct event *event)
{
    enum { ANY_CORE = 1, USUAL = 10 };
    bool is_core = event->pmu->kind == INTEL || event->pmu->kind == AMD;
    for (const struct rate *rate = model_machine()->rates; rate->pmu; rate++) {
        if ((rate->pmu == event->pmu->type || (rate->pmu == ANY_CORE && is_core)) &&
            rate->code == event->code && (!rate->extra || rate->extra == event->extra))
            return rate->thousandths;
    }
    return USUAL;
}

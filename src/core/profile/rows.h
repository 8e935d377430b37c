/* Adds a profile up into the rows of some views. */
#ifndef PC_CORE_PROFILE_ROWS_H
#define PC_CORE_PROFILE_ROWS_H

#include "core/profile/views.h"

enum { PC_MOST_VIEWS = 8 };

struct pc_query {
    const struct pc_view *views[PC_MOST_VIEWS];
    size_t view_count;
    uint32_t trigger;
    const bool *functions; /* by number; or NULL for all */
    bool has_totals;
    bool has_callees;  /* then a row's own samples are those in its callee */
    uint64_t interval; /* if not 0, the samples that were kept are added, by slices this long */

    uint32_t column_triggers[PC_MOST_COLUMNS]; /* whose samples place each column */
    const double *factors;                     /* for each case, what multiplies each column */
    size_t factor_count;                       /* past those, nothing does */
};

struct pc_figures {
    uint64_t samples, weight, latency;
};

struct pc_row {
    uint32_t keys[PC_MOST_VIEWS];
    uint64_t last; /* the latest sum or sample in `total`: recursion must not add it twice */
    struct pc_figures own, total;
    double counts[]; /* each column's own, then each one's total */
};

/* Makes a table of struct pc_row. Returns false when memory runs out; free it even so. */
bool pc_profile_rows(const struct pc_profile *profile, const struct pc_query *query,
                     struct pc_table *rows);

#endif

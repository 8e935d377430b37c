/* Sends calls to a hook, by changing the addresses that loaded files hold of a function. */
#ifndef PC_PRELOAD_REDIRECT_H
#define PC_PRELOAD_REDIRECT_H

#include <stdbool.h>

struct pc_hook {
    const char *name;
    void *function;
    void **next; /* where the hook keeps the function that it stands in for */
};

/* For a file whose struct `next` has a field of the function's name. */
#define PC_HOOK(name)                                                                              \
    {                                                                                              \
#name, (void *)(name), (void **)&next.name                                                 \
    }

#pragma GCC visibility push(hidden)

/* Finds the places that lead to the hooks' functions, in lists that end with NULL. Those are the
 * loader's slots, and under `in_variables` any variable too. False if there are too many. */
bool pc_redirect_find(const struct pc_hook *const *lists, bool in_variables);

/* False if some place could not be written. */
bool pc_redirect_switch(bool to_hooks);

#pragma GCC visibility pop

#endif

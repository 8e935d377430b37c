/* The names of C++ and Rust functions as their programmers wrote them. */
#include "core/symbols/object.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares another */
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

/* An older libiberty refuses a name with a suffix, such as LLVM's ".llvm.42". In the older
 * scheme dots are also part of the name, which ends in E. */
static char *rust_name(const char *symbol)
{
    char *plain = rust_demangle(symbol, DMGL_NO_OPTS);
    for (const char *dot = strchr(symbol, '.'); dot && !plain; dot = strchr(dot + 1, '.')) {
        if (symbol[0] != '_' || (symbol[1] != 'R' && dot[-1] != 'E'))
            continue;
        char *bare = strndup(symbol, (size_t)(dot - symbol));
        plain = bare ? rust_demangle(bare, DMGL_NO_OPTS) : NULL;
        free(bare);
    }
    return plain;
}

/* Rust first: its older names are valid C++, which would keep their escapes and their hash. */
char *pc_demangled(const char *symbol)
{
    if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
        return NULL;
    char *plain = rust_name(symbol);
    return plain ? plain : cplus_demangle_v3(symbol, DMGL_PARAMS);
}

bool pc_is_rust_symbol(const char *symbol)
{
    char *plain = rust_name(symbol);
    bool is_rust = plain != NULL;
    free(plain);
    return is_rust;
}

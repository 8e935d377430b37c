/* The names of C++ and Rust functions as their programmers wrote them. */
#include "core/symbols/object.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares another */
#include <libiberty/demangle.h>
#include <stdlib.h>

/* Rust first: its older names are valid C++, which would keep their escapes and their hash. */
char *pc_demangled(const char *symbol)
{
    if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
        return NULL;
    char *plain = rust_demangle(symbol, DMGL_NO_OPTS);
    return plain ? plain : cplus_demangle_v3(symbol, DMGL_PARAMS);
}

bool pc_is_rust_symbol(const char *symbol)
{
    char *plain = rust_demangle(symbol, DMGL_NO_OPTS);
    bool is_rust = plain != NULL;
    free(plain);
    return is_rust;
}

/* A packed list of integers, which is how long lists pass between profiles and JSON. */
#ifndef PC_BIND_INTEGERS_H
#define PC_BIND_INTEGERS_H

#include "bind/bind.h"
#include "core/integers.h"

/* Pushes an empty one. */
struct pc_integers *pc_new_integers(lua_State *L);

/* NULL if the value is something else. */
const struct pc_integers *pc_test_integers(lua_State *L, int index);

/* The same for the value on top, after replacing a Lua list of whole numbers by its packed form. */
const struct pc_integers *pc_pack_integers(lua_State *L);

/* Pushes a Lua list. */
void pc_push_unpacked(lua_State *L, const struct pc_integers *list);

/* Sets a field of the table on top to a Lua list. */
void pc_set_words(lua_State *L, const char *key, const uint64_t *words, size_t count);

#endif

/* The private module pcrun.core. Each pc_bind_* adds its functions to the table on top. */
#ifndef PC_BIND_BIND_H
#define PC_BIND_BIND_H

#include <lauxlib.h>
#include <lua.h>

int pc_bind_open(lua_State *L);

void pc_bind_buffer(lua_State *L);
void pc_bind_child(lua_State *L);
void pc_bind_files(lua_State *L);
void pc_bind_regex(lua_State *L);
void pc_bind_integers(lua_State *L);
void pc_bind_isolate(lua_State *L);
void pc_bind_job(lua_State *L);
void pc_bind_json(lua_State *L);
void pc_bind_ledger(lua_State *L);
void pc_bind_library(lua_State *L);
void pc_bind_meter(lua_State *L);
void pc_bind_object(lua_State *L);
void pc_bind_perf_file(lua_State *L);
void pc_bind_profile(lua_State *L);
void pc_bind_rounds(lua_State *L);
void pc_bind_sampler(lua_State *L);
void pc_bind_simulate(lua_State *L);
void pc_bind_source(lua_State *L);
void pc_bind_symbols(lua_State *L);
void pc_bind_system(lua_State *L);
void pc_bind_tracefs(lua_State *L);
void pc_bind_vendor(lua_State *L);
void pc_bind_worker(lua_State *L);

/* Returns nil, the text of `error`, and its name, such as "EACCES". */
int pc_push_refusal(lua_State *L, int error);

/* Returns true if `error` is 0, and otherwise its refusal. */
int pc_push_outcome(lua_State *L, int error);

/* Raises as pcrun.errors does: at the user's line, with no traceback. Formats as lua_pushfstring.
 */
_Noreturn void pc_raise(lua_State *L, const char *format, ...);

/* Raises unless an allocation succeeded. */
void pc_need_memory(lua_State *L, int succeeded);

/* Loads the libraries that read ELF and DWARF, or raises. */
void pc_need_elfutils(lua_State *L);

/* What core.symbols made, in a field of the table at `index`; or NULL. */
struct pc_symbols *pc_symbols_field(lua_State *L, int index, const char *key);

/* Registers a userdata type whose `release` serves close, __close and __gc. */
void pc_define_type(lua_State *L, const char *name, const luaL_Reg *methods, lua_CFunction release);

/* Pushes a zeroed userdata of a registered type. All zeroes must mean "closed". */
void *pc_new_object(lua_State *L, const char *name, size_t size, int user_values);

/* Fields of the table at `index`. An absent one gives `otherwise`, or false. */
lua_Integer pc_integer_field(lua_State *L, int index, const char *key, lua_Integer otherwise);
int pc_boolean_field(lua_State *L, int index, const char *key);

/* Fields of the table on top. */
void pc_set_integer(lua_State *L, const char *key, lua_Integer value);
void pc_set_string(lua_State *L, const char *key, const char *value);

#endif

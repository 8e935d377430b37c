/* The userdata that holds a profile's tables. It never changes once it is made. */
#ifndef PC_BIND_PROFILE_H
#define PC_BIND_PROFILE_H

#include "bind/bind.h"
#include "core/profile/profile.h"

enum pc_field_kind { PC_NUMBER = -1, PC_SIGNED = -2, PC_WIDE = -3 };

struct pc_field {
    const char *name; /* NULL ends a list of them */
    size_t offset;    /* in the row; it has 32 bits, unless it is PC_WIDE */
    int kind;         /* a pc_field_kind, or the table that it refers to */
    bool is_optional; /* as a reference */
};

/* How the tables and the lists of samples are named as plain data, and so in saved files. */
struct pc_table_shape {
    const char *name;
    const struct pc_field *fields;
};
extern const struct pc_table_shape pc_table_shapes[PC_PROFILE_TABLES];

struct pc_list_name {
    const char *table, *field;
};
extern const struct pc_list_name pc_sample_lists[PC_FIRST_DELTA_LIST];

uint64_t pc_field_get(const struct pc_field *field, const void *row);
void pc_field_set(const struct pc_field *field, void *row, uint64_t value);

/* Pushes the tables as plain data, with a packed list for each field. */
void pc_push_profile_tables(lua_State *L, const struct pc_profile *profile);
void pc_push_texts(lua_State *L, const struct pc_table *texts);

/* Adds what the table at `index` describes: { tables, cases, triggers, case, start }. Given
 * `case`, that is the case of every sum. Returns NULL, or pushes and returns what is wrong. */
const char *pc_add_profile_tables(lua_State *L, struct pc_profile *profile, int index);

const struct pc_profile *pc_check_profile(lua_State *L, int index);

/* A field of the table at `index` that lists rows of a table, as flags by number; or NULL. They
 * stay on the stack. */
const bool *pc_chosen_rows(lua_State *L, int index, const char *key, const struct pc_table *table);

/* Methods. */
int pc_l_profile_rows(lua_State *L);
int pc_l_profile_calls(lua_State *L);
int pc_l_profile_samples(lua_State *L);
int pc_l_profile_stack(lua_State *L);
int pc_l_profile_waker_stack(lua_State *L);
int pc_l_profile_kept(lua_State *L);
void pc_bind_profile_sums(lua_State *L);

#endif

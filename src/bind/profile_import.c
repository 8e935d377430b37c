/* Adds plain data to a profile's tables. It may come from any file, so all of it is checked. */
#include "bind/integers.h"
#include "bind/profile.h"

#include <string.h>

enum { MOST_FIELDS = 16 };

/* Whatever these point to lies on Lua's stack. */
struct import {
    lua_State *L;
    struct pc_profile *profile;
    int tables; /* where the plain data lies on the stack */
    uint64_t cases, triggers, forced_case, start;
    uint32_t *numbers[PC_PROFILE_TABLES]; /* for each row of the data, its number in the profile */
    size_t counts[PC_PROFILE_TABLES];
    const char *problem;
};

static bool complain(struct import *import, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!import->problem)
        import->problem = lua_pushvfstring(import->L, format, arguments);
    va_end(arguments);
    return false;
}

/* Pushes a field of a table, which may be missing. */
static void push_field(struct import *import, const char *table, const char *field)
{
    lua_State *L = import->L;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    int type = lua_getfield(L, import->tables, table);
    if (type != LUA_TTABLE && type != LUA_TNIL)
        complain(import, "%s should be an object", table);
    if (type == LUA_TTABLE)
        lua_getfield(L, -1, field);
    else
        lua_pushnil(L);
}

/* Reads the field on top, which must be a list of this length, or else one number for every row.
 * If it is missing, that number is 0. */
static struct pc_integers_reader take_field(struct import *import, const char *table,
                                            const char *field, size_t length)
{
    int is_whole = lua_isnil(import->L, -1);
    struct pc_integers_reader same = {0};
    if (lua_type(import->L, -1) == LUA_TNUMBER)
        same.last = (uint64_t)lua_tointegerx(import->L, -1, &is_whole);
    const struct pc_integers *list = is_whole ? NULL : pc_pack_integers(import->L);
    if (!is_whole && !list)
        complain(import, "%s.%s should be a list of whole numbers", table, field);
    else if (list && list->count != length)
        complain(import, "%s.%s should have %I numbers, not %I", table, field, (lua_Integer)length,
                 (lua_Integer)list->count);
    return list ? pc_integers_read(list) : same;
}

static struct pc_integers_reader read_field(struct import *import, const char *table,
                                            const char *field, size_t length)
{
    push_field(import, table, field);
    return take_field(import, table, field, length);
}

/* A table's first field is always a list, so that the data's size bounds the number of rows. */
static size_t count_rows(struct import *import, const char *table, const char *field)
{
    push_field(import, table, field);
    bool is_empty = lua_isnil(import->L, -1);
    const struct pc_integers *list = pc_pack_integers(import->L);
    if (!list && !is_empty)
        complain(import, "%s.%s should be a list of whole numbers", table, field);
    return list ? list->count : 0;
}

static void read_counts(struct import *import, const char *table, size_t length,
                        struct pc_integers_reader *readers)
{
    lua_State *L = import->L;
    size_t columns = import->profile->columns;
    push_field(import, table, "counts");
    if (pc_test_integers(L, -1))
        pc_push_unpacked(L, pc_test_integers(L, -1));
    int counts = lua_gettop(L);
    bool is_there = lua_istable(L, counts) && lua_rawlen(L, counts) == columns;
    if (!is_there && length > 0 && columns > 0)
        complain(import, "%s.counts should have a list for each event in columns", table);
    luaL_checkstack(L, PC_MOST_COLUMNS + LUA_MINSTACK, NULL);
    for (size_t i = 0; is_there && i < columns; i++) {
        lua_rawgeti(L, counts, (lua_Integer)i + 1);
        readers[i] = take_field(import, table, "counts", length);
    }
}

static uint32_t *make_numbers(struct import *import, size_t table, size_t count)
{
    import->numbers[table] = lua_newuserdatauv(import->L, (count + 1) * sizeof(uint32_t), 0);
    import->numbers[table][0] = 0;
    return import->numbers[table];
}

static bool add_texts(struct import *import)
{
    lua_State *L = import->L;
    if (lua_getfield(L, import->tables, "texts") != LUA_TTABLE)
        return complain(import, "texts should be a list");
    int texts = lua_gettop(L);
    size_t count = lua_rawlen(L, texts);
    uint32_t *numbers = make_numbers(import, PC_TEXTS, count);
    for (size_t i = 1; i <= count; i++) {
        if (lua_rawgeti(L, texts, (lua_Integer)i) != LUA_TSTRING)
            return complain(import, "texts[%I] should be a string", (lua_Integer)i);
        numbers[i] = pc_texts_intern(&import->profile->tables[PC_TEXTS], lua_tostring(L, -1));
        pc_need_memory(L, numbers[i] != 0);
        lua_pop(L, 1);
    }
    import->counts[PC_TEXTS] = count;
    return true;
}

/* Turns a number in the data into one in the profile. Only the rows added so far count. */
static bool renumber(const struct import *import, size_t table, uint64_t *value)
{
    if (*value == 0 || *value > import->counts[table])
        return false;
    *value = import->numbers[table][*value];
    return true;
}

static bool read_row(struct import *import, size_t table, struct pc_integers_reader *readers,
                     void *row)
{
    const struct pc_table_shape *shape = &pc_table_shapes[table];
    for (const struct pc_field *field = shape->fields; field->name; field++) {
        uint64_t value = pc_integers_next(readers++);
        bool is_sound = field->kind != PC_NUMBER || value <= UINT32_MAX;
        if (field->kind >= 0 && (value || !field->is_optional))
            is_sound = renumber(import, (size_t)field->kind, &value);
        if (!is_sound)
            return complain(import, "%s.%s[%I] is out of range", shape->name, field->name,
                            (lua_Integer)import->counts[table] + 1);
        pc_field_set(field, row, value);
    }
    return true;
}

static bool complete_sum(struct import *import, struct pc_sum_row *sum,
                         struct pc_integers_reader *counts)
{
    for (size_t i = 0; i < import->profile->columns; i++)
        sum->figures[PC_FIGURE_COLUMNS + i] = pc_integers_next(&counts[i]);
    if (import->forced_case)
        sum->key.case_number = (uint32_t)import->forced_case;
    bool has_case = sum->key.case_number > 0 && sum->key.case_number <= import->cases;
    if (!has_case || sum->key.trigger > import->triggers)
        return complain(import, "sums.%s[%I] is out of range", has_case ? "trigger" : "case",
                        (lua_Integer)import->counts[PC_SUMS] + 1);
    return true;
}

/* Equal stacks or sums do no harm, so the first of those, which may be millions, are not hashed. */
static uint32_t add_row(struct pc_profile *profile, size_t table, const void *row, bool is_first)
{
    const struct pc_sum_row *sum = row;
    if (is_first && (table == PC_STACKS || table == PC_SUMS))
        return pc_table_append(&profile->tables[table], row);
    return table == PC_SUMS ? pc_profile_add_figures(profile, &sum->key, sum->figures)
                            : pc_table_intern(&profile->tables[table], row);
}

static bool add_table(struct import *import, size_t table)
{
    const struct pc_table_shape *shape = &pc_table_shapes[table];
    struct pc_integers_reader readers[MOST_FIELDS] = {0};
    struct pc_integers_reader counts[PC_MOST_COLUMNS] = {0};
    size_t length = count_rows(import, shape->name, shape->fields->name);
    for (size_t i = 0; shape->fields[i].name; i++)
        readers[i] = read_field(import, shape->name, shape->fields[i].name, length);
    if (table == PC_SUMS)
        read_counts(import, shape->name, length, counts);

    uint32_t *numbers = make_numbers(import, table, length);
    void *row = lua_newuserdatauv(import->L, import->profile->tables[table].item_size, 0);
    memset(row, 0, import->profile->tables[table].item_size);
    bool is_first = import->profile->tables[table].count == 0;
    while (!import->problem && import->counts[table] < length &&
           read_row(import, table, readers, row) &&
           (table != PC_SUMS || complete_sum(import, row, counts))) {
        uint32_t number = add_row(import->profile, table, row, is_first);
        pc_need_memory(import->L, number != 0);
        numbers[++import->counts[table]] = number;
    }
    return !import->problem;
}

static size_t total_of(struct pc_integers_reader reader, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += pc_integers_next(&reader);
    return total;
}

static void open_samples(struct import *import, struct pc_samples_reader *reader)
{
    *reader = (struct pc_samples_reader){.columns = import->profile->columns};
    size_t length = reader->left = count_rows(import, "samples", "sum");
    for (size_t i = 0; i < PC_FIRST_DELTA_LIST; i++) {
        if (i == PC_FIRST_BRANCH_LIST)
            length = total_of(reader->lists[PC_SAMPLE_BRANCHES], reader->left);
        else if (i == PC_REGISTER_LIST)
            length = total_of(reader->lists[PC_SAMPLE_REGISTERS], reader->left);
        else if (i == PC_FIRST_VALUE_LIST)
            length = total_of(reader->lists[PC_SAMPLE_VALUES], reader->left);
        const struct pc_list_name *name = &pc_sample_lists[i];
        reader->lists[i] = read_field(import, name->table, name->field, length);
    }
    read_counts(import, "samples", reader->left, reader->lists + PC_FIRST_DELTA_LIST);
}

static bool renumber_sample(const struct import *import, struct pc_sample_row *sample)
{
    uint64_t *fields = sample->fields;
    bool is_sound =
        renumber(import, PC_SUMS, &fields[PC_SAMPLE_SUM]) && fields[PC_SAMPLE_TIME] < INT64_MAX / 2;
    for (size_t i = 0; is_sound && i < fields[PC_SAMPLE_BRANCHES]; i++)
        is_sound = renumber(import, PC_LOCATIONS, &sample->branches[i][PC_BRANCH_FROM_LOCATION]) &&
                   renumber(import, PC_LOCATIONS, &sample->branches[i][PC_BRANCH_TO_LOCATION]);
    for (size_t i = 0; is_sound && i < fields[PC_SAMPLE_VALUES]; i++)
        is_sound = !sample->values[i][PC_VALUE_TEXT] ||
                   renumber(import, PC_TEXTS, &sample->values[i][PC_VALUE_TEXT]);
    if (!is_sound)
        return false;
    const struct pc_sum_key *key = pc_profile_row(import->profile, PC_SUMS, fields[PC_SAMPLE_SUM]);
    fields[PC_SAMPLE_TIME] += import->start;
    return key->trigger != 0;
}

static void add_samples(struct import *import)
{
    struct pc_samples_reader reader;
    struct pc_sample_row sample;
    open_samples(import, &reader);
    for (lua_Integer number = 1; !import->problem && reader.left > 0; number++) {
        if (pc_samples_next(&reader, &sample) && renumber_sample(import, &sample))
            pc_samples_add(&import->profile->samples, &sample);
        else
            complain(import, "samples has a number out of range in row %I", number);
    }
    pc_need_memory(import->L, import->profile->samples.most_bytes > 0);
}

const char *pc_add_profile_tables(lua_State *L, struct pc_profile *profile, int index)
{
    struct import import = {
        .L = L,
        .profile = profile,
        .cases = (uint64_t)pc_integer_field(L, index, "cases", 0),
        .triggers = (uint64_t)pc_integer_field(L, index, "triggers", 0),
        .forced_case = (uint64_t)pc_integer_field(L, index, "case", 0),
        .start = (uint64_t)pc_integer_field(L, index, "start", 0),
    };
    lua_getfield(L, index, "tables");
    import.tables = lua_gettop(L);
    luaL_checktype(L, import.tables, LUA_TTABLE);
    bool is_sound = add_texts(&import);
    for (size_t table = PC_OBJECTS; is_sound && table < PC_PROFILE_TABLES; table++)
        is_sound = add_table(&import, table);
    if (is_sound)
        add_samples(&import);
    if (import.problem)
        return lua_pushstring(L, import.problem);
    lua_settop(L, import.tables - 1);
    return NULL;
}

/* What DWARF says of an object's source: its units, their lines, and their functions. */
#ifndef PC_CORE_SYMBOLS_SOURCE_H
#define PC_CORE_SYMBOLS_SOURCE_H

#include "core/symbols/object.h"

/* A function of the source, of which the code may hold many copies. */
struct pc_origin {
    const void *key;
    char *name;       /* or NULL */
    char *defined_in; /* or NULL */
    bool is_placed;   /* it has `defined_in`, or needs none */
};

/* One copy of a function. */
struct pc_copy {
    Dwarf_Die entry;
    size_t to_caller; /* how far back the copy lies that it is inlined into; or 0 */

    /* Filled when first asked for. */
    const struct pc_origin *origin;
    const char *call_file;
    int call_line;
};

struct pc_unit {
    const void *key;
    Dwarf_Die entry;
    bool has_read_lines;
    Dwarf_Addr first_line_address;

    bool is_indexed;
    struct pc_copy *copies;
    size_t copy_count, copy_capacity;
    struct pc_ranges code;    /* a rank is an index of `copies` */
    struct pc_ranges scopes;  /* where entries that hold functions lie; a rank is their offset */
    struct pc_ranges outline; /* where declarations lie; a rank is an out-of-line copy's address */
};

/* memo.c. Trees of records that begin with their key. Gives a key's record, which is zeroes if it
 * is new; or NULL. */
void *pc_memo(void **tree, const void *key, size_t size, bool *is_new);

/* units.c */
void pc_units_load(struct pc_object *object);
/* These give NULL where there is none. */
struct pc_unit *pc_unit_at(struct pc_object *object, uint64_t address);
struct pc_unit *pc_unit_of(struct pc_object *object, Dwarf_CU *handle);
const char *pc_unit_line(struct pc_object *object, struct pc_unit *unit, uint64_t address,
                         int *line);
/* The path that an attribute such as DW_AT_call_file stands for. */
const char *pc_attribute_file(struct pc_object *object, Dwarf_Attribute *attribute);
void pc_units_free(struct pc_object *object);

/* discarded.c. Where the rows of discarded code end, in the line program at an offset; or 0. */
uint64_t pc_end_of_discarded(const Elf_Data *lines, uint64_t offset);

/* copies.c */
struct pc_copy *pc_copy_at(struct pc_object *object, struct pc_unit *unit, uint64_t address);
/* The entry that an entry completes or is a copy of, and so on to the first. */
Dwarf_Die pc_declaration(Dwarf_Die entry);
/* The namespace, type or function in which a function or a type is declared. */
bool pc_enclosing_scope(struct pc_object *object, Dwarf_Die *entry, Dwarf_Die *scope);
/* The address of an out-of-line copy, in the same unit, of an inlined function; or 0. */
uint64_t pc_outline_address(struct pc_object *object, Dwarf_Die *entry);

/* origins.c. NULL if memory runs out. */
const struct pc_origin *pc_origin_of(struct pc_object *object, Dwarf_Die *entry);
void pc_origins_free(struct pc_object *object);

#endif

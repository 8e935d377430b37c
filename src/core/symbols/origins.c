/* The name and the source file that all the copies of a function share. */
#include "core/symbols/source.h"

#include <dwarf.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SCOPES = 32 };

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return pc_elfutils.dwarf_formstring(pc_elfutils.dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    pc_elfutils.dwarf_formudata(pc_elfutils.dwarf_attr_integrate(entry, name, &attribute), &number);
    return number;
}

static char *linkage_name(Dwarf_Die *entry)
{
    const char *symbol = text_of(entry, DW_AT_linkage_name);
    symbol = symbol ? symbol : text_of(entry, DW_AT_MIPS_linkage_name);
    return symbol ? pc_demangled(symbol) : NULL;
}

/* gcc gives local C++ functions no linkage name, but an out-of-line copy has a symbol. */
static char *outline_name(struct pc_object *object, Dwarf_Die *entry)
{
    const char *own = text_of(entry, DW_AT_name);
    uint64_t address = pc_outline_address(object, entry);
    const struct pc_range *range = address ? pc_ranges_find(&object->functions, address) : NULL;
    if (!own || !range)
        return NULL;
    const char *symbol = pc_ranges_name(&object->functions, range);
    char *uncloned = strndup(symbol, strcspn(symbol, "."));
    char *name = uncloned ? pc_demangled(uncloned) : NULL;
    free(uncloned);
    /* Functions with the same code may have been given one address. */
    if (name && memmem(name, strlen(name), own, strcspn(own, "<")))
        return name;
    free(name);
    return NULL;
}

/* `member` is what the scope holds. */
static char *scope_name(Dwarf_Die *scope, Dwarf_Die *member)
{
    const char *name = text_of(scope, DW_AT_name), *inner = text_of(member, DW_AT_name);
    if (name)
        return strdup(name);
    if (pc_elfutils.dwarf_tag(scope) == DW_TAG_namespace)
        return strdup("(anonymous namespace)");
    const char *kind = inner && strncmp(inner, "operator()", 10) == 0 ? "lambda" : "unnamed type";
    Dwarf_Word line = number_of(scope, DW_AT_decl_line);
    line = line ? line : number_of(member, DW_AT_decl_line);
    return line ? pc_formatted("{%s at line %d}", kind, (int)line) : pc_formatted("{%s}", kind);
}

static char *qualified_name(struct pc_object *object, Dwarf_Die *entry)
{
    const char *own = text_of(entry, DW_AT_name);
    char *name = own ? strdup(own) : NULL;
    Dwarf_Die member = pc_declaration(*entry), scope;
    bool is_whole = false;
    for (int i = 0;
         name && !is_whole && i < MOST_SCOPES && pc_enclosing_scope(object, &member, &scope); i++) {
        char *outer = linkage_name(&scope), *inner = name;
        is_whole = outer != NULL;
        outer = outer ? outer : scope_name(&scope, &member);
        name = outer ? pc_formatted("%s::%s", outer, inner) : NULL;
        free(outer);
        free(inner);
        member = pc_declaration(scope);
    }
    return name;
}

/* Without "." and "..", since each unit may reach a header by another way. */
static char *normalised(const char *path)
{
    char *plain = malloc(strlen(path) + 2);
    if (!plain)
        return NULL;
    size_t size = 0, removable = 0;
    if (*path == '/')
        plain[size++] = '/';
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool is_up = length == 2 && path[0] == '.' && path[1] == '.';
        if (is_up && removable > 0) {
            removable--;
            for (size--; size > 0 && plain[size - 1] != '/';)
                size--;
        } else if (length > 1 || (length == 1 && *path != '.')) {
            memcpy(plain + size, path, length);
            size += length;
            plain[size++] = '/';
            removable += !is_up;
        }
    }
    plain[size - (size > 0)] = '\0';
    return plain;
}

/* A Rust name has its module's path, and each unit decides anew whether its copy is external. */
static bool is_known_by_name(struct pc_object *object, Dwarf_Die *declaration, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    struct pc_unit *unit = pc_unit_of(object, declaration->cu);
    return pc_elfutils.dwarf_attr_integrate(entry, DW_AT_external, &attribute) ||
           (unit && number_of(&unit->entry, DW_AT_language) == DW_LANG_Rust);
}

/* gcc gives no file for what it writes itself, such as a lambda's operator. Its scope has one. */
static char *source_file(struct pc_object *object, Dwarf_Die entry)
{
    for (int i = 0; i < MOST_SCOPES; i++) {
        Dwarf_Attribute attribute;
        const char *file = pc_attribute_file(
            object, pc_elfutils.dwarf_attr_integrate(&entry, DW_AT_decl_file, &attribute));
        if (file)
            return normalised(file);
        Dwarf_Die member = pc_declaration(entry);
        if (!pc_enclosing_scope(object, &member, &entry))
            break;
    }
    return NULL;
}

const struct pc_origin *pc_origin_of(struct pc_object *object, Dwarf_Die *entry)
{
    Dwarf_Die declaration = pc_declaration(*entry);
    bool is_new;
    struct pc_origin *origin =
        pc_memo(&object->source.origins, declaration.addr, sizeof *origin, &is_new);
    if (!is_new)
        return origin;
    origin->name = linkage_name(entry);
    if (!origin->name)
        origin->name = outline_name(object, entry);
    if (!origin->name)
        origin->name = qualified_name(object, entry);
    origin->is_placed = is_known_by_name(object, &declaration, entry);
    if (!origin->is_placed) {
        origin->defined_in = source_file(object, *entry);
        origin->is_placed = origin->defined_in != NULL;
    }
    return origin;
}

static void free_origin(void *record)
{
    struct pc_origin *origin = record;
    free(origin->name);
    free(origin->defined_in);
    free(origin);
}

void pc_origins_free(struct pc_object *object)
{
    tdestroy(object->source.origins, free_origin);
}

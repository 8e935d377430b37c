/* Functions from ELF symbol tables. */
#include "core/symbols/object.h"

#include <stdlib.h>
#include <string.h>

struct symbol_table {
    Elf *elf;
    Elf_Data *data;
    size_t names;
};

static bool open_table(struct symbol_table *table, Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf ? pc_elf_section(elf, name, &header) : NULL;
    if (!section)
        return false;
    *table = (struct symbol_table){elf, pc_elfutils.elf_getdata(section, NULL), header.sh_link};
    return table->data != NULL;
}

static bool has_local_functions(const struct symbol_table *table)
{
    GElf_Sym symbol;
    for (int i = 0; pc_elfutils.gelf_getsym(table->data, i, &symbol); i++)
        if (symbol.st_info == GELF_ST_INFO(STB_LOCAL, STT_FUNC))
            return true;
    return false;
}

/* Assembly often gives no size. Such a symbol may run on to the end of its section. */
static bool extend_unsized(const struct symbol_table *table, const GElf_Sym *symbol,
                           struct pc_range *range)
{
    GElf_Shdr section;
    if (!pc_elfutils.gelf_getshdr(pc_elfutils.elf_getscn(table->elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) || symbol->st_value < section.sh_addr)
        return false;
    range->end = section.sh_addr + section.sh_size;
    range->unsized = true;
    return true;
}

/* A size comes first, and the smaller the better; then a current version; then the name. */
static uint64_t rank_of(const GElf_Sym *symbol, const char *name, size_t length)
{
    uint64_t tightness = symbol->st_size ? (uint32_t)~symbol->st_size : 0;
    uint64_t is_current = name[length] != '@' || name[length + 1] == '@';
    return tightness << 32 | is_current << 16 |
           pc_alias_rank(name, length, GELF_ST_BIND(symbol->st_info) != STB_LOCAL);
}

/* Local symbols come first, each file's after its name. */
static void end_file(struct pc_object *object, const char *file, struct pc_range *names)
{
    names->end = object->functions.names_size;
    if (file)
        pc_ranges_add(&object->files, *names, file, strlen(file));
    names->start = names->end;
}

static void add_functions(struct pc_object *object, const struct symbol_table *table)
{
    /* Where local symbols are gone, the next symbol does not show where a function ends. */
    bool trust_unsized = has_local_functions(table);
    const char *file = "";
    struct pc_range names = {.start = object->functions.names_size};
    GElf_Sym symbol;
    for (int i = 0; pc_elfutils.gelf_getsym(table->data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_FILE || GELF_ST_BIND(symbol.st_info) != STB_LOCAL) {
            end_file(object, file, &names);
            file = type == STT_FILE
                       ? pc_elfutils.elf_strptr(table->elf, table->names, symbol.st_name)
                       : NULL;
        }
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS)
            continue;
        /* The vDSO's weak aliases would be mistaken for the libc functions that call it. */
        if (object->kind == PC_OBJECT_VDSO && GELF_ST_BIND(symbol.st_info) == STB_WEAK)
            continue;
        /* arm64 marks code and data with labels such as $x. */
        const char *name = pc_elfutils.elf_strptr(table->elf, table->names, symbol.st_name);
        if (!name || !*name || (type == STT_NOTYPE && (*name == '$' || *name == '.')))
            continue;
        size_t length = 1 + strcspn(name + 1, "@");
        struct pc_range range = {.start = symbol.st_value,
                                 .end = symbol.st_value + symbol.st_size,
                                 .rank = rank_of(&symbol, name, length)};
        if (symbol.st_size || (trust_unsized && extend_unsized(table, &symbol, &range)))
            pc_ranges_add(&object->functions, range, name, length);
    }
    end_file(object, file, &names);
}

/* Finds the fullest table, in the file or its debug file, and the dynamic one if that adds to it.
 * Returns how many. */
static size_t open_tables(struct pc_object *object, Elf *elf, struct pc_elf_file *debug,
                          struct symbol_table tables[2])
{
    bool found = open_table(tables, elf, ".symtab"), is_mini = false;
    if (!found || !has_local_functions(tables)) {
        if (!pc_debug_file_open(debug, object, elf, true))
            is_mini = pc_mini_debug_open(debug, object, elf);
        found = open_table(tables, debug->elf, ".symtab") || open_table(tables, elf, ".symtab");
    }
    bool is_partial = !found || is_mini || !has_local_functions(tables);
    return (size_t)found + (is_partial && open_table(tables + found, elf, ".dynsym"));
}

void pc_load_elf_functions(struct pc_object *object)
{
    struct pc_elf_file file, debug = {0};
    if (!pc_elf_open_object(&file, object))
        return;
    struct symbol_table tables[2];
    size_t count = open_tables(object, file.elf, &debug, tables);
    for (size_t i = 0; i < count; i++)
        add_functions(object, &tables[i]);
    pc_ranges_sort(&object->functions);
    pc_ranges_sort(&object->files);
    pc_load_stubs(object, file.elf);

    if (!pc_elf_finish(&file) || !pc_elf_finish(&debug)) {
        pc_ranges_clear(&object->functions);
        pc_ranges_clear(&object->stubs);
        pc_object_set_note(object, "%s changed while it was read, so its code is shown by offset",
                           object->path);
    }
    pc_elf_close(&debug);
    pc_elf_close(&file);
}

static void visit_entries(const struct pc_object *object, const struct symbol_table *table,
                          void (*visit)(void *context, const struct pc_entry *entry), void *context)
{
    GElf_Sym symbol;
    for (int i = 0; pc_elfutils.gelf_getsym(table->data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        const char *name = pc_elfutils.elf_strptr(table->elf, table->names, symbol.st_name);
        struct pc_entry entry = {.is_indirect = type == STT_GNU_IFUNC};
        if ((type != STT_FUNC && !entry.is_indirect) || symbol.st_shndx == SHN_UNDEF || !name ||
            !pc_object_file_offset(object, symbol.st_value, &entry.offset))
            continue;
        size_t length = strcspn(name, "@");
        char *plain = strndup(name, length), *demangled = plain ? pc_demangled(plain) : NULL;
        entry.symbol = plain;
        entry.name = demangled ? demangled : plain;
        entry.is_old_version = name[length] == '@' && name[length + 1] != '@';
        if (plain)
            visit(context, &entry);
        free(demangled);
        free(plain);
    }
}

void pc_object_entries(struct pc_object *object,
                       void (*visit)(void *context, const struct pc_entry *entry), void *context)
{
    struct pc_elf_file file, debug = {0};
    if (!pc_elf_open_object(&file, object))
        return;
    struct symbol_table tables[2];
    size_t count = open_tables(object, file.elf, &debug, tables);
    for (size_t i = 0; i < count; i++)
        visit_entries(object, &tables[i], visit, context);
    pc_elf_close(&debug);
    pc_elf_close(&file);
}

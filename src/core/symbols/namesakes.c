/* Telling apart local functions of one name by the symbol table alone. */
#include "core/symbols/object.h"

#include <stdlib.h>
#include <string.h>

/* A static C++ function has an L in its symbol that its demangled name does not show. */
static int compare_names(const char *a, const char *b)
{
    const char *ignored = strncmp(a, "_Z", 2) == 0 && strncmp(b, "_Z", 2) == 0 ? "L" : "";
    for (;; a++, b++) {
        while (*ignored && *a == *ignored)
            a++;
        while (*ignored && *b == *ignored)
            b++;
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

static int by_name(const void *left, const void *right, void *context)
{
    const struct pc_ranges *functions = context;
    const struct pc_range *a = &functions->items[*(const uint32_t *)left];
    const struct pc_range *b = &functions->items[*(const uint32_t *)right];
    int order = compare_names(pc_ranges_name(functions, a), pc_ranges_name(functions, b));
    return order ? order : (a->name > b->name) - (a->name < b->name);
}

static const char *file_of(const struct pc_object *object, const struct pc_range *function)
{
    const struct pc_range *file = pc_ranges_find(&object->files, function->name);
    return file ? pc_ranges_name(&object->files, file) : NULL;
}

/* The table gives only base names, so files that share one are numbered in the order of linking. */
static void label(struct pc_object *object, const uint32_t *namesakes, size_t count)
{
    const struct pc_range *functions = object->functions.items;
    for (size_t i = 0; i < count; i++) {
        const struct pc_range *function = &functions[namesakes[i]];
        const char *file = file_of(object, function);
        if (!file || pc_is_rust_symbol(pc_ranges_name(&object->functions, function)))
            continue;
        size_t number = 1;
        for (size_t j = 0; j < i; j++) {
            const char *earlier = file_of(object, &functions[namesakes[j]]);
            number += earlier && strcmp(earlier, file) == 0;
        }
        char *text = number > 1 || !*file ? pc_formatted("%s#%zu", file, number) : strdup(file);
        struct pc_range range = {.start = function->name, .end = function->name + 1};
        if (text)
            pc_ranges_add(&object->namesakes, range, text, strlen(text));
        free(text);
    }
}

static void find_namesakes(struct pc_object *object)
{
    struct pc_ranges *functions = &object->functions;
    uint32_t *order = calloc(functions->count, sizeof *order);
    if (!order)
        return;
    for (uint32_t i = 0; i < functions->count; i++)
        order[i] = i;
    qsort_r(order, functions->count, sizeof *order, by_name, functions);
    for (size_t first = 0, end; first < functions->count; first = end) {
        const struct pc_range *one = &functions->items[order[first]];
        bool is_ambiguous = false;
        for (end = first + 1; end < functions->count; end++) {
            const struct pc_range *other = &functions->items[order[end]];
            if (compare_names(pc_ranges_name(functions, one), pc_ranges_name(functions, other)))
                break;
            is_ambiguous |= other->start != one->start;
        }
        if (is_ambiguous)
            label(object, order + first, end - first);
    }
    free(order);
    pc_ranges_sort(&object->namesakes);
}

const char *pc_namesake_label(struct pc_object *object, uint64_t address)
{
    const struct pc_range *function = pc_ranges_find(&object->functions, address);
    if (!function || !file_of(object, function))
        return NULL;
    if (!object->namesakes_found)
        find_namesakes(object);
    object->namesakes_found = true;
    const struct pc_range *range = pc_ranges_find(&object->namesakes, function->name);
    return range ? pc_ranges_name(&object->namesakes, range) : NULL;
}

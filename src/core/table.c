#include "core/table.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64, MOST_CAPACITY = 1 << 30 };

struct text {
    uint64_t hash, attempt; /* texts with one hash take successive attempts */
    char *bytes;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

static uint64_t word_at(const void *key, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const char *)key + offset, sizeof word);
    return word;
}

static bool same_key(const struct pc_table *table, const void *a, const void *b)
{
    for (size_t i = 0; i < table->key_size; i += sizeof(uint64_t))
        if (word_at(a, i) != word_at(b, i))
            return false;
    return true;
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *slot_for(const struct pc_table *table, const void *key)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < table->key_size; i += sizeof(uint64_t))
        hash = mix(hash, word_at(key, i));
    size_t mask = (2 * (size_t)table->capacity) - 1;
    size_t index = mix(hash, 0) & mask;
    while (table->slots[index] && !same_key(table, key, pc_table_item(table, table->slots[index])))
        index = (index + 1) & mask;
    return &table->slots[index];
}

static bool grow(struct pc_table *table)
{
    if (table->capacity == MOST_CAPACITY)
        return false;
    uint32_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    char *items = reallocarray(table->items, capacity, table->item_size);
    if (!items)
        return false;
    table->items = items;
    table->capacity = capacity;
    free(table->slots);
    table->slots = NULL;
    table->indexed = 0;
    return true;
}

static bool index_all(struct pc_table *table)
{
    if (!table->slots)
        table->slots = calloc(2 * (size_t)table->capacity, sizeof *table->slots);
    while (table->slots && table->indexed < table->count) {
        table->indexed++;
        *slot_for(table, pc_table_item(table, table->indexed)) = table->indexed;
    }
    return table->slots != NULL;
}

uint32_t pc_table_find(const struct pc_table *table, const void *key)
{
    return table->slots ? *slot_for(table, key) : 0;
}

uint32_t pc_table_intern(struct pc_table *table, const void *key)
{
    if ((table->count == table->capacity && !grow(table)) || !index_all(table))
        return 0;
    uint32_t *slot = slot_for(table, key);
    if (!*slot) {
        *slot = table->indexed = ++table->count;
        memcpy(memset(pc_table_item(table, *slot), 0, table->item_size), key, table->key_size);
    }
    return *slot;
}

uint32_t pc_table_append(struct pc_table *table, const void *item)
{
    if (table->count == table->capacity && !grow(table))
        return 0;
    memcpy(pc_table_item(table, ++table->count), item, table->item_size);
    return table->count;
}

void pc_table_free(struct pc_table *table)
{
    free(table->items);
    free(table->slots);
    *table = PC_TABLE(table->key_size, table->item_size);
}

struct pc_table pc_texts(void)
{
    return PC_TABLE(offsetof(struct text, bytes), sizeof(struct text));
}

uint32_t pc_texts_intern(struct pc_table *texts, const char *text)
{
    struct text key = {0};
    for (const char *c = text; *c; c++)
        key.hash = mix(key.hash, (unsigned char)*c);
    for (;; key.attempt++) {
        uint32_t number = pc_table_intern(texts, &key);
        if (!number)
            return 0;
        struct text *item = pc_table_item(texts, number);
        if (!item->bytes) {
            item->bytes = strdup(text);
            return item->bytes ? number : 0;
        }
        if (strcmp(item->bytes, text) == 0)
            return number;
    }
}

const char *pc_text(const struct pc_table *texts, uint32_t number)
{
    return number ? ((const struct text *)pc_table_item(texts, number))->bytes : NULL;
}

void pc_texts_free(struct pc_table *texts)
{
    for (uint32_t number = 1; number <= texts->count; number++)
        free(((struct text *)pc_table_item(texts, number))->bytes);
    pc_table_free(texts);
}

/* Hash tables that number their items in the order of arrival, and never remove one. */
#ifndef PC_CORE_TABLE_H
#define PC_CORE_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* Items are numbered from 1, so that 0 can mean "none". An item starts with its key. */
struct pc_table {
    size_t key_size, item_size; /* multiples of 8; keys have no padding */
    uint32_t count, capacity;
    char *items;
    uint32_t *slots;  /* twice `capacity` of them */
    uint32_t indexed; /* how many items are in the slots */
};

#define PC_TABLE(key_bytes, item_bytes)                                                            \
    ((struct pc_table){.key_size = (key_bytes), .item_size = (item_bytes)})

/* Only for a table that nothing was appended to. */
uint32_t pc_table_find(const struct pc_table *table, const void *key);

/* Finds the item, or adds it with zeroes after its key. Returns 0 when memory runs out. */
uint32_t pc_table_intern(struct pc_table *table, const void *key);

/* Adds a copy of the item, even if its key is there. That is quick, since it is not hashed until
 * the next pc_table_intern. Returns 0 when memory runs out. */
uint32_t pc_table_append(struct pc_table *table, const void *item);

/* The pointer lasts until the next pc_table_intern. */
static inline void *pc_table_item(const struct pc_table *table, uint32_t number)
{
    return table->items + ((size_t)(number - 1) * table->item_size);
}

void pc_table_free(struct pc_table *table);

/* A table of copied strings. Text 0 is NULL. */
struct pc_table pc_texts(void);
uint32_t pc_texts_intern(struct pc_table *texts, const char *text);
const char *pc_text(const struct pc_table *texts, uint32_t number);
void pc_texts_free(struct pc_table *texts);

#endif

/* Writes the ledger's journal: processes, the files that they have mapped, and stacks. */
#ifndef PC_PRELOAD_JOURNAL_H
#define PC_PRELOAD_JOURNAL_H

#include "preload/objects.h"
#include "preload/state.h"

#pragma GCC visibility push(hidden)

/* A zeroed record; or 0, with the ledger marked. */
uint32_t pc_journal_reserve(struct pc_ledger *ledger, size_t size);

/* A record is seen only once it is whole, so its writer can be killed at any moment. */
void pc_journal_publish(struct pc_ledger *ledger, uint32_t record, enum pc_journal_kind kind);

void pc_journal_add_mapping(struct pc_ledger *ledger, const struct dl_phdr_info *object,
                            const Elf64_Phdr *segment);

/* Puts a record at the head of a list, with its `link` to the rest. */
void pc_journal_push(_Atomic uint32_t *head, uint32_t record, uint32_t *link);

#pragma GCC visibility pop

#endif

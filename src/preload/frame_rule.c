#include "preload/frame_rule.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

#if defined(__x86_64__)
enum { FRAME_POINTER = 6, STACK_POINTER = 7 };
#else
enum { FRAME_POINTER = 29, STACK_POINTER = 31 };
#endif

enum { MOST_REMEMBERED = 8, OPERAND_BITS = 0x3f };

static const struct pc_frame_step UNKNOWN = {.kind = PC_STEP_UNKNOWN};

struct reader {
    const uint8_t *at, *end;
};

static uint64_t read_fixed(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, reader->at, size);
    reader->at += size;
    return value;
}

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *reader->at++;
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && shift < 64 && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

static uint64_t read_unsigned(struct reader *reader)
{
    return read_leb128(reader, false);
}

static int64_t read_signed(struct reader *reader)
{
    return (int64_t)read_leb128(reader, true);
}

/* Only lengths are used, so what a pointer is relative to does not matter. */
static uint64_t read_encoded(struct reader *reader, uint8_t encoding)
{
    switch (encoding & 0x7) {
    case DW_EH_PE_uleb128:
        return read_unsigned(reader);
    case DW_EH_PE_udata2:
        return read_fixed(reader, 2);
    case DW_EH_PE_udata4:
        return read_fixed(reader, 4);
    default:
        return read_fixed(reader, 8);
    }
}

static struct reader read_block(struct reader *reader)
{
    uint64_t size = read_unsigned(reader);
    reader->at += size;
    return (struct reader){reader->at - size, reader->at};
}

static struct reader read_entry(const uint8_t *start)
{
    struct reader reader = {start, NULL};
    uint64_t size = read_fixed(&reader, 4);
    reader.end = reader.at + size;
    return reader;
}

/* What a CIE says of the functions that share it. */
struct common {
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_extra_data, is_signal;
    struct reader program;
};

static struct common read_common(const uint8_t *start)
{
    struct reader reader = read_entry(start);
    reader.at += 4;
    uint8_t version = *reader.at++;
    const char *letters = (const char *)reader.at;
    reader.at += strlen(letters) + 1;
    struct common common = {.has_extra_data = *letters == 'z', .is_signal = strchr(letters, 'S')};
    common.code_factor = read_unsigned(&reader);
    common.data_factor = read_signed(&reader);
    common.return_register = version == 1 ? *reader.at++ : read_unsigned(&reader);
    struct reader data = common.has_extra_data ? read_block(&reader) : reader;
    for (; common.has_extra_data && *letters; letters++) {
        uint8_t encoding = strchr("RPL", *letters) ? *data.at++ : 0;
        if (*letters == 'R')
            common.pointer_encoding = encoding;
        else if (*letters == 'P')
            read_encoded(&data, encoding);
    }
    common.program = reader;
    return common;
}

struct saved {
    enum { UNCHANGED, BELOW_CFA, AT_FRAME_POINTER, UNDEFINED, ELSEWHERE } where;
    int64_t offset;
};

struct row {
    uint64_t cfa_register;
    int64_t cfa_offset;
    bool cfa_is_stored;
    struct saved pc, fp;
};

struct machine {
    const struct common *common;
    uint64_t reached; /* into the function */
    struct row row, initial, remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

static void save(struct machine *machine, uint64_t number, struct saved saved)
{
    if (number == machine->common->return_register)
        machine->row.pc = saved;
    else if (number == FRAME_POINTER)
        machine->row.fp = saved;
}

static void save_at(struct machine *machine, uint64_t number, int64_t factored)
{
    save(machine, number, (struct saved){BELOW_CFA, -factored * machine->common->data_factor});
}

static void restore(struct machine *machine, uint64_t number)
{
    save(machine, number, number == FRAME_POINTER ? machine->initial.fp : machine->initial.pc);
}

/* Compilers write one kind of expression, for a function that aligns its own stack. */
static void define_stored_cfa(struct row *row, struct reader expression)
{
    bool is_from_fp = *expression.at++ == DW_OP_breg0 + FRAME_POINTER;
    row->cfa_offset = is_from_fp ? read_signed(&expression) : 0;
    row->cfa_is_stored = true;
    bool is_known =
        is_from_fp && expression.at + 1 == expression.end && *expression.at == DW_OP_deref;
    row->cfa_register = is_known ? FRAME_POINTER : UINT64_MAX;
}

static void save_by_expression(struct machine *machine, uint64_t number, struct reader expression)
{
    bool is_at_fp = expression.end - expression.at == 2 &&
                    expression.at[0] == DW_OP_breg0 + FRAME_POINTER && expression.at[1] == 0;
    save(machine, number, (struct saved){is_at_fp ? AT_FRAME_POINTER : ELSEWHERE, 0});
}

static bool run_on_register(struct machine *machine, struct reader *program, uint8_t operation)
{
    uint64_t number = read_unsigned(program);
    switch (operation) {
    case DW_CFA_offset_extended:
        save_at(machine, number, (int64_t)read_unsigned(program));
        return true;
    case DW_CFA_offset_extended_sf:
        save_at(machine, number, read_signed(program));
        return true;
    case DW_CFA_restore_extended:
        restore(machine, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        save(machine, number,
             (struct saved){operation == DW_CFA_undefined ? UNDEFINED : UNCHANGED, 0});
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_unsigned(program);
        save(machine, number, (struct saved){ELSEWHERE, 0});
        return true;
    case DW_CFA_expression:
        save_by_expression(machine, number, read_block(program));
        return true;
    case DW_CFA_val_expression:
        read_block(program);
        save(machine, number, (struct saved){ELSEWHERE, 0});
        return true;
    case DW_CFA_def_cfa:
        machine->row.cfa_offset = (int64_t)read_unsigned(program);
        break;
    case DW_CFA_def_cfa_sf:
        machine->row.cfa_offset = read_signed(program) * machine->common->data_factor;
        break;
    case DW_CFA_def_cfa_register:
        break;
    default:
        return false;
    }
    machine->row.cfa_register = number;
    machine->row.cfa_is_stored = false;
    return true;
}

/* False at an instruction that is not understood. */
static bool run_one(struct machine *machine, struct reader *program)
{
    uint8_t operation = *program->at++, operand = operation & OPERAND_BITS;
    switch (operation > OPERAND_BITS ? operation & ~OPERAND_BITS : operation) {
    case DW_CFA_advance_loc:
        machine->reached += operand * machine->common->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->reached += read_fixed(program, (size_t)1 << (operation - DW_CFA_advance_loc1)) *
                            machine->common->code_factor;
        return true;
    case DW_CFA_offset:
        save_at(machine, operand, (int64_t)read_unsigned(program));
        return true;
    case DW_CFA_restore:
        restore(machine, operand);
        return true;
    case DW_CFA_def_cfa_offset:
        machine->row.cfa_offset = (int64_t)read_unsigned(program);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        machine->row.cfa_offset = read_signed(program) * machine->common->data_factor;
        return true;
    case DW_CFA_def_cfa_expression:
        define_stored_cfa(&machine->row, read_block(program));
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(program);
        return true;
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state:
        return true;
    default:
        return run_on_register(machine, program, operation);
    }
}

static bool run(struct machine *machine, struct reader program, uint64_t until)
{
    while (program.at < program.end && machine->reached <= until)
        if (!run_one(machine, &program))
            return false;
    return true;
}

/* 0 unless it is a word or more below the CFA, and near enough. */
static uint64_t words_below(struct saved saved)
{
    bool fits = saved.where == BELOW_CFA && saved.offset > 0 && saved.offset % 8 == 0 &&
                saved.offset / 8 <= PC_MOST_SAVED_WORDS;
    return fits ? (uint64_t)saved.offset / 8 : 0;
}

static struct pc_frame_step step_of(struct row row)
{
    if (row.pc.where == UNDEFINED)
        return (struct pc_frame_step){.kind = PC_STEP_OUTERMOST};
    bool finds_fp = row.cfa_is_stored ? row.fp.where == AT_FRAME_POINTER
                                      : row.fp.where == UNCHANGED || words_below(row.fp);
    if (!finds_fp || !words_below(row.pc) ||
        (row.cfa_register != STACK_POINTER && row.cfa_register != FRAME_POINTER) ||
        row.cfa_offset > PC_LARGEST_FRAME || row.cfa_offset < -PC_LARGEST_FRAME)
        return UNKNOWN;
    return (struct pc_frame_step){
        .kind = row.cfa_is_stored                   ? PC_STEP_REALIGNED
                : row.cfa_register == STACK_POINTER ? PC_STEP_BY_SP
                                                    : PC_STEP_BY_FP,
        .cfa = row.cfa_offset,
        .pc = words_below(row.pc),
        .fp = words_below(row.fp),
    };
}

/* Both are distances from the index. */
struct index_row {
    int32_t function, description;
};

/* The last function that starts at or before the address. Every linker writes this one layout. */
static const struct index_row *find_function(const uint8_t *index, uintptr_t address)
{
    struct reader reader = {index + 4, NULL};
    if (index[0] != 1 || index[2] != DW_EH_PE_udata4 ||
        index[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    read_encoded(&reader, index[1]);
    size_t low = 0, high = read_fixed(&reader, 4);
    const struct index_row *rows = (const struct index_row *)reader.at;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)(index + rows[middle].function) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &rows[low - 1] : NULL;
}

struct pc_frame_step pc_frame_step_at(const uint8_t *index, uintptr_t address)
{
    const struct index_row *found = find_function(index, address);
    if (!found)
        return UNKNOWN;
    struct reader description = read_entry(index + found->description);
    const uint8_t *link = description.at;
    struct common common = read_common(link - read_fixed(&description, 4));
    read_encoded(&description, common.pointer_encoding);
    uint64_t within = address - (uintptr_t)(index + found->function);
    if (within >= read_encoded(&description, common.pointer_encoding))
        return UNKNOWN;
    if (common.is_signal)
        return (struct pc_frame_step){.kind = PC_STEP_SIGNAL};
    if (common.has_extra_data)
        read_block(&description);

    struct machine machine = {.common = &common};
    if (!run(&machine, common.program, UINT64_MAX))
        return UNKNOWN;
    machine.initial = machine.row;
    return run(&machine, description, within) ? step_of(machine.row) : UNKNOWN;
}

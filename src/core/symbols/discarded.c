/* Linkers move the code that they discard to address 0, and libdw then sorts its rows in among
 * those of the unit's live code. Only the line program always says how far they reach: before DWARF
 * 5, linkers empty such code's ranges. */
#include "core/symbols/source.h"

#include <dwarf.h>

struct reader {
    const uint8_t *at, *end;
};

struct program {
    uint64_t instruction_size, line_range, first_special;
    struct reader operand_counts, code;
};

static struct reader take(struct reader *reader, uint64_t size)
{
    struct reader taken = *reader;
    if (size < (uint64_t)(taken.end - taken.at))
        taken.end = taken.at + size;
    reader->at = taken.end;
    return taken;
}

static uint64_t read_fixed(struct reader *reader, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size && reader->at < reader->end; i++)
        value |= (uint64_t)*reader->at++ << 8 * i;
    return value;
}

static uint64_t read_leb128(struct reader *reader)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

static struct program read_program(struct reader section)
{
    uint64_t length = read_fixed(&section, 4);
    unsigned offset_size = length == UINT32_MAX ? 8 : 4;
    struct program program = {0};
    program.code = take(&section, offset_size == 8 ? read_fixed(&section, 8) : length);
    uint64_t version = read_fixed(&program.code, 2);
    take(&program.code, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
    struct reader header = take(&program.code, read_fixed(&program.code, offset_size));
    program.instruction_size = read_fixed(&header, 1);
    take(&header, version >= 4 ? 3 : 2); /* up to and with the line base */
    program.line_range = read_fixed(&header, 1);
    program.first_special = read_fixed(&header, 1);
    program.operand_counts = header;
    return program;
}

/* Reads a special or standard opcode's operands, and gives the bytes by which it advances. */
static uint64_t advance(struct program *program, uint64_t opcode)
{
    if (opcode >= program->first_special || opcode == DW_LNS_const_add_pc) {
        uint64_t special = opcode >= program->first_special ? opcode : UINT8_MAX;
        return (special - program->first_special) / program->line_range * program->instruction_size;
    }
    if (opcode == DW_LNS_advance_pc)
        return read_leb128(&program->code) * program->instruction_size;
    if (opcode == DW_LNS_fixed_advance_pc)
        return read_fixed(&program->code, 2);
    struct reader counts = program->operand_counts;
    take(&counts, opcode - 1);
    for (uint64_t left = read_fixed(&counts, 1); left > 0; left--)
        read_leb128(&program->code);
    return 0;
}

uint64_t pc_end_of_discarded(const Elf_Data *lines, uint64_t offset)
{
    if (!lines || !lines->d_buf || offset >= lines->d_size)
        return 0;
    const uint8_t *bytes = lines->d_buf;
    struct program program = read_program((struct reader){bytes + offset, bytes + lines->d_size});
    uint64_t address = 0, end = 0;
    bool is_discarded = false;
    while (program.line_range && program.code.at < program.code.end) {
        uint64_t opcode = read_fixed(&program.code, 1);
        if (opcode) {
            address += advance(&program, opcode);
        } else {
            struct reader extended = take(&program.code, read_leb128(&program.code));
            opcode = read_fixed(&extended, 1);
            if (opcode == DW_LNE_set_address)
                address = read_fixed(&extended, 8);
            is_discarded = opcode != DW_LNE_end_sequence &&
                           (is_discarded || (opcode == DW_LNE_set_address && address == 0));
        }
        if (is_discarded && address > end)
            end = address;
    }
    return end;
}

/* What the instructions show of code that has no CFI. A frame pointer is followed only where the
 * function is seen to set it: otherwise it is some caller's, and the stack would be false. */
#include "core/symbols/rules.h"

#include <string.h>

enum { PROLOGUE = 32, EPILOGUE = 8 };

#if defined(__x86_64__)
/* mov $15, %rax; syscall */
static const uint8_t SIGNAL_RETURN[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

/* How far in the frame pointer has been set, or 0. */
static size_t prologue_size(const uint8_t *code)
{
    static const uint8_t LANDING_PAD[] = {0xf3, 0x0f, 0x1e, 0xfa}, PUSH = 0x55;
    if (code[memcmp(code, LANDING_PAD, sizeof LANDING_PAD) == 0 ? sizeof LANDING_PAD : 0] != PUSH)
        return 0;
    /* mov %rsp, %rbp has two encodings. */
    const uint8_t *move = memmem(code, PROLOGUE, "\x48\x89\xe5", 3);
    move = move ? move : memmem(code, PROLOGUE, "\x48\x8b\xec", 3);
    return move ? (size_t)(move - code) + 3 : 0;
}

static bool may_restore_frame_pointer(const uint8_t *code)
{
    enum { POP = 0x5d, LEAVE = 0xc9 };
    return memchr(code, POP, EPILOGUE) || memchr(code, LEAVE, EPILOGUE);
}
#else
/* mov x8, 139; svc 0 */
static const uint8_t SIGNAL_RETURN[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4};

/* Where the first instruction of a kind ends, or 0. */
static size_t find(const uint8_t *code, size_t size, uint32_t mask, uint32_t kind)
{
    for (size_t at = 0; at < size; at += 4) {
        uint32_t word;
        memcpy(&word, code + at, sizeof word);
        if ((word & mask) == kind)
            return at + 4;
    }
    return 0;
}

static size_t prologue_size(const uint8_t *code)
{
    return find(code, PROLOGUE, 0xffc003ff, 0x910003fd); /* add x29, sp, N */
}

static bool may_restore_frame_pointer(const uint8_t *code)
{
    return find(code, EPILOGUE, 0xfe407fff, 0xa8407bfd); /* ldp x29, x30 */
}
#endif

static const uint8_t *code_at(Elf *elf, uint64_t offset, size_t size)
{
    const Elf_Data *data = pc_elfutils.elf_getdata_rawchunk(elf, (int64_t)offset, size, ELF_T_BYTE);
    return data ? data->d_buf : NULL;
}

static enum pc_frame_kind kind_in(struct pc_object *object, Elf *elf, uint64_t offset)
{
    /* A return address is looked up one byte back. */
    const uint8_t *code = code_at(elf, offset, sizeof SIGNAL_RETURN + 1);
    if (code && memmem(code, sizeof SIGNAL_RETURN + 1, SIGNAL_RETURN, sizeof SIGNAL_RETURN))
        return PC_FRAME_SIGNAL_RETURN;

    /* The rings would overflow during a download. */
    GElf_Shdr header;
    if (object->symbols->debuginfod && !pc_elf_section(elf, ".symtab", &header))
        return PC_FRAME_UNKNOWN;
    struct pc_function function = pc_object_function(object, offset);
    code = function.named ? code_at(elf, function.start, PROLOGUE) : NULL;
    size_t size = code ? prologue_size(code) : 0;
    if (size == 0 || offset < function.start + size)
        return PC_FRAME_UNKNOWN;
    code = code_at(elf, offset - EPILOGUE, EPILOGUE);
    return code && !may_restore_frame_pointer(code) ? PC_FRAME_RECORD : PC_FRAME_RECORD_IF_CALLING;
}

enum pc_frame_kind pc_frame_kind_by_instructions(struct pc_object *object, uint64_t offset)
{
    struct pc_elf_file file;
    if (!pc_elf_open_object(&file, object))
        return PC_FRAME_UNKNOWN;
    enum pc_frame_kind kind = kind_in(object, file.elf, offset);
    pc_elf_close(&file);
    return kind;
}

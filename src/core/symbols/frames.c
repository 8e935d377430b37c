/* An object's call frame information: .eh_frame, or else .debug_frame. */
#include "core/symbols/object.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* The one layout of .eh_frame_hdr that linkers write: a version and three encodings, two words,
 * then pairs of a function's start and its entry, sorted and relative to the section. */
static const uint8_t INDEX_LAYOUT[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                       DW_EH_PE_datarel | DW_EH_PE_sdata4};
enum { INDEX_COUNT_AT = 8, INDEX_HEADER_SIZE = 12, INDEX_PAIR_SIZE = 8 };

static void read_index(struct pc_frames *frames)
{
    GElf_Shdr header;
    Elf_Scn *section = pc_elf_section(frames->file.elf, ".eh_frame_hdr", &header);
    const Elf_Data *data = section ? pc_elfutils.elf_rawdata(section, NULL) : NULL;
    if (data && data->d_size >= INDEX_HEADER_SIZE &&
        memcmp(data->d_buf, INDEX_LAYOUT, sizeof INDEX_LAYOUT) == 0) {
        frames->index = data;
        frames->index_address = header.sh_addr;
    }
}

static void read_stub_sections(struct pc_frames *frames)
{
    for (Elf_Scn *section = NULL; (section = pc_elfutils.elf_nextscn(frames->file.elf, section));) {
        GElf_Shdr header;
        if (!pc_is_stub_section(pc_elf_section_name(frames->file.elf, section, &header)))
            continue;
        struct pc_range range = {.start = header.sh_addr, .end = header.sh_addr + header.sh_size};
        pc_ranges_add(&frames->stubs, range, "", 0);
    }
    pc_ranges_sort(&frames->stubs);
}

void pc_frames_load(struct pc_object *object)
{
    struct pc_frames *frames = &object->frames;
    if (frames->loaded)
        return;
    if (pc_elf_open_object(&frames->file, object)) {
        frames->cfi = pc_elfutils.dwarf_getcfi_elf(frames->file.elf);
        read_index(frames);
        read_stub_sections(frames);
        if (!pc_elf_finish(&frames->file))
            pc_frames_close(frames);
    }
    frames->loaded = true;
}

static int32_t index_word(const struct pc_frames *frames, size_t at)
{
    int32_t word;
    memcpy(&word, (const char *)frames->index->d_buf + at, sizeof word);
    return word;
}

uint64_t pc_frames_function_start(struct pc_object *object, uint64_t address)
{
    pc_frames_load(object);
    const struct pc_frames *frames = &object->frames;
    if (!frames->index)
        return 0;
    size_t low = 0, high = (uint32_t)index_word(frames, INDEX_COUNT_AT);
    if (high > (frames->index->d_size - INDEX_HEADER_SIZE) / INDEX_PAIR_SIZE)
        return 0;
    uint64_t found = 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int64_t distance = index_word(frames, INDEX_HEADER_SIZE + middle * INDEX_PAIR_SIZE);
        uint64_t start = frames->index_address + (uint64_t)distance;
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static Dwarf_Frame *find_in(struct pc_object *object, Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame;
    if (!cfi || !pc_object_has_room(object))
        return NULL;
    return pc_elfutils.dwarf_cfi_addrframe(cfi, address, &frame) == 0 ? frame : NULL;
}

bool pc_frames_cover(struct pc_object *object, uint64_t address)
{
    Dwarf_Frame *frame = find_in(object, object->frames.cfi, address);
    bool covered = frame != NULL;
    free(frame);
    return covered;
}

Dwarf_Frame *pc_frames_find(struct pc_object *object, uint64_t address)
{
    static const char *const SECTIONS[] = {"frame", NULL};
    struct pc_frames *frames = &object->frames;
    Dwarf_Frame *frame = find_in(object, frames->cfi, address);
    if (frame)
        return frame;
    /* Nothing is downloaded for this: the rings would overflow meanwhile. */
    if (!frames->debug_loaded)
        pc_dwarf_open(&frames->debug, object, SECTIONS, false);
    frames->debug_loaded = true;
    return find_in(object, pc_elfutils.dwarf_getcfi(frames->debug.dwarf), address);
}

void pc_frames_close(struct pc_frames *frames)
{
    if (frames->cfi)
        pc_elfutils.dwarf_cfi_end(frames->cfi);
    pc_elf_close(&frames->file);
    pc_dwarf_close(&frames->debug);
    pc_ranges_clear(&frames->stubs);
    *frames = (struct pc_frames){0};
}

/* libdw, with the libelf, zlib and liblzma that it needs. They are loaded on first use and kept
 * private: linked, they would slow every start, and stand in for a workload's own functions. */
#ifndef PC_CORE_ELFUTILS_H
#define PC_CORE_ELFUTILS_H

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <lzma.h>
#include <zlib.h>

#define PC_ELFUTILS_FUNCTIONS(X)                                                                   \
    X(compress)                                                                                    \
    X(compressBound)                                                                               \
    X(crc32)                                                                                       \
    X(dwarf_attr)                                                                                  \
    X(dwarf_attr_integrate)                                                                        \
    X(dwarf_begin_elf)                                                                             \
    X(dwarf_cfi_addrframe)                                                                         \
    X(dwarf_cfi_end)                                                                               \
    X(dwarf_child)                                                                                 \
    X(dwarf_cu_info)                                                                               \
    X(dwarf_dieoffset)                                                                             \
    X(dwarf_end)                                                                                   \
    X(dwarf_filesrc)                                                                               \
    X(dwarf_formref_die)                                                                           \
    X(dwarf_formstring)                                                                            \
    X(dwarf_formudata)                                                                             \
    X(dwarf_frame_cfa)                                                                             \
    X(dwarf_frame_info)                                                                            \
    X(dwarf_frame_register)                                                                        \
    X(dwarf_get_units)                                                                             \
    X(dwarf_getcfi)                                                                                \
    X(dwarf_getcfi_elf)                                                                            \
    X(dwarf_getsrc_die)                                                                            \
    X(dwarf_getsrcfiles)                                                                           \
    X(dwarf_lineno)                                                                                \
    X(dwarf_linesrc)                                                                               \
    X(dwarf_offdie)                                                                                \
    X(dwarf_ranges)                                                                                \
    X(dwarf_setalt)                                                                                \
    X(dwarf_siblingof)                                                                             \
    X(dwarf_tag)                                                                                   \
    X(dwelf_elf_gnu_build_id)                                                                      \
    X(dwelf_elf_gnu_debuglink)                                                                     \
    X(elf_begin)                                                                                   \
    X(elf_cntl)                                                                                    \
    X(elf_end)                                                                                     \
    X(elf_getdata)                                                                                 \
    X(elf_getdata_rawchunk)                                                                        \
    X(elf_getphdrnum)                                                                              \
    X(elf_getscn)                                                                                  \
    X(elf_getshdrstrndx)                                                                           \
    X(elf_kind)                                                                                    \
    X(elf_memory)                                                                                  \
    X(elf_nextscn)                                                                                 \
    X(elf_rawdata)                                                                                 \
    X(elf_strptr)                                                                                  \
    X(elf_version)                                                                                 \
    X(gelf_getdyn)                                                                                 \
    X(gelf_getehdr)                                                                                \
    X(gelf_getphdr)                                                                                \
    X(gelf_getrela)                                                                                \
    X(gelf_getshdr)                                                                                \
    X(gelf_getsym)                                                                                 \
    X(gelf_update_shdr)                                                                            \
    X(lzma_stream_buffer_decode)

struct pc_elfutils {
#define DECLARE(name) __typeof__(name) *(name);
    PC_ELFUTILS_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Usable once pc_elfutils_load has succeeded. */
extern struct pc_elfutils pc_elfutils;

/* Returns NULL, or what the dynamic loader found wrong. */
const char *pc_elfutils_load(void);

#endif

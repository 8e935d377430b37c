/* Feeds bytes through the search for discarded code, as a .debug_line section and from two offsets.
 */
#include "core/symbols/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Elf_Data lines = {.d_buf = (void *)data, .d_size = size};
    pc_end_of_discarded(&lines, 0);
    pc_end_of_discarded(&lines, size ? data[size - 1] : 0);
    return 0;
}

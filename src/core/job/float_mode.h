/* The floating-point control bits, such as flush-to-zero, as one word. A library built with
 * -ffast-math sets them as it is loaded, and they must hold for its own code alone. */
#ifndef PC_CORE_JOB_FLOAT_MODE_H
#define PC_CORE_JOB_FLOAT_MODE_H

#include <fenv.h>
#include <stdint.h>
#include <string.h>

_Static_assert(sizeof(femode_t) <= sizeof(uint64_t), "a mode fits a word");

static inline uint64_t pc_float_mode(void)
{
    uint64_t word = 0;
    femode_t mode;
    memset(&mode, 0, sizeof mode);
    fegetmode(&mode);
    memcpy(&word, &mode, sizeof mode);
    return word;
}

/* Returns the mode before. */
static inline uint64_t pc_float_mode_enter(uint64_t word)
{
    uint64_t before = pc_float_mode();
    femode_t mode;
    memcpy(&mode, &word, sizeof mode);
    fesetmode(&mode);
    return before;
}

#endif

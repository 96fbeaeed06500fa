#include "common.h"

#define COMBINE(a, b) min(a, b)

INLINE T4 ordered4(T4 keys, T flip, T flip_negative) { return ORDERED(keys, flip, flip_negative); }

// The least of each tile's keys, as ORDERED makes them. `last` is the key that comes last of all.
KERNEL least_of_tiles(uint group, ulong count, global const T *x, global T *results, T flip, T flip_negative, T last) {
#define LOAD(at, is_whole) ordered4(load4(x, at, count, is_whole, last), flip, flip_negative)
#include "reduce.h"
}

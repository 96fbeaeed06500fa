#include "common.h"

#define COMBINE(a, b) min(a, b)

// A NaN of either sign comes first. For floats, `flip_negative` is all bits but the sign.
INLINE T4 ordered4(T4 keys, T flip, T flip_negative) {
    T infinity = (T)(sizeof(T) == 4 ? 0x7F800000UL : 0x7FF0000000000000UL);
    return select(ORDERED(keys, flip, flip_negative), (T4)0, (keys & flip_negative) > infinity);
}

// The least of each tile's keys, as `ordered4` makes them. The first key stands in for those that the
// last tile lacks.
KERNEL least_of_tiles(uint group, ulong count, global const T *x, global T *results, T flip, T flip_negative) {
#define LOAD(at, is_whole) ordered4(load4(x, at, count, is_whole, x[0]), flip, flip_negative)
#include "reduce.h"
}

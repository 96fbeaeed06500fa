#include "common.h"

// Gives each element a bit, and counts the set bits of each 32. The bit says that the element is not 0,
// or with `marks_runs`, that it starts a run of equal ones.
KERNEL mark(uint group, uint count, global const T *x, uint words, global uint *bits, global uint *counts,
            uint marks_runs) {
    uint word = get_global_id(0);
    if (word >= words) return;
    ulong start = 32 * (ulong)word;
    uint present = present_in(start, 32, count), marks = 0;
    T4 rows[8];
    if (present == 32) {
        UNROLL for (int row = 0; row < 8; row++) rows[row] = load4(x, start + 4 * row, count, true, 0);
    } else {
        UNROLL for (int row = 0; row < 8; row++) rows[row] = load4(x, start + 4 * row, count, false, 0);
    }
    T previous = word > 0 && marks_runs ? x[start - 1] : ~rows[0].x;
    UNROLL for (int row = 0; row < 8; row++) {
        T4 other = marks_runs ? (T4)(previous, rows[row].xyz) : (T4)0;
        uint4 lanes = convert_uint4(rows[row] != other) & (uint4)(1, 2, 4, 8);
        marks |= (lanes.x | lanes.y | lanes.z | lanes.w) << 4 * row;
        previous = rows[row].w;
    }
    if (present < 32) marks &= (1u << present) - 1;
    bits[word] = marks;
    counts[word] = popcount(marks);
}

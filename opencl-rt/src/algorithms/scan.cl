#include "common.h"

// The tiles of both kernels must be the same, so they are built together.
KERNEL sum_tiles(uint group, ulong count, global const T *x, global T *results) {
#define LOAD(at, is_whole) load4(x, at, count, is_whole, 0)
#include "reduce.h"
}

// Each lane becomes the sum of those up to it.
INLINE T4 scan_lanes(T4 v) {
    T low = v.x + v.y;
    return (T4)(v.x, low, low + v.z, low + (v.z + v.w));
}

INLINE T4 shift_lanes(T4 v) { return (T4)((T)0, v.xyz); }

// Scans each tile in place, from the sum of all before it. `starts` has those, or is empty for a
// single tile. A tile is four blocks of four rows, and a work-item has one vector of each row.
KERNEL scan_tiles(uint group, ulong count, global T *x, ulong tiles, global const T *starts, uint is_exclusive) {
    // One lane for each row. The two halves take turns, which saves a barrier in each step.
    local T4 sums[2][GROUP];
    size_t lid = get_local_id(0), tile = get_group_id(0);
    T before_block = tile < tiles ? starts[tile] : 0;

    for (uint block = 0; block < 4; block++) {
        ulong start = (ulong)tile * TILE + block * (TILE / 4), at = start + 4 * lid;
        bool is_whole = start + TILE / 4 <= count;
        T4 rows[4];
        if (is_whole) {
            for (int row = 0; row < 4; row++) rows[row] = load4(x, at + row * 4 * GROUP, count, true, 0);
        } else {
            for (int row = 0; row < 4; row++) rows[row] = load4(x, at + row * 4 * GROUP, count, false, 0);
        }
        for (int row = 0; row < 4; row++) rows[row] = scan_lanes(rows[row]);

        T4 up_to_own = (T4)(rows[0].w, rows[1].w, rows[2].w, rows[3].w);
        uint turn = 0;
        sums[0][lid] = up_to_own;
        for (size_t distance = 1; distance < GROUP; distance *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lid >= distance) up_to_own = sums[turn][lid - distance] + up_to_own;
            turn ^= 1;
            sums[turn][lid] = up_to_own;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        T4 up_to_row = scan_lanes(sums[turn][GROUP - 1]);
        T4 before = before_block + (shift_lanes(up_to_row) + (lid > 0 ? sums[turn][lid - 1] : (T4)0));
        before_block += up_to_row.w;
        barrier(CLK_LOCAL_MEM_FENCE);

        T before_rows[4] = {before.x, before.y, before.z, before.w};
        for (int row = 0; row < 4; row++) {
            T4 lanes = is_exclusive ? shift_lanes(rows[row]) : rows[row];
            store4(x, at + row * 4 * GROUP, count, is_whole, before_rows[row] + lanes);
        }
    }
}

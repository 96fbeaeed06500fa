// The body of a kernel that leaves the sum of each tile, added as a tree. The kernel defines
// LOAD(at, is_whole), which gives a vector.

local T partial[GROUP];
size_t lid = get_local_id(0);
ulong start = (ulong)get_group_id(0) * TILE, first = start + 4 * lid;

// Neighbours load neighbouring vectors, and all 16 loads are under way at once.
#define TWO(row, is_whole) ((LOAD(first + (row) * 4 * GROUP, is_whole)) + (LOAD(first + (row + 1) * 4 * GROUP, is_whole)))
#define FOUR(row, is_whole) (TWO(row, is_whole) + TWO(row + 2, is_whole))
T4 lanes;
if (start + TILE <= count) {
    lanes = (FOUR(0, true) + FOUR(4, true)) + (FOUR(8, true) + FOUR(12, true));
} else {
    T4 quarters[4];
    for (int i = 0; i < 4; i++) quarters[i] = FOUR(4 * i, false);
    lanes = (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]);
}
partial[lid] = (lanes.x + lanes.y) + (lanes.z + lanes.w);

for (size_t half_size = GROUP / 2; half_size > 0; half_size /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < half_size) partial[lid] += partial[lid + half_size];
}
if (lid == 0) results[get_group_id(0)] = partial[0];

#undef LOAD

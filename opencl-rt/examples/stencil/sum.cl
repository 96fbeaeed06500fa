#include "grid.h"

// A work-group's tile, with the cells around it. The program chooses `TILE` when it runs.
#define SIDE (TILE + 2 * RADIUS)

/// Adds up the window around each cell. Cells outside the grid count as 0.
// rust: range(div_ceil(grid.width, TILE) * TILE, div_ceil(grid.height, TILE) * TILE),
//       group(TILE, TILE), len(tile) = SIDE * SIDE,
//       check(len(cells) == grid.width * grid.height, len(sums) == len(cells))
kernel void sum_windows(Grid grid, global const float *cells, global float *sums, local float *tile) {
    size_t left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    size_t x = get_local_id(0), y = get_local_id(1);
    for (size_t i = y * TILE + x; i < SIDE * SIDE; i += TILE * TILE) {
        // Before the first row or column, these wrap around to a large number.
        size_t column = left + i % SIDE - RADIUS, row = top + i / SIDE - RADIUS;
        tile[i] = column < grid.width && row < grid.height ? cells[row * grid.width + column] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0;
    for (size_t row = y; row < y + WINDOW; row++)
        for (size_t column = x; column < x + WINDOW; column++) sum += tile[row * SIDE + column];
    if (left + x < grid.width && top + y < grid.height) sums[(top + y) * grid.width + left + x] = sum;
}

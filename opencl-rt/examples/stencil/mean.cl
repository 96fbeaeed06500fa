#include "grid.h"

/// Turns each window's sum into its mean.
// rust: range(grid.width, grid.height), check(len(sums) == grid.width * grid.height)
kernel void divide(Grid grid, global float *sums) {
    sums[get_global_id(1) * grid.width + get_global_id(0)] /= WINDOW * WINDOW;
}

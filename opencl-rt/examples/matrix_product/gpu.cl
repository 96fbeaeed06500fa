// rust: range(columns, rows),
//       check(len(a) == rows * inner, len(b) == inner * columns, len(c) == rows * columns)
kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void product(uint rows, uint inner, uint columns,
             global const float *a, global const float *b, global float *c) {
    local float tile_a[TILE * TILE], tile_b[TILE * TILE];
    size_t column = get_global_id(0), row = get_global_id(1);
    size_t x = get_local_id(0), y = get_local_id(1);
    float sum = 0;
    for (size_t start = 0; start < inner; start += TILE) {
        tile_a[y * TILE + x] = a[row * inner + start + x];
        tile_b[y * TILE + x] = b[(start + y) * columns + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t k = 0; k < TILE; k++) sum += tile_a[y * TILE + k] * tile_b[k * TILE + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * columns + column] = sum;
}

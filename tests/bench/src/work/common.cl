// Ten kernels as people commonly write them, with no thought of checks.

#define TILE 16
#define GROUP 256

kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}

kernel void stencil(int width, int height, global const float *in, global float *out) {
    int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

kernel void convolution(int width, int height, global const float *in, global const float *weights, global float *out) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int dy = -4; dy <= 4; dy++)
        for (int dx = -4; dx <= 4; dx++) {
            int row = clamp(y + dy, 0, height - 1), column = clamp(x + dx, 0, width - 1);
            sum += in[row * width + column] * weights[(dy + 4) * 9 + dx + 4];
        }
    out[y * width + x] = sum;
}

kernel void transpose(int side, global const float *in, global float *out) {
    local float tile[TILE][TILE + 1];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[get_global_id(1) * side + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * TILE + y) * side + get_group_id(1) * TILE + x] = tile[x][y];
}

kernel void product(int n, global const float *a, global const float *b, global float *c) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

kernel void tiled_product(int n, global const float *a, global const float *b, global float *c) {
    local float of_a[TILE][TILE], of_b[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int tile = 0; tile < n / TILE; tile++) {
        of_a[y][x] = a[row * n + tile * TILE + x];
        of_b[y][x] = b[(tile * TILE + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += of_a[y][k] * of_b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

kernel void sparse_product(global const int *starts, global const int *columns, global const float *values,
                           global const float *x, global float *y) {
    int row = get_global_id(0);
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * x[columns[i]];
    y[row] = sum;
}

kernel void histogram(int n, global const float *x, global uint *counts) {
    local uint bins[GROUP];
    bins[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&bins[(int)(x[i] * GROUP)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[get_local_id(0)], bins[get_local_id(0)]);
}

kernel void nbody(int n, global const float4 *bodies, global float4 *forces) {
    local float4 tile[GROUP];
    float4 own = bodies[get_global_id(0)];
    float3 force = 0;
    for (int first = 0; first < n / GROUP; first++) {
        tile[get_local_id(0)] = bodies[first * GROUP + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < GROUP; i++) {
            float3 d = tile[i].xyz - own.xyz;
            float inverse = rsqrt(dot(d, d) + 0.01f);
            force += d * (tile[i].w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    forces[get_global_id(0)] = (float4)(force, 0);
}

kernel void reduction(global const float *x, global float *sums, local float *scratch) {
    int id = get_local_id(0);
    scratch[id] = x[get_global_id(0)];
    for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < stride) scratch[id] += scratch[id + stride];
    }
    if (id == 0) sums[get_group_id(0)] = scratch[0];
}

// Each word, in kernels that safe code launches.

/// Adds `a * x` to `y`.
// rust: safe, range(n), n = len(x, y)
kernel void saxpy(uint n, float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}

// rust: safe, range(n), n = len(a, b, sum)
kernel void add(uchar n, global const int *a, global const int *b, global int *sum) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}

// rust: safe, range(columns, rows)
// rust: check(len(in) >= rows * columns, rows * columns == len(out))
kernel void transpose(int rows, int columns, global const int *in, global int *out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    out[x * rows + y] = in[y * columns + x];
}

// rust: safe, range(div_ceil(count, len(partial)) * len(partial)), group(len(partial))
// rust: count = len(values), check(len(sums) >= div_ceil(count, len(partial)))
kernel void sum_groups(ulong count, global const int *values, global int *sums, local int *partial) {
    partial[get_local_id(0)] = get_global_id(0) < count ? values[get_global_id(0)] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) > 0) return;
    int sum = 0;
    for (size_t i = 0; i < get_local_size(0); i++) sum += partial[i];
    sums[get_group_id(0)] = sum;
}

// rust: safe, range(len(out)), group(4)
kernel void local_ids(global uint *out) { out[get_global_id(0)] = get_local_id(0); }

// rust: safe, range(width, height), width = width(from, to), height = height(from, to)
kernel void mirror(read_only image2d_t from, sampler_t sampler, write_only image2d_t to, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    write_imageui(to, (int2)(x, y), read_imageui(from, sampler, (int2)(width - 1 - x, y)));
}

/// Words help a kernel that is not safe, too.
// rust: range(count), count = len(indices)
kernel void gather(uint count, global const uint *indices, global const int *from, global int *to) {
    to[get_global_id(0)] = from[indices[get_global_id(0)]];
}

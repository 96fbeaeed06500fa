// rust: range(len(sum))
kernel void weigh(global const uint *a, global const uint *b, global uint *sum,
                  uint x, uint y, uint z) {
    size_t i = get_global_id(0);
    sum[i] += a[i] * x + b[i] * y + z;
}

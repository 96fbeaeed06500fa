/// The sums are right if `partial` has a power of two of elements.
// rust: range(len(sums) * len(partial)), group(len(partial)),
//       n = len(values), check(len(sums) == div_ceil(n, len(partial)))
kernel void sum(ulong n, global const ulong *values, global ulong *sums, local ulong *partial) {
    size_t i = get_global_id(0), slot = get_local_id(0);
    partial[slot] = i < n ? values[i] : 0;
    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (slot < step) partial[slot] += partial[slot + step];
    }
    if (slot == 0) sums[get_group_id(0)] = partial[0];
}

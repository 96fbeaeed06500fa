// Kernels for drivers' faults. They need a program of their own, since Oclgrind builds `checks.cl` unoptimised.

/// Intel's runtime would write through a wild pointer if the image has floats.
kernel void sampled_integers(read_only image3d_t from, sampler_t sampler, global const float4 *at, global uint4 *y) {
    int i = get_global_id(0);
    y[i] = read_imageui(from, sampler, at[i]);
}

/// In a group with one column, PoCL would run what follows the first barrier twice.
kernel void count_unless_skipped(int n, global int *y) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (n == 3) return;
    if (n == 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        return;
    }
    y[get_local_id(1)]++;
}

/// Oclgrind would misread the two bits that its optimiser leaves of the selector.
kernel void by_last_bits(global const int *x, global int *y) {
    int i = get_global_id(0);
    switch (i & 3) {
    case 0: y[i] = 5; break;
    case 1: y[i] += x[0]; break;
    case 2: atomic_add(y + i, 7); break;
    case 3: y[i] = x[1] + 9;
    }
}

/// PoCL would test one index and write at another.
kernel void index_across_barrier(uint n, uint far, global uint *next, global uint *y) {
    size_t i = get_local_id(0);
    uint at = next[i];
    if (at < n) {
        next[i] = far;
        y[at] = 7;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    next[i] = at;
}

/// The work-items race for `next[0]`. PoCL and Intel's runtime would give all of them the last one's index.
kernel void race_across_barrier(uint far, global const uint *limits, global uint *next, global uint *y) {
    uint at = next[0];
    next[0] = far;
    uint limit = limits[get_local_id(0)] & 7;
    if (at <= limit) y[at] = 1;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (at <= limit) y[at] = 2;
}

/// PoCL would let the group share `own`.
kernel void array_across_barrier(uint n, global uint *y) {
    size_t i = get_local_id(0);
    uint own[2] = {0, 0};
    own[i & 1] = i;
    for (int turn = 0; turn < 3; turn++) {
        y[i] += own[(n + i) & 1];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (n) return;
    }
}

/// PoCL would give the whole group the last work-item's `mark`.
kernel void choice_across_barrier(int n, int m, global int *y) {
    int i = get_local_id(0), mark = n;
    if (n > 2 || atomic_add(y + i, i) + i == 1) {
        atomic_inc(y + i);
        mark = m;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] += 10 * mark;
}

typedef struct { uint counts[4]; } Tally;

/// PoCL would let the group count in one `tally`.
kernel void count_in_argument(Tally tally, int at, global uint *y) {
    tally.counts[at]++;
    y[get_global_id(0)] = tally.counts[0];
}

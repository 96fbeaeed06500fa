// Kernels that make one access of each kind, wherever their arguments say.

kernel void slope(global const float *x, global float *steps) {
    size_t i = get_global_id(0);
    steps[i] = x[i + 1] - x[i];
}

typedef struct { int key; int pair[2]; } Entry;
constant int PRIMES[4] = {2, 3, 5, 7};
#define AT(pointer, index) (*((pointer) + (index)))

int element(global const int *row, long i) { return row[i]; }
int without_return(int i) { if (i < 0) return 1; }
int key_of(Entry copy, int unused) { return copy.key++; }

/// Writes to `out[0]` what the access `kind` gives for the index `i`.
kernel void access(int kind, long i, global const int *x, global int *y, constant int *table, local int *scratch,
                   global const Entry *entries, global int *out) {
    local int tile[2][2];
    int own[3] = {10, 11, 12}, result = 0;
    int4 lanes = (int4)(20, 21, 22, 23);
    tile[0][0] = tile[0][1] = tile[1][0] = tile[1][1] = 30;
    if (kind == 0) result = x[i];
    if (kind == 1) result = y[i] = 5;
    if (kind == 2) result = table[i];
    if (kind == 3) result = scratch[i] = 6;
    if (kind == 4) result = own[i];
    if (kind == 5) result = lanes[i];
    if (kind == 6) result = tile[0][i];
    if (kind == 7) result = PRIMES[i];
    if (kind == 8) result = element(x + 2, i - 2);
    if (kind == 9) result = AT(i & 1 ? x : y, i);
    if (kind == 10) result = (entries + i)->pair[1];
    if (kind == 11) result = vload2(i, x).y;
    if (kind == 12) { vstore3((int3)(7), 0, y + i); result = 7; }
    if (kind == 13) result = atomic_add(&y[i], 1);
    if (kind == 14) result = frexp(8.0f, own + i) + own[2];
    if (kind == 15) result = ((global const int2 *)(x + i))->y;
    if (kind == 16) ((global int *)x)[i] = 1;
    if (kind == 17) result = vload_half(i, (global const half *)x) + 1;
    out[0] = result;
}

/// Writes 1 at an index that C leaves undefined.
kernel void undefined(int kind, int a, int b, float f, global int *y) {
    int unset, index = 0;
    if (kind == 0) index = unset;
    if (kind == 1) index = a + b < a ? 1 : 2;
    if (kind == 2) index = (int)f;
    if (kind == 3) index = a / b;
    if (kind == 4) index = a % b;
    if (kind == 5) index = without_return(a);
    if (kind == 6) { int j = a; y[j++] += 1; y[j++] += 1; index = j; }
    if (kind == 7) { Entry entry = *(global Entry *)y; index = key_of(entry, entry.key = b) + a; }
    if (kind == 8) { Entry entry = {a}; key_of(entry, 0); index = entry.key; }
    if (kind == 9) { global int *p = y + 1; char bytes[sizeof *p]; index = sizeof bytes - (p - y); }
    y[index] = 1;
}

/// A compiler may take for granted that no `abs` gives 2^31.
kernel void magnitude(int a, global int *y) {
    uint2 both = abs((int2)(1, a));
    if (both.y < 0x80000000u) y[both.y >> 27] = 7;
}

/// The same in each width, with the built-in and by hand. NVIDIA's assembler would drop the guards.
kernel void magnitudes(int a, global int *y) {
    char c = a >> 24;
    short s = a >> 16;
    long l = upsample(a, 0u);
    int by_hand = a < 0 ? -a : a;
    if (by_hand >= 0) y[(uint)by_hand >> 27] = 1;
    if (abs(c) < 0x80) y[abs(c) >> 3] += 2;
    if (abs(s) < 0x8000) y[abs(s) >> 11] += 4;
    if (abs(l) < 0x8000000000000000ul) y[abs(l) >> 59] += 8;
}

/// A driver's `mad24` may promise its compiler that the sum does not overflow.
kernel void successor(int a, global int *y) {
    int next = mad24(1, 1, a);
    y[0] = next;
    y[1] = next > a;
}

/// Reads floats as integers in four ways. A compiler may drop the writes that it sees no float read.
kernel void bits_of(int i, float f, global int *y) {
    typedef union { float floats[4]; int ints[4]; } Arrays;
    typedef union { float number; int bits; } Scalars;
    Arrays both = {{f, f, f, f}};
    Scalars rows[4] = {{f}, {f}, {f}, {f}}, *row = rows;
    float cast[4] = {f, f, f, f}, loaded[4] = {f, f, f, f};
    y[0] = both.ints[i];
    y[1] = row[i].bits;
    y[2] = ((int *)cast)[i];
    switch (vload2(i, (int *)loaded).x) {
    case 0: y[3] = 1; break;
    case 1: y[4] = 1; break;
    default: y[5] = 1;
    }
}

kernel void find(global const int *x, int key, global int *at) {
    int i = 0;
    while (x[i] != key) i++;
    at[0] = i;
}

/// Reverses each group's elements, by way of local memory.
kernel void reverse(global int *x, local int *tile) {
    size_t size = get_local_size(0), first = get_group_id(0) * size;
    event_t copied = async_work_group_copy(tile, x + first, size, 0);
    wait_group_events(1, &copied);
    x[get_global_id(0)] = tile[size - 1 - get_local_id(0)];
}

/// Counts up to `rounds[0]`, with a barrier in each round.
kernel void in_rounds(global const int *rounds, global int *counts) {
    for (int round = 0; round < rounds[get_group_id(0)]; round++) {
        counts[get_global_id(0)]++;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

kernel void add(global const int *restrict x, global int *restrict y) {
    y[get_global_id(0)] += x[get_global_id(0)];
}

kernel void add_pairs(global int *x) {
    ((global int2 *)x)[get_global_id(0)] += (int2)(1, 2);
}

/// Tells each work-item's place in the range.
kernel void number(global uint *places) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    places[y * get_global_size(0) + x] += 1 + get_global_id(0) + 100000 * get_global_id(1);
}

kernel void pixel(int kind, int x, int y, read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
    if (kind == 0) write_imagef(to, (int2)(0), read_imagef(from, (int2)(x, y)));
    if (kind == 1) write_imagef(to, (int2)(0), read_imagef(from, sampler, (float2)(x, y)));
    if (kind == 2) write_imagef(to, (int2)(x, y), (float4)(9));
}

/// Marks the work-item `chosen`. Intel's compiler would make the test into the bounds of its loop.
kernel void mark(long chosen, global int *y) {
    size_t i = get_global_id(0);
    if (i == chosen) y[i] = 1;
}

kernel void mark_from(int least, global int *y) { y[max((int)get_global_id(0), least)] = 1; }

/// PoCL takes the offset of a short range for small, and would drop the mask.
kernel void mark_masked(global int *y) {
    if (get_group_id(0) == 0) y[get_global_id(0) & 0x1ffff] = 1 + (get_global_offset(0) >> 17);
}

/// Intel's compiler would take this id for an `int`.
kernel void mark_high_bits(uint most, global int *y) {
    uint high = get_global_id(0) >> 28;
    y[min(high, most)] = 1;
}

typedef struct { int width, height; } Size;
typedef struct __attribute__((aligned(16))) { int x, y, z, w; } Corner;
/// PoCL 3 would pass `corner` right after `size`, and read it from its aligned place.
kernel void mark_corner(Size size, Corner corner, global int *y) { y[corner.x] = size.height; }

kernel void interleave(global int *odd, global int *even) {
    size_t i = get_global_id(0);
    if (i & 1) odd[i] = 1; else even[i] = 2;
}

/// One work-item writes `w[0]`, and then another counts in steps of `step[0]`.
kernel void in_steps(int at, global const int *table, global const int *step, global int *w) {
    if (get_local_id(0) == 0) w[0] = table[at];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 1)
        for (int i = 0; i < 10; i += step[0]) atomic_inc(w + 1);
}

/// Waits for a value that it writes itself, if `seen` is `copy`.
kernel void until_seen(int at, global const int *table, global const int *seen, global int *copy) {
    while (seen[0] != 2) copy[0] = table[at];
}

/// Ends only from an even start, if `seen` and `count` are the same memory.
kernel void count_down(int at, global const int *table, global const int *seen, global int *count) {
    for (count[0] = table[at]; seen[0] != 0;) count[0] = seen[0] - 2;
}

/// C needs no space after `else`, and lets a name have signs from outside ASCII.
kernel void oddly_written(int at, global int *y) {
    typedef struct { int x; } Inner;
    struct { int x; Inner col·lecció; } outer = {1, {2}};
    int a = 1, elsea = 1;
    if (at > 1) y[0] = outer.col·lecció.x; else(a) && (y[1] = elsea);
}

typedef float4 __attribute__((aligned(4))) Loose;
/// Needs the alignment of a `float4`, where a typedef, an attribute or a cast might lower that.
kernel void realigned(int at, global float *y) {
    local char before[3];
    local float4 lowered[2] __attribute__((aligned(4))), cast[2];
    local char after[3];
    Loose own[2] = {1, 2};
    float4 *plain = own;
    before[at] = after[at] = 1;
    lowered[0] = cast[0] = plain[at];
    y[4] = ((size_t)lowered | (size_t)cast | (size_t)plain) % 16 + ((local char *)cast)[at];
    y[5] = before[at] + after[at];
    fract(lowered[0] + 0.5f, (global Loose *)(y + at));
}

constant int gamma[4] = {1, 2, 3, 4};
/// The C library has a `gamma` too, which PoCL 7 would read in place of this one.
kernel void look_up(int at, global int *y) { y[0] = gamma[at]; }

/// Reads a packed vector, and copies a struct whose first typedef promises more alignment than it has.
kernel void unaligned_parts(int at, global int *y) {
    typedef struct { int all[5]; } First __attribute__((aligned(16))), Second;
    struct __attribute__((packed)) { char tag; union { int4 lanes; int one; } u; } packed[4];
    packed[at].u.lanes = (int4)(7);
    vstore4(packed[at].u.lanes, 0, y + 6);
    global Second *pair = (global Second *)(y + at);
    pair[0] = pair[1];
}

/// A vector of three is copied as one of four.
kernel void copy_threes(global const int *x, global int *y) {
    local int3 tile[2];
    event_t copied = async_work_group_copy(tile, (global const int3 *)x, 2, 0);
    wait_group_events(1, &copied);
    y[get_global_id(0)] = ((local int *)tile)[get_global_id(0)];
}

typedef struct { int4 low, high; } Wide;
typedef Wide __attribute__((aligned(4))) Unaligned;
kernel void store_unaligned(int at, global int *y) {
    Unaligned wide = {(int4)(1), clamp((int4)(at, 0, 9, 33), 2, 8)};
    *(global Unaligned *)(y + at) = wide;
}

kernel void early_exit(int n, global int *x) {
    if (get_global_id(0) >= n) return;
    barrier(CLK_GLOBAL_MEM_FENCE);
    x[get_global_id(0)] = 1;
}

enum { NONE, TOP = 0x80000000 };
/// Intel's compiler would take `NONE` for unsigned, and so drop the lower limit.
kernel void mark_if_inside(global const int *at, global int *y) {
    int j = at[0];
    if (j >= NONE && j < 2) y[j] = 1;
}

int count_to(int n) { int count = 0; while (count < n) count++; return count; }
/// The first call gives the helper's loop an early exit, so after a bad access the second call gives 0.
kernel void step_by_helper(int at, global int *y) {
    y[1] = count_to(y[0]);
    y[at] = 1;
    for (int i = 0; i < 10; i += count_to(1)) y[2]++;
}

void count_after_barrier(int n, global int *y) {
    if (n == 1) return;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 1) return;
    y[get_local_id(0)]++;
}
/// In each of these ways, PoCL would let a group follow its first work-item.
kernel void after_some_barriers(int way, int n, global int *y) {
    size_t i = get_local_id(0);
    if (way == 0) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i != 1) y[i]++;
    } else if (way == 1) {
        count_after_barrier(n, y);
    } else if (way == 2) {
        for (int turn = 0; turn < n && turn < 2; turn++) {
            if (turn) return;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i != 1) y[i]++;
        }
    }
}

/// PoCL 7 would add such a barrier to this loop.
kernel void count_in_turns(int n, global int *y) {
    int i = get_local_id(0);
    for (int turn = 0; turn < n; turn++) if (i > 0) y[i]++;
}

// T is the element's type, and GROUP the size of every work-group, a power of two.
//
// Each kernel compares each index with a length that the launch has filled in. So it stays within its
// memory whatever that holds, even if another thread has written it since the pass before.

#define PASTE(a, b) a##b
#define VECTOR(type, lanes) PASTE(type, lanes)
#define T4 VECTOR(T, 4)
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

// A work-group of one shares nothing, so it needs no local memory, atomics or barriers.
#if GROUP == 1
#define SHARED private
#define INCREMENT(counter) (counter)++
#define BARRIER()
#else
#define SHARED local
#define INCREMENT(counter) atomic_inc(&(counter))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

// The elements of a work-group's tile in a sum or a scan: 16 vectors of 4 for each work-item.
#define TILE (GROUP * 64)

// The vector at the element `at`, a multiple of 4. Beyond `count`, its lanes are `absent`.
INLINE T4 load4(global const T *x, ulong at, ulong count, bool is_whole, T absent) {
    if (is_whole) return *(global const T4 *)(x + at);
    return (T4)(at < count ? x[at] : absent, at + 1 < count ? x[at + 1] : absent,
                at + 2 < count ? x[at + 2] : absent, at + 3 < count ? x[at + 3] : absent);
}

INLINE void store4(global T *x, ulong at, ulong count, bool is_whole, T4 lanes) {
    if (is_whole) {
        *(global T4 *)(x + at) = lanes;
        return;
    }
    if (at < count) x[at] = lanes.x;
    if (at + 1 < count) x[at + 1] = lanes.y;
    if (at + 2 < count) x[at + 2] = lanes.z;
    if (at + 3 < count) x[at + 3] = lanes.w;
}

// Shares out the first `count` elements of `x` among a work-group, and calls `VISIT(element, at)` for
// each, in ascending order within a work-item. `x` starts at a vector. ROWS loads are under way at once.
#define FOR_EACH(x, count, ROWS, VISIT) do { \
    uint block = 0; \
    for (; GROUP > 1 && (count) - block >= 4 * ROWS * GROUP; block += 4 * ROWS * GROUP) { \
        T4 rows[ROWS]; \
        uint first = block + 4 * get_local_id(0); \
        UNROLL for (int row = 0; row < ROWS; row++) rows[row] = load4((x) + first, row * 4 * GROUP, 0, true, 0); \
        UNROLL for (int row = 0; row < ROWS; row++) { \
            uint at = first + row * 4 * GROUP; \
            VISIT(rows[row].s0, at); VISIT(rows[row].s1, at + 1); VISIT(rows[row].s2, at + 2); VISIT(rows[row].s3, at + 3); \
        } \
    } \
    for (uint at = block + get_local_id(0); at < (count); at += GROUP) { T element = (x)[at]; VISIT(element, at); } \
} while (0)

// How many of `count` elements lie in the `len` from `start` on.
INLINE uint present_in(ulong start, ulong len, ulong count) { return min(count - min(start, count), len); }

// A key's bits in the order of unsigned integers.
#define ORDERED(key, flip, flip_negative) \
    (T)((key) ^ (flip) ^ (((T)0 - ((key) >> (8 * sizeof(T) - 1))) & (flip_negative)))

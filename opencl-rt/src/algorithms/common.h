// T is the element's type, and GROUP the size of every work-group, a power of two.
//
// Each kernel compares each index with a length that the launch has filled in. So it stays within its
// memory whatever that holds, even if another thread has written it since the pass before.

#define PASTE(a, b) a##b
#define VECTOR(type, lanes) PASTE(type, lanes)
#define T4 VECTOR(T, 4)
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))

// The elements of a work-group's tile in a sum or a scan: 16 vectors of 4 for each work-item.
#define TILE (GROUP * 64)

// The vector at the element `at`, a multiple of 4. Beyond `count`, its lanes are `absent`.
INLINE T4 load4(global const T *x, ulong at, ulong count, bool is_whole, T absent) {
    if (is_whole) return *(global const T4 *)(x + at);
    return (T4)(at < count ? x[at] : absent, at + 1 < count ? x[at + 1] : absent,
                at + 2 < count ? x[at + 2] : absent, at + 3 < count ? x[at + 3] : absent);
}

// A key's bits in the order of unsigned integers. `T` or `T4` will do.
#define ORDERED(key, flip, flip_negative) \
    ((key) ^ (flip) ^ (((T)0 - ((key) >> (8 * sizeof(T) - 1))) & (flip_negative)))

// Moves elements of any type. T is a word, an element is `width` of them, and WIDTH is 1 if that
// is. A work-item moves eight elements at once.
#include "common.h"

#define EACH_OWN UNROLL for (uint nth = 0; nth < 8; nth++)
#define OWN ((uint)get_group_id(0) * 8 * GROUP + nth * GROUP + (uint)get_local_id(0))
#define NOWHERE UINT_MAX

// Copies each element `from[nth]` of `x` to `to[nth]` of `out`, unless that is NOWHERE.
INLINE void move(uint width, global const T *x, const uint *from, global T *out, const uint *to) {
    if (WIDTH == 1) width = 1;
    for (uint word = 0; word < width; word++) {
        T own[8];
        EACH_OWN own[nth] = x[(ulong)from[nth] * width + word];
        EACH_OWN if (to[nth] != NOWHERE) out[(ulong)to[nth] * width + word] = own[nth];
    }
}

// Keeps the elements whose bit is set. `ends` has the number of set bits up to the end of each 32.
KERNEL keep_marked(uint group, uint width, uint count, global const T *x, global const uint *bits,
                   global const uint *ends, uint kept_count, global T *kept) {
    uint from[8], to[8];
    EACH_OWN {
        from[nth] = min(OWN, count - 1);
        uint from_here = bits[from[nth] / 32] >> from[nth] % 32, place = ends[from[nth] / 32] - popcount(from_here);
        to[nth] = from_here & 1 && OWN < count && place < kept_count ? place : NOWHERE;
    }
    move(width, x, from, kept, to);
}

// `fault` becomes the complement of the first position whose index is out of range.
KERNEL gather(uint group, uint width, ulong values, global const T *x, uint count, global const uint *indices,
              global T *picked, global uint *fault) {
    uint from[8], to[8], own_fault = 0;
    EACH_OWN {
        uint at = min(OWN, count - 1), index = indices[at];
        own_fault = max(own_fault, index < values ? 0 : ~at);
        from[nth] = index < values ? index : 0;
        to[nth] = OWN < count ? at : NOWHERE;
    }
    if (own_fault > 0) atomic_max(fault, own_fault);
    if (values > 0) move(width, x, from, picked, to);
}

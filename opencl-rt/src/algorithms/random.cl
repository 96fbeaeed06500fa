#include "common.h"

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): four words for each counter.
INLINE uint4 philox(ulong counter, ulong seed) {
    uint4 x = (uint4)((uint)counter, (uint)(counter >> 32), 0, 0);
    uint2 key = (uint2)((uint)seed, (uint)(seed >> 32));
    UNROLL for (int round = 0; round < 10; round++) {
        ulong a = (ulong)0xD2511F53u * x.x, b = (ulong)0xCD9E8D57u * x.z;
        x = (uint4)((uint)(b >> 32) ^ x.y ^ key.x, (uint)b, (uint)(a >> 32) ^ x.w ^ key.y, (uint)a);
        key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
    }
    return x;
}

#define CONVERT VECTOR(convert_, T4)
#define IS_FLOAT ((T)0.5f != 0)

// An element takes one word, or two if it has 64 bits. A float takes as many of the top bits as it can
// hold exactly, so no device rounds.
INLINE T4 draw(ulong vector, ulong seed) {
    if (sizeof(T) <= 4) {
        uint4 bits = philox(vector, seed);
        return IS_FLOAT ? CONVERT(bits >> 8) * (T)0x1p-24f : CONVERT(bits);
    }
    uint8 words = (uint8)(philox(2 * vector, seed), philox(2 * vector + 1, seed));
    ulong4 bits = upsample(words.odd, words.even);
    return IS_FLOAT ? CONVERT(bits >> 11) * (T)0x1p-53f : CONVERT(bits);
}

// A work-item draws four vectors.
KERNEL fill_random(uint group, ulong count, global T *x, ulong seed) {
    ulong vector = (ulong)get_group_id(0) * 4 * GROUP + get_local_id(0);
    for (int row = 0; row < 4; row++, vector += GROUP) {
        store4(x, 4 * vector, count, 4 * vector + 4 <= count, draw(vector, seed));
    }
}

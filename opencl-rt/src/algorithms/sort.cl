// One pass of a radix sort, by the 8 bits of each key from `shift` on.
//
// T holds a key's bits, and V a value's; a V of one byte means that there are no values. A work-item
// has ITEMS keys, an odd number, so that those of its neighbours lie in other banks of local memory.
#include "common.h"

#define KEYS (GROUP * ITEMS)
#define DIGITS 256
#define HAS_VALUES (sizeof(V) > 1)
#define DIGIT(key) ((uint)((key) >> shift) % DIGITS)

// Loads a work-item's share of a tile that has `present` keys. In a whole tile no load waits for a test.
INLINE void load_keys(T *own_keys, global const T *keys, uint present) {
    uint lid = get_local_id(0);
    if (present == KEYS) {
        for (int i = 0; i < ITEMS; i++) own_keys[i] = keys[i * GROUP + lid];
    } else {
        for (int i = 0; i < ITEMS; i++) own_keys[i] = i * GROUP + lid < present ? keys[i * GROUP + lid] : 0;
    }
}

// Counts each digit in each tile. The table has a row for each digit, so that its scan tells where a
// tile's keys of a digit go.
KERNEL count_digits(uint group, ulong tiles, ulong count, global const T *keys, global ulong *table,
                    uint shift, T flip, T flip_negative) {
    local uint counts[DIGITS];
    size_t lid = get_local_id(0), tile = get_group_id(0);
    ulong start = (ulong)tile * KEYS;
    for (size_t digit = lid; digit < DIGITS; digit += GROUP) counts[digit] = 0;
    uint present = min(count - min(start, count), (ulong)KEYS);
    T own_keys[ITEMS];
    load_keys(own_keys, keys + min(start, count), present);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < ITEMS; i++) {
        if (i * GROUP + lid < present) atomic_inc(&counts[DIGIT(ORDERED(own_keys[i], flip, flip_negative))]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t digit = lid; digit < DIGITS; digit += GROUP) table[digit * tiles + tile] = counts[digit];
}

// Each work-item's count of each half digit, all of the first half digit first.
typedef union {
    ushort one[16 * GROUP];
    ushort16 sixteen[GROUP];
} Counters;

// Each lane becomes the sum of those up to it.
INLINE ushort16 scan_lanes(ushort16 v) {
    v += (ushort16)((ushort)0, v.s012, v.s3456, v.s789abcde);
    v += (ushort16)((ushort2)0, v.s01, v.s2345, v.s6789abcd);
    v += (ushort16)((ushort4)0, v.s0123, v.s456789ab);
    return v + (ushort16)((ushort8)0, v.s01234567);
}

// Sorts each tile in local memory, and moves each of its runs of one digit to where `table` says.
KERNEL move_keys(uint group, ulong tiles, ulong count, global const T *keys, global T *sorted_keys,
                 ulong value_count, global const V *values, global V *sorted_values,
                 global const ulong *table, uint shift, T flip, T flip_negative) {
    local T tile_keys[KEYS];
    // Where in the tile each key was at first.
    local ushort origins[HAS_VALUES ? KEYS : 1];
    local Counters counters;
    local ushort sums[2][GROUP];
    local ulong targets[DIGITS];
    uint lid = get_local_id(0);
    ulong tile = get_group_id(0), start = tile * KEYS;
    uint present = min(count - min(start, count), (ulong)KEYS);

    // Keys that fill up the last tile sort behind all others.
    T own_keys[ITEMS];
    load_keys(own_keys, keys + min(start, count), present);
    for (int i = 0; i < ITEMS; i++) {
        uint at = i * GROUP + lid;
        tile_keys[at] = at < present ? ORDERED(own_keys[i], flip, flip_negative) : ~(T)0;
        if (HAS_VALUES) origins[at] = at;
    }
    for (uint digit = lid; digit < DIGITS; digit += GROUP) targets[digit] = table[digit * tiles + tile];

    // A stable sort by the low half of the digit, then by the high half. Each counts, scans the
    // counts and takes places from them; keeping each key's rank instead would cost registers.
    for (uint bit = shift; bit < shift + 8; bit += 4) {
        counters.sixteen[lid] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        ushort own_origins[ITEMS];
        for (int i = 0; i < ITEMS; i++) own_keys[i] = tile_keys[lid * ITEMS + i];
        for (int i = 0; i < ITEMS; i++) {
            counters.one[(uint)(own_keys[i] >> bit) % 16 * GROUP + lid]++;
            if (HAS_VALUES) own_origins[i] = origins[lid * ITEMS + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        ushort16 counts = counters.sixteen[lid], up_to = scan_lanes(counts);
        ushort up_to_own = up_to.sf;
        uint turn = 0;
        sums[0][lid] = up_to_own;
        for (uint distance = 1; distance < GROUP; distance *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lid >= distance) up_to_own += sums[turn][lid - distance];
            turn ^= 1;
            sums[turn][lid] = up_to_own;
        }
        counters.sixteen[lid] = up_to - counts + (ushort)(up_to_own - up_to.sf);
        barrier(CLK_LOCAL_MEM_FENCE);

        for (int i = 0; i < ITEMS; i++) {
            uint to = counters.one[(uint)(own_keys[i] >> bit) % 16 * GROUP + lid]++;
            tile_keys[to] = own_keys[i];
            if (HAS_VALUES) origins[to] = own_origins[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    // The first key of each run makes its target count from the start of the tile.
    for (int i = 0; i < ITEMS; i++) {
        uint at = i * GROUP + lid;
        if (at > 0 && DIGIT(tile_keys[at]) != DIGIT(tile_keys[at - 1])) targets[DIGIT(tile_keys[at])] -= at;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < ITEMS; i++) {
        uint at = i * GROUP + lid;
        ulong to = targets[DIGIT(tile_keys[at])] + at;
        // `to` is out of range only if the keys have changed since they were counted.
        if (at >= present || to >= count) continue;
        T key = tile_keys[at] ^ flip;
        sorted_keys[to] = ORDERED(key, 0, flip_negative);
        if (HAS_VALUES && value_count == count) sorted_values[to] = values[start + origins[at]];
    }
}

// A pass of a radix sort, by the 8 bits of each key from `shift` on.
//
// T holds a key's bits, and a value is `width` words of the type V. WIDTH is that number, or 2 for any
// greater one. A work-group moves a tile of KEYS keys, and counts a span of several tiles.
#include "common.h"

// More keys for each work-item make longer runs to write, and take more registers.
#define ITEMS 20
#define KEYS (GROUP == 1 ? 32768 : GROUP * ITEMS)
#define DIGITS 256
#define FEW_SPANS 64
#define ORDER(key) ORDERED(key, (T)pass.flip, (T)pass.flip_negative)
#define DIGIT(ordered) ((uint)((ordered) >> pass.shift) % DIGITS)

// The digits that a work-item looks after.
#define OWN_DIGITS (DIGITS / GROUP)
#define EACH_OWN_DIGIT for (uint nth = 0, digit = get_local_id(0) * OWN_DIGITS; nth < OWN_DIGITS; nth++, digit++)

// Neighbouring work-items form a team.
#define TEAM (GROUP < 16 ? GROUP : 16)
#define TEAMS (GROUP / TEAM)

typedef struct {
    ulong flip, flip_negative;
    uint width, tiles, spans, span_tiles, group, shift;
} Pass;

// Counts each digit. A tile's row of `by_tile` gets the counts of the tiles before it in its span, and a
// span's row of `by_span` gets its own.
KERNEL count_digits(Pass pass, ulong count, global const T *keys, global uint *by_tile, global uint *by_span) {
    SHARED uint counts[DIGITS];
    ulong span = get_group_id(0), end = min((span + 1) * pass.span_tiles, (ulong)pass.tiles);
    EACH_OWN_DIGIT counts[digit] = 0;
    for (ulong tile = span * pass.span_tiles; tile < end; tile++) {
        EACH_OWN_DIGIT by_tile[tile * DIGITS + digit] = counts[digit];
        BARRIER();
        uint present = present_in(tile * KEYS, KEYS, count);
#define COUNT(key, at) INCREMENT(counts[DIGIT(ORDER(key))])
        FOR_EACH(keys + tile * KEYS, present, (ITEMS / 4), COUNT);
        BARRIER();
    }
    EACH_OWN_DIGIT by_span[span * DIGITS + digit] = counts[digit];
}

// Scans the columns of `by_span` into `starts`, whose extra row gets the totals. A work-group has a
// column for each member of a team, and each team a share of the rows.
KERNEL scan_counts(Pass pass, global const uint *restrict by_span, global ulong *restrict starts) {
    SHARED ulong sums[TEAMS][TEAM];
    uint team = get_local_id(0) / TEAM, member = get_local_id(0) % TEAM, digit = get_group_id(0) * TEAM + member;
    uint first = pass.spans * team / TEAMS, end = pass.spans * (team + 1) / TEAMS;
    ulong sum = 0;
#pragma unroll 16
    for (uint span = first; span < end; span++) sum += by_span[span * DIGITS + digit];
    sums[team][member] = sum;
    BARRIER();
    sum = 0;
    for (uint other = 0; other < team; other++) sum += sums[other][member];
#pragma unroll 16
    for (uint span = first; span < end; span++) {
        starts[span * DIGITS + digit] = sum;
        sum += by_span[span * DIGITS + digit];
    }
    if (team == TEAMS - 1) starts[pass.spans * DIGITS + digit] = sum;
}

// The keys and values that a pass reads, from the start of its tile, and the arrays that it writes.
typedef struct {
    global const T *keys;
    global const V *values;
    global T *to_keys;
    global V *to_values;
    uint present;
    ulong count;
} Tile;

// A place is out of range only if the keys have changed since they were counted.
INLINE void move_value(Pass pass, Tile tile, uint at, ulong to) {
    ulong width = WIDTH < 2 ? WIDTH : pass.width;
    for (uint word = 0; to < tile.count && word < width; word++) {
        tile.to_values[to * width + word] = tile.values[at * width + word];
    }
}

#if GROUP == 1
typedef struct { ulong targets[DIGITS]; } Scratch;

// Moves each key of a tile to its place. `totals` counts the work-item's digits in all tiles, and
// `earlier` in those before this one. A lone tile passes zeros. In a work-group of several, each
// work-item takes `rows` keys.
INLINE void move_tile(Pass pass, Tile tile, Scratch *scratch, bool is_lone, uint rows, const ulong *totals,
                      const ulong *earlier) {
    ulong *targets = scratch->targets, before = 0;
    EACH_OWN_DIGIT targets[digit] = totals[digit];
    for (uint at = 0; is_lone && at < tile.present; at++) targets[DIGIT(ORDER(tile.keys[at]))]++;
    EACH_OWN_DIGIT {
        ulong total = targets[digit];
        targets[digit] = before + earlier[digit];
        before += total;
    }
    for (uint at = 0; at < tile.present; at++) {
        T key = tile.keys[at];
        ulong to = targets[DIGIT(ORDER(key))]++;
        if (to < tile.count) tile.to_keys[to] = key;
        move_value(pass, tile, at, to);
    }
}
#else
#include "move_tile.h"
#endif

// `keys` and `values` are not `const`, so that the first pass is refused if a later one could not write them.
KERNEL move_keys(Pass pass, ulong count, global T *keys, global T *to_keys, global V *values,
                 global V *to_values, global const uint *by_tile, global const uint *by_span,
                 global const ulong *starts) {
    SHARED Scratch scratch;
    ulong index = get_group_id(0), start = index * KEYS, totals[OWN_DIGITS] = {0}, earlier[OWN_DIGITS];
    uint own_span = (uint)index / pass.span_tiles;
    EACH_OWN_DIGIT earlier[nth] = by_tile[index * DIGITS + digit];
    if (pass.spans > FEW_SPANS) {
        EACH_OWN_DIGIT totals[nth] = starts[pass.spans * DIGITS + digit];
        EACH_OWN_DIGIT earlier[nth] += starts[own_span * DIGITS + digit];
    } else {
#if GROUP > 1
#pragma unroll 16
#endif
        for (uint span = 0; span < pass.spans; span++) EACH_OWN_DIGIT {
            uint in_span = by_span[span * DIGITS + digit];
            totals[nth] += in_span;
            earlier[nth] += span < own_span ? in_span : 0;
        }
    }
    Tile tile = {keys + start, values + start * pass.width, to_keys, to_values, present_in(start, KEYS, count), count};
    move_tile(pass, tile, &scratch, false, ITEMS, totals, earlier);
}

// Makes all passes over keys that fit into one tile.
KERNEL sort_tile(Pass pass, uint count, global T *keys, global T *other_keys, global V *values,
                 global V *other_values) {
    SHARED Scratch scratch;
    ulong zeros[OWN_DIGITS] = {0};
    Tile there = {keys, values, other_keys, other_values, min(count, (uint)KEYS), count};
    Tile back = {other_keys, other_values, keys, values, there.present, count};
#pragma unroll 1
    for (pass.shift = 0; pass.shift < 8 * sizeof(T) || pass.shift < 16; pass.shift += 8) {
        Tile tile = pass.shift % 16 ? back : there;
        if (GROUP > 1 && count <= 4 * GROUP) move_tile(pass, tile, &scratch, true, 4, zeros, zeros);
        else move_tile(pass, tile, &scratch, true, ITEMS, zeros, zeros);
        if (GROUP > 1) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

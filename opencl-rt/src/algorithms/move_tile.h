// `move_tile` for a work-group of several. It sorts the tile in local memory first, so that neighbours
// write neighbouring places.

typedef struct {
    // Where the sorted tile's first key would go, if it had this digit.
    ulong targets[DIGITS];
    ulong sums[2 * GROUP];
    union {
        // The low half is a team's count of a digit, and each member has a bit of the high half.
        uint counters[TEAMS][DIGITS];
        T keys[KEYS];
        V values[KEYS];
    } in_turn;
} Scratch;

// The sum of `own` over the work-items before this one. The halves of `sums` take turns.
INLINE ulong sum_before(local ulong *sums, ulong own) {
    uint lid = get_local_id(0), turn = 0;
    ulong sum = own;
    UNROLL for (uint distance = 1; distance < GROUP; distance *= 2, turn ^= GROUP) {
        sums[turn + lid] = sum;
        BARRIER();
        if (lid >= distance) sum += sums[turn + lid - distance];
    }
    return sum - own;
}

// A team loads consecutive keys, in rows of one for each member. The group stores them in rows too.
#define EACH_ROW UNROLL for (uint row = 0; row < ITEMS; row++) if (row < rows)
#define LOADED (first + row * TEAM)
#define STORED (lid + row * GROUP)
// In a whole tile no load waits for a test.
#define LOAD_ROWS(own, array) \
    if (!is_lone && tile.present == KEYS) { EACH_ROW own[row] = (array + first)[row * TEAM]; } \
    else { EACH_ROW own[row] = array[min(LOADED, tile.present - 1)]; }

INLINE void move_tile(Pass pass, Tile tile, local Scratch *scratch, bool is_lone, uint rows, const ulong *totals,
                      const ulong *earlier) {
    uint lid = get_local_id(0), member = lid % TEAM, first = (lid - member) * rows + member;
    local uint (*counters)[DIGITS] = scratch->in_turn.counters;
    local ulong *targets = scratch->targets;

    // Keys that fill up the last rows sort behind all others.
    T own[ITEMS];
    LOAD_ROWS(own, tile.keys);
    EACH_OWN_DIGIT for (uint team = 0; team < TEAMS; team++) counters[team][digit] = 0;
    EACH_ROW own[row] = LOADED < tile.present ? ORDER(own[row]) : ~(T)0;
    BARRIER();

    // What a row adds to a counter shows which members have that digit, in whatever order they came.
    uint places[ITEMS];
    EACH_ROW {
        local uint *counter = &counters[lid / TEAM][DIGIT(own[row])];
        uint before = *counter;
        BARRIER();
        atomic_add(counter, 0x10000u << member | 1);
        BARRIER();
        places[row] = (ushort)before + popcount((*counter - before) >> 16 & ((1u << member) - 1));
    }

    // One scan serves the tile's counts, in the low 16 bits, and the totals above them.
    ulong before = 0;
    EACH_OWN_DIGIT {
        uint in_tile = 0;
        for (uint team = 0; team < TEAMS; team++) in_tile += counters[team][digit];
        before += (totals[nth] << 16) + (ushort)in_tile;
    }
    before = sum_before(scratch->sums, before);
    EACH_OWN_DIGIT {
        uint place = (ushort)before;
        targets[digit] = is_lone ? 0 : (before >> 16) + earlier[nth] - place;
        for (uint team = 0; team < TEAMS; team++) {
            ushort in_team = counters[team][digit];
            counters[team][digit] = place;
            place += in_team;
        }
        before = ((before >> 16) + totals[nth]) << 16 | place;
    }
    BARRIER();
    EACH_ROW {
        places[row] += counters[lid / TEAM][DIGIT(own[row])];
        if (WIDTH > 1 && LOADED < tile.present) move_value(pass, tile, LOADED, targets[DIGIT(own[row])] + places[row]);
    }
    BARRIER();
    EACH_ROW scratch->in_turn.keys[places[row]] = own[row];

    // Values of one word take the same way as the keys, after them.
    V own_values[ITEMS];
    if (WIDTH == 1) { LOAD_ROWS(own_values, tile.values); }
    BARRIER();
    uint digits[ITEMS / 4] = {0};
    EACH_ROW {
        T ordered = scratch->in_turn.keys[STORED], key = ordered ^ (T)pass.flip;
        ulong to = targets[DIGIT(ordered)] + STORED;
        if (STORED < tile.present && to < tile.count) tile.to_keys[to] = ORDERED(key, 0, (T)pass.flip_negative);
        // Four to a word, since registers are scarce.
        digits[row / 4] |= DIGIT(ordered) << row % 4 * 8;
    }
    if (WIDTH != 1) return;
    BARRIER();
    EACH_ROW scratch->in_turn.values[places[row]] = own_values[row];
    BARRIER();
    EACH_ROW {
        ulong to = targets[(uchar)(digits[row / 4] >> row % 4 * 8)] + STORED;
        if (STORED < tile.present && to < tile.count) tile.to_values[to] = scratch->in_turn.values[STORED];
    }
}

// Sums of runs. `bits` marks the first element of each, and `ends` has the number of set bits up to the
// end of each 32.
#include "common.h"

// A work-item adds 32 elements. A run that starts among them gets its sum so far. Those before the
// first such run belong to the run `owners[word]`, and their sum goes to `leads`.
KERNEL sum_pieces(uint group, uint count, global const T *x, uint words, global const uint *bits,
                  global const uint *ends, uint runs, global T *sums, global uint *owners, global T *leads) {
    uint word = get_global_id(0);
    if (word >= words) return;
    uint marks = bits[word], run = ends[word];
    T sum = 0;
    for (int i = present_in(32 * (ulong)word, 32, count) - 1; i >= 0; i--) {
        sum += x[32 * word + i];
        if (marks >> i & 1) {
            if (--run < runs) sums[run] = sum;
            sum = 0;
        }
    }
    owners[word] = run - 1;
    leads[word] = sum;
}

// No owner occurs twice. That of the very first lead, which is empty, is out of range.
KERNEL add_leads(uint group, uint count, global const uint *owners, global const T *leads, uint runs,
                 global T *sums) {
    uint at = get_global_id(0);
    if (at < count && owners[at] < runs) sums[owners[at]] += leads[at];
}

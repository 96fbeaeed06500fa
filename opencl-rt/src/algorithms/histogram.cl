#include "common.h"

// Up to this many bins are counted within the work-group first.
#define NEAR_BINS (GROUP == 1 ? 4096 : 16 * GROUP)

// Adds each span's elements to `counts`. `fault` becomes the complement of the first position whose
// element has no bin, and stays 0 without one.
KERNEL count_bins(uint group, uint span, uint count, global const T *x, uint bins, global uint *counts,
                  global uint *fault) {
    SHARED uint near[NEAR_BINS];
    uint lid = get_local_id(0), start = get_group_id(0) * span, present = present_in(start, span, count);
    uint near_bins = bins <= NEAR_BINS ? bins : 0, own_fault = 0;
    for (uint bin = lid; bin < near_bins; bin += GROUP) near[bin] = 0;
    BARRIER();
    // A negative element becomes too large.
#define COUNT(element, at) \
    if ((ulong)element < near_bins) INCREMENT(near[element]); \
    else if ((ulong)element < bins) atomic_inc(&counts[element]); \
    else own_fault = max(own_fault, ~(start + at))
    FOR_EACH(x + start, present, 4, COUNT);
    BARRIER();
    for (uint bin = lid; bin < near_bins; bin += GROUP) {
        if (near[bin] > 0) atomic_add(&counts[bin], near[bin]);
    }
    if (own_fault > 0) atomic_max(fault, own_fault);
}

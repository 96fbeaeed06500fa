#include "common.h"

// A NaN of either sign comes first. For floats, `flip_negative` is all bits but the sign.
INLINE T ordered(T key, T flip, T flip_negative) {
    T infinity = (T)(sizeof(T) == 4 ? 0x7F800000UL : 0x7FF0000000000000UL);
    return sizeof(T) >= 4 && (key & flip_negative) > infinity ? 0 : ORDERED(key, flip, flip_negative);
}

// The least key of each span, as `ordered` makes it, and its first position.
KERNEL least_of_spans(uint group, uint span, ulong count, global const T *x, global ulong2 *results,
                      ulong flip, ulong flip_negative) {
    SHARED T keys[GROUP];
    SHARED uint positions[GROUP];
    ulong start = (ulong)get_group_id(0) * span;
    uint lid = get_local_id(0), present = present_in(start, span, count), position = 0;
    T least = ordered(x[start], flip, flip_negative), key;
#define KEEP_LEAST(element, at) \
    key = ordered(element, flip, flip_negative); \
    if (key < least) least = key, position = at
    FOR_EACH(x + start, present, 4, KEEP_LEAST);

    for (uint half_size = GROUP / 2; half_size > 0; half_size /= 2) {
        if (lid >= half_size && lid < 2 * half_size) keys[lid] = least, positions[lid] = position;
        BARRIER();
        uint other = lid + half_size;
        if (lid < half_size && (keys[other] < least || (keys[other] == least && positions[other] < position))) {
            least = keys[other];
            position = positions[other];
        }
    }
    if (lid == 0) results[get_group_id(0)] = (ulong2)(least, start + position);
}

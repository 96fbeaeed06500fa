#include "common.h"

KERNEL sum_tiles(uint group, ulong count, global const T *x, global T *results) {
#define LOAD(at, is_whole) load4(x, at, count, is_whole, 0)
#include "reduce.h"
}

KERNEL dot_tiles(uint group, ulong count, global const T *x, global const T *y, global T *results) {
#define LOAD(at, is_whole) load4(x, at, count, is_whole, 0) * load4(y, at, count, is_whole, 0)
#include "reduce.h"
}

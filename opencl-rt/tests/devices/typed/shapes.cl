// Each kind of type and parameter, in kernels that are launched with `unsafe`.
#include <shapes.h>
#include "real.h"

#define INPUT(type, name) global const type *restrict name
#define BINARY(name, operator) \
    kernel void name(INPUT(int, a), global int *b) { b[get_global_id(0)] operator a[get_global_id(0)]; }

BINARY(add_to, +=)
BINARY(move, =)

/// Multiplies each mass.
kernel void scaleMass(global const Body *in, global Body *out, real factor, uint count) {
    size_t i = get_global_id(0);
    if (i >= count) return;
    out[i] = in[i];
    out[i].mass *= factor;
}

kernel void read_scene(constant Scene *scene, global float *out) {
    float values[] = {
        scene->kind, scene->bodies[1].position.z, scene->bodies[1].mass, scene->corner.y, scene->high,
        scene->bits.number, scene->in, scene->histogram[39], scene->length, scene->step,
    };
    for (int i = 0; i < 10; i++) out[i] = values[i];
}

kernel void repack(global struct wire *wires, padded by, union bits bits) {
    wires[1].value = wires[0].value * (float)by.count;
    wires[1].body.mass = bits.number;
    wires[1].tail = wires[0].tag;
}

kernel void combine(operation_t operation, float3 a, float3 A, global float3 *out) {
    *out = operation == ADD ? a + A : operation == SUBTRACT ? a - A : a * A;
}

kernel void widen(global const half *halves, global const uchar (*const table)[6], global const void *raw,
                  signed char length, unsigned short extra, global real out[]) {
    size_t i = get_global_id(0);
    out[i] = vload_half(i, halves) + table[i][5] + ((global const int *)raw)[i] + length + extra;
}

/// Its input lacks `const`, as many do.
kernel void twice(global int *from, global volatile int *to) { to[get_global_id(0)] = 2 * from[get_global_id(0)]; }

kernel __attribute__((reqd_work_group_size(TILE, 1, 1))) void tile_size(global uint *out) {
    out[get_global_id(0)] = get_local_size(0) * SCALE(1);
}

#define EIGHT(n) int n##0, int n##1, int n##2, int n##3, int n##4, int n##5, int n##6, int n##7
kernel void many(EIGHT(a), EIGHT(b), EIGHT(c), EIGHT(d), EIGHT(e), global int *out) { *out = a0 + 100 * e7; }

#if TILE > 1
kernel void new(void) {}
#else
kernel void skipped(bool not_even_valid) {}
#endif

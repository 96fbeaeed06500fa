// The kernels that most tests share, since each build costs PoCL more than a second.

typedef struct { float x, y; int tag; } Point;
typedef float real;

kernel void mix_in(uint factor, global const uint *from, global uint *to) {
    size_t i = get_global_id(0);
    to[i] = to[i] * factor + from[i];
}

kernel void ids(global uint *out, uint width, uint height) {
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    out[(z * height + y) * width + x] = 100 * get_work_dim() + get_local_size(0);
}

kernel void values(global Point *out, Point point, real scale, float4 four, int3 three, char small,
                   ulong large, constant float *table, local float *scratch) {
    scratch[0] = table ? table[1] : -1;
    out[0] = point;
    out[1] = (Point){scale * four.w, scratch[0], three.z + small + (int)(large >> 40)};
}

kernel void pointers(global float4 *quads, global const float3 *triples, global void *anything) {}

kernel void pick(read_only image2d_t image, sampler_t sampler, sampler_t other, global float4 *out) {
    out[0] = read_imagef(image, sampler, (float2)(1.25f, 0.25f));
    out[1] = read_imagef(image, other, (float2)(9.0f, 9.0f));
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void in_fours(global uint *out) {
    local uint first[1];
    if (get_local_id(0) == 0) first[0] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = first[0];
}

#define TEN(p) int p##0, int p##1, int p##2, int p##3, int p##4, int p##5, int p##6, int p##7, int p##8, int p##9
#define SUM(p) (p##0 + p##1 + p##2 + p##3 + p##4 + p##5 + p##6 + p##7 + p##8 + p##9)
kernel void many(global int *out, TEN(a), TEN(b), TEN(c), int last) {
    *out = SUM(a) + 2 * SUM(b) + 3 * SUM(c) + 1000 * last;
}

// Constants of each kind, and the words that name them.

#define ROW (TILE + MARGIN)
#define MARGIN (1u << 1)
#define LEAST (-9223372036854775807l - 1)
#define FAR (-INFINITY)
enum { FIRST = -1, queue, AFTER_TILE = TILE + 1, LAST };
/// Has the name of a parameter.
constant uchar count = 3;
constant float THIRD = 1.0f / 3;

typedef struct __attribute__((packed)) { char tag; int type; } Packed;
typedef struct { uint2 size; Packed packed; char rest[3]; } Job;

// rust: safe, range(1), check(len(out) >= 4)
kernel void report(global long *out) {
    int row[TILE];
    out[0] = sizeof(row) / sizeof(int);
    out[1] = as_int(SCALE);
    out[2] = OFFSET;
    out[3] = LAST;
}

// rust: safe, range(ROW), group(ROW), len(shared) = ROW << 1, check(len(out) == len(shared) >> 1,
//   min(job.size.y, max(steps.s2, count)) <= job.packed.type)
kernel void reverse(Job job, ushort4 steps, global uint *out, local uint *shared, int Count) {
    shared[ROW + get_local_id(0)] = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = shared[2 * ROW - 1 - get_local_id(0)];
}

// rust: range(n)
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void in_fours(uint n) {}

enum { WIDE = OFFSET };
constant int TABLE[TILE > (2 * 4) ? 1024 : (2 * 4)] = {1, 2, 3};

// rust: range(1)
kernel void look_up(int at, global int *out) {
    if (TILE > (2 * 4)) out[0] = TABLE[9];
    out[(WIDE >> 31) + 1l] = TABLE[at];
}

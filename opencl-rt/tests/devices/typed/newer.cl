// What needs OpenCL C 2.0.

typedef struct { int value; short weight; } packet;

typedef struct node {
    global struct node *next;
    int value;
} Node;

kernel void produce(write_only pipe packet packets, write_only pipe uint numbers) {
    packet item = { get_global_id(0), 2 };
    uint one = 1;
    write_pipe(packets, &item);
    write_pipe(numbers, &one);
}

kernel void consume(read_only pipe packet packets, read_only pipe uint numbers, global atomic_int *total) {
    packet item;
    uint one;
    if (read_pipe(packets, &item) == 0 && read_pipe(numbers, &one) == 0)
        atomic_fetch_add(total, item.value * item.weight + (int)one);
}

// rust: range(1), indirect
kernel void follow(global const Node *node, global int *sum) {
    for (; node; node = node->next) *sum += node->value;
}

kernel void first_of(global int *global const *rows, global int *out) { *out = rows[0][0]; }

/// The first group writes a step, and the last one to finish counts in such steps.
kernel void count_in_last_group(int at, global const int *steps, global int *state) {
    if (get_global_id(0) == 0) atomic_xchg(state + 1, steps[at]);
    barrier(CLK_GLOBAL_MEM_FENCE);
    int finished = work_group_broadcast(get_local_id(0) == 0 ? atomic_inc(state) + 1 : 0, 0);
    int step = work_group_broadcast(atomic_or(state + 1, 0), 0);
    for (int i = 0; finished == get_num_groups(0) && i < 8; i += step) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        atomic_inc(state + 2);
    }
}

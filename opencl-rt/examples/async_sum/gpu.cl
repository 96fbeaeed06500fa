// rust: range(len(b)), check(len(a) == len(b))
kernel void add(global const int *a, global int *b) {
    b[get_global_id(0)] += a[get_global_id(0)];
}

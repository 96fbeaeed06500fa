// rust: range(len(v))
kernel void scramble(uint rounds, global uint *v) {
    uint x = v[get_global_id(0)];
    for (uint i = 0; i < rounds; i++) x = (x ^ (x >> 15)) * 2654435761u + i;
    v[get_global_id(0)] = x;
}

#include "body.h"

/// Moves each body on by the time `dt`. `softening` bounds the force between close ones.
// rust: safe, range(count), count = len(before, after)
kernel void advance(uint count, global const Body *before, global Body *after, float dt, float softening) {
    Body own = before[get_global_id(0)];
    float3 pull = 0;
    for (uint i = 0; i < count; i++) {
        float3 apart = before[i].position - own.position;
        float near = rsqrt(dot(apart, apart) + softening);
        pull += before[i].mass * near * near * near * apart;
    }
    own.velocity += dt * pull;
    own.position += dt * own.velocity;
    after[get_global_id(0)] = own;
}

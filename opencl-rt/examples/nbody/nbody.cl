#include "body.h"

/// Moves each body on by the time `dt`. `softening` bounds the force between close ones.
// rust: range(count), count = len(before, after)
kernel void advance(uint count, global const Body *before, global Body *after, float dt, float softening) {
    Body body = before[get_global_id(0)];
    float3 pull = 0;
    for (uint i = 0; i < count; i++) {
        float3 apart = before[i].position - body.position;
        float near = rsqrt(dot(apart, apart) + softening);
        pull += before[i].mass * near * near * near * apart;
    }
    body.velocity += dt * pull;
    body.position += dt * body.velocity;
    after[get_global_id(0)] = body;
}

#ifndef BODY_H
#define BODY_H

/// A point mass.
typedef struct {
    float3 position;
    float3 velocity;
    float mass;
} Body;

#endif

#pragma once
#include "../real.h"

/// A point with a mass.
typedef struct {
    float3 position;
    real mass; ///< In kilograms.
} Body;

/// How to combine two numbers.
typedef enum { ADD, SUBTRACT = -1, MULTIPLY = 7 } operation_t;

union bits { float number; uint word; uchar bytes[6]; };

struct __attribute__((packed)) wire { char tag; float4 value; Body body; short tail; };

typedef struct __attribute__((aligned(64))) { int count; } padded;

typedef struct scene {
    char kind;
    Body bodies[2];
    struct { short x, y; } corner;
    union { int whole; struct { short low, high; }; };
    union bits bits;
    operation_t in;
    long histogram[40];
    // PoCL has macros of these names.
    float length, step;
} Scene;

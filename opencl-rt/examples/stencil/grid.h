#pragma once

/// How far a cell looks in each direction.
enum { RADIUS = 2 };
#define WINDOW (2 * RADIUS + 1)

typedef struct {
    uint width, height;
} Grid;

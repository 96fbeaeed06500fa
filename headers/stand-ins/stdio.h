/* Stand-in: keeps the host's C library out of the IR. */
#pragma once
#include <stddef.h>
#include <stdint.h>
typedef struct FILE FILE;

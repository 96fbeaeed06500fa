/* Stand-in: keeps the host's C library out of the IR. */
#pragma once
#define bool _Bool
#define true 1
#define false 0

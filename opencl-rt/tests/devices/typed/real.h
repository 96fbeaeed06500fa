#ifndef REAL_H
#define REAL_H
#ifndef __OPENCL_VERSION__
#include <stdint.h>
#endif
typedef float real;
#endif

// What a device has built in: clang's own header, and the parts of OpenCL C that clang lacks.
// The text only has to let a kernel compile. No code is made from it.
#pragma clang system_header

// clang knows no OpenCL C 3.1, which adds no syntax to 3.0.
#define CL_VERSION_3_1 310

// The target defines these vendors' macros, which only `--device-macro` should.
#undef cl_amd_media_ops
#undef cl_amd_media_ops2
#undef cl_intel_subgroups
#undef cl_intel_subgroups_short
#undef cl_intel_device_side_avc_motion_estimation

DEVICE_MACROS
// Only the full header, which is slow to read, has those vendors' functions, and in clang 14 the
// atomics of `half`.
#if defined(cl_amd_media_ops) || defined(cl_amd_media_ops2) || defined(cl_intel_subgroups) \
    || defined(cl_intel_device_side_avc_motion_estimation) || NAMES_ATOMIC_HALF
#include "CLANG_HEADERS/opencl-c.h"
#else
#include "CLANG_HEADERS/opencl-c-base.h"
#endif

#ifndef __OPENCL_VERSION__
#define __OPENCL_VERSION__ __OPENCL_C_VERSION__
#endif
#define CLK_UNORM_INT_101010_2 0x10E0
#define CLK_UNORM_INT10X6_EXT 0x10E1
#define CLK_UNSIGNED_INT_RAW10_EXT 0x10E3
#define CLK_UNSIGNED_INT_RAW12_EXT 0x10E4
#define CLK_UNORM_INT_2_101010_EXT 0x10E5
#define CLK_UNSIGNED_INT10X6_EXT 0x10E6
#define CLK_UNSIGNED_INT12X4_EXT 0x10E7
#define CLK_UNSIGNED_INT14X2_EXT 0x10E8
#define CLK_UNORM_INT12X4_EXT 0x10E9
#define CLK_UNORM_INT14X2_EXT 0x10EA

#define OPENCL_RT_OVERLOADED __attribute__((overloadable))
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// cl_khr_kernel_clock
#define OPENCL_RT_CLOCK(scope) \
    ulong OPENCL_RT_OVERLOADED clock_read_##scope(void); \
    uint2 OPENCL_RT_OVERLOADED clock_read_hilo_##scope(void);
OPENCL_RT_CLOCK(device) OPENCL_RT_CLOCK(work_group) OPENCL_RT_CLOCK(sub_group)

// cl_khr_async_work_group_copy_fence and cl_khr_extended_async_copies
void OPENCL_RT_OVERLOADED async_work_group_copy_fence(cl_mem_fence_flags);
#define OPENCL_RT_COPIES(to, from) \
    event_t OPENCL_RT_OVERLOADED async_work_group_copy_2D2D(to void *, size_t, const from void *, size_t, \
        size_t, size_t, size_t, size_t, size_t, event_t); \
    event_t OPENCL_RT_OVERLOADED async_work_group_copy_3D3D(to void *, size_t, const from void *, size_t, \
        size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, event_t);
OPENCL_RT_COPIES(__local, __global) OPENCL_RT_COPIES(__global, __local)

#if __OPENCL_C_VERSION__ >= 200
// clang 14 declares these functions only if it is told that the device has them.
#define __opencl_c_work_group_collective_functions 1
#define __opencl_subgroup_builtins 1

// cl_khr_work_group_uniform_arithmetic
#define OPENCL_RT_GROUP(T, operation) \
    T OPENCL_RT_OVERLOADED work_group_reduce_##operation(T); \
    T OPENCL_RT_OVERLOADED work_group_scan_inclusive_##operation(T); \
    T OPENCL_RT_OVERLOADED work_group_scan_exclusive_##operation(T);
#define OPENCL_RT_INTEGER(T) \
    OPENCL_RT_GROUP(T, mul) OPENCL_RT_GROUP(T, and) OPENCL_RT_GROUP(T, or) OPENCL_RT_GROUP(T, xor)
OPENCL_RT_INTEGER(int) OPENCL_RT_INTEGER(uint) OPENCL_RT_INTEGER(long) OPENCL_RT_INTEGER(ulong)
OPENCL_RT_GROUP(half, mul) OPENCL_RT_GROUP(float, mul) OPENCL_RT_GROUP(double, mul)
OPENCL_RT_GROUP(int, logical_and) OPENCL_RT_GROUP(int, logical_or) OPENCL_RT_GROUP(int, logical_xor)

// cl_khr_subgroup_rotate, which clang has from version 15 on.
#if __clang_major__ < 15
#define OPENCL_RT_ROTATE(T) \
    T OPENCL_RT_OVERLOADED sub_group_rotate(T, int); \
    T OPENCL_RT_OVERLOADED sub_group_clustered_rotate(T, int, uint);
OPENCL_RT_ROTATE(char) OPENCL_RT_ROTATE(uchar) OPENCL_RT_ROTATE(short) OPENCL_RT_ROTATE(ushort)
OPENCL_RT_ROTATE(int) OPENCL_RT_ROTATE(uint) OPENCL_RT_ROTATE(long) OPENCL_RT_ROTATE(ulong)
OPENCL_RT_ROTATE(half) OPENCL_RT_ROTATE(float) OPENCL_RT_ROTATE(double)
#endif
#endif

#pragma OPENCL EXTENSION cl_khr_fp16 : disable

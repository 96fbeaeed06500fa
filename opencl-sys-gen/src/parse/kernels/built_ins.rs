//! The types and macros that OpenCL C has built in. clang knows the functions.
//!
//! The text only has to let a kernel compile: no code is made from it.

use std::f64::consts;
use std::fmt::Write;

use crate::error::{Error, Result};

/// Where clang finds the text. No such file exists.
pub(super) const PATH: &str = "/opencl-sys-gen/built-ins.h";

const START: &str = r#"#pragma clang system_header
#define __OPENCL_VERSION__ __OPENCL_C_VERSION__
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef ulong size_t, uintptr_t;
typedef long ptrdiff_t, intptr_t;
typedef uint cl_mem_fence_flags;
int printf(__constant const char *, ...);
#define NULL ((void *)0)
#define INFINITY __builtin_inff()
#define HUGE_VALF INFINITY
#define HUGE_VAL __builtin_inf()
#define NAN __builtin_nanf("")
#define MAXFLOAT FLT_MAX
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX
#define CHAR_BIT 8
#define __kernel_exec(size, type) __kernel __attribute__((work_group_size_hint(size, 1, 1)))
#define kernel_exec __kernel_exec
#define CLK_NORMALIZED_COORDS_FALSE 0
#define CLK_NORMALIZED_COORDS_TRUE 1
#define CLK_ADDRESS_NONE 0
#define CLK_ADDRESS_CLAMP_TO_EDGE 2
#define CLK_ADDRESS_CLAMP 4
#define CLK_ADDRESS_REPEAT 6
#define CLK_ADDRESS_MIRRORED_REPEAT 8
#define CLK_FILTER_NEAREST 16
#define CLK_FILTER_LINEAR 32
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define CLK_IMAGE_MEM_FENCE 4

// clang declares none of these vendors' functions.
#undef cl_amd_media_ops
#undef cl_amd_media_ops2
#undef cl_intel_subgroups
#undef cl_intel_subgroups_short
#undef cl_intel_device_side_avc_motion_estimation

// clang declares these only if told that the device has them.
#define __opencl_c_named_address_space_builtins 1
#if __OPENCL_C_VERSION__ >= 200
#define __opencl_subgroup_builtins 1
#define __opencl_c_atomic_order_acq_rel 1
#define __opencl_c_atomic_order_seq_cst 1
#define __opencl_c_atomic_scope_device 1
#define __opencl_c_atomic_scope_all_devices 1
#define __opencl_c_device_enqueue 1
#define __opencl_c_generic_address_space 1
#define __opencl_c_images 1
#define __opencl_c_pipes 1
#define __opencl_c_program_scope_global_variables 1
#define __opencl_c_read_write_images 1
#define __opencl_c_work_group_collective_functions 1
#define cl_khr_subgroup_ballot 1
#define cl_khr_subgroup_clustered_reduce 1
#define cl_khr_subgroup_extended_types 1
#define cl_khr_subgroup_non_uniform_arithmetic 1
#define cl_khr_subgroup_non_uniform_vote 1
#define cl_khr_subgroup_shuffle 1
#define cl_khr_subgroup_shuffle_relative 1
#if __OPENCL_C_VERSION__ == 200
#undef __opencl_c_named_address_space_builtins
#endif

typedef enum memory_order {
    memory_order_relaxed, memory_order_acquire = 2, memory_order_release, memory_order_acq_rel,
    memory_order_seq_cst
} memory_order;
typedef enum memory_scope {
    memory_scope_work_item, memory_scope_work_group, memory_scope_device,
    memory_scope_all_svm_devices, memory_scope_all_devices = 3, memory_scope_sub_group
} memory_scope;
typedef struct { size_t sizes[10]; } ndrange_t;
typedef int kernel_enqueue_flags_t, clk_profiling_info;
#define ATOMIC_VAR_INIT(value) (value)
#define ATOMIC_FLAG_INIT 0
#define CLK_NULL_QUEUE 0
#define CLK_NULL_EVENT __builtin_astype((void *)-1, clk_event_t)
#define CLK_NULL_RESERVE_ID __builtin_astype((void *)-1, reserve_id_t)
#define CLK_SUCCESS 0
#define CL_COMPLETE 0
#define CL_RUNNING 1
#define CL_SUBMITTED 2
#define CL_QUEUED 3
#endif

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
"#;

/// Constants behind `CLK_` whose values only have to differ.
const DISTINCT: &str = "R A RG RA RGB RGBA BGRA ARGB ABGR INTENSITY LUMINANCE Rx RGx RGBx DEPTH \
    DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_INT24 \
    UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 UNORM_INT_101010_2 SIGNED_INT8 SIGNED_INT16 \
    SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT ENQUEUE_FAILURE \
    INVALID_QUEUE INVALID_NDRANGE INVALID_EVENT_WAIT_LIST INVALID_ARG_SIZE DEVICE_QUEUE_FULL \
    EVENT_ALLOCATION_FAILURE OUT_OF_RESOURCES ENQUEUE_FLAGS_NO_WAIT ENQUEUE_FLAGS_WAIT_KERNEL \
    ENQUEUE_FLAGS_WAIT_WORK_GROUP PROFILING_COMMAND_EXEC_TIME";

/// The whole text, which ends in the user's defines.
pub(super) fn text(defines: &[(String, String)]) -> Result<String> {
    let mut text = String::from(START);
    let mut macros = Vec::new();
    for scalar in "char uchar short ushort int uint long ulong half float double".split(' ') {
        for lanes in ["", "2", "3", "4", "8", "16"] {
            let name = format!("{scalar}{lanes}");
            if !lanes.is_empty() {
                let _ = writeln!(
                    text,
                    "typedef {scalar} {name} __attribute__((ext_vector_type({lanes})));"
                );
            }
            macros.push(reinterpret(&name));
        }
    }
    text += "#pragma OPENCL EXTENSION cl_khr_fp16 : disable\n";
    macros.extend(["size_t", "ptrdiff_t", "intptr_t", "uintptr_t"].map(reinterpret));
    let distinct = DISTINCT.split(' ').zip(1000..);
    macros.extend(distinct.map(|(name, value)| (format!("CLK_{name}"), value.to_string())));
    macros.extend(integer_limits().into_iter().chain(float_constants()));
    for (name, value) in macros.iter().chain(defines) {
        check_define(name, value)?;
        let _ = writeln!(text, "#define {name} {value}");
    }
    Ok(text)
}

fn reinterpret(ty: &str) -> (String, String) {
    (
        format!("as_{ty}(value)"),
        format!("__builtin_astype((value), {ty})"),
    )
}

fn integer_limits() -> Vec<(String, String)> {
    let mut macros = Vec::new();
    for (name, bits, suffix) in [
        ("CHAR", 8, ""),
        ("SCHAR", 8, ""),
        ("SHRT", 16, ""),
        ("INT", 32, ""),
        ("LONG", 64, "L"),
    ] {
        let max = u64::MAX >> (65 - bits);
        let unsigned = if bits < 32 { "" } else { "U" };
        macros.extend([
            (format!("{name}_MAX"), format!("{max}{suffix}")),
            (format!("{name}_MIN"), format!("(-{max}{suffix} - 1)")),
        ]);
        if name != "SCHAR" {
            macros.push((
                format!("U{name}_MAX"),
                format!("{}{unsigned}{suffix}", 2 * max + 1),
            ));
        }
    }
    macros
}

fn float_constants() -> Vec<(String, String)> {
    let numbers = [
        ("E", consts::E),
        ("LOG2E", consts::LOG2_E),
        ("LOG10E", consts::LOG10_E),
        ("LN2", consts::LN_2),
        ("LN10", consts::LN_10),
        ("PI", consts::PI),
        ("PI_2", consts::FRAC_PI_2),
        ("PI_4", consts::FRAC_PI_4),
        ("1_PI", consts::FRAC_1_PI),
        ("2_PI", consts::FRAC_2_PI),
        ("2_SQRTPI", consts::FRAC_2_SQRT_PI),
        ("SQRT2", consts::SQRT_2),
        ("SQRT1_2", consts::FRAC_1_SQRT_2),
    ];
    let mut macros = Vec::new();
    // The prefix of the limits, the suffix of the numbers, the type, and the bits of its two parts.
    for (prefix, suffix, ty, mantissa, exponent) in [
        ("HALF", "_H", "half", 11, 5),
        ("FLT", "_F", "float", 24, 8),
        ("DBL", "", "double", 53, 11),
    ] {
        macros.extend(
            numbers.map(|(name, value)| (format!("M_{name}{suffix}"), format!("(({ty}){value})"))),
        );
        let top: i32 = 1 << (exponent - 1);
        let decimal = |bits: i32| (f64::from(bits) * consts::LOG10_2) as i32;
        let limits = [
            ("RADIX", "2".into()),
            ("MANT_DIG", mantissa.to_string()),
            ("DIG", decimal(mantissa - 1).to_string()),
            ("MAX_EXP", top.to_string()),
            ("MIN_EXP", (3 - top).to_string()),
            ("MAX_10_EXP", decimal(top).to_string()),
            ("MIN_10_EXP", decimal(2 - top).to_string()),
            ("EPSILON", format!("({ty})0x1p{}", 1 - mantissa)),
            ("MIN", format!("({ty})0x1p{}", 2 - top)),
            (
                "MAX",
                format!("({ty})((2 - 0x1p{}) * 0x1p{})", 1 - mantissa, top - 1),
            ),
        ];
        macros
            .extend(limits.map(|(name, value)| (format!("{prefix}_{name}"), format!("({value})"))));
    }
    macros
}

/// The runtime has the same rule.
fn check_define(name: &str, value: &str) -> Result<()> {
    let word = name
        .split_once('(')
        .filter(|_| name.ends_with(')'))
        .map_or(name, |(word, _)| word);
    let breaks = |text: &str| text.contains(['\n', '\r', '\0']) || text.trim_end().ends_with('\\');
    if crate::ir::is_identifier(word) && !name.contains('=') && !breaks(name) && !breaks(value) {
        return Ok(());
    }
    Err(Error::new(format!(
        "cannot define {name:?} as {value:?}: it needs an identifier and one line"
    )))
}

//! What each built-in function does that matters to the checks. One that is not here is not checkable.

use std::ops::Range;

use super::printf;
use crate::ir::code::{Expression, Kind, Shape, Space, Type};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BuiltIn {
    /// Takes numbers, and is defined for all of them.
    Pure,
    /// Takes numbers, but a driver may overflow a signed integer to compute it.
    Unsettled,
    /// `convert_T` from floats to integers.
    Convert,
    /// An id or a size, and whether it differs within a group.
    WorkItem {
        varies: bool,
    },
    /// A function that a group calls together, and whether its result differs within the group.
    Together {
        varies: bool,
    },
    /// The same, with the id of a work-item in each argument but the first.
    Broadcast {
        varies: bool,
    },
    /// Writes a second result through its last argument.
    Out,
    Atomic {
        writes: bool,
    },
    /// `vload` or `vstore`. The index counts steps of `stride` elements, and the call touches as many.
    Vector {
        writes: bool,
        stride: u64,
        is_aligned: bool,
    },
    /// An asynchronous copy, with or without a stride.
    Copy,
    Wait,
    Prefetch,
    Image {
        writes: bool,
    },
    Print,
}

const PURE: &str = "acos acosh acospi add_sat all any asin asinh asinpi atan atan2 atan2pi atanh atanpi \
    bit_reverse bitselect cbrt ceil clamp clz copysign cos cosh cospi cross ctz degrees distance dot \
    dot_acc_sat erf erfc exp exp10 exp2 expm1 fabs fast_distance fast_length fast_normalize fdim floor \
    fma fmax fmin fmod hadd hypot ilogb isequal isfinite isgreater isgreaterequal isinf isless \
    islessequal islessgreater isnan isnormal isnotequal isordered isunordered ldexp length lgamma log \
    log10 log1p log2 logb mad mad_sat max maxmag min minmag mix mul_hi nan nextafter normalize popcount \
    pow pown powr radians remainder rhadd rint rootn rotate round rsqrt select shuffle shuffle2 sign \
    signbit sin sinh sinpi smoothstep sqrt step sub_sat tan tanh tanpi tgamma trunc upsample \
    mem_fence read_mem_fence write_mem_fence atomic_work_item_fence __builtin_expect";
const PURE_FAMILIES: &str = "as_ convert_ native_ half_ get_image_";
const UNSETTLED: &str = "abs abs_diff mad24 mul24 mad_hi bitfield_insert bitfield_extract_signed bitfield_extract_unsigned";
const SAME_IN_A_GROUP: &str = "get_work_dim get_global_size get_global_offset get_local_size \
    get_enqueued_local_size get_num_groups get_group_id get_max_sub_group_size get_num_sub_groups \
    get_enqueued_num_sub_groups";
const VARYING: &str = "get_global_id get_local_id get_global_linear_id get_local_linear_id \
    get_sub_group_id get_sub_group_local_id get_sub_group_size";
const WITH_SECOND_RESULT: &str = "fract frexp lgamma_r modf remquo sincos";

pub(crate) fn classify(name: &str, arguments: &[Expression]) -> Result<BuiltIn, String> {
    let is_in = |names: &str| names.split(' ').any(|known| known == name);
    let starts = |prefixes: &str| prefixes.split(' ').any(|prefix| name.starts_with(prefix));
    let first = arguments.first().map(|argument| &argument.ty);
    let is_of_floats = first
        .and_then(|ty| ty.number())
        .is_some_and(|number| number.is_float());
    let varies = name.starts_with("sub_group_");
    let kind = match name {
        "printf" => return printf::check(arguments).map(|()| BuiltIn::Print),
        _ if starts("as_") && !name.ends_with('3') && first.is_some_and(|ty| ty.has_holes) => {
            return Err(format!(
                "`{name}` shows the fourth lane of a vector of three, which has no value"
            ));
        }
        _ if is_of_floats
            && starts("convert_")
            && !starts("convert_float convert_double convert_half") =>
        {
            BuiltIn::Convert
        }
        _ if is_in(PURE) || starts(PURE_FAMILIES) => BuiltIn::Pure,
        _ if is_in(UNSETTLED) => BuiltIn::Unsettled,
        _ if is_in(SAME_IN_A_GROUP) || is_in(VARYING) => BuiltIn::WorkItem {
            varies: is_in(VARYING),
        },
        _ if is_in(WITH_SECOND_RESULT) => BuiltIn::Out,
        "barrier" | "work_group_barrier" | "sub_group_barrier" => BuiltIn::Together { varies },
        "work_group_all" | "work_group_any" | "sub_group_all" | "sub_group_any" => {
            BuiltIn::Together { varies }
        }
        _ if starts("work_group_reduce_ sub_group_reduce_") => BuiltIn::Together { varies },
        _ if starts("work_group_scan_ sub_group_scan_") => BuiltIn::Together { varies: true },
        "work_group_broadcast" | "sub_group_broadcast" => BuiltIn::Broadcast { varies },
        "async_work_group_copy" | "async_work_group_strided_copy" => BuiltIn::Copy,
        "wait_group_events" => BuiltIn::Wait,
        "prefetch" => BuiltIn::Prefetch,
        _ if starts("atomic_ atom_") => atomic(name, arguments)?,
        _ if starts("vload vstore") => {
            let digits = String::from_iter(name.chars().filter(char::is_ascii_digit));
            let (lanes, is_aligned) = (digits.parse().unwrap_or(1u64), starts("vloada vstorea"));
            let stride = if is_aligned {
                lanes.next_power_of_two()
            } else {
                lanes
            };
            BuiltIn::Vector {
                writes: starts("vstore"),
                stride,
                is_aligned,
            }
        }
        _ if starts("read_image write_image") => image(name, arguments)?,
        _ => return Err(format!("the checks do not know the function `{name}`")),
    };
    Ok(kind)
}

fn atomic(name: &str, arguments: &[Expression]) -> Result<BuiltIn, String> {
    match arguments
        .first()
        .and_then(|first| without_generic(first).ty.pointer())
    {
        Some((Space::Global | Space::Local, _)) => Ok(BuiltIn::Atomic {
            writes: !name.starts_with("atomic_load"),
        }),
        _ => Err(format!("`{name}` may be given private memory")),
    }
}

/// A read is `(image, coordinates)` or `(image, sampler, coordinates)`; a write is `(image, coordinates, pixel)`.
fn image(name: &str, arguments: &[Expression]) -> Result<BuiltIn, String> {
    let writes = name.starts_with("write");
    let has_sampler = arguments
        .get(1)
        .is_some_and(|second| second.ty.shape == Shape::Sampler);
    let is_plain = arguments.len() == 2 + usize::from(writes || has_sampler)
        && !arguments[0].ty.name.contains("msaa");
    is_plain
        .then_some(BuiltIn::Image { writes })
        .ok_or_else(|| format!("`{name}` is given a mipmap's level or a sample"))
}

/// Whether a function reads pixels of integers. OpenCL allows that only for an image of them, and no linear filter.
pub(crate) fn reads_integers(name: &str) -> bool {
    matches!(name, "read_imagei" | "read_imageui")
}

/// A pointer argument as it was before OpenCL C 2.0 made it generic for the call.
pub(crate) fn without_generic(argument: &Expression) -> &Expression {
    match (&argument.kind, argument.ty.pointer()) {
        (Kind::Convert(inner, false), Some((_, to)))
            if inner
                .ty
                .pointer()
                .is_some_and(|(_, from)| from.name == to.name) =>
        {
            inner
        }
        _ => argument,
    }
}

impl BuiltIn {
    /// Whether the function reads, and whether it writes, through the argument with this index, if that is a pointer.
    pub fn touches(self, index: usize) -> (bool, bool) {
        match self {
            Self::Out => (false, true),
            Self::Atomic { writes } => (true, writes),
            Self::Vector { writes, .. } => (!writes, writes),
            Self::Copy => (index == 1, index == 0),
            _ => (false, false),
        }
    }

    /// For a function that a group calls together: which of `count` arguments must be the same for all.
    pub(super) fn must_agree_on(self, name: &str, count: usize) -> Option<Range<usize>> {
        match self {
            _ if name.ends_with("barrier") => Some(0..count),
            // The checked source copies element by element, so no arguments of a copy are unsafe.
            Self::Together { .. } | Self::Copy | Self::Wait => Some(0..0),
            Self::Broadcast { .. } => Some(1..count),
            _ => None,
        }
    }
}

/// For each coordinate of an image: what it counts, and the function that gives their number.
pub(crate) fn axes(image: &Type) -> &'static [(&'static str, &'static str)] {
    const COLUMN: (&str, &str) = ("column", "get_image_width");
    const ROW: (&str, &str) = ("row", "get_image_height");
    const LAYER: (&str, &str) = ("layer", "get_image_array_size");
    match (image.name.get(..7), image.name.contains("array")) {
        (Some("image1d"), false) => &[COLUMN],
        (Some("image1d"), true) => &[COLUMN, LAYER],
        (Some("image2d"), false) => &[COLUMN, ROW],
        (Some("image2d"), true) => &[COLUMN, ROW, LAYER],
        _ => &[COLUMN, ROW, ("slice", "get_image_depth")],
    }
}

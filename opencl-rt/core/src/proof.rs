//! The formulas that show a launch to stay within its memory.
//!
//! The generator writes a kernel's formulas as a list of steps, and the runtime works them out for a
//! launch. Each step gives a range that holds every value which it stands for. Arithmetic is exact, so
//! the wrapping of a C type is a step of its own.

/// The lowest and the highest of some integers. There are none if the first is larger.
pub type Range = (i128, i128);

/// Holds every integer of OpenCL C, with room to spare.
pub const EVERYTHING: Range = (-(1 << 100), 1 << 100);
const NOTHING: Range = (1, 0);

/// One step of a formula. The operands are the indices of earlier steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// The integers from the first to the second.
    Fixed(i128, i128),
    /// What the launch is given.
    Given(Input),
    /// An operation on two earlier steps.
    Apply(Operation, u32, u32),
}

/// A property of a launch. A `u16` is the index of an argument, and a last `u8` an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(
    missing_docs,
    reason = "the work-item functions of OpenCL C have these names"
)]
pub enum Input {
    /// The integer at this offset of an argument, of this many bytes, and whether it is signed.
    Integer(u16, u32, u8, bool),
    /// The size of memory in bytes.
    Bytes(u16),
    /// An image's number of pixels or layers.
    Side(u16, u8),
    /// 0 if a sampler clamps every coordinate.
    Unclamped(u16),
    /// 0 if memory starts at an address that suits every type.
    Misaligned(u16),
    /// 0 if no argument that is written shares memory with another.
    Overlaps,
    /// The constant with this index, which is chosen at load.
    Constant(u16),
    GlobalId(u8),
    GlobalSize(u8),
    GlobalOffset(u8),
    LocalId(u8),
    LocalSize(u8),
    GroupId(u8),
    NumGroups(u8),
}

/// What a step does with the ranges `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the others are C's operators and functions")]
pub enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    And,
    /// `|` and `^`.
    Or,
    Min,
    Max,
    /// The values that are in `a` or in `b`.
    Either,
    /// Those that are in both.
    Both,
    /// Those of `a` that may be `<=` one of `b`.
    AtMost,
    /// Those of `a` that may be `>=` one of `b`.
    AtLeast,
    /// Those of `a` that may be `!=` one of `b`.
    Unlike,
    /// `a` if all of it is in `b`, and otherwise `b`: a conversion to the type whose range is `b`.
    Wrap,
    /// 0 if all of `a` is in `b`, and otherwise everything. Adding it makes a range conditional.
    Within,
    /// As `Within`, and the proof fails unless this is 0.
    Require,
}

impl Operation {
    /// A range that holds the result for every value of `a` and of `b`.
    #[must_use]
    #[inline]
    pub fn apply(self, a: Range, b: Range) -> Range {
        let (is_inside, is_empty) = (
            a.0 > a.1 || b.0 <= a.0 && a.1 <= b.1,
            a.0 > a.1 || b.0 > b.1,
        );
        // Each of these operations is monotonic in one operand while the other is fixed.
        let corners = |operation: fn(i128, i128) -> i128| {
            let all = [
                operation(a.0, b.0),
                operation(a.0, b.1),
                operation(a.1, b.0),
                operation(a.1, b.1),
            ];
            all.iter().fold((all[0], all[0]), |(low, high), value| {
                (low.min(*value), high.max(*value))
            })
        };
        let (low, high) = match self {
            Self::Within | Self::Require if is_inside => (0, 0),
            Self::Within | Self::Require => EVERYTHING,
            Self::Wrap => {
                if is_inside {
                    a
                } else {
                    b
                }
            }
            Self::Either if is_empty => {
                if a.0 > a.1 {
                    b
                } else {
                    a
                }
            }
            _ if is_empty => NOTHING,
            Self::Add => (a.0 + b.0, a.1 + b.1),
            Self::Sub => (a.0 - b.1, a.1 - b.0),
            Self::Mul => corners(i128::saturating_mul),
            Self::Div if b.0 > 0 => corners(|a, b| a / b),
            Self::Rem if b.0 > 0 && a.0 >= 0 && a.1 < b.0 => a,
            Self::Rem if b.0 > 0 => (a.0.clamp(1 - b.1, 0), a.1.clamp(0, b.1 - 1)),
            Self::Shl if b.0 >= 0 && b.1 < 64 => corners(|a, b| a.saturating_mul(1 << b)),
            Self::Shr if b.0 >= 0 && b.1 < 64 => corners(|a, b| a >> b),
            Self::And if a.0 >= 0 && b.0 >= 0 => (0, a.1.min(b.1)),
            Self::And if a.0 >= 0 || b.0 >= 0 => (0, if a.0 >= 0 { a.1 } else { b.1 }),
            Self::Or if a.0 >= 0 && b.0 >= 0 => {
                let all_ones = i128::MAX >> ((a.1 | b.1).leading_zeros() - 1);
                (0, all_ones.min(a.1 + b.1))
            }
            Self::Div | Self::Rem | Self::Shl | Self::Shr | Self::And | Self::Or => EVERYTHING,
            Self::Min => (a.0.min(b.0), a.1.min(b.1)),
            Self::Max => (a.0.max(b.0), a.1.max(b.1)),
            Self::Either => (a.0.min(b.0), a.1.max(b.1)),
            Self::Both => (a.0.max(b.0), a.1.min(b.1)),
            Self::AtMost => (a.0, a.1.min(b.1)),
            Self::AtLeast => (a.0.max(b.0), a.1),
            Self::Unlike => (
                a.0 + i128::from(b == (a.0, a.0)),
                a.1 - i128::from(b == (a.1, a.1)),
            ),
        };
        // A range that nears the limits may be cut off already, so it says nothing.
        match low <= high && (low < EVERYTHING.0 / 2 || high > EVERYTHING.1 / 2) {
            true => EVERYTHING,
            false => (low, high),
        }
    }
}

/// Whether every requirement among `steps` holds for the inputs that `given` tells. `ranges` is room to
/// work in.
#[inline]
pub fn holds(steps: &[Step], ranges: &mut Vec<Range>, given: impl Fn(Input) -> Range) -> bool {
    ranges.clear();
    steps.iter().all(|step| {
        let range = match *step {
            Step::Fixed(low, high) => (low, high),
            Step::Given(input) => given(input),
            Step::Apply(operation, a, b) => operation.apply(ranges[a as usize], ranges[b as usize]),
        };
        ranges.push(range);
        range == (0, 0) || !matches!(step, Step::Apply(Operation::Require, ..))
    })
}

#[cfg(test)]
mod tests;

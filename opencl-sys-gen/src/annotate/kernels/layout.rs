//! Chooses the `repr` that gives a Rust struct the device's offsets.
//!
//! Every gap becomes a field, so Rust must only add none of its own. It would where C has packed a
//! field.

use crate::ir::kernels::{Data, Definition, Kind};

#[derive(Clone, Copy)]
pub(crate) enum Repr {
    /// The fields give it this alignment.
    Natural(u64),
    /// C asks for more than the fields do.
    Aligned(u64),
    Packed,
}

pub(super) fn reprs(types: &[Definition]) -> Vec<Repr> {
    let mut reprs = Vec::new();
    for Definition { kind, .. } in types {
        reprs.push(match kind {
            Kind::Record(record) => {
                // A union holds bytes.
                let fields = record.fields.iter().filter(|_| !record.is_union);
                let mut places = fields.map(|own| (own.offset, align(&own.data, &reprs)));
                let natural = places.clone().map(|(_, align)| align).fold(1, u64::max);
                if record.size % natural != 0 || places.any(|(offset, align)| offset % align != 0) {
                    Repr::Packed
                } else if record.align > natural {
                    Repr::Aligned(record.align)
                } else {
                    Repr::Natural(natural)
                }
            }
            Kind::Enum(number, _) => Repr::Natural(number.scalar_size),
            Kind::Alias(data) => Repr::Natural(align(data, &reprs)),
        });
    }
    reprs
}

/// The alignment of a Rust type on a 64-bit host. No host needs more.
fn align(data: &Data, reprs: &[Repr]) -> u64 {
    match data {
        Data::Number(number) => number.size(),
        Data::Address => 8,
        Data::Array(element, _) => align(element, reprs),
        Data::Defined(index) => match reprs[*index] {
            Repr::Natural(align) | Repr::Aligned(align) => align,
            Repr::Packed => 1,
        },
    }
}

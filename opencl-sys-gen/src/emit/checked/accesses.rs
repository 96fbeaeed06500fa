//! Reads and writes of variables, elements, members and lanes, each behind its tests.

use std::fmt::Write;

use opencl_rt_core::RECORD_BYTES;

use super::pointers::{pointer_name, pointer_type, qualifier, space_of, zero};
use super::printer::{About, Block, Printer};
use crate::ir::code::{Expression, Kind, Shape, Space, Type, VariableId};

/// Something that can be read or assigned to, once its tests have passed.
pub(super) struct Target {
    /// The variable, the element or the member.
    memory: String,
    space: Space,
    /// What picks lanes of that vector.
    lanes: String,
    tests: Vec<String>,
    is_volatile: bool,
    /// The macro of `checks.h` that a read goes through, if any.
    reader: Option<&'static str>,
    /// As from `stated_alignment`.
    align: Option<u64>,
    /// Whether it is a `bool` that may have been written as another type.
    is_byte: bool,
}

/// The text of a variable, an element or a member, its address space, and its test.
type Memory = (String, Space, Option<String>);

impl Printer<'_> {
    pub(super) fn target(&mut self, block: &mut Block, part: &Expression, writes: bool) -> Target {
        match &part.kind {
            Kind::Lanes(vector, names) => {
                let mut target = self.target(block, vector, writes);
                _ = write!(target.lanes, ".{names}");
                target
            }
            Kind::Lane(vector, index) => {
                let mut target = self.target(block, vector, writes);
                let (index, test) = self.lane(block, part, vector, index, writes);
                _ = write!(target.lanes, "[{index}]");
                target.tests.push(test);
                target
            }
            _ => {
                let named = self.named(block, part, part, writes);
                let (memory, space, test) =
                    named.unwrap_or_else(|| self.through_pointer(block, part, writes));
                let is_register = matches!(part.kind, Kind::Variable(id) if !self.code.variables[id].is_in_memory);
                Target {
                    memory,
                    space,
                    lanes: String::new(),
                    tests: Vec::from_iter(test),
                    is_volatile: self.plan.volatile.contains(&part.id),
                    reader: match self.plan.racing.contains(&part.id) {
                        true => Some("clrt_read_own"),
                        false => {
                            (self.plan.changing.contains(&part.id)).then_some("clrt_read_once")
                        }
                    },
                    align: stated_alignment(part),
                    is_byte: part.ty.shape == Shape::Bool && !is_register,
                }
            }
        }
    }

    /// A lane's index in a temporary, and its test.
    pub(super) fn lane(
        &mut self,
        block: &mut Block,
        lane: &Expression,
        vector: &Expression,
        index: &Expression,
        writes: bool,
    ) -> (String, String) {
        let name = Some(match vector.kind {
            Kind::Variable(id) => self.code.variables[id].name.as_str(),
            _ => &vector.ty.name,
        });
        let lanes = vector.ty.number().map_or(0, |number| number.lanes);
        let (kind, value) = (index_kind(index), self.value(index));
        let index = self.keep(block, kind, &value);
        let about = About {
            writes,
            unit: "lane",
            name,
        };
        let test = self.test(
            &format!("clrt_has_{kind}"),
            lane,
            about,
            &format!("{index}, {lanes}"),
        );
        // A compiler may take the lane before the test, which Oclgrind does not survive.
        (format!("(uint){index} % {lanes}"), test)
    }

    /// `part` of `place` in C's own words, if it is in a variable, or in an element of a kernel's
    /// argument or of an array that is named right there. Such an access needs only its index tested.
    fn named(
        &mut self,
        block: &mut Block,
        place: &Expression,
        part: &Expression,
        writes: bool,
    ) -> Option<Memory> {
        let pointer = match &part.kind {
            Kind::Variable(id) => {
                return Some((self.variable(*id), self.code.variables[*id].space, None));
            }
            Kind::Member(whole, name, _) => {
                let (whole, space, test) = self.named(block, place, whole, writes)?;
                return Some((format!("{whole}.{name}"), space, test));
            }
            Kind::Deref(pointer) => pointer,
            _ => return None,
        };
        let (id, indices) = self.indexed(pointer)?;
        let variable =
            Some(&self.code.variables[id]).filter(|variable| !(writes && variable.is_const))?;
        let (name, space) = (&variable.name, space_of(pointer));
        // The rows of an array count as one line of elements, so an index may pass into the next row.
        let element = "[0]".repeat(indices.len());
        let mut as_written = name.clone();
        let (kind, index) = match indices[..] {
            [index] => (
                index.map_or("int", index_kind),
                index.map_or("0".into(), |index| self.value(index)),
            ),
            _ => {
                let mut sum = String::from("0");
                for (depth, index) in indices.iter().enumerate() {
                    let Some(index) = index else {
                        as_written += "[0]";
                        continue;
                    };
                    let (value, row) = (self.value(index), "[0]".repeat(depth + 1));
                    let index = self.keep(block, index_kind(index), &value);
                    _ = write!(as_written, "[{index}]");
                    _ = write!(
                        sum,
                        " + (ulong){index} * (sizeof {name}{row} / sizeof {name}{element})"
                    );
                }
                ("long", sum)
            }
        };
        let (mut first, size) = match variable.ty.is_pointer() {
            true => (pointer_name(name) + ".base", pointer_name(name) + ".size"),
            false => (name.clone(), format!("sizeof {name}")),
        };
        let (mut index, length) = (
            self.keep(block, kind, &index),
            format!("{size} / sizeof {name}{element}"),
        );
        let about = About {
            writes,
            unit: "element",
            name: Some(name),
        };
        // An array has a first element. For an empty buffer, the record stands in.
        let has_first = !variable.ty.is_pointer()
            || space == Space::Global && part.ty.is_fixed && part.ty.size <= RECORD_BYTES as u64;
        let is_in_scope = self
            .deferred
            .as_ref()
            .is_some_and(|deferred| variable.span.start < deferred.start);
        let mut test = None;
        if has_first && is_in_scope && !writes && self.plan.may_wait(place.id) {
            index = self.clamped(place, about, kind, &index, &length);
            if variable.ty.is_pointer() {
                let is_needless = if self.plan.proof.sites.contains(&place.id) {
                    "clrt_proved || "
                } else {
                    ""
                };
                first = format!("({is_needless}{length} ? {first} : (global char *)clrt->record)");
            }
        } else {
            test = Some(self.test(
                &format!("clrt_has_{kind}"),
                place,
                about,
                &format!("{index}, {length}"),
            ));
        }
        let step = zero_step(place);
        let memory = match indices.len() {
            1 => format!("((__typeof__(&{name}[0])){first}{step})[{index}]"),
            _ => {
                // Oclgrind would take an index past the first row for a fault.
                let mut address = format!(
                    "(__typeof__(&{name}{element}))(({}char *){first} + ({index}) * sizeof {name}{element})",
                    qualifier(space)
                );
                // Intel's compiler vectorises a loop over a tile only if it sees the rows.
                if !variable.ty.is_pointer() && self.plan.proof.within_rows.contains(&place.id) {
                    address = format!("(clrt_proved ? &{as_written} : {address})");
                }
                format!("(*({address}{step}))")
            }
        };
        Some((memory, space, test))
    }

    /// The array or the kernel's argument that `pointer` is written as an element of, with the index of
    /// each dimension.
    fn indexed<'e>(
        &self,
        pointer: &'e Expression,
    ) -> Option<(VariableId, Vec<Option<&'e Expression>>)> {
        let (start, index) = match &pointer.kind {
            Kind::Offset(start, "+", index) => (&**start, Some(&**index)),
            _ => (pointer, None),
        };
        let is_argument = |id: VariableId| {
            self.is_kernel
                && self.code.variables[id].is_param
                && !self.code.variables[id].is_assigned
        };
        let (id, mut indices) = match &start.kind {
            Kind::Variable(id) if is_argument(*id) => (*id, Vec::new()),
            Kind::Decay(array) => match &array.kind {
                Kind::Variable(id) => (*id, Vec::new()),
                Kind::Deref(row) => self.indexed(row)?,
                _ => return None,
            },
            _ => return None,
        };
        indices.push(index);
        Some((id, indices))
    }

    fn through_pointer(&mut self, block: &mut Block, part: &Expression, writes: bool) -> Memory {
        let (pointer, space) = self.address(part);
        let pointer = self.keep(block, pointer_type(space), &pointer);
        let mut ty = part.ty.name.clone();
        let is_punned = self.plan.punned.contains(&part.id);
        let mut attributes = Vec::new();
        attributes.extend(stated_alignment(part).map(|align| format!("aligned({align})")));
        // Without this, a compiler drops the writes that it takes for those of another type.
        attributes.extend((is_punned || part.is_through_union()).then(|| "may_alias".into()));
        if !attributes.is_empty() {
            ty = self.type_with(block, &ty, &attributes.join(", "));
        }
        let align = if is_punned {
            format!("__alignof__({ty})")
        } else {
            "1".into()
        };
        let test = self.fits(
            part,
            (&pointer, space),
            &format!("sizeof({ty})"),
            &align,
            writes,
        );
        let volatile = if is_volatile(part) { "volatile " } else { "" };
        (
            format!(
                "(*(({volatile}{}{ty} *)({pointer}.base + {pointer}.at){}))",
                qualifier(space),
                zero_step(part)
            ),
            space,
            Some(test),
        )
    }

    /// Declares a type that is `ty` with `attributes`, and returns its name.
    fn type_with(&mut self, block: &mut Block, ty: &str, attributes: &str) -> String {
        self.temporaries += 1;
        let name = format!("clrt_{}", self.temporaries);
        _ = write!(
            block.0,
            "typedef {ty} __attribute__(({attributes})) {name}; "
        );
        name
    }

    /// Runs the tests of `target` once, so that it can be both read and written.
    pub(super) fn test_once(&mut self, block: &mut Block, target: &mut Target) {
        if !target.tests.is_empty() {
            target.tests = vec![self.keep(block, "bool", &target.tests.join(" && "))];
        }
    }

    /// The value of `target`, which has the type `ty`. After a failed test it is zero.
    pub(super) fn read(&mut self, block: &mut Block, target: &Target, ty: &Type) -> String {
        let Target { memory, lanes, .. } = target;
        let mut place = match target {
            // The compiler would take for granted that the byte is 0 or 1.
            Target { is_byte: true, .. } => {
                format!("(*(volatile {}uchar *)&{memory})", qualifier(target.space))
            }
            Target {
                is_volatile: true, ..
            } => {
                let (mut ty, mut address) = (format!("__typeof__({memory})"), format!("&{memory}"));
                if let Some(align) = target.align {
                    ty = self.type_with(block, &ty, &format!("aligned({align})"));
                }
                if target.space == Space::Private {
                    address = format!("clrt_hide(({address}))");
                }
                format!("(*(volatile {ty} *){address})")
            }
            _ => memory.clone(),
        };
        if let Some(reader) = target.reader {
            place = format!("{reader}(({place}))");
        }
        let value = match target.is_byte {
            true => format!("((bool){place})"),
            false => place + lanes,
        };
        if target.tests.is_empty() {
            return value;
        }
        let kept = self.keep(block, &ty.name, &zero(ty));
        _ = write!(
            block.0,
            "if ({}) {kept} = {value}; ",
            target.tests.join(" && ")
        );
        kept
    }

    /// Writes `value`, and returns the text of what was written. With tests, `value` is a temporary.
    pub(super) fn write(&mut self, block: &mut Block, target: &Target, value: &str) -> String {
        let Target { memory, lanes, .. } = target;
        if target.tests.is_empty() {
            return format!("{memory}{lanes} = {value}");
        }
        _ = write!(
            block.0,
            "if ({}) {memory}{lanes} = {value}; ",
            target.tests.join(" && ")
        );
        value.into()
    }
}

/// What follows the cast of a pointer through which a whole struct is copied; see `checks.h`.
fn zero_step(place: &Expression) -> &'static str {
    match place.ty.shape {
        Shape::Record { .. } => " + clrt_zero",
        _ => "",
    }
}

/// The type that an index is tested as. A GPU compares 32 bits twice as fast as 64.
fn index_kind(index: &Expression) -> &'static str {
    let fits_int = index
        .ty
        .number()
        .is_none_or(|number| number.scalar_size < 4 || number.scalar == "int");
    if fits_int { "int" } else { "long" }
}

fn is_volatile(part: &Expression) -> bool {
    part.ty.is_volatile || matches!(&part.kind, Kind::Member(whole, ..) if is_volatile(whole))
}

/// The alignment to give the name of `part`'s type, which might promise more. A struct without a tag is
/// named by its first typedef, whatever that adds.
fn stated_alignment(part: &Expression) -> Option<u64> {
    let (align, named) = (alignment(part), part.ty.named_align);
    (align < named || matches!(part.ty.shape, Shape::Record { .. })).then_some(align.min(named))
}

/// The alignment that C promises for `part`, which is low inside a packed struct.
fn alignment(part: &Expression) -> u64 {
    fn of_array(pointer: &Expression) -> u64 {
        match &pointer.kind {
            Kind::Offset(start, ..) => of_array(start),
            Kind::Decay(array) => alignment(array),
            _ => u64::MAX,
        }
    }
    part.ty.align.min(match &part.kind {
        Kind::Member(whole, _, offset) => {
            alignment(whole).min(1 << offset.trailing_zeros().min(32))
        }
        Kind::Deref(pointer) => of_array(pointer),
        _ => u64::MAX,
    })
}

//! What must hold in the kernels' source for Rust's types to fit it.
//!
//! Each fact is a line after the source that compiles only if it is true. So the build that makes the
//! program proves them all, and the log of a failure tells which fact is false.

use std::any::TypeId;
use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};
use std::fmt::Write;
use std::slice;

use super::declarations::{Field, Shape, Type};
use crate::build::ask::{blamed, first_that_holds, is_record, is_same, mark, type_tests};
use crate::build::signature::Number;
use crate::build::{Frame, Recipe};
use crate::error::Result;
use crate::source::lex;

/// The built-ins of clang that facts use, each with a use that compiles wherever it exists.
const BUILT_INS: [(&str, &str); 4] = [
    ("__typeof__", "sizeof(__typeof__(int))"),
    ("__builtin_types_compatible_p", "OPENCL_RT_SAME(int, int)"),
    ("__builtin_classify_type", "__builtin_classify_type(0)"),
    (
        "__builtin_offsetof",
        "__builtin_offsetof(struct { int a; }, a)",
    ),
];

#[derive(Default)]
pub(super) struct Facts {
    list: Vec<Fact>,
    /// The C name and the Rust type of each parameter's type that has its facts here.
    roots: HashSet<(String, String, Option<TypeId>)>,
    /// For each struct that is a field, the first such field: its C type and its name. Later ones
    /// are compared with that, so that the facts grow no faster than the source.
    nested: HashMap<TypeId, (String, String)>,
    /// The names in the facts that the source may have hidden behind a macro since it used them.
    names: Vec<String>,
}

struct Fact {
    /// An expression that is true if the fact is.
    test: String,
    /// What the fact is about, as a message begins.
    subject: String,
    claim: Claim,
}

/// What a fact compares: a type or an expression in C, and what that is in Rust.
enum Claim {
    Type(String, Type),
    Offset(String, usize),
    Size(String, usize),
    /// The subject is the whole message.
    Other,
}

impl Facts {
    /// What goes around the source to prove the facts. Nothing, if there are none.
    pub(super) fn frame(&self) -> Frame {
        if self.list.is_empty() {
            return Frame::default();
        }
        let mut frame = self.preamble();
        for (index, Fact { test, .. }) in self.list.iter().enumerate() {
            frame.after += &mark(index);
            frame.after += &format!("typedef char opencl_rt_fact_{index}[({test}) ? 1 : -1];\n");
        }
        frame
    }

    /// What any expression about the source's types needs before it.
    fn preamble(&self) -> Frame {
        let (mut frame, mut seen) = (Frame::default(), HashSet::new());
        // `#undef` would not do: PoCL has macros such as `length`, which rename a field for good.
        for name in self.names.iter().filter(|name| seen.insert(name.as_str())) {
            let _ = writeln!(frame.before, "#pragma push_macro(\"{name}\")");
            let _ = writeln!(frame.after, "#pragma pop_macro(\"{name}\")");
        }
        frame.after += &type_tests();
        frame
    }

    /// Requires that the type which the kernel calls `c_name` fits `ty`.
    pub(super) fn add_type(&mut self, subject: &str, c_name: &str, ty: Type) {
        let root = (c_name.to_owned(), ty.rust_name(), record_id(ty));
        // Where a device lacks a type, the source can have a typedef of its name.
        let is_optional = ["atomic_", "half", "double"]
            .iter()
            .any(|start| c_name.starts_with(start));
        if !is_optional && ty.built_in_names().contains(&c_name) || !self.roots.insert(root) {
            return;
        }
        self.names
            .extend(lex::identifiers(c_name).map(String::from));
        self.add_fit(subject, &format!("__typeof__({c_name})"), ty, true);
    }

    fn add_fit(&mut self, subject: &str, c: &str, ty: Type, is_root: bool) {
        let value = format!("(*({c} *)0)");
        let test = match ty.layout.shape {
            Shape::BuiltIn(_) => any_of(c, ty.built_in_names()),
            Shape::Address => format!(
                "sizeof({c}) == {} && (__builtin_classify_type({value}) == 5 || {})",
                ty.layout.size,
                any_of(c, &["uint", "ulong"])
            ),
            Shape::Array(layout, len) => {
                let (element, of) = (Type { layout, ..ty }, format!("__typeof__({value}[0])"));
                let mut test = format!("OPENCL_RT_SAME(__typeof__({value}), {of}[{len}])");
                // A vector has the bytes of an array. One of three lanes has those of four.
                let names = element.built_in_names().iter();
                let numbers = names.filter_map(|name| Number::parse(name));
                for scalar in numbers.filter(|number| number.lanes == 1) {
                    for vector in [2, 3, 4, 8, 16].map(|lanes| Number { lanes, ..scalar }) {
                        if vector.size() == ty.layout.size {
                            test += &format!(" || {}", is_same(c, &vector.to_string()));
                        }
                    }
                }
                self.add_test(test, subject, Claim::Type(c.into(), ty));
                return self.add_fit(&format!("an element of {subject}"), &of, element, is_root);
            }
            Shape::Record(id, fields) => {
                match self.nested.entry(id()) {
                    _ if is_root => {}
                    Entry::Vacant(slot) => _ = slot.insert((c.into(), subject.into())),
                    Entry::Occupied(first) => {
                        let ((other_c, other), rust) = (first.get(), ty.layout.name);
                        let message = format!(
                            "{subject} and {other} have different types in the kernel, and are both `{rust}` in Rust"
                        );
                        let test = format!("OPENCL_RT_SAME({c}, {other_c})");
                        return self.add_test(test, &message, Claim::Other);
                    }
                }
                self.add_test(is_record(c), subject, Claim::Type(c.into(), ty));
                self.add_fields(ty.layout.name, c, fields, 0);
                let (c, rust) = (format!("sizeof({c})"), ty.layout.size);
                let subject = format!("`{}`", ty.layout.name);
                return self.add_test(format!("{c} == {rust}"), &subject, Claim::Size(c, rust));
            }
            Shape::Padding => "0".into(),
        };
        self.add_test(test, subject, Claim::Type(c.into(), ty));
    }

    fn add_fields(&mut self, record: &str, c: &str, fields: &[Field], start: usize) {
        for &Field { name, offset, ty } in fields {
            let (subject, rust) = (format!("`{record}.{name}`"), start + offset);
            match ty.layout.shape {
                Shape::Padding => {}
                Shape::Record(_, inner) if name.is_empty() => {
                    self.add_fields(record, c, inner, rust)
                }
                _ => {
                    self.names.push(name.into());
                    let offset = format!("__builtin_offsetof({c}, {name})");
                    let test = format!("{offset} == {rust}");
                    self.add_test(test, &subject, Claim::Offset(offset, rust));
                    let field = format!("__typeof__((({c} *)0)->{name})");
                    self.add_fit(&subject, &field, ty, false);
                }
            }
        }
    }

    fn add_test(&mut self, test: String, subject: &str, claim: Claim) {
        self.list.push(Fact {
            test,
            subject: subject.into(),
            claim,
        });
    }

    /// Says which fact is the first that does not compile, and what the compiler sees instead.
    /// `log` is that of a build with the facts, whose source compiles without them.
    pub(super) fn explain(&self, recipe: &Recipe<'_>, log: &str) -> Result<String> {
        let Some(Fact { subject, claim, .. }) =
            blamed(log).next().and_then(|index| self.list.get(index))
        else {
            return Ok(format!(
                "the device's compiler cannot judge the declarations:\n{log}"
            ));
        };
        let ask = |expression: &String| -> Result<_> {
            Ok(recipe.ask(0, &self.preamble(), slice::from_ref(expression))?[0])
        };
        for (name, trial) in BUILT_INS {
            if !matches!(claim, Claim::Other) && ask(&trial.into())?.is_none() {
                return Ok(format!(
                    "the device's compiler lacks `{name}`, so {subject} cannot be checked"
                ));
            }
        }
        Ok(match claim {
            Claim::Other => subject.clone(),
            Claim::Type(c, ty) => {
                let (numbers, rust) = (Number::all(), ty.rust_name());
                let tests =
                    Vec::from_iter(numbers.iter().map(|number| is_same(c, &number.to_string())));
                let seen = match ask(&first_that_holds(&tests))?.and_then(|at| numbers.get(at)) {
                    Some(number) => format!("`{number}`"),
                    None => match ask(&format!("sizeof({c})"))? {
                        Some(size) => format!("another type, of {size} bytes,"),
                        None => "another type".into(),
                    },
                };
                format!("{subject} is {seen} in the kernel and `{rust}` in Rust")
            }
            Claim::Offset(c, rust) => match ask(c)? {
                Some(at) => format!("{subject} is at byte {at} in the kernel and {rust} in Rust"),
                None => format!(
                    "{subject} is in Rust, but not in the kernel; if it only fills a gap, make it a `Padding`"
                ),
            },
            Claim::Size(c, rust) => {
                let size = ask(c)?.unwrap_or_default();
                format!("{subject} has {size} bytes in the kernel and {rust} in Rust")
            }
        })
    }
}

fn any_of(c: &str, names: &[&str]) -> String {
    Vec::from_iter(names.iter().map(|name| is_same(c, name))).join(" || ")
}

/// Tells apart two structs of one name, also as elements.
fn record_id(ty: Type) -> Option<TypeId> {
    match (ty.element(), &ty.layout.shape) {
        (Some((element, _)), _) => record_id(element),
        (_, Shape::Record(id, _)) => Some(id()),
        _ => None,
    }
}

/// Whether a value of this type can hold an address.
pub(super) fn has_address(ty: Type, seen: &mut HashSet<TypeId>) -> bool {
    match ty.layout.shape {
        Shape::Address => true,
        Shape::Array(layout, _) => has_address(Type { layout, ..ty }, seen),
        Shape::Record(id, fields) => {
            seen.insert(id()) && fields.iter().any(|field| has_address(field.ty, seen))
        }
        Shape::BuiltIn(_) | Shape::Padding => false,
    }
}

//! The slice form's types and constants.
//!
//! Most go into `macro_rules!` invocations, which prettyplease cannot lay out, so all are text.

use std::fmt::Write;

use super::docs::{deprecation, prose, provenance};
use super::emitter::{Emitter, SYS};
use crate::annotate::{Counter, Handle, Kind, SYMBOLS, Value};
use crate::ir::Version;
use crate::rust::ident;

const GATE: &str = "#[cfg(feature = \"provisional\")]";

impl Emitter<'_> {
    /// The items of all values but those of `info`.
    pub(super) fn value_types(&self) -> Vec<String> {
        let values = self.bindings.values.iter();
        let items = values.flat_map(|v| self.items(v).into_iter().map(|item| gated(v, "\n", item)));
        items.collect()
    }

    fn items(&self, value: &Value) -> Vec<String> {
        let (name, c_name, origin) = (&value.name, ident(&value.c_name), &value.origin);
        let root = if self.extends { "super" } else { "crate" };
        match &value.kind {
            Kind::Newtype {
                helper,
                key,
                doc,
                members,
            } => {
                let mut text = format!("marshal::newtype::{helper}! {{\n");
                let summary = format!("The {helper} [`{key}`]. {}", provenance(origin));
                for line in doc.as_ref().unwrap_or(&summary).lines() {
                    _ = writeln!(text, "    /// {}", prose(line));
                }
                if *key == value.c_name && key != name {
                    _ = writeln!(text, "    #[doc(alias = \"{key}\")]");
                }
                // An added C type may have the name of its newtype.
                let root = if origin.added { "super::" } else { "" };
                _ = writeln!(text, "    pub struct {name}({root}{c_name});");
                for (member, constant) in members {
                    let gate = (constant.origin.provisional && !origin.provisional)
                        .then(|| format!("{GATE} "));
                    let (gate, constant) = (gate.unwrap_or_default(), ident(&constant.name));
                    _ = writeln!(text, "    {gate}{member} = {constant},");
                }
                vec![text + "}"]
            }
            Kind::Member(newtype) => {
                let (name, ty) = (ident(name), format!("{SYS}::api::{newtype}"));
                vec![format!(
                    "/// [`super::{c_name}`], as a `{newtype}`.\npub const {name}: {ty} = {ty}::from_raw(super::{c_name});"
                )]
            }
            Kind::Handle(counters) => handle(value, counters, root),
            Kind::Struct => vec![
                format!("marshal::convert::plain!(unsafe impl for {root}::{c_name} as Self);"),
                format!(
                    "impl marshal::convert::ToRaw<*const Self> for {root}::{c_name} {{\n    fn to_raw(&self) -> *const Self {{ self }}\n}}"
                ),
            ],
            Kind::KeyType | Kind::Key { .. } => Vec::new(),
        }
    }

    /// The inside of the module `info`, unless it would be empty.
    pub(super) fn info(&self) -> Option<String> {
        let values = self.bindings.values.iter();
        let keys = keys(values.clone().map(|value| (value, self.ir.version())));
        let (mut markers, mut kinds) = (String::new(), String::new());
        for value in values.clone().filter(|v| matches!(v.kind, Kind::KeyType)) {
            let Value { name, c_name, .. } = value;
            let alias = format!(
                "/// A key of the C type [`{c_name}`], whose reply is a `T`.\npub type {name}<T> = Key<kind::{name}, T>;\n\n"
            );
            _ = writeln!(markers, "    pub enum {name} {{}}");
            kinds += &gated(value, "\n", alias);
        }
        match markers.is_empty() {
            true => {
                Some(keys).filter(|_| values.clone().any(|v| matches!(v.kind, Kind::Key { .. })))
            }
            false => Some(format!("mod kind {{\n{markers}}}\n\n{kinds}{keys}")),
        }
    }
}

/// The keys among `values`, each as its version declares it.
pub(super) fn keys<'a>(values: impl Iterator<Item = (&'a Value, Version)>) -> String {
    let keys = values.filter_map(|(value, version)| {
        let Kind::Key { ty, reader } = &value.kind else {
            return None;
        };
        let mut text = format!("/// {}\n", provenance(&value.origin));
        if let Some(note) = deprecation(&value.origin, version) {
            _ = writeln!(text, "    #[deprecated = {note:?}]");
        }
        let reader = (reader.as_ref()).map_or(String::new(), |reader| format!(" => {reader}"));
        _ = write!(text, "    {} = {}: {ty}{reader};", value.name, value.c_name);
        Some(gated(value, "\n    ", text))
    });
    let keys = Vec::from_iter(keys).join("\n    ");
    format!("marshal::info::keys! {{ unsafe {{\n    {keys}\n}} }}\n")
}

fn gated(value: &Value, line_break: &str, item: String) -> String {
    match value.is_provisional {
        true => format!("{GATE}{line_break}{item}"),
        false => item,
    }
}

/// `root` is the path of the C names.
fn handle(value: &Value, handle: &Handle, root: &str) -> Vec<String> {
    let (raw, release, retain) = (&handle.raw, &handle.release, &handle.retain);
    let Value { name, c_name, .. } = value;
    let object = format!("{root}::{}", ident(c_name));
    // A struct is passed by its address, often as `const`.
    let as_const = raw.pointee().map(|_| {
        format!(
            "impl marshal::convert::ToRaw<*const {object}> for {name} {{\n    fn to_raw(&self) -> *const {object} {{ self.as_raw() }}\n}}"
        )
    });
    let raw = format!("{}{object}", raw.pointee().map_or("", |_| "*mut "));
    let call = |counter: &Counter| {
        let (function, owner) = (&counter.name, "owner: marshal::convert::Owner");
        let argument = if counter.by_pointer {
            "&mut { raw }"
        } else {
            "raw"
        };
        let direct = format!("{root}::{}({argument})", ident(function));
        match (counter.in_table, counter.has_status) {
            (true, _) if counter.by_pointer => format!(
                "|{owner}, mut raw: {raw}| count_by_name(owner, c\"{function}\", (&raw mut raw).cast())"
            ),
            (true, _) => format!(
                "|{owner}, raw: {raw}| count_by_name(owner, c\"{function}\", raw as *mut _)"
            ),
            // The raw function would panic in a drop, so the object leaks instead.
            (false, false) if counter.in_library && counter.name == release.name => format!(
                "|_, raw| {{ if !{root}::{SYMBOLS}::{}.address().is_null() {{ {direct}; }} 0 }}",
                ident(function)
            ),
            (false, false) => format!("|_, raw| {{ {direct}; 0 }}"),
            (false, true) => format!("|_, raw| __private::Statuses::code({direct})"),
        }
    };
    let is_plain = |counter: &Counter| counter.in_table && !counter.by_pointer;
    let (kind, fields, calls) = match retain {
        Some(retain) if is_plain(retain) && is_plain(release) => (
            "extension_handle",
            format!("{raw}, Platform"),
            format!("count_by_name(c\"{}\", c\"{}\")", retain.name, release.name),
        ),
        _ => {
            let retain = retain
                .as_ref()
                .map(|retain| format!(" retain = {};", call(retain)));
            let calls = format!("release = {};{}", call(release), retain.unwrap_or_default());
            ("owned_handle", raw.clone(), calls)
        }
    };
    let (release, origin) = (&release.name, provenance(&value.origin));
    let declaration = format!(
        "marshal::handle::{kind}! {{
    /// An owned `{c_name}`, whose drop calls `{release}`. {origin}
    pub struct {name}({fields});
    unsafe {{ {calls} }}
}}"
    );
    let on_platform = format!(
        "impl OnPlatform for {name} {{
    fn platform(&self) -> Result<Option<Platform>> {{
        // SAFETY: the owner is null, or the platform whose table made the handle.
        Ok((!self.owner().is_null()).then(|| unsafe {{ Platform::from_raw(self.owner().cast()) }}))
    }}
}}"
    );
    Vec::from_iter([declaration, on_platform].into_iter().chain(as_const))
}

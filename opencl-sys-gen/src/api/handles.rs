//! The handles that an overlay names and no Rust defines. Their entries with `counts` say how.

use super::schema::{Annotations, Located};
use super::{Binds, Input};
use crate::emit::{ident, provenance};
use crate::error::Result;
use crate::ir::{Function, Primitive, Type, TypeDef, Types, is_identifier};

/// Whether a function with `counts` adds a reference.
pub(super) fn is_retain(function: &str) -> bool {
    function.to_lowercase().contains("retain")
}

/// The declaration of the handle `name` for the C type `definition`, and the C functions that it calls.
pub(super) fn declare(
    definition: &TypeDef,
    name: &Located<String>,
    annotations: &Annotations,
    input: &Input,
) -> Result<(String, Vec<String>)> {
    let (c_name, types) = (&definition.name, Types::new(&input.ir.types));
    let c_type = Type::named(c_name);
    let refuse = |cause: String| Err(name.error(format!("the handle `{}` {cause}", **name)));
    if !is_identifier(name) || ident(name) != **name {
        return refuse("needs a name that a Rust type can have".into());
    }
    if !matches!(types.resolve(&c_type), Type::MutPointer(_)) {
        return refuse(format!(
            "is for `{c_name}`, which is no pointer to an object"
        ));
    }
    let counts_it = |own: &&Function| {
        let entry = annotations.functions.get(&own.name);
        entry.is_some_and(|entry| entry.counts.as_ref() == Some(name))
    };
    let functions = Vec::from_iter(input.ir.functions.iter().filter(counts_it));
    for Function {
        name,
        signature,
        root,
        ..
    } in &functions
    {
        let has_status = matches!(
            types.primitive(&signature.returns),
            Some(Primitive::I32 | Primitive::U32)
        );
        let takes_it = matches!(&signature.params[..], [only] if types.resolve(&only.ty) == types.resolve(&c_type));
        if !takes_it || !(has_status || *root && signature.returns == Type::Void) {
            return refuse(format!(
                "cannot use `{name}`, which must take only a `{c_name}` and return a status"
            ));
        }
    }
    let (retains, releases): (Vec<&Function>, Vec<_>) = functions
        .iter()
        .copied()
        .partition(|own| is_retain(&own.name));
    let (retain, release) = match (&retains[..], &releases[..]) {
        ([] | [_], [release]) => (retains.first(), release),
        _ => {
            return refuse(format!(
                "needs `counts = \"{}\"` in the entry of the one function that releases it, and in that \
                 of the one with \"retain\" in its name, if there is one",
                **name
            ));
        }
    };
    let returns_value = |own: &Function| {
        let entry = annotations.functions.get(&own.name);
        own.signature.returns == Type::Void || entry.is_some_and(|entry| entry.returns.is_some())
    };
    // To take a failure for a count would free the object twice.
    if let Some(Function {
        name, signature, ..
    }) = retain.filter(|own| {
        own.root && !returns_value(own) && !annotations.is_status(&own.signature.returns, &types)
    }) {
        return refuse(format!(
            "cannot tell whether `{name}` returns a status. If zero means success, add `{0}` to \
             `status_types`. If it cannot fail, give it `returns = \"{0}\"`",
            signature.returns
        ));
    }

    let root = if input.binds == Binds::Khronos {
        "crate"
    } else {
        "super"
    };
    let raw = format!("{root}::{}", ident(c_name));
    let call = |function: &Function| {
        let (c_function, owner) = (&function.name, "owner: marshal::convert::Owner");
        let direct = format!("{root}::{}(raw)", ident(c_function));
        match (function.root, returns_value(function)) {
            (false, _) => {
                format!("|{owner}, raw: {raw}| count_by_name(owner, c\"{c_function}\", raw.cast())")
            }
            (true, true) => format!("|_, raw| {{ {direct}; 0 }}"),
            (true, false) => format!("|_, raw| __private::Statuses::code({direct})"),
        }
    };
    let (kind, fields, calls) = match retain {
        Some(retain) if !retain.root && !release.root => (
            "extension_handle",
            format!("{raw}, Platform"),
            format!("count_by_name(c\"{}\", c\"{}\")", retain.name, release.name),
        ),
        _ => {
            let retain = retain.map(|own| format!(" retain = {};", call(own)));
            let calls = format!("release = {};{}", call(release), retain.unwrap_or_default());
            ("owned_handle", raw.clone(), calls)
        }
    };
    let (name, origin) = (name.as_str(), provenance(&definition.origin));
    let text = format!(
        "marshal::handle::{kind}! {{
    /// An owned `{c_name}`, whose drop calls `{release}`. {origin}
    pub struct {name}({fields});
    unsafe {{ {calls} }}
}}",
        release = release.name
    );
    let on_platform = format!(
        "impl OnPlatform for {name} {{
    fn platform(&self) -> Result<Option<Platform>> {{
        // SAFETY: the owner is null, or the platform whose table made the handle.
        Ok((!self.owner().is_null()).then(|| unsafe {{ Platform::from_raw(self.owner().cast()) }}))
    }}
}}"
    );
    let needs = functions.iter().map(|own| own.name.clone());
    Ok((format!("{text}\n\n{on_platform}"), needs.collect()))
}

//! Refuses a declaration that rustc would refuse, so that `coverage` can be believed.
//!
//! The macro judges how the words relate. This adds whether their types fit the C types. The Rust
//! inside `checks` and its kin is left to rustc.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::parse::{ParseStream, Parser};

use super::Input;
use super::declare::Form;
use super::guards::Guards;
use super::handles::is_retain;
use super::names::Names;
use super::schema::Annotations;
use super::words::Word;
use crate::error::nearest;
use crate::ir::{Function, Param, Primitive, Type, TypeKind, Types};

type Check<T = ()> = Result<T, String>;

/// What is known of a type in a word. The rest are the guards' own types.
struct Crossing {
    /// What C sees.
    raw: Type,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    /// A number, a newtype or a raw pointer, which C can also fill a slice with.
    Plain,
    /// Such a value that also crosses by its address.
    Struct,
    Handle,
    Bool,
}

pub(super) struct Fit<'a> {
    types: Types<'a>,
    guards: &'a Guards,
    /// The handles and the newtypes, by their Rust names.
    named: HashMap<String, (&'a str, bool)>,
    /// The overlays' handles that have no retain function.
    unshared: BTreeSet<String>,
    kinds_of_key: BTreeSet<String>,
    overlays: Vec<&'a str>,
    writes_all_types: bool,
    /// The C structs and vectors that cross, and that nothing has taught to yet.
    structs: RefCell<BTreeSet<String>>,
}

impl<'a> Fit<'a> {
    pub fn new(
        input: &Input<'a>,
        annotations: &'a Annotations,
        guards: &'a Guards,
        names: &Names,
    ) -> Self {
        let mut newtypes =
            Vec::from_iter(annotations.flags.iter().chain(&annotations.enumerations));
        newtypes.sort_by_key(|(_, newtype)| newtype.in_overlay);
        let newtypes = newtypes.into_iter().map(|(key, newtype)| {
            (
                names.of_type(key),
                (newtype.c.as_deref().unwrap_or(key), false),
            )
        });
        let handles = annotations.handles.iter();
        let handles = handles.map(|(key, name)| (name.to_string(), (key.as_str(), true)));
        let has_retain = |handle: &String| {
            let mut entries = annotations.functions.iter();
            entries.any(|(name, entry)| entry.counts.as_ref() == Some(handle) && is_retain(name))
        };
        let unshared = annotations.handles.values().filter(|name| {
            name.in_overlay && !guards.definitions.contains_key(name.as_str()) && !has_retain(name)
        });
        // A file of `extend` cannot implement a trait for the base crate's vectors.
        let vectors = input.ir.types.iter().filter(|own| {
            matches!(own.kind, TypeKind::Vector { .. })
                && !input.binds.extends()
                && !guards.has_crossing_for(&own.name)
        });
        Self {
            types: Types::new(&input.ir.types),
            guards,
            named: newtypes.chain(handles).collect(),
            unshared: unshared.map(|name| name.to_string()).collect(),
            kinds_of_key: annotations
                .info
                .keys()
                .map(|key| names.of_type(key))
                .collect(),
            overlays: input.overlays.iter().map(|own| own.path.as_str()).collect(),
            writes_all_types: !input.binds.extends(),
            structs: RefCell::new(vectors.map(|own| own.name.clone()).collect()),
        }
    }

    pub fn is_overlay(&self, file: &str) -> bool {
        self.overlays.contains(&file)
    }

    pub fn into_structs(self) -> BTreeSet<String> {
        self.structs.into_inner()
    }

    pub fn form(&self, function: &Function, form: &Form) -> Check {
        let declaration =
            super::emit::declaration(function.origin.since, function, form, false, &[]);
        opencl_macros_stages::cl_api(quote!(), quote!(unsafe extern "system" { #declaration }))
            .map_err(|error| error.to_string())?;
        for param in &form.signature.params {
            let is_pointer = self.types.resolve(&param.ty).pointee().is_some();
            let is_filled_in = form
                .words
                .values()
                .any(|word| word.links.contains(&param.name));
            match form.words.get(&param.name) {
                Some(word) => (self.word(word, param, form))
                    .map_err(|cause| format!("`{}` does not fit `{param}`: {cause}", word.text))?,
                None if is_pointer && !is_filled_in && form.hazards.is_empty() => {
                    return Err(format!(
                        "a `safe` function needs a word for the pointer `{}`",
                        param.name
                    ));
                }
                None => {}
            }
        }
        match &form.returns {
            Some(returns) => self
                .result(&first_type(returns)?, &form.signature.returns)
                .map_err(|cause| {
                    format!(
                        "`returns` does not fit `{}`: {cause}",
                        form.signature.returns
                    )
                }),
            None => Ok(()),
        }
    }

    /// Checks the type of a query's reply.
    pub fn reply(&self, text: &TokenStream) -> Check {
        let ty = first_type(text)?;
        let ty = wrapped_in(&ty, "Vec").unwrap_or(&ty);
        match wrapped_in(ty, "Option").unwrap_or(ty) {
            syn::Type::Path(own) if own.path.is_ident("String") => Ok(()),
            other => self.crossing(other).map(drop),
        }
    }

    fn word(&self, word: &Word, param: &Param, form: &Form) -> Check {
        let linked = |key: &str| {
            let name = word.link(key)?;
            form.signature.params.iter().find(|own| own.name == name)
        };
        for count in ["len", "capacity", "size"].into_iter().filter_map(linked) {
            let is_integer = self
                .types
                .primitive(&count.ty)
                .is_some_and(|own| own.range(8).is_some());
            if !is_integer {
                return Err(format!("`{count}` is no count"));
            }
        }
        let expect = |key: &str, ty: &Type| match linked(key) {
            Some(own) if !self.is_same(&own.ty, ty) => Err(format!("`{own}` should be a `{ty}`")),
            _ => Ok(()),
        };
        let usize = Type::Primitive(Primitive::Usize);
        let pointee = self
            .types
            .resolve(&param.ty)
            .pointee()
            .unwrap_or(&Type::Void);
        match word.name.as_str() {
            "from" if word.has_flag("by_pointer") => {
                self.argument(&first_type(&word.arguments)?, pointee)
            }
            "from" => self.argument(&first_type(&word.arguments)?, &param.ty),
            "out" => self.result(&first_type(&word.arguments)?, pointee),
            "array" if word.has_flag("untyped") => {
                self.takes_any_bytes(pointee)?;
                self.array(word, pointee)
            }
            "array" => self.array(word, pointee),
            "host" => {
                self.takes_any_bytes(pointee)?;
                // The macro is content with any check, and the generator adds some of its own.
                let is_bounded = linked("len").is_some() || form.checked.contains(&param.name);
                match is_bounded || !form.hazards.is_empty() {
                    true => Ok(()),
                    false => Err(format!(
                        "a `safe` function needs `len`, or one of `checks` that bounds `{}`",
                        param.name
                    )),
                }
            }
            "list" => {
                if let Some(capacity) = linked("capacity") {
                    expect("found", &Type::MutPointer(Box::new(capacity.ty.clone())))?;
                }
                let element = first_type(&word.arguments)?;
                let name = wrapped_in(&element, "Option").unwrap_or(&element);
                let name = quote!(#name).to_string();
                if self.unshared.contains(&name) && !word.has_flag("owned") {
                    return Err(format!(
                        "`{name}` has no retain function. If the caller must release what it gets, add `owned`"
                    ));
                }
                self.result(&element, pointee)
            }
            "info" => {
                self.kind_of_key(&first_type(&word.arguments)?)?;
                expect("key", &Type::Primitive(Primitive::U32))?;
                expect("size", &usize)?;
                expect("size_ret", &Type::MutPointer(Box::new(usize)))?;
                self.expect(&Type::Void, pointee)
            }
            "text" => self.expect(&Type::Primitive(Primitive::Char), pointee),
            "texts" | "blobs" => match pointee {
                Type::ConstPointer(to) if self.is_byte(to) => {
                    expect("sizes", &Type::ConstPointer(Box::new(usize)))
                }
                _ => Err("it is no array of pointers to constant bytes".into()),
            },
            "errcode" if form.status.is_none() => {
                self.expect(&Type::Primitive(Primitive::I32), pointee)
            }
            "callback" => expect("data", &Type::MutPointer(Box::new(Type::Void))),
            _ => Ok(()),
        }
    }

    /// Whether C can be given a slice of another type than it declares.
    fn takes_any_bytes(&self, pointee: &Type) -> Check {
        match *self.types.resolve(pointee) == Type::Void || self.is_byte(pointee) {
            true => Ok(()),
            false => Err(format!(
                "it is for a pointer to `void` or to bytes, as other memory may not be aligned or valid \
                 as a `{pointee}`; use `array` or `out` with that type"
            )),
        }
    }

    fn is_byte(&self, ty: &Type) -> bool {
        matches!(
            self.types.primitive(ty),
            Some(Primitive::Char | Primitive::I8 | Primitive::U8)
        )
    }

    fn argument(&self, ty: &syn::Type, c_type: &Type) -> Check {
        let is_optional = wrapped_in(ty, "Option").is_some();
        let inner = match wrapped_in(ty, "Option").unwrap_or(ty) {
            syn::Type::Reference(reference) => &*reference.elem,
            other => other,
        };
        let resolved = self.types.resolve(c_type);
        if is_optional && resolved.pointee().is_none() {
            return Err("only a pointer can be `None`".into());
        }
        if let syn::Type::Array(array) = inner {
            let element = self.crossing(&array.elem)?;
            return element.map_or(Ok(()), |own| {
                self.expect(&Type::ConstPointer(Box::new(own.raw)), c_type)
            });
        }
        let Some(Crossing { raw, kind }) = self.crossing(inner)? else {
            return Ok(());
        };
        match (kind, resolved) {
            (Kind::Struct, Type::ConstPointer(to)) => self.expect(&raw, to),
            (Kind::Handle, Type::ConstPointer(to)) if **to == Type::Void && !self.is_own(&raw) => {
                Ok(())
            }
            (_, pointer) if pointer.pointee().is_some_and(|to| self.is_same(to, &raw)) => {
                Err("C takes a pointer to it; add `by_pointer`".into())
            }
            _ => self.expect(&raw, c_type),
        }
    }

    fn result(&self, ty: &syn::Type, c_type: &Type) -> Check {
        let inner = wrapped_in(ty, "Option");
        if inner.is_some() && self.types.resolve(c_type).pointee().is_none() {
            return Err("only a pointer can be `None`".into());
        }
        let crossing = self.crossing(inner.unwrap_or(ty))?;
        crossing.map_or(Ok(()), |own| self.expect(&own.raw, c_type))
    }

    fn array(&self, word: &Word, c_type: &Type) -> Check {
        let Some(Crossing { raw, kind }) = self.crossing(&first_type(&word.arguments)?)? else {
            return Ok(());
        };
        match kind {
            Kind::Bool => Err("Rust's `bool` is not as large as OpenCL's".into()),
            Kind::Handle if word.has_flag("out") => {
                Err("C cannot fill a slice of handles; use `list`".into())
            }
            _ if word.has_flag("untyped") => Ok(()),
            _ => self.expect(&raw, c_type),
        }
    }

    fn kind_of_key(&self, ty: &syn::Type) -> Check {
        let syn::Type::Path(path) = ty else {
            return Err("its first argument is no kind of key".into());
        };
        let parts = Vec::from_iter(path.path.segments.iter().map(|own| own.ident.to_string()));
        match &parts[..] {
            [module, kind] if module == "info" && !self.kinds_of_key.contains(kind) => {
                let hint = nearest(kind, self.kinds_of_key.iter().map(String::as_str));
                Err(format!("no table `info.TYPE` gives `info::{kind}`{hint}"))
            }
            [kind] if self.kinds_of_key.contains(kind) => Err(format!("write `info::{kind}`")),
            _ => Ok(()),
        }
    }

    fn crossing(&self, ty: &syn::Type) -> Check<Option<Crossing>> {
        let known = |raw, kind| Ok(Some(Crossing { raw, kind }));
        let name = match ty {
            syn::Type::Path(path) => path.path.segments.last().map(|own| own.ident.to_string()),
            syn::Type::Slice(_) => return Err("a slice needs the word `array` or `host`".into()),
            _ => None,
        };
        let Some(name) = name else { return Ok(None) };
        if ["String", "Vec", "str"].contains(&name.as_str()) {
            return Err(format!(
                "a `{name}` is not passed as it is; see `text`, `array` and `list`"
            ));
        }
        match (self.named.get(&name), Primitive::named(&name)) {
            (Some((c_type, true)), _) => return known(Type::named(c_type), Kind::Handle),
            (Some((c_type, false)), _) => return known(Type::named(c_type), Kind::Plain),
            (_, Some(Primitive::Bool)) => {
                return known(Type::Primitive(Primitive::U32), Kind::Bool);
            }
            (_, Some(number)) => return known(Type::Primitive(number), Kind::Plain),
            _ if self.guards.definitions.contains_key(&name) => return Ok(None),
            _ => {}
        }
        let raw = Type::named(&name);
        let Some(definition) = self
            .types
            .resolve(&raw)
            .name()
            .map(|own| self.types.get(own))
        else {
            return known(raw, Kind::Plain);
        };
        let Some(definition) = definition else {
            return Ok(None);
        };
        let target = &definition.name;
        if self.guards.has_crossing_for(target) {
            return known(raw, Kind::Plain);
        }
        let is_ours = definition.origin.added || self.writes_all_types;
        match definition.kind {
            TypeKind::Opaque | TypeKind::Table => Err(format!("`{name}` has no size")),
            _ if self.holds(&raw, |ty| matches!(ty, Type::Array(_, 0))) => Err(format!(
                "`{name}` has a flexible array member, so C may go beyond a Rust value of it"
            )),
            _ if self.holds(&raw, |ty| *ty == Type::Primitive(Primitive::Bool)) => {
                Err(format!("`{name}` holds a `bool`, so not all bits are one"))
            }
            // Every crate that `generate` writes lets them cross.
            TypeKind::Vector { .. } if !definition.origin.added => known(raw, Kind::Struct),
            _ if !is_ours => Err(format!(
                "`{name}` is the base crate's, where it does not cross; an `unsafe` function can `pass` a pointer to it"
            )),
            _ => {
                self.structs.borrow_mut().insert(target.clone());
                known(raw, Kind::Struct)
            }
        }
    }

    /// Whether the type comes from an extension or a library, so that its handle is more than a pointer.
    fn is_own(&self, ty: &Type) -> bool {
        let definition = ty.name().and_then(|name| self.types.get(name));
        definition.is_some_and(|own| own.origin.added || own.origin.extension.is_some())
    }

    /// Whether `ty`, or a field or an element of it, is of that kind.
    fn holds(&self, ty: &Type, is_of_kind: fn(&Type) -> bool) -> bool {
        match self.types.resolve(ty) {
            ty if is_of_kind(ty) => true,
            Type::Array(of, _) => self.holds(of, is_of_kind),
            Type::Named(name) => (self.types.get(name)).is_some_and(|own| {
                let mut parts = own.kind.parts().into_iter();
                parts.any(|part| self.holds(part, is_of_kind))
            }),
            _ => false,
        }
    }

    fn expect(&self, given: &Type, wanted: &Type) -> Check {
        // What the selection lacks is left out, with all that uses it.
        let is_absent = given
            .name()
            .is_some_and(|name| self.types.get(name).is_none());
        match is_absent || self.is_same(given, wanted) {
            true => Ok(()),
            false => Err(format!("it is for a `{given}`, and C has a `{wanted}`")),
        }
    }

    fn is_same(&self, a: &Type, b: &Type) -> bool {
        match (self.types.resolve(a), self.types.resolve(b)) {
            (Type::ConstPointer(a), Type::ConstPointer(b))
            | (Type::MutPointer(a), Type::MutPointer(b)) => self.is_same(a, b),
            (a, b) => a == b,
        }
    }
}

/// The type that the arguments of a word start with.
fn first_type(arguments: &TokenStream) -> Check<syn::Type> {
    let first = |input: ParseStream<'_>| {
        let ty = input.parse()?;
        match input.parse::<TokenStream>()?.into_iter().next() {
            Some(TokenTree::Punct(comma)) if comma.as_char() == ',' => Ok(ty),
            Some(_) => Err(input.error("expected a comma")),
            None => Ok(ty),
        }
    };
    (first.parse2(arguments.clone()))
        .map_err(|_| format!("`{arguments}` does not start with a type"))
}

/// The `T` of `wrapper<T>`.
fn wrapped_in<'t>(ty: &'t syn::Type, wrapper: &str) -> Option<&'t syn::Type> {
    let syn::Type::Path(path) = ty else {
        return None;
    };
    let last = path
        .path
        .segments
        .last()
        .filter(|own| own.ident == wrapper)?;
    match &last.arguments {
        syn::PathArguments::AngleBracketed(list) => match list.args.first()? {
            syn::GenericArgument::Type(inner) => Some(inner),
            _ => None,
        },
        _ => None,
    }
}

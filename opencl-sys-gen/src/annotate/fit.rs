//! Refuses a declaration that rustc would refuse, so that `coverage` can be believed.
//!
//! The macro judges how the words relate. This file adds whether their types fit the C types. The Rust
//! inside `checks` and its kin is left to rustc.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use opencl_macros_stages::{self as stages, Word as Meaning};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::context::Context;
use super::forms::Form;
use super::handles::is_retain;
use crate::error::nearest;
use crate::ir::{Param, Primitive, Type, TypeDef, TypeKind, Types};

type Check<T = ()> = Result<T, String>;

/// How a type in a word crosses to C.
#[derive(Clone)]
enum Kind {
    /// A number, a newtype or a raw pointer, which C can also fill a slice with.
    Plain,
    /// Such a value that also crosses by its address.
    Struct,
    Handle,
    Bool,
}

pub(super) struct Fit<'a> {
    context: &'a Context<'a>,
    types: &'a Types<'a>,
    /// How the handles and the newtypes cross, by their Rust names.
    named: HashMap<String, (Type, Kind)>,
    /// The C structs and vectors that cross, and that nothing has taught to yet.
    structs: RefCell<BTreeSet<String>>,
}

impl<'a> Fit<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let mut newtypes = Vec::from_iter(context.annotations.newtypes());
        newtypes.sort_by_key(|(_, newtype)| newtype.in_overlay);
        let mut named = HashMap::new();
        for (key, newtype) in newtypes {
            let raw = Type::named(newtype.c.as_ref().unwrap_or(key));
            named.insert(context.type_name(key), (raw, Kind::Plain));
        }
        for (c_name, name) in &context.annotations.handles {
            named.insert(name.to_string(), (context.raw_handle(c_name), Kind::Handle));
        }
        // A file of `extend` cannot implement a trait for the base crate's vectors.
        let vectors = context.input.ir.types.iter().filter(|ty| {
            matches!(ty.kind, TypeKind::Vector { .. })
                && !context.input.extends
                && !context.guards.has_crossing_for(&ty.name)
        });
        Self {
            context,
            types: &context.types,
            named,
            structs: RefCell::new(vectors.map(|ty| ty.name.clone()).collect()),
        }
    }

    pub fn into_structs(self) -> BTreeSet<String> {
        self.structs.into_inner()
    }

    pub fn form(&self, form: &Form) -> Check {
        let declaration = form.declaration(&|_| "");
        stages::cl_api(quote!(), quote!(unsafe extern "system" { #declaration }))
            .map_err(|error| error.to_string())?;
        for param @ Param { name, ty } in &form.signature.params {
            let word = form.words.get(name);
            let is_filled_in = form.words.values().any(|word| word.links.contains(name));
            if let Some((word, meaning)) =
                word.and_then(|word| Some((word, word.meaning.as_ref()?)))
            {
                (self.word(meaning, param, form))
                    .map_err(|cause| format!("`{}` does not fit `{param}`: {cause}", word.text))?;
            } else if self.is_pointer(ty) && !is_filled_in && form.hazards.is_empty() {
                return Err(format!(
                    "a `safe` function needs a word for the pointer `{name}`"
                ));
            }
        }
        let c_type = &form.signature.returns;
        (form.returns.iter())
            .try_for_each(|returns| self.result(&parsed(returns)?, c_type))
            .map_err(|cause| format!("`returns` does not fit `{c_type}`: {cause}"))
    }

    /// Checks the type of a query's reply.
    pub fn reply(&self, text: &TokenStream) -> Check {
        let ty = parsed(text)?;
        let ty = wrapped_in(&ty, "Vec").unwrap_or(&ty);
        match wrapped_in(ty, "Option").unwrap_or(ty) {
            syn::Type::Path(ty) if ty.path.is_ident("String") => Ok(()),
            other => self.crossing(other).map(drop),
        }
    }

    fn word(&self, word: &Meaning, param: &Param, form: &Form) -> Check {
        let linked = |name: &Ident| {
            let found = form.signature.param(&name.to_string());
            found.expect("the macro has found each linked parameter")
        };
        let is_count = |name: &Ident| match linked(name) {
            count if self.types.is_integer(&count.ty) => Ok(count),
            other => Err(format!("`{other}` is no count")),
        };
        let expect = |name: &Ident, ty: &Type| match linked(name) {
            other if !self.is_same(&other.ty, ty) => Err(format!("`{other}` should be a `{ty}`")),
            _ => Ok(()),
        };
        let usize = Type::Primitive(Primitive::Usize);
        let pointee = (self.types.resolve(&param.ty).pointee()).unwrap_or(&Type::Void);
        match word {
            Meaning::From { ty, by_pointer, .. } => {
                self.argument(&parsed(ty)?, if *by_pointer { pointee } else { &param.ty })
            }
            Meaning::Out { ty, .. } => self.result(&parsed(ty)?, pointee),
            Meaning::InOut(ty) => match self.crossing(&parsed(ty)?)? {
                Some((_, Kind::Bool | Kind::Handle)) => {
                    Err("it is for a number or a struct".into())
                }
                crossing => crossing.map_or(Ok(()), |(raw, _)| self.expect(&raw, pointee)),
            },
            Meaning::Array {
                element,
                len,
                out,
                untyped,
                ..
            } => {
                is_count(len)?;
                if *untyped {
                    self.takes_any_bytes(pointee)?;
                }
                match self.crossing(&parsed(element)?)? {
                    Some((_, Kind::Bool)) => {
                        Err("Rust's `bool` is not as large as OpenCL's".into())
                    }
                    Some((_, Kind::Handle)) if *out => {
                        Err("C cannot fill a slice of handles; use `list`".into())
                    }
                    Some((raw, _)) if !untyped => self.expect(&raw, pointee),
                    _ => Ok(()),
                }
            }
            Meaning::Host { len, .. } => {
                // The macro is content with any check, and the generator adds some by itself.
                let (len, name) = (len.as_ref().map(is_count).transpose()?, &param.name);
                self.takes_any_bytes(pointee)?;
                match len.is_some() || form.checked.contains(name) || !form.hazards.is_empty() {
                    true => Ok(()),
                    false => Err(format!(
                        "a `safe` function needs `len`, or one of `checks` that bounds `{name}`"
                    )),
                }
            }
            Meaning::List {
                element,
                capacity,
                found,
                owned,
            } => {
                expect(found, &is_count(capacity)?.ty.clone().pointer())?;
                let element = parsed(element)?;
                let name = wrapped_in(&element, "Option").unwrap_or(&element);
                let name = quote!(#name).to_string();
                if !owned && self.lacks_retain(&name) {
                    return Err(format!(
                        "`{name}` has no retain function. If the caller must release what it gets, add `owned`"
                    ));
                }
                self.result(&element, pointee)
            }
            Meaning::Info {
                kind,
                key,
                size,
                size_ret,
            } => {
                self.kind_of_key(&parsed(kind)?)?;
                expect(key, &Type::Primitive(Primitive::U32))?;
                expect(size, &usize)?;
                expect(size_ret, &usize.pointer())?;
                self.expect(&Type::Void, pointee)
            }
            Meaning::Text => self.expect(&Type::Primitive(Primitive::Char), pointee),
            Meaning::Strings { len, sizes, .. } => {
                is_count(len)?;
                if !matches!(pointee, Type::ConstPointer(to) if self.is_byte(to)) {
                    return Err("it is no array of pointers to constant bytes".into());
                }
                let array = Type::ConstPointer(Box::new(usize));
                sizes.iter().try_for_each(|sizes| expect(sizes, &array))
            }
            Meaning::Errcode if form.status.is_none() => {
                self.expect(&Type::Primitive(Primitive::I32), pointee)
            }
            Meaning::Callback { .. } if matches!(&param.ty, Type::Function(f) if f.ms_abi) => {
                Err("a closure cannot be called with `ms_abi`".into())
            }
            Meaning::Callback { data, .. } => expect(data, &Type::Void.pointer()),
            Meaning::Native { size, .. } => is_count(size).map(drop),
            Meaning::Errcode | Meaning::Fixed(_) => Ok(()),
        }
    }

    /// Whether this is an overlay's handle that has no retain function.
    fn lacks_retain(&self, handle: &String) -> bool {
        let (annotations, guards) = (self.context.annotations, self.context.guards);
        let mut entries = annotations.functions.iter();
        (annotations.handles.values()).any(|name| name.in_overlay && **name == *handle)
            && !guards.definitions.contains_key(handle)
            && !entries
                .any(|(name, entry)| entry.counts.as_ref() == Some(handle) && is_retain(name))
    }

    fn is_pointer(&self, ty: &Type) -> bool {
        self.types.resolve(ty).pointee().is_some()
    }

    /// Whether C can be given a slice of another type than it declares.
    fn takes_any_bytes(&self, pointee: &Type) -> Check {
        match *self.types.resolve(pointee) == Type::Void || self.is_byte(pointee) {
            true => Ok(()),
            false => Err(format!(
                "it is for a pointer to `void` or to bytes, as other memory may not be aligned or valid \
                 as a `{pointee}`. Numbers and structs have `array` and `out`, and an `unsafe` function \
                 can `pass` any pointer"
            )),
        }
    }

    fn is_byte(&self, ty: &Type) -> bool {
        matches!(
            self.types.primitive(ty),
            Some(Primitive::Char | Primitive::I8 | Primitive::U8)
        )
    }

    /// The `T` of an `Option<T>`, or else `ty` itself.
    fn required<'t>(&self, ty: &'t syn::Type, c_type: &Type) -> Check<&'t syn::Type> {
        match wrapped_in(ty, "Option") {
            Some(_) if !self.is_pointer(c_type) => Err("only a pointer can be `None`".into()),
            inner => Ok(inner.unwrap_or(ty)),
        }
    }

    fn argument(&self, ty: &syn::Type, c_type: &Type) -> Check {
        let inner = match self.required(ty, c_type)? {
            syn::Type::Reference(reference) => &*reference.elem,
            other => other,
        };
        if let syn::Type::Array(array) = inner {
            let fits = |(raw, _)| self.expect(&Type::ConstPointer(Box::new(raw)), c_type);
            return self.crossing(&array.elem)?.map_or(Ok(()), fits);
        }
        let Some((raw, kind)) = self.crossing(inner)? else {
            return Ok(());
        };
        match (kind, self.types.resolve(c_type)) {
            (Kind::Struct, Type::ConstPointer(to)) => self.expect(&raw, to),
            (Kind::Handle, Type::ConstPointer(to)) if **to == Type::Void && self.is_bare(&raw) => {
                Ok(())
            }
            (Kind::Handle, Type::ConstPointer(to))
                if raw.pointee().is_some_and(|object| self.is_same(object, to)) =>
            {
                Ok(())
            }
            (Kind::Struct | Kind::Plain, Type::MutPointer(to)) if self.is_same(to, &raw) => {
                Err(format!(
                    "C takes a pointer to it. Write `inout({0})` if C changes it, and else \
                     `from({0}, by_pointer)`",
                    quote!(#inner)
                ))
            }
            (_, pointer) if pointer.pointee().is_some_and(|to| self.is_same(to, &raw)) => {
                Err("C takes a pointer to it; add `by_pointer`".into())
            }
            _ => self.expect(&raw, c_type),
        }
    }

    fn result(&self, ty: &syn::Type, c_type: &Type) -> Check {
        let crossing = self.crossing(self.required(ty, c_type)?)?;
        crossing.map_or(Ok(()), |(raw, _)| self.expect(&raw, c_type))
    }

    fn kind_of_key(&self, ty: &syn::Type) -> Check {
        let syn::Type::Path(path) = ty else {
            return Err("its first argument is no kind of key".into());
        };
        let parts = Vec::from_iter(path.path.segments.iter().map(|part| part.ident.to_string()));
        let c_types = self.context.annotations.info.keys();
        let kinds = Vec::from_iter(c_types.map(|c_type| self.context.type_name(c_type)));
        match &parts[..] {
            [module, kind] if module == "info" && !kinds.contains(kind) => {
                let hint = nearest(kind, kinds.iter().map(String::as_str));
                Err(format!("no table `info.TYPE` gives `info::{kind}`{hint}"))
            }
            [kind] if kinds.contains(kind) => Err(format!("write `info::{kind}`")),
            _ => Ok(()),
        }
    }

    /// What C sees of a type, and how. Nothing is known of the guards' types.
    fn crossing(&self, ty: &syn::Type) -> Check<Option<(Type, Kind)>> {
        let known = |raw, kind| Ok(Some((raw, kind)));
        let name = match ty {
            syn::Type::Path(path) => path.path.segments.last().map(|part| part.ident.to_string()),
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
            (Some(crossing), _) => return Ok(Some(crossing.clone())),
            (_, Some(Primitive::Bool)) => {
                return known(Type::Primitive(Primitive::U32), Kind::Bool);
            }
            (_, Some(number)) => return known(Type::Primitive(number), Kind::Plain),
            _ if self.context.guards.definitions.contains_key(&name) => return Ok(None),
            _ => {}
        }
        let raw = Type::named(&name);
        let Some(target) = self.types.resolve(&raw).name() else {
            return known(raw, Kind::Plain);
        };
        let Some(definition) = self.types.get(target) else {
            return Ok(None);
        };
        let target = &definition.name;
        if self.context.guards.has_crossing_for(target) {
            return known(raw, Kind::Plain);
        }
        let is_ours = definition.origin.added || !self.context.input.extends;
        let holds = |test: fn(&Type) -> bool| self.types.contains(&raw, &test);
        match definition.kind {
            TypeKind::Opaque | TypeKind::Table => Err(format!("`{name}` has no size")),
            _ if holds(|ty| matches!(ty, Type::Array(_, 0))) => Err(format!(
                "`{name}` has a flexible array member, so C may go beyond a Rust value of it"
            )),
            _ if holds(|ty| *ty == Type::Primitive(Primitive::Bool)) => {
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

    /// Whether a handle is only a pointer. An extension's or a library's is more.
    fn is_bare(&self, ty: &Type) -> bool {
        let is_core = |ty: &TypeDef| !ty.origin.added && ty.origin.extension.is_none();
        (ty.name()).is_some_and(|name| self.types.get(name).is_none_or(is_core))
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

/// The macro keeps a type as tokens.
fn parsed(ty: &impl ToTokens) -> Check<syn::Type> {
    syn::parse2(quote!(#ty)).map_err(|_| format!("`{}` is no type", quote!(#ty)))
}

/// The `T` of `wrapper<T>`.
fn wrapped_in<'t>(ty: &'t syn::Type, wrapper: &str) -> Option<&'t syn::Type> {
    let syn::Type::Path(path) = ty else {
        return None;
    };
    let last = (path.path.segments.last()).filter(|last| last.ident == wrapper)?;
    match &last.arguments {
        syn::PathArguments::AngleBracketed(list) => match list.args.first()? {
            syn::GenericArgument::Type(inner) => Some(inner),
            _ => None,
        },
        _ => None,
    }
}

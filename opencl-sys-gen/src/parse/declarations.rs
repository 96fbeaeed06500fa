//! Runs bindgen, and reads the types and signatures out of its Rust code.

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use bindgen::callbacks::{ItemInfo, ItemKind, MacroParsingBehavior, ParseCallbacks};
use quote::ToTokens;

use super::tree::{Config, Tree};
use crate::error::{Error, Result};
use crate::ir::{Measured, Param, Primitive, Signature, Type, TypeKind};

const EXTRA_ARGS: &str = "BINDGEN_EXTRA_CLANG_ARGS";
/// How bindgen begins the name of a field that only takes up room.
pub(super) const PADDING: &str = "__bindgen_padding";
/// bindgen's type of a flexible array member.
const FLEXIBLE: &str = "__IncompleteArrayField";

/// What bindgen found, by name.
#[derive(Default)]
pub(super) struct Declarations {
    pub types: HashMap<String, TypeKind>,
    pub functions: HashMap<String, Signature>,
    pub enumerators: HashMap<String, (Type, i128)>,
    /// Why each of these names cannot be bound. Without added headers, one is an error.
    pub flaws: BTreeMap<String, String>,
    /// For added headers, what the C compiler says of each record, and each function's symbol.
    pub layouts: HashMap<String, Measured>,
    pub symbols: HashMap<String, String>,
}

type Read<T> = Result<T, String>;

/// What generated code has in the namespace of types.
const TAKEN: &[&str] = &[
    "api",
    "bytemuck",
    "c_void",
    "core",
    "ext",
    "generated",
    "info",
    "marshal",
    "opencl_rt_core",
    "ptr",
    "std",
];

#[derive(Debug)]
struct Callbacks;

impl ParseCallbacks for Callbacks {
    /// The values of macros come from clang. bindgen's arithmetic ends the process on `1 / 0`.
    fn will_parse_macro(&self, _: &str) -> MacroParsingBehavior {
        MacroParsingBehavior::Ignore
    }

    /// Has bindgen treat a type with a taken name as it treats one called `u32`.
    fn item_name(&self, ItemInfo { name, kind, .. }: ItemInfo<'_>) -> Option<String> {
        let is_taken =
            TAKEN.contains(&name) || name.starts_with("c_") && Primitive::named(name).is_some();
        (kind == ItemKind::Type && is_taken).then(|| format!("{name}_"))
    }
}

impl Declarations {
    pub fn new(tree: &Tree, config: Config) -> Result<Self> {
        let main = tree.write("bindgen.h", &tree.main(config))?;
        // bindgen appends flags from the environment, which a library cannot unset soundly.
        // Behind `--`, clang takes them for the linker's files and ignores them.
        let has_extra =
            env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with(EXTRA_ARGS));
        let builder = bindgen::builder()
            .header(main.to_string_lossy())
            .clang_args(tree.args(config))
            .clang_arg("-w")
            .clang_args(["-fsyntax-only", "--"].iter().filter(|_| has_extra))
            .detect_include_paths(false)
            .layout_tests(false)
            .generate_comments(false)
            .prepend_enum_name(false)
            .disable_nested_struct_naming()
            .parse_callbacks(Box::new(Callbacks))
            .formatter(bindgen::Formatter::None)
            .use_core();
        let failed = |cause: &dyn Display| {
            let hint = if has_extra {
                format!("; unset {EXTRA_ARGS}")
            } else {
                String::new()
            };
            Error::at(&tree.subject, format!("bindgen failed: {cause}{hint}"))
        };
        // bindgen panics where libclang refuses its arguments.
        let generated = panic::catch_unwind(AssertUnwindSafe(|| builder.generate()));
        let bindings = generated
            .map_err(|_| failed(&"it panicked"))?
            .map_err(|error| failed(&error))?;
        let file = syn::parse_file(&bindings.to_string());
        let file = file
            .map_err(|e| Error::at(&tree.subject, format!("bindgen wrote no valid Rust: {e}")))?;
        let mut found = Self::default();
        file.items.iter().for_each(|item| found.add(item));
        match found.flaws.first_key_value().filter(|_| !tree.has_added()) {
            Some((name, cause)) => Err(Error::at(
                &tree.subject,
                format!("`{name}` cannot be translated: {cause}"),
            )),
            None => Ok(found),
        }
    }

    pub fn leave_out_type(&mut self, name: &str, cause: String) {
        self.types.remove(name);
        self.flaws.insert(name.to_owned(), cause);
    }

    /// An enum that is a `long` here has 64 bits also where a `long` has 32.
    pub fn widen_enum_of(&mut self, enumerator: &str) {
        let name = self
            .enumerators
            .get(enumerator)
            .and_then(|(ty, _)| ty.name());
        if let Some(TypeKind::Alias(Type::Primitive(number))) =
            name.and_then(|name| self.types.get_mut(name))
        {
            *number = match *number {
                Primitive::Long => Primitive::I64,
                Primitive::Ulong => Primitive::U64,
                other => other,
            };
        }
    }

    fn add(&mut self, item: &syn::Item) {
        let (name, kind) = match item {
            syn::Item::Type(alias) => (&alias.ident, ty(&alias.ty).map(TypeKind::Alias)),
            syn::Item::Struct(item) if item.generics.params.is_empty() => {
                (&item.ident, record(false, &item.attrs, item.fields.iter()))
            }
            syn::Item::Union(item) => (
                &item.ident,
                record(true, &item.attrs, item.fields.named.iter()),
            ),
            // `typedef enum tag name;`
            syn::Item::Use(item) => {
                let syn::UseTree::Path(path) = &item.tree else {
                    return;
                };
                let syn::UseTree::Rename(rename) = &*path.tree else {
                    return;
                };
                (
                    &rename.rename,
                    Ok(TypeKind::Alias(Type::Named(rename.ident.to_string()))),
                )
            }
            syn::Item::Const(item) => {
                if let (Ok(ty), Ok(value)) = (ty(&item.ty), number(&item.expr)) {
                    self.enumerators.insert(item.ident.to_string(), (ty, value));
                }
                return;
            }
            syn::Item::ForeignMod(block) => {
                for item in &block.items {
                    if let syn::ForeignItem::Fn(function) = item {
                        let name = function.sig.ident.to_string();
                        match prototype(&function.sig, &block.abi) {
                            Ok(signature) => _ = self.functions.insert(name, signature),
                            Err(cause) => _ = self.flaws.insert(name, cause),
                        }
                    }
                }
                return;
            }
            _ => return,
        };
        let name = name.to_string();
        let is_taken = self.flaws.contains_key(&name) || self.types.contains_key(&name);
        match kind {
            Err(cause) => self.leave_out_type(&name, cause),
            Ok(kind) if is_taken && self.types.get(&name) != Some(&kind) => {
                self.leave_out_type(&name, "its name has two meanings".into());
            }
            Ok(kind) => _ = self.types.insert(name, kind),
        }
    }
}

fn record<'a>(
    union: bool,
    attrs: &[syn::Attribute],
    fields: impl Iterator<Item = &'a syn::Field>,
) -> Read<TypeKind> {
    let mut align = None;
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("repr")) {
        let text = attr.meta.to_token_stream().to_string().replace(' ', "");
        if text.contains("packed") {
            return Err("it is packed".into());
        }
        if let Some((_, rest)) = text.split_once("align(") {
            align = rest.trim_end_matches(')').parse().ok();
        }
    }
    let mut members = Vec::new();
    for field in fields {
        let name = field
            .ident
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        match name.as_str() {
            "_unused" if matches!(ty(&field.ty), Ok(Type::Array(_, 0))) => {
                return Ok(TypeKind::Opaque);
            }
            _ if name.starts_with("_bitfield") => return Err("it has bit-fields".into()),
            // An added header's record gets new padding. In any other, `void` is an error later.
            _ if name.starts_with(PADDING) => {
                let ty = ty(&field.ty).unwrap_or(Type::Void);
                members.push(Param { name, ty });
            }
            _ => members.push(Param {
                name,
                ty: ty(&field.ty)?,
            }),
        }
    }
    Ok(TypeKind::Record {
        union,
        align,
        fields: members,
    })
}

fn prototype(signature: &syn::Signature, abi: &syn::Abi) -> Read<Signature> {
    let params = signature.inputs.iter().filter_map(|input| match input {
        syn::FnArg::Typed(typed) => Some((typed.pat.to_token_stream().to_string(), &*typed.ty)),
        syn::FnArg::Receiver(_) => None,
    });
    let is_variadic = signature.variadic.is_some();
    self::signature(params, Some(abi), is_variadic, &signature.output)
}

fn signature<'a>(
    params: impl Iterator<Item = (String, &'a syn::Type)>,
    abi: Option<&syn::Abi>,
    variadic: bool,
    output: &syn::ReturnType,
) -> Read<Signature> {
    if variadic {
        return Err("it is variadic".into());
    }
    let convention = abi.and_then(|abi| Some(abi.name.as_ref()?.value()));
    let ms_abi = match convention.as_deref() {
        Some("C") | None => false,
        Some("win64") => true,
        Some(other) => return Err(format!("it has the calling convention `{other}`")),
    };
    let params = params.map(|(name, spelled)| {
        Ok(Param {
            name,
            ty: ty(spelled)?,
        })
    });
    let returns = match output {
        syn::ReturnType::Default => Type::Void,
        syn::ReturnType::Type(_, returns) => ty(returns)?,
    };
    Ok(Signature {
        params: params.collect::<Read<_>>()?,
        returns,
        ms_abi,
    })
}

fn ty(spelled: &syn::Type) -> Read<Type> {
    let unknown = || format!("it uses the type `{}`", spelled.to_token_stream());
    Ok(match spelled {
        syn::Type::Never(_) => Type::Void,
        syn::Type::Ptr(pointer) => match pointer.mutability {
            syn::PointerMutability::Const(_) => Type::ConstPointer(Box::new(ty(&pointer.elem)?)),
            syn::PointerMutability::Mut(_) => Type::MutPointer(Box::new(ty(&pointer.elem)?)),
        },
        syn::Type::Array(array) => {
            let len = u64::try_from(number(&array.len)?).map_err(|_| unknown())?;
            Type::Array(Box::new(ty(&array.elem)?), len)
        }
        syn::Type::FnPtr(function) => {
            let params = function.inputs.iter().enumerate().map(|(index, input)| {
                let name = input.name.as_ref().map(|(name, _)| name.to_string());
                (
                    name.unwrap_or_else(|| format!("arg{}", index + 1)),
                    &input.ty,
                )
            });
            Type::Function(Box::new(signature(
                params,
                function.abi.as_ref(),
                function.variadic.is_some(),
                &function.output,
            )?))
        }
        syn::Type::Path(path) => {
            let last = path.path.segments.last().ok_or_else(unknown)?;
            match &last.arguments {
                _ if last.ident == "u128" || last.ident == "i128" => {
                    return Err("it has a number of more than 64 bits".into());
                }
                syn::PathArguments::None => by_name(&last.ident.to_string()),
                syn::PathArguments::AngleBracketed(list) => match list.args.first() {
                    Some(syn::GenericArgument::Type(inner)) if last.ident == "Option" => ty(inner)?,
                    Some(syn::GenericArgument::Type(inner)) if last.ident == FLEXIBLE => {
                        Type::Array(Box::new(ty(inner)?), 0)
                    }
                    _ => return Err(unknown()),
                },
                _ => return Err(unknown()),
            }
        }
        _ => return Err(unknown()),
    })
}

fn by_name(name: &str) -> Type {
    match Primitive::named(name) {
        Some(primitive) => Type::Primitive(primitive),
        None if name == "c_void" => Type::Void,
        None => Type::named(name),
    }
}

fn number(expr: &syn::Expr) -> Read<i128> {
    let text = expr.to_token_stream().to_string().replace(' ', "");
    text.trim_end_matches("usize")
        .parse()
        .map_err(|_| format!("`{text}` is no number"))
}

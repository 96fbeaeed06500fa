//! The dispatch table, and what a layer needs around it.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::Emitter;
use super::docs::{doc, provenance};
use super::tokens::{ident, signature};
use crate::ir::{Signature, Slot, Type, TypeDef};

const COPY: &str = "\
Copies someone else's table, which may be shorter or longer than this one.

The slots from `num_entries` on are `None`, and so are all of them if `table` is null. An ICD 2
driver keeps a tag in two slots of its own table, which must not be called.

# Safety

`table` must be null, or valid for reading `num_entries` function pointers.";

const FOR_EACH: &str = "\
Calls a macro of yours once, with every slot of the dispatch table in order.

Each slot comes as `fn name(parameter: Type, ..) -> Type;`, where a `void` function returns `()`.
A layer can wrap every function this way, with no code per function.

```
macro_rules! names {
    ($(fn $name:ident($($param:ident: $ty:ty),*) -> $ret:ty;)*) => {
        [$(stringify!($name)),*]
    };
}
let names = CRATE::for_each_slot!(names);
assert_eq!(names.len(), CRATE::cl_icd_dispatch::SLOTS);
```";

impl Emitter<'_> {
    pub(super) fn dispatch_table(&self, table: &TypeDef) -> TokenStream {
        let head = self.head(
            table,
            "The functions of a driver or a layer, in the loader's order.",
        );
        let name = ident(&table.name);
        let fields = self.ir.slots.iter().map(|slot| {
            let docs = doc(&provenance(&slot.origin));
            let (name, signature) = (ident(&slot.name), signature(&slot.signature));
            quote!(#docs pub #name: Option<unsafe extern "system" fn #signature>)
        });
        let count = Literal::usize_unsuffixed(self.ir.slots.len());
        let copy = doc(COPY);
        quote! {
            #head
            #[repr(C)]
            #[derive(Clone, Copy)]
            #[non_exhaustive]
            pub struct #name { #(#fields),* }

            impl #name {
                #[doc = " The table whose slots are all `None`. A driver starts from `icd::UNSUPPORTED` instead."]
                pub const EMPTY: Self = unsafe { core::mem::zeroed() };

                #[doc = " The number of slots. It grows with the headers."]
                pub const SLOTS: usize = #count;

                #copy
                #[inline]
                pub unsafe fn copy_from(table: *const Self, num_entries: usize) -> Self {
                    let mut copy = Self::EMPTY;
                    if !table.is_null() {
                        let slots = (&raw mut copy).cast::<*const c_void>();
                        unsafe { slots.copy_from_nonoverlapping(table.cast(), num_entries.min(Self::SLOTS)) };
                    }
                    copy
                }
            }

            impl Default for #name {
                #[inline]
                fn default() -> Self { Self::EMPTY }
            }
        }
    }

    /// As text, because prettyplease does not lay out the body of a macro.
    pub(super) fn for_each_slot(&self, crate_name: &str) -> String {
        let docs = FOR_EACH.replace("CRATE", &crate_name.replace('-', "_"));
        let docs: String = docs
            .lines()
            .map(|line| format!("{}\n", format!("/// {line}").trim_end()))
            .collect();
        let slots: String = self.ir.slots.iter().map(slot_line).collect();
        format!(
            "\n{docs}#[macro_export]\nmacro_rules! for_each_slot {{\n    ($($callback:tt)+) => {{\n        \
             $($callback)+! {{\n{slots}        }}\n    }};\n}}\n"
        )
    }
}

fn slot_line(slot: &Slot) -> String {
    format!(
        "            fn {}{};\n",
        ident(&slot.name),
        exported_signature(&slot.signature)
    )
}

fn exported_signature(signature: &Signature) -> String {
    let params = signature
        .params
        .iter()
        .map(|p| format!("{}: {}", ident(&p.name), exported_type(&p.ty)));
    let returns = match &signature.returns {
        Type::Void => "()".to_owned(),
        returns => exported_type(returns),
    };
    format!("({}) -> {returns}", params.collect::<Vec<_>>().join(", "))
}

/// A type that means the same in whichever crate the macro is expanded.
fn exported_type(ty: &Type) -> String {
    match ty {
        Type::Void | Type::Primitive(_) if ty.to_string().starts_with("c_") => {
            format!("::core::ffi::{ty}")
        }
        Type::Void | Type::Primitive(_) => ty.to_string(),
        Type::Named(name) => format!("$crate::{}", ident(name)),
        Type::ConstPointer(to) => format!("*const {}", exported_type(to)),
        Type::MutPointer(to) => format!("*mut {}", exported_type(to)),
        Type::Array(of, len) => format!("[{}; {len}]", exported_type(of)),
        Type::Function(function) => {
            let signature = exported_signature(function);
            format!(
                "::core::option::Option<unsafe extern \"system\" fn{}>",
                signature.trim_end_matches(" -> ()")
            )
        }
    }
}

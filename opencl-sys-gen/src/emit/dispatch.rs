//! The dispatch table, and what a layer needs around it.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::docs::{doc, doc_lines, provenance};
use super::emitter::Emitter;
use crate::ir::{Slot, Type, TypeDef};
use crate::rust::{ident, signature, spell_signature};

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
        let docs = String::from_iter(doc_lines(&docs).map(|line| format!("///{line}\n")));
        let slots: String = self.ir.slots.iter().map(slot_line).collect();
        format!(
            "\n{docs}#[macro_export]\nmacro_rules! for_each_slot {{\n    ($($callback:tt)+) => {{\n        \
             $($callback)+! {{\n{slots}        }}\n    }};\n}}\n"
        )
    }
}

fn slot_line(
    Slot {
        name, signature, ..
    }: &Slot,
) -> String {
    let unit = if signature.returns == Type::Void {
        " -> ()"
    } else {
        ""
    };
    let (name, signature) = (ident(name), spell_signature(signature, &full_path));
    format!("            fn {name}{signature}{unit};\n")
}

/// Makes a type mean the same in whichever crate the macro is expanded.
fn full_path(ty: &Type) -> &'static str {
    match ty {
        Type::Named(_) => "$crate::",
        Type::Function(_) => "::core::option::",
        _ if ty.to_string().starts_with("c_") => "::core::ffi::",
        _ => "",
    }
}

//! The module `icd`: the other side of the dispatch table.

use proc_macro2::TokenStream;
use quote::quote;

use super::docs::doc;
use super::emitter::Emitter;
use crate::ir::TypeKind;
use crate::rust::{ident, signature};

const UNSUPPORTED: &str = "\
The table whose every slot fails with `CL_INVALID_OPERATION`. A driver starts from it, since the loader
calls a slot without looking at it.

A function that returns an object gives null, and writes the status to its `errcode_ret`.";

impl Emitter<'_> {
    pub(super) fn icd(&self) -> TokenStream {
        let mut tables = self.ir.types.iter().filter(|ty| ty.kind == TypeKind::Table);
        let table = ident(&tables.next().expect("a valid IR has a table").name);
        let names = Vec::from_iter(self.ir.slots.iter().map(|slot| ident(&slot.name)));
        let stubs = self.ir.slots.iter().zip(&names).map(|(slot, name)| {
            let body = self.failure(
                &slot.signature,
                quote!(CL_INVALID_OPERATION),
                quote!(refuse),
            );
            let signature = signature(&slot.signature);
            quote!(pub unsafe extern "system" fn #name #signature { #body })
        });
        let docs = doc(UNSUPPORTED);
        quote! {
            #![doc = " What a driver or a layer needs to stand behind the dispatch table."]
            pub use opencl_rt_core::icd::{reply_info, reply_list, reply_text};

            #docs
            pub const UNSUPPORTED: crate::#table = crate::#table { #(#names: Some(stubs::#names)),* };

            #[allow(unused_braces, unused_variables)]
            mod stubs {
                use crate::*;

                unsafe fn refuse(errcode_ret: *mut cl_int) {
                    if !errcode_ret.is_null() {
                        unsafe { errcode_ret.write(CL_INVALID_OPERATION) };
                    }
                }
                #(#stubs)*
            }
        }
    }
}

//! What the expansions of `#[cl_api]` refer to, in this crate and in its users'.

pub use opencl_rt_core::marshal::{
    Address, Pod, args, call, callback, convert, entry, info, list, status,
};

pub use super::{Fault, Faults, check_header_name, split_options, with_fault};

pub fn code_name(code: cl_int) -> Option<&'static str> {
    Status::from_raw(code).name()
}

/// Checks that a platform has an extension in one of `versions`, and looks up its functions.
pub fn load_table<const N: usize>(
    platform: &Platform,
    extension: &'static str,
    versions: Option<[Version; 2]>,
    names: [&str; N],
) -> Result<[Address; N]> {
    call(extension, code_name, || {
        supported(platform, extension, versions)?;
        let mut table = [None; N];
        for (entry, name) in table.iter_mut().zip(names) {
            let name = CString::new(name).unwrap_or_default();
            *entry = extension_address(platform, &name)?;
        }
        Ok(table)
    })
}

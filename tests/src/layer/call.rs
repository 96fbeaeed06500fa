//! One call through the layer, with its arguments and its result as plain words.

use std::sync::OnceLock;

use opencl_rt_sys::cl_icd_dispatch;

/// The table below the layer.
pub(super) static NEXT: OnceLock<cl_icd_dispatch> = OnceLock::new();

/// A call on its way to the driver.
pub struct Call<'a> {
    /// The C name of the function.
    pub name: &'static str,
    /// Its result type, as Rust spells it.
    pub returns: &'static str,
    arguments: &'a [(&'static str, u64)],
    next: &'a dyn Fn() -> u64,
}

impl Call<'_> {
    /// The parameter of this name, if the function has one.
    pub fn get(&self, name: &str) -> Option<u64> {
        self.arguments
            .iter()
            .find(|argument| argument.0 == name)
            .map(|argument| argument.1)
    }

    /// The parameter of this name.
    pub fn arg(&self, name: &str) -> u64 {
        self.get(name)
            .unwrap_or_else(|| panic!("{} has no parameter {name}", self.name))
    }

    /// The first parameter.
    pub fn first(&self) -> u64 {
        self.arguments[0].1
    }

    /// The parameter of this name as a pointer; null if the function has none.
    pub fn pointer<T>(&self, name: &str) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.get(name).unwrap_or(0) as usize)
    }

    /// Writes through a pointer parameter, unless it is null or the function has none.
    ///
    /// # Safety
    /// The parameter must be an output of type `T`.
    pub unsafe fn write<T>(&self, name: &str, value: T) {
        let pointer = self.pointer::<T>(name);
        if !pointer.is_null() {
            // SAFETY: the caller vouches for the type.
            unsafe { pointer.write_unaligned(value) };
        }
    }

    /// Lets the driver answer.
    pub fn forward(&self) -> u64 {
        (self.next)()
    }

    /// Answers with an error, in whichever way this function reports one.
    pub fn fail(&self, code: i32) -> u64 {
        // SAFETY: `errcode_ret` is always a status.
        unsafe { self.write("errcode_ret", code) };
        if self.returns.ends_with("cl_int") {
            to_word(code)
        } else {
            0
        }
    }

    /// Answers an info query with these bytes, whatever their size should be.
    pub fn reply(&self, bytes: &[u8]) -> u64 {
        let value = self.pointer::<u8>("param_value");
        // SAFETY: every info query has these parameters, and the copy keeps to the stated size.
        unsafe {
            if !value.is_null() {
                value.copy_from(
                    bytes.as_ptr(),
                    bytes.len().min(self.arg("param_value_size") as usize),
                );
            }
            self.write("param_value_size_ret", bytes.len());
        }
        0
    }
}

/// Every parameter and result of OpenCL is a number or a pointer, or nothing.
fn to_word<T: Copy>(value: T) -> u64 {
    const { assert!(size_of::<T>() <= 8 && cfg!(target_endian = "little")) };
    let mut word = 0u64;
    // SAFETY: it fits, and has no padding.
    unsafe { (&raw mut word).cast::<T>().write(value) };
    word
}

macro_rules! wrap {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $result:ty;)*) => {
        /// Wraps each function that `next` has.
        pub(super) fn wrapped(next: &cl_icd_dispatch) -> cl_icd_dispatch {
            let mut table = cl_icd_dispatch::EMPTY;
            $(
                #[allow(non_snake_case, clippy::unused_unit)]
                unsafe extern "system" fn $name($($param: $type),*) -> $result {
                    let next = NEXT.get().and_then(|next| next.$name).expect("the slot was there");
                    let word = super::intercept(&Call {
                        name: stringify!($name),
                        returns: stringify!($result),
                        arguments: &[$((stringify!($param), to_word($param))),*],
                        // SAFETY: these are the caller's own arguments.
                        next: &|| to_word(unsafe { next($($param),*) }),
                    });
                    // SAFETY: the result is a number or a pointer, no larger than the word.
                    unsafe { std::mem::transmute_copy(&word) }
                }
                table.$name = next.$name.and(Some($name));
            )*
            table
        }
    };
}
opencl_rt_sys::for_each_slot!(wrap);

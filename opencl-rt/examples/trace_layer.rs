//! An OpenCL layer that prints every call of any program, with its status and duration.
//!
//! ```text
//! cargo build -p opencl-rt --example trace_layer
//! OPENCL_LAYERS=target/debug/examples/libtrace_layer.so clinfo
//! ```
//!
//! The layer has no code per function: `for_each_slot!` lists all that the headers declare.

use std::any::Any;
use std::ffi::c_void;
use std::io::Write;
use std::sync::OnceLock;
use std::time::Instant;

use opencl_rt::sys::api::Status;
use opencl_rt::sys::*;

/// The layer or driver below this one.
static NEXT: OnceLock<cl_icd_dispatch> = OnceLock::new();
static OURS: OnceLock<cl_icd_dispatch> = OnceLock::new();

/// Finds the parameter where a function writes its status. If that is null, it is lent `spare`.
fn errcode(params: &mut [(&str, &mut dyn Any)], spare: *mut cl_int) -> Option<*mut cl_int> {
    let (_, param) = params.iter_mut().find(|(name, _)| *name == "errcode_ret")?;
    let pointer = param.downcast_mut::<*mut cl_int>()?;
    if pointer.is_null() {
        *pointer = spare;
    }
    Some(*pointer)
}

fn report(name: &str, status: Option<cl_int>, start: Instant) {
    let took = start.elapsed();
    let status = status.map_or("-".into(), |code| format!("{:?}", Status::from_raw(code)));
    // One write, so that threads do not mix their lines. A closed stream is not the program's fault.
    let _ = std::io::stderr().write_all(format!("{name} {status} {took:?}\n").as_bytes());
}

macro_rules! trace {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $result:ty;)*) => {
        /// Wraps each function that `next` has.
        fn traced(next: &cl_icd_dispatch) -> cl_icd_dispatch {
            let mut table = cl_icd_dispatch::EMPTY;
            $(
                #[allow(non_snake_case, clippy::unused_unit)]
                unsafe extern "system" fn $name($(mut $param: $type),*) -> $result {
                    let mut spare = CL_SUCCESS;
                    let status = errcode(&mut [$((stringify!($param), &mut $param)),*], &raw mut spare);
                    let next = NEXT.get().and_then(|next| next.$name).expect("only filled slots are wrapped");
                    let start = Instant::now();
                    // SAFETY: the arguments are the caller's, and `status` is valid to write.
                    let (result, status) = unsafe { (next($($param),*), status.map(|status| *status)) };
                    let returned = (&result as &dyn Any).downcast_ref().copied();
                    report(stringify!($name), status.or(returned), start);
                    result
                }
                table.$name = next.$name.and(Some($name));
            )*
            table
        }
    };
}
for_each_slot!(trace);

/// Tells the loader which version of the layer interface this is.
///
/// # Safety
/// `value` must be null or have `size` bytes, and `size_ret` must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clGetLayerInfo(
    name: cl_layer_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        match name {
            CL_LAYER_API_VERSION => {
                icd::reply_info(&CL_LAYER_API_VERSION_100, size, value, size_ret)
            }
            CL_LAYER_NAME => icd::reply_text("trace", size, value, size_ret),
            _ => CL_INVALID_VALUE,
        }
    }
}

/// Takes the table below, and gives the loader ours.
///
/// # Safety
/// `next` must have `num_entries` slots, and the other two pointers must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clInitLayer(
    num_entries: cl_uint,
    next: *const cl_icd_dispatch,
    num_entries_ret: *mut cl_uint,
    table_ret: *mut *const cl_icd_dispatch,
) -> cl_int {
    if next.is_null() || num_entries_ret.is_null() || table_ret.is_null() {
        return CL_INVALID_VALUE;
    }
    // SAFETY: the caller vouches for all three pointers, and none is null.
    unsafe {
        // A second use in one chain would call itself.
        if NEXT
            .set(cl_icd_dispatch::copy_from(next, num_entries as usize))
            .is_err()
        {
            return CL_INVALID_OPERATION;
        }
        *table_ret = OURS.get_or_init(|| traced(NEXT.wait()));
        *num_entries_ret = num_entries.min(cl_icd_dispatch::SLOTS as cl_uint);
    }
    CL_SUCCESS
}

//! One snapshot of the expansion per pattern. Misuse is tested in `opencl-rt/tests/misuse.rs`.

use quote::quote;

fn pretty(tokens: syn::Result<impl quote::ToTokens>) -> String {
    prettyplease::unparse(&syn::parse2(tokens.unwrap().into_token_stream()).unwrap())
}

#[test]
fn kernels() {
    let options = quote!(file = "k.cl", includes = ["k.h"], generic(T: Float));
    let block = quote! {
        unsafe extern "C" {
            /// Sums in groups.
            #[range(div_ceil(n, 64) * 64)]
            #[group(64)]
            #[check(len(sums) >= div_ceil(n, 64), len(tile) == 64)]
            pub safe fn partialSums(#[len(x)] n: u32, x: &[T], sums: &mut [T], tile: Local<T>);

            #[c_name("new")]
            #[indirect]
            fn new(#[c_type("image2d_t")] image: &mut Image, how: &Sampler, pipe: &Pipe<i32>);
        }
    };
    insta::assert_snapshot!(pretty(crate::stages::cl_kernels(options, block)));
}

#[test]
fn union() {
    insta::assert_snapshot!(pretty(crate::stages::cl_type(quote! {
        #[repr(C)]
        #[members(pub number: f32, #[c_name("in")] in_: [cl_half; 2])]
        pub struct Bits { bytes: [u8; 4] }
    })));
}

macro_rules! patterns {
    ($($name:ident($($options:tt)*) { $($functions:tt)* })*) => {$(
        #[test]
        fn $name() {
            let block = quote!(unsafe extern "system" { $($functions)* });
            let text = pretty(crate::stages::cl_api(quote!(sys = sys, $($options)*), block));
            insta::assert_snapshot!(text.replace("sys::api::__private::", ""));
        }
    )*};
}

patterns! {
    library(raw = super) {
        #[statuses(CODES)]
        safe fn scale(#[from(&CommandQueue, by_pointer)] queue: *mut cl_command_queue) -> Status;
    }

    values() {
        pub safe fn clSetNDLevel(
            #[from(&Device)] device: cl_device_id,
            #[fixed(CL_TRUE)] blocking: cl_bool,
            #[from(MemFlags, with(CL_MEM_COPY_HOST_PTR))] flags: cl_mem_flags,
            level: cl_uint,
        ) -> cl_int;
    }
    arrays() {
        pub fn clMove(
            dims: cl_uint,
            #[array(usize, len = dims, optional)] offset: *const usize,
            #[array(usize, len = dims)] global: *const usize,
            #[array(usize, len = dims, out)] local: *mut usize,
            size: usize,
            #[array(usize, len = size, untyped, bytes)] input: *const c_void,
        ) -> cl_int;
    }
    host_memory() {
        #[check(fits(size))]
        #[before(let size = size.min(8);)]
        #[after(copied())]
        #[on_error(drained(error))]
        pub safe fn clRead(size: usize, #[host(len = size, out)] ptr: *mut c_void) -> cl_int;

        #[name(read_non_blocking)]
        pub fn clRead(size: usize, #[host(len = size, out, raw)] ptr: *mut c_void) -> cl_int;
    }
    text() {
        pub fn clCompile(
            #[text] options: *const c_char,
            count: cl_uint,
            #[texts(len = count)] names: *mut *const c_char,
            #[texts(len = count, sizes = lengths)] sources: *mut *const c_char,
            lengths: *const usize,
            #[blobs(len = count, sizes = sizes)] binaries: *mut *const u8,
            sizes: *const usize,
        );
    }
    results() {
        #[returns(Program, even_on_error)]
        pub safe fn clLink(
            #[out(usize)] pitch: *mut usize,
            #[out(Event, optional)] event: *mut cl_event,
            #[errcode] errcode_ret: *mut cl_int,
        ) -> cl_program;
    }
    list() {
        pub safe fn clGetKernels(
            num_entries: cl_uint,
            #[list(Kernel, capacity = num_entries, found = found, owned)] kernels: *mut cl_kernel,
            found: *mut cl_uint,
        ) -> cl_int;
    }
    info() {
        pub safe fn clGetInfo(
            name: cl_device_info,
            size: usize,
            #[info(DeviceInfo, key = name, size = size, size_ret = size_ret)] value: *mut c_void,
            size_ret: *mut usize,
        ) -> cl_int;
    }
    callbacks() {
        pub fn clWhenDone(
            #[callback(FnOnce(i32), data = user_data, args(status))]
            notify: Option<unsafe extern "system" fn(status: cl_int, user_data: *mut c_void)>,
            user_data: *mut c_void,
        ) -> cl_int;

        pub safe fn clOnEach(
            #[callback(Fn(), data = user_data, optional)]
            notify: Option<unsafe extern "system" fn(user_data: *mut c_void)>,
            user_data: *mut c_void,
        ) -> cl_int;
    }
    native() {
        pub fn clRun(
            #[native(block = args, size = size, objects = list, locations = places)]
            function: Option<unsafe extern "system" fn(*mut c_void)>,
            args: *mut c_void,
            size: usize,
            count: cl_uint,
            #[array(Mem, len = count)] list: *const cl_mem,
            places: *mut *const c_void,
        ) -> cl_int;
    }
    table(table = Acme, extension = "cl_acme_ping", versions = ("0.9.0", "1.0.0")) {
        pub fn clPingACME(level: cl_uint) -> cl_int;
    }
}

#[test]
fn only_a_generated_block_without_a_format_is_checked_as_format_1() {
    let is_checked = |code: syn::Result<String>, command: &str| {
        let code = code.unwrap().replace(' ', "");
        assert_eq!(
            code.contains("check_format"),
            code.contains(&format!("({command},1)"))
        );
        code.contains("check_format")
    };
    let kernels = |options| {
        crate::stages::cl_kernels(
            options,
            quote!(
                extern "C" {}
            ),
        )
        .map(|code| code.to_string())
    };
    let refusal = kernels(quote!(file = "a.cl", words = [])).unwrap_err();
    assert!(
        refusal
            .to_string()
            .contains("run `opencl-sys-gen kernels` again")
    );
    let api = |options| {
        crate::stages::cl_api(
            options,
            quote!(
                extern "system" {}
            ),
        )
        .map(|code| code.to_string())
    };
    assert!(is_checked(api(quote!(sys = __sys)), "extend"));
    assert!(!is_checked(api(quote!(sys = opencl_rt::sys)), "extend"));
}

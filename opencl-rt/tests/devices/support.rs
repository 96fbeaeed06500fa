//! What the tests share.

use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

pub use opencl_rt::sys::api::__private::Fault;
use opencl_rt::sys::api::{self, __private::Faults};
use opencl_rt::{Capability, Context, ContextBuilder, Device, FastPath, Kernel, Program, Queue};

pub type Outcome = Result<(), Box<dyn std::error::Error>>;

pub static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::best().unwrap());
pub static CONTEXT: LazyLock<Context> = LazyLock::new(|| builder().build().unwrap());
pub const SOURCE: &str = include_str!("kernels.cl");
static PROGRAM: LazyLock<Program> = LazyLock::new(|| CONTEXT.program(SOURCE).build().unwrap());

/// A context's builder whose cache is never the user's, even when cargo does not run the tests.
pub fn builder() -> ContextBuilder {
    let builder = Context::builder(std::slice::from_ref(&DEVICE));
    match std::env::var_os("OPENCL_RT_CACHE_DIR") {
        Some(_) => builder,
        None => builder.cache_dir(concat!(env!("CARGO_TARGET_TMPDIR"), "/program-cache")),
    }
}

/// A new context that stages every transfer of eight bytes or more.
pub fn staging_context() -> Context {
    let builder = builder().fast_path(FastPath::Staging, true);
    builder.staging_threshold(1).build().unwrap()
}

pub fn queue() -> Queue {
    CONTEXT.queue().unwrap()
}

pub fn kernel(name: &str) -> Kernel {
    PROGRAM.kernel(name).unwrap()
}

pub fn driver_is(name: &str) -> bool {
    DEVICE.platform().unwrap().name().unwrap().contains(name)
}

pub fn has_fault(fault: Fault) -> bool {
    let raw = DEVICE.platform().unwrap().as_raw();
    let mut platforms = api::get_platform_ids().unwrap().into_iter();
    let platform = platforms.find(|platform| platform.as_raw() == raw).unwrap();
    Faults::of(&platform).unwrap().has(fault)
}

/// Whether a queue or a command costs so much that long loops must be shortened.
pub fn is_slow() -> bool {
    driver_is("rusticl") || is_remote()
}

pub fn lacks_times() -> bool {
    let lacks = has_fault(Fault::MakesUpProfilingTimes);
    if lacks {
        skip("the driver does not time commands");
    }
    lacks
}

/// Whether the device is on the other side of a `pocld`.
pub fn is_remote() -> bool {
    has_fault(Fault::CompilesElsewhere)
}

/// Says that the test, or the rest of it, is skipped. Writes past the harness's capture.
pub fn skip(why: &str) {
    let test = std::thread::current();
    let line = format!("skipped {}: {why}\n", test.name().unwrap_or("a test"));
    // One write, so that the driver's own output cannot split the line.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

pub fn lacks(capability: Capability) -> bool {
    let lacks = !DEVICE.supports(capability).unwrap();
    if lacks {
        skip(&format!("the device lacks {capability}"));
    }
    lacks
}

pub fn skips_under_wine(why: &str) -> bool {
    let is_wine = cfg!(windows) && std::env::var_os("WINECONFIGDIR").is_some();
    if is_wine {
        skip(why);
    }
    is_wine
}

/// Whether a process of [`again`] cannot use relative paths in a temporary folder.
pub fn lacks_temporary_working_folder() -> bool {
    skips_under_wine("under Wine, the temporary folder is a network share")
}

/// Whether `compile` and `link` cannot work.
pub fn lacks_linker() -> bool {
    skips_under_wine("Wine lacks clCompileProgram")
}

/// Whether the loader and the driver miss the variables that are set for a process of [`again`].
pub fn driver_misses_variables() -> bool {
    skips_under_wine("Wine passes no variable on to the driver")
}

/// Whether the compiler cannot be left to read includes.
pub fn lacks_files() -> bool {
    if is_remote() {
        skip("the daemon cannot read this machine's files");
    }
    is_remote()
}

const ROLE: &str = "RUNTIME_TEST_ROLE";

/// What [`again`] passed, in the process that it started.
pub fn role() -> Option<String> {
    std::env::var(ROLE).ok()
}

/// Runs the current test in a process of its own, in which [`role`] is set.
pub fn again(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let test = std::thread::current();
    command
        .args(["--exact", test.name().unwrap(), "--nocapture"])
        .env(
            "OPENCL_RT_DEVICE",
            DEVICE.platform().unwrap().name().unwrap(),
        )
        .env(ROLE, role);
    command
}

#[track_caller]
pub fn passes(command: &mut Command) {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && text.contains("1 passed"),
        "{text}"
    );
}

/// Asserts that a call fails with this variant, and with these words in its text.
macro_rules! refused {
    ($call:expr, $variant:ident $(, $word:expr)* $(,)?) => {
        match $call {
            Err(error @ opencl_rt::Error::$variant { .. }) => {
                assert_eq!(format!("{error:?}"), error.to_string());
                $(assert!(error.to_string().contains($word), "no `{}` in: {error}", $word);)*
            }
            Err(error) => panic!("expected {}, got: {error}", stringify!($variant)),
            Ok(_) => panic!("expected {}, got success", stringify!($variant)),
        }
    };
}

pub(crate) use refused;

/// Declares a `Pod` struct. The caller leaves no padding.
macro_rules! pod {
    ($(#[$attribute:meta])* struct $name:ident($($field:ty),*);) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(C)]
        $(#[$attribute])*
        struct $name($($field),*);
        const _: () = assert!(size_of::<$name>() == 0 $(+ size_of::<$field>())*);
        // SAFETY: the fields are numbers.
        unsafe impl opencl_rt::Zeroable for $name {}
        // SAFETY: the fields are numbers, and the assertion rules out padding.
        unsafe impl opencl_rt::Pod for $name {}
    };
}

pub(crate) use pod;

/// `-Werror`, except on NVIDIA, where it would hold for the other tests' builds too.
pub fn strict_option() -> &'static str {
    if driver_is("NVIDIA") {
        "-DLENIENT"
    } else {
        "-Werror"
    }
}

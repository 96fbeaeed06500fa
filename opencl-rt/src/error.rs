//! The one error type.

use std::fmt;
use std::io;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::sys::{self, api};

/// The result of a call into the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Declares the enum and its `Display`. Each variant is followed by its message, as the arguments of
/// `write!`, which can name its fields.
macro_rules! errors {
    ($(#[$attr:meta])* pub enum Error {$(
        $(#[$doc:meta])* $variant:ident {
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        } => $($message:expr),+;
    )*}) => {
        $(#[$attr])*
        pub enum Error {$(
            $(#[$doc])*
            #[non_exhaustive]
            $variant { $($(#[$field_doc])* $field: $type,)* },
        )*}

        impl fmt::Display for Error {
            #[allow(unused_variables, reason = "a message need not name every field")]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant { $($field),* } => write!(f, $($message),+),)*
                }
            }
        }
    };
}

errors! {
    /// Why a call failed.
    ///
    /// `call` is the runtime's method, such as `Queue::read`. The `Debug` form is the same text as the
    /// `Display` form, and both include the cause. Match on variants and numbers; the wording may change.
    ///
    /// ```
    /// use opencl_rt::{Context, Device, Error};
    ///
    /// let queue = Context::new(&Device::best()?)?.queue()?;
    /// let buffer = queue.zeros::<f32>(8)?;
    /// match buffer.slice(4..12) {
    ///     Err(Error::OutOfRange { range, len, .. }) => assert_eq!((range, len), (4..12, 8)),
    ///     other => panic!("{other:?}"),
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    #[non_exhaustive]
    pub enum Error {
        /// The machine has no OpenCL library, no platform, or no device that fits.
        NoDevice {
            /// What is missing, and what to install or which devices exist.
            reason: String,
        } => "no OpenCL device: {reason}";
        /// The device lacks a feature.
        Unsupported {
            /// The method that was called.
            call: &'static str,
            /// The device's name.
            device: String,
            /// What it lacks.
            feature: String,
        } => "{call}: the device `{device}` does not support {feature}";
        /// A program did not compile or link.
        Build {
            /// The compiler's messages.
            log: String,
            /// The driver's error.
            cause: api::Error,
        } => "{} failed with {} ({}):\n{log}",
            cause.function(),
            cause.code_name().unwrap_or("an unknown status"),
            cause.code();
        /// The program has no kernel of this name.
        UnknownKernel {
            /// The name that was asked for.
            name: String,
            /// The names that exist.
            available: Vec<String>,
        } => "no kernel `{name}`: the program has {}", kernel_list(available);
        /// The device's compiler sees a kernel or a struct otherwise than the
        /// [declarations](crate::cl_kernels) in Rust do.
        DeclarationMismatch {
            /// The kernels' source file.
            file: String,
            /// The first difference.
            reason: String,
        } => "{file}: {reason}. Regenerate the declarations, or correct them";
        /// A launch has too many or too few arguments.
        ArgumentCount {
            /// The kernel's name.
            kernel: String,
            /// How many it takes.
            expected: usize,
            /// How many it was given.
            given: usize,
        } => "kernel `{kernel}` takes {expected} argument{}, but got {given}",
            if *expected == 1 { "" } else { "s" };
        /// An argument does not fit the kernel's parameter.
        ArgumentType {
            /// The kernel's name.
            kernel: String,
            /// The argument's position, from 0.
            index: usize,
            /// The parameter as OpenCL C declares it, with its name.
            expected: String,
            /// The Rust type that was given.
            given: String,
        } => "kernel `{kernel}`: argument {index} is `{expected}`, but got {given}{}",
            cast_advice(expected, given);
        /// A launch's sizes, or its local memory, do not fit the kernel or the device.
        WorkSize {
            /// The kernel's name.
            kernel: String,
            /// The sizes and the limit.
            reason: String,
        } => "kernel `{kernel}`: {reason}";
        /// A range is reversed or passes the end.
        OutOfRange {
            /// The method that was called.
            call: &'static str,
            /// The range, in elements.
            range: Range<usize>,
            /// The length that it must lie within.
            len: usize,
        } => "{call}: the range {range:?} does not lie within the length {len}";
        /// A checked kernel has tried an access outside its memory, a misaligned one, or a write to what
        /// is `const`. The access was skipped, and the launch counts as a failed command.
        OutOfBounds {
            /// The kernel's name.
            kernel: &'static str,
            /// The name of the file that has the access.
            file: &'static str,
            /// Its line there.
            line: u32,
            /// The name of the argument or the variable.
            name: &'static str,
            /// The index, in that one's own elements, or the coordinate in an image.
            index: i64,
            /// How many it has.
            len: u64,
            /// What the kernel did.
            reason: String,
        } => "{file}:{line}: `{kernel}` {reason}";
        /// The two sides of a transfer differ in length.
        LengthMismatch {
            /// The method that was called.
            call: &'static str,
            /// The number of elements in the source.
            source: usize,
            /// The number of elements in the destination.
            destination: usize,
        } => "{call}: the source has {source} elements, but the destination has {destination}";
        /// An object belongs to another context.
        WrongContext {
            /// The method that was called.
            call: &'static str,
            /// The object.
            object: String,
        } => "{call}: {object} belongs to another context";
        /// The memory is mapped to the host, is lent to a closure, or belongs to OpenGL at present.
        InUse {
            /// The method that was called.
            call: &'static str,
            /// The memory, and who holds it.
            reason: String,
        } => "{call}: {reason}";
        /// An input is wrong in a way that no other variant covers.
        InvalidInput {
            /// The method that was called.
            call: &'static str,
            /// What is wrong.
            reason: String,
        } => "{call}: {reason}";
        /// The device or the host has too little memory.
        OutOfMemory {
            /// The method that was called.
            call: &'static str,
            /// What it worked on.
            object: String,
            /// The driver's error, if the request got that far.
            cause: Option<api::Error>,
        } => "{call}: out of memory for {object}{}",
            cause.as_ref().map_or(String::new(), |cause| format!(": {cause}"));
        /// A command, or something that it waited for, failed after it was enqueued.
        CommandFailed {
            /// The method that noticed.
            call: &'static str,
            /// What failed, and its status.
            reason: String,
        } => "{call}: {reason}";
        /// A file could not be read or made.
        Io {
            /// The file.
            path: PathBuf,
            /// The system's error.
            cause: io::Error,
        } => "{}: {cause}", path.display();
        /// The driver refused a call for any other reason.
        Driver {
            /// The method that was called.
            call: &'static str,
            /// What it worked on.
            object: String,
            /// The OpenCL function and its status.
            cause: api::Error,
        } => "{call} on {object}: {cause}";
    }
}

fn kernel_list(names: &[String]) -> String {
    match names {
        [] => "no kernels".into(),
        _ => format!("`{}`", names.join("`, `")),
    }
}

fn cast_advice(expected: &str, given: &str) -> &'static str {
    match given.starts_with("`Buffer<") && expected.contains('*') {
        true => "; if its bytes are meant, `cast` the buffer",
        false => "",
    }
}

/// Why a command failed after it was enqueued: a `CommandFailed` or an `OutOfBounds`, which every later
/// call that depends on the command gets a copy of.
#[derive(Clone)]
pub(crate) struct Failure(Arc<AssertUnwindSafe<Error>>);

impl Failure {
    pub(crate) fn new(reason: String) -> Self {
        Error::CommandFailed { call: "", reason }.into()
    }

    /// The error for `call`. `prefix` comes before the reason of a `CommandFailed`.
    #[cold]
    pub(crate) fn to_error(&self, call: &'static str, prefix: &str) -> Error {
        let reason = match &**self.0 {
            &Error::OutOfBounds {
                kernel,
                file,
                line,
                name,
                index,
                len,
                ref reason,
            } => {
                let reason = reason.clone();
                return Error::OutOfBounds {
                    kernel,
                    file,
                    line,
                    name,
                    index,
                    len,
                    reason,
                };
            }
            Error::CommandFailed { reason, .. } => format!("{prefix}{reason}"),
            other => format!("{prefix}{other}"),
        };
        Error::CommandFailed { call, reason }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(Arc::new(AssertUnwindSafe(error)))
    }
}

impl Error {
    /// The OpenCL status behind this error, to compare with [`sys::CL_OUT_OF_RESOURCES`] and its
    /// kin. `None` if the runtime found the fault itself.
    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Build { cause, .. } | Self::Driver { cause, .. } => Some(cause.code()),
            Self::OutOfMemory { cause, .. } => cause.as_ref().map(api::Error::code),
            _ => None,
        }
    }

    #[cold]
    pub(crate) fn driver(call: &'static str, object: &dyn fmt::Display, cause: api::Error) -> Self {
        let object = object.to_string();
        match cause.code() {
            sys::CL_OUT_OF_HOST_MEMORY
            | sys::CL_MEM_OBJECT_ALLOCATION_FAILURE
            | sys::CL_INVALID_BUFFER_SIZE => Self::OutOfMemory {
                call,
                object,
                cause: Some(cause),
            },
            sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Self::CommandFailed {
                call,
                reason: format!("{object}: {cause}"),
            },
            _ => Self::Driver {
                call,
                object,
                cause,
            },
        }
    }

    pub(crate) fn invalid(call: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidInput {
            call,
            reason: reason.into(),
        }
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.into();
        |cause| Self::Io { path, cause }
    }

    #[cold]
    pub(crate) fn too_large(call: &'static str, len: usize, element: usize) -> Self {
        let object = format!("{len} elements of {element} bytes");
        Self::OutOfMemory {
            call,
            object,
            cause: None,
        }
    }

    #[inline]
    pub(crate) fn same_len(call: &'static str, source: usize, destination: usize) -> Result<()> {
        if source == destination {
            return Ok(());
        }
        Err(Self::LengthMismatch {
            call,
            source,
            destination,
        })
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Lets `?` work on calls into [`sys::api`].
impl From<api::Error> for Error {
    fn from(cause: api::Error) -> Self {
        Self::driver("sys::api", &"a raw object", cause)
    }
}

/// Adds the runtime's method and its object to a driver's error.
pub(crate) trait During<T> {
    fn during(self, call: &'static str, object: &dyn fmt::Display) -> Result<T>;
}

impl<T> During<T> for api::Result<T> {
    #[inline]
    fn during(self, call: &'static str, object: &dyn fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::driver(call, object, cause))
    }
}

/// Refuses the null handle that a failed C call leaves behind.
pub(crate) fn non_null<T>(call: &'static str, raw: *mut T) -> Result<*mut T> {
    if raw.is_null() {
        return Err(Error::invalid(call, "the handle is null"));
    }
    Ok(raw)
}

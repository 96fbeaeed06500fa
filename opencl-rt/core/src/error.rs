use std::fmt;

use crate::marshal::StatusText;

pub(crate) const OUT_OF_HOST_MEMORY: i32 = -6;
pub(crate) const INVALID_VALUE: i32 = -30;
pub(crate) const INVALID_OPERATION: i32 = -59;
const PLATFORM_NOT_FOUND: i32 = -1001;

const NO_PLATFORM: &str = "no OpenCL platform was found; install your GPU's OpenCL driver, or PoCL \
    to run on the CPU (on Debian and Ubuntu, the package pocl-opencl-icd)";

/// The result of a call in the slice form.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A call that the driver, or a guard in front of it, refused.
///
/// The message names the function and the code. It goes on with the guard's reason, or with what the
/// driver's code usually means. `Debug` prints the same text, since that is the form `main` shows.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Fields>);

#[derive(Clone, PartialEq, Eq)]
struct Fields {
    function: &'static str,
    code: i32,
    code_name: Option<&'static str>,
    /// A guard or the loader has said why, which is more exact than what the code usually means.
    is_explained: bool,
    /// A C function returned the code, and no guard chose it.
    is_status: bool,
    meaning: Option<&'static str>,
    detail: Option<String>,
}

impl Error {
    /// An error with an OpenCL status code and an explanation, as a guard of your own returns it.
    /// `#[cl_api]` adds the names of the function and the code.
    #[cold]
    pub fn new(code: i32, detail: impl Into<String>) -> Self {
        let mut error = Self::from_code(code).with_detail(detail);
        error.0.is_explained = true;
        error.0.is_status = false;
        error
    }

    #[cold]
    pub(crate) fn from_code(code: i32) -> Self {
        let detail = (code == PLATFORM_NOT_FOUND).then(|| {
            crate::library::load_error()
                .unwrap_or(NO_PLATFORM)
                .to_owned()
        });
        Self(Box::new(Fields {
            function: "",
            code,
            code_name: None,
            is_explained: detail.is_some(),
            is_status: true,
            meaning: None,
            detail,
        }))
    }

    /// The driver reported success, but its answer cannot be right.
    #[cold]
    pub(crate) fn odd_reply(detail: impl Into<String>) -> Self {
        Self::new(INVALID_OPERATION, detail)
    }

    #[cold]
    pub(crate) fn named(mut self, function: &'static str, text: StatusText) -> Self {
        self.0.function = function;
        self.0.code_name = text.name;
        self.0.meaning = text.meaning.filter(|_| !self.0.is_explained);
        self
    }

    /// Whether this is a C function's status that has yet to be [`named`](Self::named).
    pub(crate) fn is_unnamed_status(&self) -> bool {
        self.0.is_status && self.0.function.is_empty()
    }

    /// Drops what was said of a status in the belief that it is OpenCL's.
    pub(crate) fn into_foreign(mut self) -> Self {
        if std::mem::take(&mut self.0.is_explained) {
            self.0.detail = None;
        }
        self
    }

    /// Adds to the explanation.
    #[must_use]
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(match self.0.detail.take() {
            Some(earlier) => format!("{earlier}; {}", detail.into()),
            None => detail.into(),
        });
        self
    }

    /// The C name of the function that failed.
    pub fn function(&self) -> &'static str {
        self.0.function
    }

    /// The status code, to compare with the `CL_*` constants. A guard uses the code that the
    /// specification gives the mistake, and an impossible reply is `CL_INVALID_OPERATION`.
    pub fn code(&self) -> i32 {
        self.0.code
    }

    /// The code's C name, unless the bindings do not know it.
    pub fn code_name(&self) -> Option<&'static str> {
        self.0.code_name
    }

    /// What else is known: why a guard refused, a build log, or what to install.
    pub fn detail(&self) -> Option<&str> {
        self.0.detail.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fields {
            function,
            code,
            code_name,
            meaning,
            detail,
            ..
        } = &*self.0;
        if !function.is_empty() {
            write!(f, "{function} failed with ")?;
        }
        match code_name {
            Some(name) => write!(f, "{name} ({code})")?,
            None => write!(f, "status {code}")?,
        }
        match (meaning, detail) {
            (Some(meaning), Some(detail)) => write!(f, ": {meaning}; {detail}"),
            (Some(meaning), None) => write!(f, ": {meaning}"),
            (None, Some(detail)) => write!(f, ": {detail}"),
            (None, None) => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

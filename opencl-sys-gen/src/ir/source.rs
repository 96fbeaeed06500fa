//! What the declarations and the code of kernels both speak of: places and numbers.

use std::fmt;
use std::path::Path;

use crate::error::Error;

#[derive(Clone)]
pub(crate) struct Place {
    pub file: String,
    pub line: usize,
}

/// A built-in scalar or vector.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Number {
    /// Such as `uint`.
    pub scalar: &'static str,
    pub scalar_size: u64,
    pub lanes: u64,
}

impl Place {
    /// Without the folder, which differs between machines.
    pub fn file_name(&self) -> String {
        let name = Path::new(&self.file).file_name().unwrap_or_default();
        name.to_string_lossy().into()
    }

    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error::new(format!("{self}: {cause}"))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Number {
    pub fn is_integer(self) -> bool {
        self.lanes == 1 && !self.is_float()
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, "half" | "float" | "double")
    }

    /// Whether it is made of signed integers.
    pub fn is_signed(self) -> bool {
        matches!(self.scalar, "char" | "short" | "int" | "long")
    }

    /// A vector of three takes the room of four.
    pub fn size(self) -> u64 {
        self.scalar_size * self.lanes.next_power_of_two()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => f.write_str(self.scalar),
            lanes => write!(f, "{}{lanes}", self.scalar),
        }
    }
}

//! Status codes that the base bindings do not know, or know by another name.

use super::StatusText;
use crate::{Error, Result};

/// Khronos hands out the codes from here down to extensions. A library uses them as it likes.
const FIRST_OF_EXTENSIONS: i32 = -1000;

/// Each code with its C name and what it usually means, which may be empty.
type Codes = &'static [(i32, &'static str, &'static str)];

/// The argument of the word `statuses`.
#[derive(Clone, Copy)]
pub struct Statuses {
    codes: Codes,
    knows_extensions: bool,
}

impl Statuses {
    /// Any other code is OpenCL's.
    pub const fn of_extension(codes: Codes) -> Self {
        Self {
            codes,
            knows_extensions: true,
        }
    }

    /// Any other code is one of core OpenCL that the library has passed on, or has no name.
    pub const fn of_library(codes: Codes) -> Self {
        Self {
            codes,
            knows_extensions: false,
        }
    }

    /// The code of a status whose C type is signed or unsigned.
    #[inline]
    pub fn code(status: impl Into<i64>) -> i32 {
        status.into() as i32
    }

    /// As [`call`](super::call). A guard's code is always OpenCL's, whose text `base` gives.
    #[inline]
    pub fn call<T>(
        self,
        function: &'static str,
        base: fn(i32) -> StatusText,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        body().map_err(|error| self.name(error, function, base))
    }

    #[cold]
    fn name(self, error: Error, function: &'static str, base: fn(i32) -> StatusText) -> Error {
        let row = self.codes.iter().find(|row| row.0 == error.code());
        let is_opencls = self.knows_extensions || error.code() > FIRST_OF_EXTENSIONS;
        if !error.is_unnamed_status() || row.is_none() && is_opencls {
            let text = base(error.code());
            return error.named(function, text);
        }
        let text = StatusText {
            name: row.map(|row| row.1),
            meaning: row.map(|row| row.2).filter(|meaning| !meaning.is_empty()),
        };
        error.into_foreign().named(function, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::marshal::status;

    #[test]
    fn only_the_functions_own_status_gets_the_own_name() {
        const CODES: Codes = &[(-30, "OWN_30", ""), (-1001, "OWN_1001", "it is so")];
        let text = |statuses: Statuses, outcome: Result<()>| {
            let base = |_| StatusText::new(Some("CL"), None);
            let error = statuses.call("f", base, || outcome).unwrap_err();
            error.to_string().replace("f failed with ", "")
        };
        let library = Statuses::of_library(CODES);
        assert_eq!(text(library, status(-30)), "OWN_30 (-30)");
        assert_eq!(text(library, status(-1001)), "OWN_1001 (-1001): it is so");
        assert_eq!(text(library, Err(Error::new(-30, "why"))), "CL (-30): why");
        assert_eq!(text(library, status(-34)), "CL (-34)");
        assert_eq!(text(library, status(-1008)), "status -1008");
        assert_eq!(
            text(Statuses::of_extension(CODES), status(-1008)),
            "CL (-1008)"
        );
    }
}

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
    own: Codes,
    knows_extensions: bool,
}

impl Statuses {
    /// Any other code is OpenCL's.
    pub const fn of_extension(own: Codes) -> Self {
        Self {
            own,
            knows_extensions: true,
        }
    }

    /// Any other code is one of core OpenCL that the library has passed on, or has no name.
    pub const fn of_library(own: Codes) -> Self {
        Self {
            own,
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
    pub fn call<T, Text: Into<StatusText>>(
        self,
        function: &'static str,
        base: fn(i32) -> Text,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        body().map_err(|error| {
            let text = base(error.code()).into();
            self.name(error, function, text)
        })
    }

    #[cold]
    fn name(self, error: Error, function: &'static str, base: StatusText) -> Error {
        let own = self.own.iter().find(|own| own.0 == error.code());
        let is_opencls = self.knows_extensions || error.code() > FIRST_OF_EXTENSIONS;
        if !error.is_unnamed_status() || own.is_none() && is_opencls {
            return error.named(function, base);
        }
        let text = StatusText {
            name: own.map(|own| own.1),
            meaning: own.map(|own| own.2).filter(|meaning| !meaning.is_empty()),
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
            let error = statuses.call("f", |_| Some("CL"), || outcome).unwrap_err();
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

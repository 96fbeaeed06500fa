//! An OpenCL version.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Version {
    pub major: u8,
    pub minor: u8,
}

impl Version {
    /// The value of `CL_TARGET_OPENCL_VERSION` that selects it.
    pub fn target(self) -> u32 {
        u32::from(self.major) * 100 + u32::from(self.minor) * 10
    }

    /// Reads `1_2`, as it stands in the headers' macro names.
    pub fn from_macro_part(text: &str) -> Option<Self> {
        text.replacen('_', ".", 1).try_into().ok()
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.split_once('.');
        let numbers = parts.and_then(|(a, b)| Some((a.parse().ok()?, b.parse().ok()?)));
        let (major, minor) = numbers.ok_or_else(|| format!("`{text}` is no version like 1.2"))?;
        Ok(Self { major, minor })
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

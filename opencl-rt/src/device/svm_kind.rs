//! The kinds of shared virtual memory.

use crate::sys::api::{DeviceSvmCapabilities as Needs, SvmMemFlags};

/// How closely the host and the device share an [`Svm`](crate::Svm).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SvmKind {
    /// The two agree on addresses, and a map may copy.
    Coarse,
    /// The two see the same bytes, and a map only waits.
    Fine,
    /// As `Fine`, and atomics work between the host and a running kernel.
    Atomic,
}

impl SvmKind {
    pub(super) fn needs(self) -> Needs {
        match self {
            Self::Coarse => Needs::COARSE_GRAIN_BUFFER,
            Self::Fine => Needs::FINE_GRAIN_BUFFER,
            Self::Atomic => Needs::FINE_GRAIN_BUFFER | Needs::ATOMICS,
        }
    }

    pub(crate) fn flags(self) -> SvmMemFlags {
        SvmMemFlags::READ_WRITE
            | match self {
                Self::Coarse => SvmMemFlags::empty(),
                Self::Fine => SvmMemFlags::SVM_FINE_GRAIN_BUFFER,
                Self::Atomic => SvmMemFlags::SVM_FINE_GRAIN_BUFFER | SvmMemFlags::SVM_ATOMICS,
            }
    }
}

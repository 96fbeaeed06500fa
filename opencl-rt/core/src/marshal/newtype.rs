//! Flags and enumerations, as newtypes that keep the bits and values they do not know.

use std::fmt;

pub use bitflags::{Flag, Flags};

/// Writes the names of the set flags, and any others in hexadecimal.
pub fn write_flags<F>(flags: &F, f: &mut fmt::Formatter<'_>) -> fmt::Result
where
    F: Flags<Bits: bitflags::parser::WriteHex>,
{
    match F::FLAGS
        .iter()
        .find(|flag| flag.value().bits() == flags.bits())
    {
        Some(exact) => f.write_str(exact.name()),
        None if flags.is_empty() => f.write_str("(none)"),
        None => bitflags::parser::to_writer(flags, f),
    }
}

/// What flags and enumerations have in common.
#[doc(hidden)]
#[macro_export]
macro_rules! __newtype {
    ($(#[$attr:meta])* $name:ident($raw:ty); $($(#[$cfg:meta])? $member:ident = $value:ident,)*) => {
        $(#[$attr])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name($raw);

        impl $name {
            $(
                #[doc = concat!("[`", stringify!($value), "`]")]
                $(#[$cfg])?
                pub const $member: Self = Self($value as _);
            )*

            /// Wraps a C value, known or not.
            #[inline]
            pub const fn from_raw(raw: $raw) -> Self {
                Self(raw)
            }

            /// The C value.
            #[inline]
            pub const fn as_raw(self) -> $raw {
                self.0
            }
        }

        $crate::marshal::convert::plain!(unsafe impl for $name as $raw);
    };
}

/// Declares an enumeration.
#[doc(hidden)]
#[macro_export]
macro_rules! __enumeration {
    ($(#[$attr:meta])* pub struct $name:ident($raw:ty); $($(#[$cfg:meta])? $member:ident = $value:ident,)*) => {
        $crate::__newtype!($(#[$attr])* $name($raw); $($(#[$cfg])? $member = $value,)*);

        impl $name {
            /// The name of the value's C constant, unless the bindings do not know it.
            #[inline]
            pub fn name(self) -> Option<&'static str> {
                const NAMES: &[($name, &str)] = &[$($(#[$cfg])? ($name::$member, stringify!($value)),)*];
                NAMES.iter().find(|(value, _)| *value == self).map(|(_, name)| *name)
            }
        }

        impl ::std::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                match self.name() {
                    Some(name) => f.write_str(name),
                    None => f.debug_tuple(stringify!($name)).field(&self.0).finish(),
                }
            }
        }
    };
}
pub use __enumeration as enumeration;

/// Declares flags. The whole `bitflags!` macro, for every type, would double the time to build
/// the bindings, so this has the common operations and implements the trait that has the rest.
#[doc(hidden)]
#[macro_export]
macro_rules! __flags {
    ($(#[$attr:meta])* pub struct $name:ident($raw:ty); $($(#[$cfg:meta])? $member:ident = $value:ident,)*) => {
        $crate::__newtype!($(#[$attr])* #[derive(Default)] $name($raw); $($(#[$cfg])? $member = $value,)*);

        impl $name {
            /// No flags.
            #[inline]
            pub const fn empty() -> Self {
                Self(0)
            }

            /// Whether all of `other` are set.
            #[inline]
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any of `other` is set.
            #[inline]
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }
        }

        impl $crate::marshal::newtype::Flags for $name {
            const FLAGS: &'static [$crate::marshal::newtype::Flag<Self>] =
                &[$($(#[$cfg])? $crate::marshal::newtype::Flag::new(stringify!($value), Self::$member),)*];

            type Bits = $raw;

            #[inline]
            fn bits(&self) -> $raw {
                self.0
            }

            #[inline]
            fn from_bits_retain(bits: $raw) -> Self {
                Self(bits)
            }
        }

        impl ::std::ops::BitOr for $name {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl ::std::ops::BitOrAssign for $name {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }

        impl ::std::ops::BitAnd for $name {
            type Output = Self;

            #[inline]
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl ::std::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                $crate::marshal::newtype::write_flags(self, f)
            }
        }
    };
}
pub use __flags as flags;

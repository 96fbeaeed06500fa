//! Zero-terminated property lists.

/// Adds a key and the words of its value to a list, which has its terminator unless it is empty.
pub fn push<W: Copy + Default>(list: &mut Vec<W>, key: W, value: &[W]) {
    list.pop();
    list.push(key);
    list.extend_from_slice(value);
    list.push(W::default());
}

/// Declares a property list whose safe methods each add one known key:
/// `method(argument: Type) = KEY => value;`.
#[doc(hidden)]
#[macro_export]
macro_rules! __properties {
    (
        $(#[$attr:meta])* pub struct $name:ident($word:ty);
        $($(#[$key_attr:meta])* $method:ident($argument:ident: $type:ty) = $key:ident => $value:expr;)*
    ) => {
        $(#[$attr])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[must_use]
        pub struct $name(::std::vec::Vec<$word>);

        impl $name {
            /// An empty list, which is passed as null.
            #[inline]
            pub fn new() -> Self {
                Self::default()
            }

            /// Adds a key that has no method, followed by the words of its value.
            ///
            /// # Safety
            /// `value` must have as many words as the key takes, and any pointer or handle among
            /// them must stay valid as the key's specification demands. What the key makes of the
            /// new object must not break a promise of the safe functions that are called on it.
            #[inline]
            pub unsafe fn with_raw(mut self, key: $word, value: &[$word]) -> Self {
                $crate::marshal::properties::push(&mut self.0, key, value);
                self
            }

            /// The list as C sees it, with its terminator unless it is empty.
            #[inline]
            pub fn as_slice(&self) -> &[$word] {
                self.0.as_slice()
            }

            $(
                #[doc = concat!("Adds `", stringify!($key), "`.")]
                $(#[$key_attr])*
                #[inline]
                pub fn $method(mut self, $argument: $type) -> Self {
                    $crate::marshal::properties::push(&mut self.0, $key as _, &$value);
                    self
                }
            )*
        }

        impl $crate::marshal::convert::ToRaw<*const $word> for $name {
            #[inline]
            fn to_raw(&self) -> *const $word {
                $crate::marshal::args::start(self.as_slice())
            }
        }

        // A few functions take their list without `const`, and only read it.
        impl $crate::marshal::convert::ToRaw<*mut $word> for $name {
            #[inline]
            fn to_raw(&self) -> *mut $word {
                $crate::marshal::args::start(self.as_slice()).cast_mut()
            }
        }
    };
}
pub use __properties as properties;

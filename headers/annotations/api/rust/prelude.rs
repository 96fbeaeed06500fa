//! The names that every module of the slice form can use.

pub(crate) use std::ffi::{CStr, CString, c_char, c_void};
pub(crate) use std::fmt::{self, Debug};
pub(crate) use std::marker::PhantomData;
pub(crate) use std::mem::{offset_of, transmute};
pub(crate) use std::ptr::{self, NonNull};
pub(crate) use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use bytemuck::Pod;
pub use opencl_macros::cl_api;
pub(crate) use opencl_rt_core::marshal::args::{lent, lossy_at};
pub(crate) use opencl_rt_core::marshal::claim::Claim;
pub(crate) use opencl_rt_core::marshal::convert::{FromRaw, Owner, ToRaw, plain};
pub(crate) use opencl_rt_core::marshal::info::Query;
pub(crate) use opencl_rt_core::marshal::{self, Address};
pub use opencl_rt_core::{Error, InfoValue, Key, Result};

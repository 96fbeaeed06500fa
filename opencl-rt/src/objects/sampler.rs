//! Samplers.

use super::Context;
use crate::device::Capability;
use crate::error::{During, Error, Result, non_null};
use crate::sys::api::{AddressingMode, FilterMode, info};
use crate::sys::{self, api};

/// How a [`Sampler`] reads the coordinates that a kernel gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coordinates {
    /// From 0 to the image's size.
    Pixels,
    /// From 0 to 1.
    Normalized,
}

/// How a kernel reads an [`Image`](crate::Image): the argument for a `sampler_t`.
#[derive(Clone, Debug)]
pub struct Sampler {
    pub(super) raw: api::Sampler,
    pub(super) context: Context,
}

impl Sampler {
    /// Makes a sampler. Needs [`Capability::Images`]; the repeating modes need normalized
    /// coordinates.
    #[doc(alias = "clCreateSampler")]
    pub fn new(
        context: &Context,
        coordinates: Coordinates,
        addressing: AddressingMode,
        filter: FilterMode,
    ) -> Result<Self> {
        const CALL: &str = "Sampler::new";
        context.driver().require(CALL, Capability::Images)?;
        if addressing.name().and(filter.name()).is_none() {
            return Err(Error::invalid(
                CALL,
                format!("{addressing:?} or {filter:?} is not a mode"),
            ));
        }
        let normalized = coordinates == Coordinates::Normalized;
        let repeats = [AddressingMode::REPEAT, AddressingMode::MIRRORED_REPEAT];
        if !normalized && repeats.contains(&addressing) {
            return Err(Error::invalid(
                CALL,
                format!("{addressing:?} needs normalized coordinates"),
            ));
        }
        let raw = context.driver().sampler((normalized, addressing, filter));
        Ok(Self {
            raw: raw.during(CALL, &"a sampler")?,
            context: context.clone(),
        })
    }

    /// The context that this belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The C handle, valid while this sampler or a clone lives.
    pub fn as_raw(&self) -> sys::cl_sampler {
        self.raw.as_raw()
    }

    /// Takes over one reference to a C handle of `context`, which then keeps the sampler alive.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid sampler whose reference the caller gives up.
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_sampler) -> Result<Self> {
        const CALL: &str = "Sampler::from_raw";
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { api::Sampler::from_raw(non_null(CALL, raw)?) };
        let owner =
            api::get_sampler_info(&raw, info::SAMPLER_CONTEXT).during(CALL, &"a sampler")?;
        context.driver().owns(CALL, &"the sampler", owner)?;
        context.driver().keep_sampler(&raw);
        Ok(Self {
            raw,
            context: context.clone(),
        })
    }
}

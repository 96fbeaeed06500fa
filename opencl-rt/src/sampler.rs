//! Samplers.

use std::sync::Mutex;

use crate::error::{During, non_null};
use crate::sys::{self, api};
use crate::{AddressingMode, Capability, Context, Error, FilterMode, Result, info, lock};

/// How a [`Sampler`] reads the coordinates that a kernel gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coordinates {
    /// From 0 to the image's size.
    Pixels,
    /// From 0 to 1.
    Normalized,
}

type Modes = (Coordinates, AddressingMode, FilterMode);

/// A context's samplers, which live as long as it does: PoCL does not retain one for a launch in
/// flight. Equal modes share one, so there are few.
#[derive(Default)]
pub(crate) struct Samplers(Mutex<Vec<(Option<Modes>, api::Sampler)>>);

/// How a kernel reads an [`Image`](crate::Image): the argument for a `sampler_t`.
#[derive(Clone, Debug)]
pub struct Sampler {
    pub(crate) raw: api::Sampler,
    pub(crate) context: Context,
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
        context.require(CALL, Capability::Images)?;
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
        let modes = Some((coordinates, addressing, filter));
        let mut kept = lock(&context.0.samplers.0);
        let index = kept
            .iter()
            .position(|own| own.0 == modes)
            .unwrap_or(kept.len());
        if index == kept.len() {
            #[allow(deprecated, reason = "the only form that every OpenCL version has")]
            let raw = api::create_sampler(&context.0.raw, normalized, addressing, filter);
            kept.push((modes, raw.during(CALL, &"a sampler")?));
        }
        Ok(Self {
            raw: kept[index].1.clone(),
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
        context.owns(CALL, &"the sampler", owner)?;
        let mut kept = lock(&context.0.samplers.0);
        if kept.iter().all(|own| own.1 != raw) {
            kept.push((None, raw.clone()));
        }
        Ok(Self {
            raw,
            context: context.clone(),
        })
    }
}

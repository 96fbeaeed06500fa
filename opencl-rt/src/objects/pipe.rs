//! Pipes.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::Context;
use crate::alloc::{Backing, MemObject, byte_len};
use crate::device::Capability;
use crate::error::{During, Error, Result};
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::util::debug_as;

/// A first-in, first-out channel of packets between kernels. The host cannot read it.
/// Needs [`Capability::Pipes`], and programs built with `-cl-std=CL2.0` or later.
pub struct Pipe<T> {
    pub(super) object: MemObject,
    context: Context,
    packet: PhantomData<T>,
}

fn create(context: &Context, packet: usize, capacity: usize) -> Result<MemObject> {
    const CALL: &str = "Pipe::new";
    context.driver().require(CALL, Capability::Pipes)?;
    let fits = |&bytes: &usize| (1..1 << 30).contains(&bytes);
    let bytes = packet.checked_mul(capacity).filter(fits).ok_or_else(|| {
        Error::invalid(
            CALL,
            format!("{capacity} packets of {packet} bytes are not 1 byte to 1 GiB"),
        )
    })?;
    let mem = context.allocator().trim_on_failure(|| {
        let (flags, list) = (api::MemFlags::empty(), api::PipeProperties::new());
        api::create_pipe(
            &context.driver().raw,
            flags,
            packet as u32,
            capacity as u32,
            &list,
        )
        .during(
            CALL,
            &format_args!("a pipe of {capacity} packets of {packet} bytes"),
        )
    })?;
    Ok(context.allocator().object(Backing::Pipe(mem), bytes))
}

impl<T: Pod> Pipe<T> {
    /// An empty pipe with room for `capacity` packets.
    #[doc(alias = "clCreatePipe")]
    pub fn new(context: &Context, capacity: usize) -> Result<Self> {
        Ok(Self {
            object: create(context, size_of::<T>(), capacity)?,
            context: context.clone(),
            packet: PhantomData,
        })
    }

    /// How many packets fit.
    pub fn capacity(&self) -> usize {
        self.object.storage.bytes / size_of::<T>()
    }

    /// The context that this belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The C handle, valid while this pipe lives.
    pub fn as_raw(&self) -> sys::cl_mem {
        self.object.lend_raw()
    }

    /// Takes over one reference to a C handle of `context`.
    ///
    /// # Safety
    ///
    /// As for [`Buffer::from_raw`](crate::Buffer::from_raw).
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_mem) -> Result<Self> {
        const CALL: &str = "Pipe::from_raw";
        // SAFETY: the caller vouches for the handle.
        let (mem, kind, _) = unsafe { context.allocator().adopt(CALL, raw)? };
        let ask = |key| {
            api::get_pipe_info(&mem, key)
                .map(|n: u32| n as usize)
                .during(CALL, &"a pipe")
        };
        let packet = size_of::<T>();
        if kind != api::MemObjectType::PIPE || packet == 0 || ask(info::PIPE_PACKET_SIZE)? != packet
        {
            return Err(Error::invalid(
                CALL,
                format!("the object is no pipe of {packet}-byte packets"),
            ));
        }
        let bytes = byte_len(CALL, ask(info::PIPE_MAX_PACKETS)?, packet)?;
        Ok(Self {
            object: context.allocator().object(Backing::Pipe(mem), bytes),
            context: context.clone(),
            packet: PhantomData,
        })
    }
}

debug_as!(impl<T: Pod> |pipe: Pipe| { capacity: pipe.capacity() });

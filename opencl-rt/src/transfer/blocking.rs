//! Transfers that borrow host memory and wait.

use std::ops::Range;
use std::ptr;

use super::host::{self, Direction, Host};
use super::{bytes, bytes_mut};
use crate::error::During;
use crate::memory::{Backing, Grid, Place, zeroed_vec};
use crate::queue::{Access, Mode};
use crate::sys::api;
use crate::{Error, Memory, MemoryMut, Queue, Result, give_up};

impl Queue {
    /// Copies `data` into `memory`, which must be equally long, and waits until `data` is free.
    #[doc(alias = "clEnqueueWriteBuffer", alias = "clEnqueueWriteImage")]
    pub fn write<M: MemoryMut>(&self, memory: &mut M, data: &[M::Element]) -> Result<()> {
        const CALL: &str = "Queue::write";
        Error::same_len(CALL, data.len(), memory.place().grid.len())?;
        let (place, data) = (memory.place(), bytes(data));
        // SAFETY: `direct` passes a buffer of this context, and a range of `data`'s size within it.
        let write = |mem: &_, offset| unsafe {
            api::enqueue_write_buffer_unchecked(&self.timeline.raw, mem, offset, data, &[], None)
        };
        self.direct(CALL, place, true, write)
            .unwrap_or_else(|| self.write_place(CALL, place, data))
    }

    /// Waits for earlier commands, and copies `memory` into `data`, which must be equally long.
    #[doc(alias = "clEnqueueReadBuffer", alias = "clEnqueueReadImage")]
    pub fn read<M: Memory>(&self, memory: &M, data: &mut [M::Element]) -> Result<()> {
        const CALL: &str = "Queue::read";
        Error::same_len(CALL, memory.place().grid.len(), data.len())?;
        let (place, data) = (memory.place(), bytes_mut(data));
        // SAFETY: as in `write`.
        let read = |mem: &_, offset| unsafe {
            api::enqueue_read_buffer_unchecked(&self.timeline.raw, mem, offset, data, &[], None)
        };
        self.direct(CALL, place, false, read)
            .unwrap_or_else(|| self.read_place(CALL, place, data))
    }

    /// The short way for a small, plain range of a buffer that this queue used last, where the full
    /// path would add a twentieth to the time. `None` if nothing was done.
    #[inline(always)]
    fn direct(
        &self,
        call: &'static str,
        place: Place<'_>,
        writes: bool,
        transfer: impl FnOnce(&api::Mem, usize) -> api::Result<()>,
    ) -> Option<Result<()>> {
        let bytes = place.grid.byte_len();
        let is_small = bytes > 0 && self.context.0.staging.is_small(bytes);
        let Some((mem, offset)) = linear(place).filter(|_| is_small) else {
            return give_up();
        };
        let usage = self.try_keep(place.storage, writes)?;
        if self.timeline.is_watchful() {
            return give_up();
        }
        let result = transfer(mem, offset);
        drop(usage);
        Some(
            result
                .during(call, place.storage)
                .and_then(|()| self.timeline.check(call)),
        )
    }

    /// As [`read`](Self::read), into a new vector.
    pub fn download<M: Memory>(&self, memory: &M) -> Result<Vec<M::Element>> {
        const CALL: &str = "Queue::download";
        let mut data = zeroed_vec(CALL, memory.place().grid.len())?;
        self.read_place(CALL, memory.place(), bytes_mut(&mut data))?;
        Ok(data)
    }

    /// As [`write`](Self::write), from the box `ranges` of `data`, read as an array of `shape`.
    pub fn write_rect<M: MemoryMut, const N: usize>(
        &self,
        memory: &mut M,
        data: &[M::Element],
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<()> {
        const CALL: &str = "Queue::write_rect";
        let grid =
            Grid::line(size_of::<M::Element>(), 0, data.len()).rect(CALL, &shape, &ranges)?;
        self.write_box(CALL, memory.place(), bytes(data), grid)
    }

    /// As [`read`](Self::read), into the box `ranges` of `data`, read as an array of `shape`.
    ///
    /// ```
    /// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
    /// let column = queue.upload(&[7, 8])?;
    /// let mut matrix = [0; 6];
    /// queue.read_rect(&column, &mut matrix, [3, 2], [1..2, 0..2])?;
    /// assert_eq!(matrix, [0, 7, 0, 0, 8, 0]);
    /// # Ok::<(), opencl_rt::Error>(())
    /// ```
    pub fn read_rect<M: Memory, const N: usize>(
        &self,
        memory: &M,
        data: &mut [M::Element],
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<()> {
        const CALL: &str = "Queue::read_rect";
        let grid =
            Grid::line(size_of::<M::Element>(), 0, data.len()).rect(CALL, &shape, &ranges)?;
        self.read_box(CALL, memory.place(), bytes_mut(data), grid)
    }

    pub(crate) fn write_place(
        &self,
        call: &'static str,
        place: Place<'_>,
        data: &[u8],
    ) -> Result<()> {
        self.write_as(call, place, place.access(true), data)
    }

    pub(crate) fn read_place(
        &self,
        call: &'static str,
        place: Place<'_>,
        data: &mut [u8],
    ) -> Result<()> {
        self.read_as(call, place, place.access(false), data)
    }

    pub(crate) fn write_as(
        &self,
        call: &'static str,
        place: Place<'_>,
        access: Access<'_>,
        data: &[u8],
    ) -> Result<()> {
        assert_eq!(data.len(), place.grid.byte_len());
        if self.is_empty(call, place)? {
            return Ok(());
        }
        let Some((mem, offset)) = linear(place) else {
            let host = Host::packed(ptr::from_ref(data).cast_mut());
            // SAFETY: the lengths are equal, and the memory is borrowed for the call and only read.
            return unsafe { self.exchange(call, Direction::ToDevice, place, access, host) };
        };
        self.submit(
            call,
            Mode::Blocking,
            [access].into_iter(),
            &mut |_| match self.context.0.staging.lanes(self, data) {
                Some(mut lanes) => lanes.write(call, mem, offset, data),
                None => api::enqueue_write_buffer(&self.timeline.raw, mem, offset, data, &[], None)
                    .during(call, place.storage),
            },
        )?;
        Ok(())
    }

    pub(crate) fn read_as(
        &self,
        call: &'static str,
        place: Place<'_>,
        access: Access<'_>,
        data: &mut [u8],
    ) -> Result<()> {
        assert_eq!(data.len(), place.grid.byte_len());
        if self.is_empty(call, place)? {
            return Ok(());
        }
        let Some((mem, offset)) = linear(place) else {
            // SAFETY: the lengths are equal, and the memory is borrowed exclusively for the call.
            return unsafe {
                self.exchange(call, Direction::ToHost, place, access, Host::packed(data))
            };
        };
        self.submit(
            call,
            Mode::Blocking,
            [access].into_iter(),
            &mut |_| match self.context.0.staging.lanes(self, data) {
                Some(mut lanes) => lanes.read(call, mem, offset, data),
                None => api::enqueue_read_buffer(&self.timeline.raw, mem, offset, data, &[], None)
                    .during(call, place.storage),
            },
        )?;
        Ok(())
    }

    fn write_box(
        &self,
        call: &'static str,
        place: Place<'_>,
        data: &[u8],
        grid: Grid,
    ) -> Result<()> {
        Error::same_len(call, grid.len(), place.grid.len())?;
        if grid.is_contiguous() {
            return self.write_place(call, place, &data[grid.span()]);
        }
        if let Some((place, grid)) = conform(place, grid) {
            let host = Host {
                bytes: ptr::from_ref(&data[grid.span()]).cast_mut(),
                grid: Some(grid),
            };
            // SAFETY: the boxes agree, and the memory is borrowed for the call and only read.
            return unsafe {
                self.exchange(call, Direction::ToDevice, place, place.access(true), host)
            };
        }
        let mut packed = zeroed_vec(call, grid.byte_len())?;
        for (row, packed) in grid
            .rows()
            .zip(packed.chunks_mut(grid.size[0] * grid.element))
        {
            packed.copy_from_slice(&data[row]);
        }
        self.write_place(call, place, &packed)
    }

    fn read_box(
        &self,
        call: &'static str,
        place: Place<'_>,
        data: &mut [u8],
        grid: Grid,
    ) -> Result<()> {
        Error::same_len(call, place.grid.len(), grid.len())?;
        if grid.is_contiguous() {
            return self.read_place(call, place, &mut data[grid.span()]);
        }
        if let Some((place, grid)) = conform(place, grid) {
            let host = Host {
                bytes: &mut data[grid.span()],
                grid: Some(grid),
            };
            // SAFETY: the boxes agree, and the memory is borrowed exclusively for the call.
            return unsafe {
                self.exchange(call, Direction::ToHost, place, place.access(false), host)
            };
        }
        let mut packed = zeroed_vec(call, grid.byte_len())?;
        self.read_place(call, place, &mut packed)?;
        for (row, packed) in grid.rows().zip(packed.chunks(grid.size[0] * grid.element)) {
            data[row].copy_from_slice(packed);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`host::enqueue`], where the command ends before this returns.
    unsafe fn exchange(
        &self,
        call: &'static str,
        direction: Direction,
        place: Place<'_>,
        access: Access<'_>,
        host: Host,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        self.command_and_wait(call, access, &mut |raw, event| unsafe {
            host::enqueue(raw, direction, place, host, event)
        })
    }
}

/// The buffer and offset of a plain range: the common case, which needs no event.
#[inline]
pub(super) fn linear(place: Place<'_>) -> Option<(&api::Mem, usize)> {
    match &place.storage.backing {
        Backing::Buffer(mem) if place.grid.is_contiguous() => Some((mem, place.grid.span().start)),
        _ => None,
    }
}

/// The two boxes as one rect transfer takes them, if it can.
fn conform(place: Place<'_>, host: Grid) -> Option<(Place<'_>, Grid)> {
    let (device, host) = place.grid.conform(host)?;
    matches!(place.storage.backing, Backing::Buffer(_)).then(|| (place.with(device), host))
}

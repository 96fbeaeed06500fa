//! Device memory as a host slice.

use std::alloc::Layout;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{Backing, Block, Memory, MemoryMut, Place};
use crate::queue::{Access, EventSlot, Holder, Mode};
use crate::sys::api::{self, MapFlags};
use crate::{Error, Pod, Queue, Result, SvmKind, lock};

impl Queue {
    /// Waits for earlier commands, then shows the memory as a slice until the guard is dropped.
    ///
    /// Where host and device share memory this copies nothing. A box with gaps between its rows is
    /// copied, so the slice is always packed. Meanwhile, a command that would write the range
    /// through a sub-buffer fails with [`Error::InUse`]; for good, if the guard is forgotten.
    #[doc(
        alias = "clEnqueueMapBuffer",
        alias = "clEnqueueMapImage",
        alias = "clEnqueueSVMMap"
    )]
    pub fn map<'a, M: Memory>(&self, memory: &'a M) -> Result<Map<'a, M::Element>> {
        let align = align_of::<M::Element>();
        Ok(Map(
            Mapping::new("Queue::map", self, memory.place(), align, false)?,
            PhantomData,
        ))
    }

    /// As [`map`](Self::map), for writing too. Meanwhile no command can use the range at all.
    ///
    /// ```
    /// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
    /// let mut buffer = queue.upload(&[3, 1, 2])?;
    /// queue.map_mut(&mut buffer)?.sort();
    /// assert_eq!(*queue.map(&buffer)?, [1, 2, 3]);
    /// # Ok::<(), opencl_rt::Error>(())
    /// ```
    pub fn map_mut<'a, M: MemoryMut>(&self, memory: &'a mut M) -> Result<MapMut<'a, M::Element>> {
        let align = align_of::<M::Element>();
        Ok(MapMut(
            Mapping::new("Queue::map_mut", self, (*memory).place(), align, true)?,
            PhantomData,
        ))
    }
}

/// The guard of [`Queue::map`]. It derefs to a slice.
pub struct Map<'a, T>(Mapping<'a>, PhantomData<&'a [T]>);

/// The guard of [`Queue::map_mut`]. It derefs to a mutable slice.
pub struct MapMut<'a, T>(Mapping<'a>, PhantomData<&'a mut [T]>);

macro_rules! guard {
    ($name:ident) => {
        impl<T: Pod> $name<'_, T> {
            /// Ends the map as dropping does, but reports an error. After a drop that fails, the
            /// queue fails instead.
            #[doc(alias = "clEnqueueUnmapMemObject")]
            pub fn unmap(mut self) -> Result<()> {
                self.0.end()
            }
        }

        impl<T: Pod> Deref for $name<'_, T> {
            type Target = [T];

            fn deref(&self) -> &[T] {
                // SAFETY: the mapping has this many aligned elements, and its hold keeps writers away.
                unsafe { std::slice::from_raw_parts(self.0.start.cast(), self.0.place.grid.len()) }
            }
        }

        impl<T: Pod> AsRef<[T]> for $name<'_, T> {
            fn as_ref(&self) -> &[T] {
                self
            }
        }

        impl<T: Pod + fmt::Debug> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}

guard!(Map);
guard!(MapMut);

impl<T: Pod> DerefMut for MapMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the hold keeps readers away too.
        unsafe { std::slice::from_raw_parts_mut(self.0.start.cast(), self.0.place.grid.len()) }
    }
}

impl<T: Pod> AsMut<[T]> for MapMut<'_, T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

struct Mapping<'a> {
    call: &'static str,
    queue: Queue,
    place: Place<'a>,
    writes: bool,
    start: *mut u8,
    /// Whether the range is held in the memory's record.
    held: bool,
    /// The exposed address of what the driver mapped, if anything.
    mapped: Option<usize>,
    /// The elements, if the driver cannot show them as a slice.
    copy: Option<Block>,
}

// SAFETY: mapped memory is ordinary memory to any thread, and any thread may unmap it.
unsafe impl Send for Mapping<'_> {}
// SAFETY: a shared guard only reads.
unsafe impl Sync for Mapping<'_> {}

impl<'a> Mapping<'a> {
    fn new(
        call: &'static str,
        queue: &Queue,
        place: Place<'a>,
        align: usize,
        writes: bool,
    ) -> Result<Self> {
        let (start, queue) = (std::ptr::without_provenance_mut(align), queue.clone());
        let mut this = Self {
            call,
            queue,
            place,
            writes,
            start,
            held: false,
            mapped: None,
            copy: None,
        };
        if this.queue.is_empty(call, place)? {
            return Ok(this);
        }
        let overlapped = {
            let mut usage = lock(&place.storage.usage);
            let overlapped = usage.admit(call, &this.access())?;
            usage.hold(this.holder(), this.access().bytes);
            overlapped
        };
        this.held = true;
        // A driver may rewrite a live mapping when it maps the range again, or when another device
        // takes the allocation.
        if !overlapped && this.queue.context.devices().len() == 1 {
            match this.map()? {
                Some(start) if start.addr() % align == 0 => {
                    this.start = start;
                    return Ok(this);
                }
                _ => this.unmap()?,
            }
        }
        let bytes = place.grid.byte_len();
        let layout =
            Layout::from_size_align(bytes, align).map_err(|_| Error::too_large(call, bytes, 1))?;
        let copy = Block::ordinary(call, layout)?;
        // SAFETY: the block is initialised, and nothing else refers to it.
        let bytes = unsafe { &mut *copy.bytes() };
        this.queue.read_as(call, place, this.access(), bytes)?;
        this.start = copy.bytes().cast();
        this.copy = Some(copy);
        Ok(this)
    }

    fn holder(&self) -> Holder {
        if self.writes {
            Holder::WriteMap
        } else {
            Holder::ReadMap
        }
    }

    fn access(&self) -> Access<'a> {
        Access {
            by_holder: true,
            ..self.place.access(self.writes)
        }
    }

    /// Asks the driver to map. Returns the address if the elements lie packed there.
    fn map(&mut self) -> Result<Option<*mut u8>> {
        let Place { storage, grid } = self.place;
        let flags = if self.writes {
            MapFlags::READ | MapFlags::WRITE
        } else {
            MapFlags::READ
        };
        let (span, access) = (grid.span(), self.access());
        if !grid.is_contiguous() && !matches!(storage.backing, Backing::Image(_)) {
            return Ok(None);
        }
        let line_array = storage.is_line_array(self.call)?;
        let (mut start, mapped) = (None, &mut self.mapped);
        // SAFETY: the range lies within the object, the hold keeps conflicting commands away until
        // the unmap, and the address is not used before the command has succeeded.
        let mut enqueue = |raw: &api::CommandQueue, event: EventSlot<'_>| unsafe {
            let (offset, size) = (span.start, span.len());
            let (pointer, packed) = match &storage.backing {
                Backing::Image(mem) => {
                    let (pointer, row, slice) = api::enqueue_map_image(
                        raw,
                        mem,
                        false,
                        flags,
                        grid.origin,
                        grid.size,
                        &[],
                        event,
                    )?;
                    let [width, height, depth] = grid.size;
                    let tight = width * grid.element;
                    // The layers of a 1D array are the second axis, yet go by the slice pitch.
                    let row = if line_array { slice } else { row };
                    (
                        pointer,
                        (height == 1 || row == tight) && (depth == 1 || slice == tight * height),
                    )
                }
                Backing::Svm(pointer, SvmKind::Coarse) => {
                    api::enqueue_svm_map(
                        raw,
                        false,
                        flags,
                        pointer.at(offset).cast(),
                        size,
                        &[],
                        event,
                    )?;
                    (pointer.0.byte_add(offset), true)
                }
                Backing::Svm(pointer, _) => {
                    start = Some(pointer.at(offset));
                    return api::enqueue_marker_with_wait_list(raw, &[], event);
                }
                Backing::Buffer(mem) => (
                    api::enqueue_map_buffer(raw, mem, false, flags, offset, size, &[], event)?,
                    true,
                ),
                Backing::Empty | Backing::Pipe(_) => unreachable!("neither has elements"),
            };
            *mapped = Some(pointer.as_ptr().expose_provenance());
            start = packed.then(|| pointer.as_ptr().cast());
            Ok(())
        };
        self.queue
            .command_and_wait(self.call, access, &mut enqueue)?;
        let mapped = self
            .mapped
            .map(|address| (self.queue.timeline.clone(), address));
        lock(&storage.usage).mapped.extend(mapped);
        Ok(start)
    }

    fn unmap(&mut self) -> Result<()> {
        let Some(address) = self.mapped.take() else {
            return Ok(());
        };
        let storage = self.place.storage;
        lock(&storage.usage)
            .mapped
            .retain(|(_, own)| *own != address);
        // SAFETY: this is the address that the map returned, and no slice of it is left.
        let unmap = |raw: &api::CommandQueue| unsafe { storage.unmap(raw, address) };
        let result = self.queue.command(
            self.call,
            Mode::Detached,
            &[self.access()],
            &mut |raw, _| unmap(raw),
        );
        if result.is_err() {
            // Even a failed queue unmaps, or the driver would keep the memory for good.
            let _ = unmap(&self.queue.timeline.raw);
        }
        result.map(drop)
    }

    fn end(&mut self) -> Result<()> {
        let result = match self.copy.take().filter(|_| self.writes) {
            // SAFETY: the block is initialised, and the guard's slices are gone.
            Some(copy) => self
                .queue
                .write_as(self.call, self.place, self.access(), unsafe {
                    &*copy.bytes()
                }),
            None => self.unmap(),
        };
        if std::mem::take(&mut self.held) {
            lock(&self.place.storage.usage).release(self.holder(), &self.access().bytes);
        }
        result
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            self.queue.timeline.fail(error.to_string());
        }
    }
}

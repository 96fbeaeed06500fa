//! The launch path. Once an argument's type has been checked, it neither allocates nor asks the
//! driver anything.

use std::{fmt, ptr};

use super::Kernel;
use super::args::{Kind, Value};
use super::range::NdRange;
use super::signature::Parameter;
use crate::error::During;
use crate::memory::Backing;
use crate::queue::{Access, Mode};
use crate::sys::{self, api};
use crate::{Error, Queue, Result, Svm, SvmKind, info};

const CALL: &str = "Kernel::launch";

/// One parameter, with what it was last given.
pub(super) struct Slot {
    parameter: Option<Parameter>,
    pub(super) writes: bool,
    /// The [`class`] of an argument that passed the check.
    pub(super) accepted: Option<(u8, usize)>,
    /// The [`identity`] of the accepted argument that the driver holds.
    pub(super) bound: Option<u128>,
}

impl Slot {
    pub(super) fn new(parameter: Option<Parameter>) -> Self {
        Self {
            writes: parameter.as_ref().is_none_or(Parameter::writes),
            parameter,
            accepted: None,
            bound: None,
        }
    }
}

/// An argument's index and its kernel's name, as an error gives them.
struct Argument<'a>(usize, &'a str);

impl fmt::Display for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "argument {} of kernel `{}`", self.0, self.1)
    }
}

/// An argument's kind, and the address of its type.
#[inline]
pub(super) fn class(value: &Value<'_>) -> Option<(u8, usize)> {
    Some((value.kind.tag(), ptr::from_ref(value.ty).addr()))
}

/// Tells apart arguments of one kind and type. Memory goes by an ID that is never used again, so
/// an equal one means that the very object which the driver holds is still alive.
#[inline(always)]
pub(super) fn identity(value: &Value<'_>) -> Option<u128> {
    match value.kind {
        Kind::Plain(&[a, b, c, d]) => Some(u32::from_ne_bytes([a, b, c, d]).into()),
        Kind::Plain(bytes) => {
            let mut bits = [0; 16];
            bits.get_mut(..bytes.len())?.copy_from_slice(bytes);
            Some(u128::from_ne_bytes(bits))
        }
        Kind::Buffer(buffer) => Some(buffer.id.into()),
        Kind::Local(bytes) => Some(bytes as u128),
        _ => value.storage().map(|storage| storage.id.into()),
    }
}

impl Kernel {
    /// Returns the event of a tracked launch that is not empty.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`].
    pub(super) unsafe fn enqueue(
        &mut self,
        queue: &Queue,
        range: &NdRange,
        values: &[Value<'_>],
        mode: Mode,
    ) -> Result<Option<api::Event>> {
        self.proven_on = None;
        if queue.context != self.context {
            return Err(Error::WrongContext {
                call: CALL,
                object: format!("kernel `{}`", self.name),
            });
        }
        let items = range
            .check()
            .map_err(|fault| self.misfit(format!("{} {fault}", range.describe())))?;
        if values.len() != self.slots.len() || self.has_indirect {
            self.declare_indirect(queue, values)?;
        }
        let available = queue.context.0.limits[queue.device].local_memory;
        let local_memory =
            values.iter().fold(
                self.own_local_memory[queue.device],
                |sum, value| match value.kind {
                    Kind::Local(bytes) => sum.saturating_add(bytes as u64),
                    _ => sum,
                },
            );
        if local_memory > available {
            let reason = format!(
                "it needs {local_memory} bytes of local memory, but the device has {available}"
            );
            return Err(self.misfit(reason));
        }
        let remembers = *self.remembers.get_mut();
        for (index, value) in values[..self.slots.len()].iter().enumerate() {
            let (class, identity) = (class(value), identity(value));
            let slot = &self.slots[index];
            let known = slot.accepted == class;
            if !(remembers && known && identity.is_some() && slot.bound == identity) {
                self.slots[index].bound = None;
                // SAFETY: the caller vouches for what the check cannot know.
                unsafe { self.bind(index, value, known)? };
                (self.slots[index].accepted, self.slots[index].bound) = (class, identity);
            }
        }
        self.proven_on = (!self.has_indirect).then_some(queue.device);
        if items == 0 {
            return queue.timeline.check(CALL).map(|()| None);
        }
        let accesses = values.iter().enumerate().filter_map(|(index, value)| {
            let storage = value.storage().filter(|storage| storage.bytes > 0)?;
            let bytes = match value.kind {
                Kind::Buffer(buffer) => buffer.range.clone(),
                _ => 0..storage.bytes,
            };
            let writes = self.slots.get(index).is_none_or(|slot| slot.writes);
            Some(Access {
                storage,
                bytes,
                writes,
                by_holder: false,
            })
        });
        queue.submit(CALL, mode, accesses, &mut |event| {
            // SAFETY: every argument is set and still borrowed, and the caller vouches for the code.
            unsafe { range.enqueue(&queue.timeline.raw, &self.raw, event) }
                .map_err(|cause| self.explain(queue, range, cause))
        })
    }

    /// Checks an argument, unless its type is `known` to fit, and hands it to the driver.
    ///
    /// # Safety
    ///
    /// The argument fits its parameter in whatever the signature does not show.
    unsafe fn bind(&self, index: usize, value: &Value<'_>, known: bool) -> Result<()> {
        let parameter = self.slots[index].parameter.as_ref();
        let mismatch = || Error::ArgumentType {
            kernel: self.name.clone(),
            index,
            expected: parameter.map_or_else(|| "of another type".into(), Parameter::declaration),
            given: value.to_string(),
        };
        // An image's shape is not part of its Rust type.
        let known = known && !matches!(value.kind, Kind::Image(..));
        if !known && parameter.is_some_and(|parameter| !parameter.accepts(value)) {
            return Err(mismatch());
        }
        let object = Argument(index, &self.name);
        let owner = match value.kind {
            Kind::Sampler(sampler) => Some(&sampler.context),
            _ => value.storage().map(|storage| &storage.context),
        };
        owner.map_or(Ok(()), |owner| {
            self.context.owns(CALL, &object, owner.as_raw())
        })?;
        let (raw, position) = (&self.raw, index as u32);
        // SAFETY: the kernel is borrowed exclusively, and the argument has the parameter's kind.
        let result = unsafe {
            match value.kind {
                Kind::Plain(bytes) => api::set_kernel_arg(raw, position, bytes),
                Kind::Buffer(buffer) => api::set_kernel_arg_mem(raw, position, buffer.mem()),
                Kind::Svm(storage) | Kind::Image(storage, _) | Kind::Pipe(storage) => {
                    match &storage.backing {
                        Backing::Svm(pointer, _) => {
                            api::set_kernel_arg_svm_pointer(raw, position, pointer.0.as_ptr())
                        }
                        _ => api::set_kernel_arg_mem(raw, position, storage.mem()),
                    }
                }
                Kind::Sampler(sampler) => api::set_kernel_arg_sampler(raw, position, &sampler.raw),
                Kind::Local(bytes) => api::set_kernel_arg_local(raw, position, bytes),
                Kind::Indirect(_) => return Err(mismatch()),
            }
        };
        result.map_err(|cause| match cause.code() {
            sys::CL_INVALID_ARG_SIZE
            | sys::CL_INVALID_ARG_VALUE
            | sys::CL_INVALID_MEM_OBJECT
            | sys::CL_INVALID_SAMPLER => mismatch(),
            _ => Error::driver(CALL, &object, cause),
        })
    }

    /// Checks the number of arguments, and tells the driver of the indirect SVM that follows them.
    #[cold]
    fn declare_indirect(&mut self, queue: &Queue, values: &[Value<'_>]) -> Result<()> {
        let given = values
            .iter()
            .rposition(|value| !matches!(value.kind, Kind::Indirect(_)))
            .map_or(0, |last| last + 1);
        if given != self.slots.len() {
            return Err(Error::ArgumentCount {
                kernel: self.name.clone(),
                expected: self.slots.len(),
                given,
            });
        }
        let object = format!("an indirect argument of kernel `{}`", self.name);
        let mut pointers = Vec::new();
        for storage in values[given..].iter().filter_map(Value::storage) {
            self.context.owns(CALL, &object, storage.context.as_raw())?;
            if let Backing::Svm(pointer, _) = &storage.backing {
                pointers.push(pointer.0.as_ptr().expose_provenance());
            }
        }
        if pointers.is_empty() {
            // The last list may name freed memory, and drivers refuse an empty one.
            return self
                .spare
                .as_ref()
                .map_or(Ok(()), |spare| {
                    self.set_indirect(&[spare.as_raw().expose_provenance()])
                })
                .map(|()| self.has_indirect = false);
        }
        if self.spare.is_none() {
            self.spare = Some(Svm::zeros(queue, SvmKind::Coarse, 1)?);
        }
        self.has_indirect = true;
        self.set_indirect(&pointers)
    }

    fn set_indirect(&self, pointers: &[usize]) -> Result<()> {
        // SAFETY: the kernel is borrowed exclusively, and these are live allocations of its context.
        unsafe { api::set_kernel_exec_info(&self.raw, api::KernelExecInfo::SVM_PTRS, pointers) }
            .during(CALL, &format_args!("kernel `{}`", self.name))
    }

    #[cold]
    fn misfit(&self, reason: String) -> Error {
        Error::WorkSize {
            kernel: self.name.clone(),
            reason,
        }
    }

    /// Adds the numbers to a refusal of the work sizes.
    #[cold]
    pub(super) fn explain(&self, queue: &Queue, range: &NdRange, cause: api::Error) -> Error {
        let sizes = [
            sys::CL_INVALID_WORK_GROUP_SIZE,
            sys::CL_INVALID_WORK_ITEM_SIZE,
            sys::CL_INVALID_GLOBAL_WORK_SIZE,
        ];
        let limits = || {
            Some((
                self.work_group_info(queue.device()).ok()?,
                queue.device().info(info::DEVICE_MAX_WORK_ITEM_SIZES).ok()?,
            ))
        };
        let Some((group, sides)) = sizes.contains(&cause.code()).then(limits).flatten() else {
            return Error::driver(CALL, &format_args!("kernel `{}`", self.name), cause);
        };
        let rule = match group.required_size {
            Some(size) => format!("must be {size:?}"),
            None => format!(
                "may have up to {} work-items, and sides up to {sides:?}",
                group.max_size
            ),
        };
        self.misfit(format!(
            "{} do not fit: a work-group must divide the global size, and {rule} ({cause})",
            range.describe()
        ))
    }
}

//! Launches: checking a kernel's arguments, setting them, and submitting the command.
//!
//! Once an argument's type has been checked, a launch neither allocates nor asks the driver anything.

mod accepts;
mod checked;
mod groups;
pub(crate) mod native;
mod proof;
mod range;
mod repeat;
mod sizes;
mod slices;
mod value;
pub(crate) mod words;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, ptr};

use smallvec::SmallVec;

use checked::Checks;
pub(crate) use checked::Versions;
pub use range::{Extent, NdRange};
use slices::StandIn;
pub(crate) use value::{Kind, List, Value};

use crate::alloc::{Backing, MemObject};
use crate::build::signature::{self, Parameter, Signature};
use crate::command::Command;
use crate::device::SvmKind;
use crate::driver::{Driver, FastPath};
use crate::error::{During, Error, Result};
use crate::submit::{INLINE_ACCESSES, Submission};
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::timeline::{Completion, Timeline, exit};
use crate::transfer::Transfers;

const CALL: &str = "Kernel::launch";

/// A driver's kernel, with what it was last given.
pub(crate) struct Launcher {
    pub(crate) raw: api::Kernel,
    slots: Vec<Slot>,
    checks: Option<Box<Checks>>,
    /// Whether the kernel has checks on the device.
    may_report: bool,
    /// Whether the kernel cannot tell its work-group, so that a launch may be split.
    pub(crate) ignores_groups: bool,
    /// The last launch's range, unless that was split.
    last_range: Option<NdRange>,
    /// The device on which the arguments that the driver holds have passed every check together.
    checked_on: Option<usize>,
    /// The [`Needs::required_size`] on the device `checked_on`.
    required_size: Option<[usize; 3]>,
    /// Whether the runtime chooses a small work-group where the caller gives none.
    pub(crate) wants_small_groups: bool,
    /// Whether a whole buffer can need a copy on this driver. If not, the short path does not ask.
    may_copy_buffers: bool,
    /// Whether the driver is sure to hold what the slots say. Not once a raw handle is out.
    trusts_slots: AtomicBool,
    /// Whether C code has the handle, which must then stay the same.
    is_lent: AtomicBool,
    driver: Arc<Driver>,
    pub(crate) name: String,
    /// One per device.
    needs: Vec<Needs>,
    /// Whether the driver holds a list of indirect SVM pointers.
    has_indirect: bool,
    /// What replaces that list in a launch that has none, since drivers refuse an empty one.
    spare_svm: Option<MemObject>,
}

/// What a kernel itself needs on one device.
#[derive(Clone, Copy, Default)]
struct Needs {
    local_memory: u64,
    /// The work-group size of its attribute `reqd_work_group_size`.
    required_size: Option<[usize; 3]>,
}

/// One parameter, with what it was last given.
struct Slot {
    writes: bool,
    /// Whether the parameter is a `constant` pointer, whose size has a limit.
    is_constant: bool,
    /// The [`Value::class`] of an argument that passed the check.
    accepted: Option<(u8, usize)>,
    /// The [`Value::identity`] of the accepted argument that the driver holds.
    bound: Option<u128>,
    parameter: Option<Box<Parameter>>,
    /// If the kernel takes an offset in bytes here: the power of two that it must be a multiple of.
    offset_align: Option<u8>,
    /// Whether the driver's kernel has ever had an SVM pointer here.
    had_svm: bool,
}

/// An argument's index and its kernel's name, as an error gives them.
struct Argument<'a>(usize, &'a str);

impl fmt::Display for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "argument {} of kernel `{}`", self.0, self.1)
    }
}

impl Launcher {
    /// Without a `signature`, the driver is asked for it.
    pub(crate) fn new(
        call: &'static str,
        driver: &Arc<Driver>,
        raw: api::Kernel,
        name: String,
        signature: Option<Signature>,
    ) -> Result<Self> {
        let object = format!("kernel `{name}`");
        let signature = signature
            .map_or_else(|| signature::query(&raw), Ok)
            .during(call, &object)?;
        let mut needs = Vec::new();
        for device in &driver.devices {
            needs.push(match Needs::of(driver, &raw, &device.0) {
                // An adopted program need not be built for every device.
                Err(error) if error.code() == sys::CL_INVALID_DEVICE => Needs::default(),
                other => other.during(call, &object)?,
            });
        }
        let slot = |parameter: Option<Parameter>| Slot {
            offset_align: None,
            writes: parameter.as_ref().is_none_or(Parameter::writes),
            is_constant: parameter.as_ref().is_some_and(Parameter::is_constant),
            accepted: None,
            bound: None,
            parameter: parameter.map(Box::new),
            had_svm: false,
        };
        Ok(Self {
            raw,
            slots: signature.into_iter().map(slot).collect(),
            checks: None,
            may_report: false,
            ignores_groups: false,
            last_range: None,
            checked_on: None,
            required_size: None,
            wants_small_groups: driver.policy.wants_small_groups,
            may_copy_buffers: driver.policy.passes_slices_as_copies
                || driver.policy.copies_unaligned_host_memory,
            trusts_slots: AtomicBool::new(driver.uses(FastPath::Launch)),
            is_lent: AtomicBool::new(false),
            driver: driver.clone(),
            name,
            needs,
            has_indirect: false,
            spare_svm: None,
        })
    }

    /// Wraps a kernel whose arguments other code may have set, and may set again.
    pub(crate) fn adopt(
        call: &'static str,
        driver: &Arc<Driver>,
        raw: api::Kernel,
    ) -> Result<Self> {
        let name =
            api::get_kernel_info(&raw, info::KERNEL_FUNCTION_NAME).during(call, &"a kernel")?;
        let mut this = Self::new(call, driver, raw, name, None)?;
        this.lend();
        // The driver's figure includes the local arguments that were set before.
        this.needs
            .iter_mut()
            .for_each(|needs| needs.local_memory = 0);
        Ok(this)
    }

    /// Another kernel of the same function, with no arguments set.
    pub(crate) fn duplicate(&self, call: &'static str) -> Result<Self> {
        let program = api::get_kernel_info(&self.raw, info::KERNEL_PROGRAM);
        let mut other = self.in_program(call, &program.during(call, &"a kernel")?)?;
        if let Some(checks) = &self.checks {
            other.add_checks(checks.proof, checks.versions.clone());
        }
        Ok(other)
    }

    /// The kernel of this one's name and signature in `program`.
    fn in_program(&self, call: &'static str, program: &api::Program) -> Result<Self> {
        let raw = api::create_kernel(program, &self.name);
        let raw = raw.during(call, &format_args!("kernel `{}`", self.name))?;
        let signature = self
            .slots
            .iter()
            .map(|slot| slot.parameter.as_deref().cloned());
        let (name, signature) = (self.name.clone(), Some(signature.collect()));
        Ok(Self {
            wants_small_groups: self.wants_small_groups,
            may_copy_buffers: self.may_copy_buffers,
            ignores_groups: self.ignores_groups,
            ..Self::new(call, &self.driver, raw, name, signature)?
        })
    }

    /// Notes that C code has the handle, so every later launch sets every argument.
    pub(crate) fn lend(&self) {
        self.trusts_slots.store(false, Ordering::Relaxed);
        self.is_lent.store(true, Ordering::Relaxed);
    }

    /// Starts over with a new kernel object if a buffer is about to take the place of SVM.
    fn renew_after_svm(&mut self, values: &[Value<'_>]) -> Result<()> {
        let mut pairs = self.slots.iter().zip(values);
        if pairs.any(|(slot, value)| slot.had_svm && !value.is_svm_pointer()) {
            *self = self.duplicate(CALL)?;
        }
        for (slot, value) in self.slots.iter_mut().zip(values) {
            slot.had_svm = value.is_svm_pointer();
        }
        Ok(())
    }

    /// Checks and enqueues a launch. If that has work-items and `wants_event`, returns its event.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`](crate::Kernel::launch).
    pub(crate) unsafe fn launch(
        &mut self,
        timeline: &Arc<Timeline>,
        range: &NdRange,
        values: &[Value<'_>],
        wants_event: bool,
    ) -> Result<Option<Completion>> {
        self.checked_on = None;
        if let Some(fallback) = self.fallback(range, values)? {
            // SAFETY: the caller's promise is the same.
            return unsafe { fallback.launch(timeline, range, values, wants_event) };
        }
        let needs_stand_in = |(index, value)| {
            self.as_slice(value).is_some()
                && !self
                    .slots
                    .get(index)
                    .is_some_and(|slot: &Slot| slot.takes_in_place(value))
        };
        // SAFETY: the caller's promise is the same.
        unsafe {
            match values.iter().enumerate().any(needs_stand_in) {
                true => self.launch_with_slices(timeline, range, values, wants_event),
                false => self.launch_objects(timeline, range, values, &[], wants_event),
            }
        }
    }

    /// Launches with no slice that needs a stand-in. The `copies` are filled before the kernel and
    /// copied back after it, all in one submission, so that no other thread's command comes
    /// between.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`](crate::Kernel::launch).
    unsafe fn launch_objects(
        &mut self,
        timeline: &Arc<Timeline>,
        range: &NdRange,
        values: &[Value<'_>],
        copies: &[&StandIn<'_>],
        wants_event: bool,
    ) -> Result<Option<Completion>> {
        let context = self.driver.raw.as_raw();
        timeline
            .driver
            .owns(CALL, &format_args!("kernel `{}`", self.name), context)?;
        // Two wrappers of one context may list its devices in different orders.
        let device = match Arc::ptr_eq(&self.driver, &timeline.driver) {
            true => timeline.device,
            false => self.driver.position(CALL, timeline.device())?,
        };
        let checked = range.checked(&self.needs[device].required_size);
        let (range, items) =
            checked.map_err(|fault| self.size_error(format!("{} {fault}", range.describe())))?;
        if !self.gets_right_ids(&range) {
            return Err(self.size_error(format!(
                "{} are too far from 0: this driver needs each offset, and each id on the second and third axes, below 2^31",
                range.describe()
            )));
        }
        if self.driver.policy.renews_kernel_after_svm && !*self.is_lent.get_mut() {
            self.renew_after_svm(values)?;
        }
        if values.len() != self.slots.len() || self.has_indirect {
            self.declare_indirect(timeline, values)?;
        }
        self.check_local_memory(device, values)?;
        // SAFETY: the caller vouches for what the checks cannot know.
        unsafe { self.bind_changed(values)? };
        if let Some(checks) = &mut self.checks {
            checks.is_bound &= *self.trusts_slots.get_mut();
            // SAFETY: the values have just been accepted.
            unsafe { checks.bind(&self.raw, timeline, &range, values) }
                .during(CALL, &format_args!("kernel `{}`", self.name))?;
        }
        self.check_constant_memory(device, values)?;
        self.required_size = self.needs[device].required_size;
        let (whole, rest) = self.split(timeline, range, items);
        self.last_range = (whole == range).then_some(range);
        let rest = rest
            .map(|rest| self.with_safe_groups(timeline, rest))
            .transpose()?;
        let range = &self.with_safe_groups(timeline, whole)?;
        let checks_group =
            self.required_size.is_some() && self.driver.policy.enforces_required_group;
        if checks_group {
            self.check_required_size(range)?;
        }
        self.checked_on = (!self.has_indirect && !checks_group).then_some(device);
        if items == 0 {
            return timeline.check(CALL).map(|()| None);
        }
        exit::cover_this_thread();
        let accesses = values.iter().enumerate().filter_map(|(index, value)| {
            let access = value.access(self.slots.get(index).is_none_or(|slot| slot.writes));
            access.filter(|access| access.storage.bytes > 0)
        });
        let accesses = accesses.chain(copies.iter().flat_map(|copy| copy.accesses()));
        let mut accesses = SmallVec::<[_; INLINE_ACCESSES]>::from_iter(accesses);
        let mut submission = Submission::order(CALL, timeline, &mut accesses)?;
        let mut commands = (copies.iter().map(|copy| copy.copy_in()))
            .chain(
                [range]
                    .into_iter()
                    .chain(&rest)
                    .map(|part| part.command(&self.raw, &self.required_size, self.may_report)),
            )
            .chain(copies.iter().filter_map(|copy| copy.copy_back()))
            .peekable();
        let (mut result, mut start) = (Ok(None), None);
        while let (Ok(_), Some(command)) = (&result, commands.next()) {
            // SAFETY: every argument is set and still borrowed, and the caller vouches for the code.
            result = unsafe {
                match wants_event
                    && (matches!(command, Command::Launch(_)) || commands.peek().is_none())
                {
                    true => submission.send_with_event(command).map(Some),
                    false => submission.send(command).map(|()| None),
                }
            };
            // The launch's event is that of its last command, with the start of its first kernel.
            if let Ok(Some(completion)) = &mut result {
                completion.start = start.clone();
                start.get_or_insert_with(|| completion.event.clone());
            }
        }
        drop(submission);
        result.map_err(|cause| self.explain(timeline, range, cause))
    }

    fn check_local_memory(&self, device: usize, values: &[Value<'_>]) -> Result<()> {
        let available = self.driver.limits[device].local_memory;
        let needed =
            (values.iter()).fold(self.needs[device].local_memory, |sum, value| {
                match value.kind {
                    Kind::Local(bytes) => sum.saturating_add(bytes as u64),
                    _ => sum,
                }
            });
        if needed <= available {
            return Ok(());
        }
        Err(self.size_error(format!(
            "it needs {needed} bytes of local memory, but the device has {available}"
        )))
    }

    /// Some drivers take more than they say, and others fail without naming the cause.
    fn check_constant_memory(&self, device: usize, values: &[Value<'_>]) -> Result<()> {
        let limit = self.driver.limits[device].constant_memory;
        for (index, (slot, value)) in self.slots.iter().zip(values).enumerate() {
            let bytes = value.memory().map_or(0, |(_, bytes)| bytes.len());
            if slot.is_constant && bytes as u64 > limit {
                let argument = Argument(index, &self.name);
                let reason = format!(
                    "{argument} has {bytes} bytes, but a `constant` argument may have {limit} on this device; make it `global const`"
                );
                return Err(Error::invalid(CALL, reason));
            }
        }
        Ok(())
    }

    /// Checks and sets each argument that the driver does not hold already.
    ///
    /// # Safety
    ///
    /// Each fits its parameter in whatever the signature does not show.
    unsafe fn bind_changed(&mut self, values: &[Value<'_>]) -> Result<()> {
        let trusts_slots = *self.trusts_slots.get_mut();
        for (index, value) in values[..self.slots.len()].iter().enumerate() {
            let (class, identity, slot) = (value.class(), value.identity(), &mut self.slots[index]);
            let is_accepted = slot.accepted == class;
            if !(trusts_slots && is_accepted && identity.is_some() && slot.bound == identity) {
                slot.bound = None;
                // SAFETY: the caller's promise is the same.
                unsafe { self.bind(index, value, is_accepted)? };
                (self.slots[index].accepted, self.slots[index].bound) = (class, identity);
            }
        }
        Ok(())
    }

    /// Checks an argument, unless its type `is_accepted` already, and hands it to the driver.
    ///
    /// # Safety
    ///
    /// The argument fits its parameter in whatever the signature does not show.
    unsafe fn bind(&self, index: usize, value: &Value<'_>, is_accepted: bool) -> Result<()> {
        let parameter = self.slots[index].parameter.as_deref();
        let mismatch = || Error::ArgumentType {
            kernel: self.name.clone(),
            index,
            expected: parameter.map_or_else(|| "of another type".into(), Parameter::declaration),
            given: value.to_string(),
        };
        // An image's shape and format are not part of its Rust type.
        let needs_check = !is_accepted || matches!(value.kind, Kind::Image(_));
        if needs_check && parameter.is_some_and(|parameter| !accepts::accepts(parameter, value)) {
            return Err(mismatch());
        }
        let argument = Argument(index, &self.name);
        let is_typedef = |parameter: &Parameter| parameter.type_name != "sampler_t";
        if matches!(value.kind, Kind::Sampler(..))
            && self.driver.policy.refuses_sampler_typedef
            && parameter.is_some_and(is_typedef)
        {
            let reason = format!(
                "{argument} is a sampler behind a typedef, which this driver misreads; write `sampler_t`"
            );
            return Err(Error::invalid(CALL, reason));
        }
        if let Some(owner) = value.context() {
            self.driver.owns(CALL, &argument, owner)?;
        }
        let (raw, position) = (&self.raw, index as u32);
        // SAFETY: the kernel is borrowed exclusively, and the argument has the parameter's kind.
        let result = unsafe {
            match value.kind {
                Kind::Plain(bytes) => api::set_kernel_arg(raw, position, bytes),
                Kind::Buffer(object)
                | Kind::Svm(object)
                | Kind::Image(object)
                | Kind::Pipe(object) => match &object.storage.backing {
                    Backing::Svm(pointer, _) => {
                        api::set_kernel_arg_svm_pointer(raw, position, pointer.0.as_ptr())
                    }
                    _ => api::set_kernel_arg_mem(raw, position, object.mem()),
                },
                Kind::SvmFrom(object, start, _) => {
                    let pointer = svm_address(object).map_or(ptr::null_mut(), |all| {
                        ptr::with_exposed_provenance_mut(all + start)
                    });
                    api::set_kernel_arg_svm_pointer(raw, position, pointer)
                }
                Kind::Sampler(sampler, _) => api::set_kernel_arg_sampler(raw, position, sampler),
                // OpenCL has no local argument of size 0.
                Kind::Local(bytes) => api::set_kernel_arg_local(raw, position, bytes.max(1)),
                Kind::Slice(slice) => {
                    api::set_kernel_arg_mem(raw, position, slice.region().storage.mem())
                }
                Kind::Indirect(_) => return Err(mismatch()),
            }
        };
        result.map_err(|cause| match cause.code() {
            sys::CL_INVALID_ARG_SIZE
            | sys::CL_INVALID_ARG_VALUE
            | sys::CL_INVALID_MEM_OBJECT
            | sys::CL_INVALID_SAMPLER => mismatch(),
            _ => Error::driver(CALL, &argument, cause),
        })
    }

    /// Checks the number of arguments, and tells the driver of the indirect SVM that follows them.
    #[cold]
    fn declare_indirect(&mut self, timeline: &Arc<Timeline>, values: &[Value<'_>]) -> Result<()> {
        let last = values
            .iter()
            .rposition(|value| !matches!(value.kind, Kind::Indirect(_)));
        let given = last.map_or(0, |last| last + 1);
        if given != self.slots.len() {
            return Err(Error::ArgumentCount {
                kernel: self.name.clone(),
                expected: self.slots.len(),
                given,
            });
        }
        let subject = format!("an indirect argument of kernel `{}`", self.name);
        let mut pointers = Vec::new();
        for object in values[given..].iter().filter_map(Value::object) {
            self.driver.owns(CALL, &subject, object.storage.context())?;
            pointers.extend(svm_address(object));
            if self.spare_svm.is_none() {
                let allocator = &object.storage.allocator;
                let transfers = Transfers {
                    call: CALL,
                    timeline,
                    allocator,
                };
                let allocate = || allocator.svm(CALL, timeline, SvmKind::Coarse, 1);
                self.spare_svm = Some(transfers.create(&allocate, 1, [1; 3], &|region| {
                    transfers.fill_with_zeros(region)
                })?);
            }
        }
        let has_indirect = !pointers.is_empty();
        if !has_indirect {
            // The last list may name freed memory.
            pointers.extend(self.spare_svm.as_ref().and_then(svm_address));
        }
        self.has_indirect |= has_indirect;
        if !pointers.is_empty() {
            // SAFETY: the kernel is borrowed exclusively, and these are live allocations of its
            // context.
            unsafe {
                api::set_kernel_exec_info(&self.raw, api::KernelExecInfo::SVM_PTRS, &pointers)
            }
            .during(CALL, &format_args!("kernel `{}`", self.name))?;
        }
        self.has_indirect = has_indirect;
        Ok(())
    }

    #[cold]
    fn size_error(&self, reason: String) -> Error {
        Error::WorkSize {
            kernel: self.name.clone(),
            reason,
        }
    }
}

impl Needs {
    fn of(driver: &Driver, kernel: &api::Kernel, device: &api::Device) -> api::Result<Self> {
        let key = info::KERNEL_LOCAL_MEM_SIZE;
        Ok(Self {
            local_memory: api::get_kernel_work_group_info(kernel, Some(device), key)?,
            required_size: signature::required_size(driver, kernel, device)?,
        })
    }
}

fn svm_address(object: &MemObject) -> Option<usize> {
    match &object.storage.backing {
        Backing::Svm(pointer, _) => Some(pointer.0.as_ptr().expose_provenance()),
        _ => None,
    }
}

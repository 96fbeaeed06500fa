//! What the output of `#[cl_kernels]` calls. Each build makes that output anew, so these items may
//! change.
#![allow(missing_docs)]

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::checked;
use super::{
    Arg, Args, Context, Event, Image, Local, Pipe, Pixel, Program, ProgramBuilder, Queue, Sampler,
    Scalar,
};
use crate::device::Capability;
use crate::error::Result;
use crate::launch::NdRange;
pub use crate::launch::words::{
    Operand, Whole, check, check_overlaps, count, for_stated_range, range,
};
pub use crate::sys::api::__private::shared::opencl_rt_core::proof::{Input, Operation, Step};
pub use crate::timeline::{Checked, Proof};
pub use crate::typed::declarations::{Declarations, Field, Kernel, Layout, Param, Takes, Type};
use crate::typed::find_kernel;
use crate::util::{TryLock, lock};

/// A program that agrees with the declarations of the struct `K`. Code beside that struct can reach
/// its field, so the type keeps it from being given another program.
/// `C` is the struct of its constants.
pub struct Loaded<K, C> {
    kernels: Arc<[SharedKernel]>,
    program: Program,
    constants: C,
    owner: PhantomData<fn(K) -> K>,
}

/// One kernel, for any number of threads. The driver's object holds the arguments, and a launch may
/// wait, so a thread that finds it taken uses another.
struct SharedKernel {
    /// Made by the first launch.
    first: TryLock<Option<super::Kernel>>,
    spare: Mutex<Vec<super::Kernel>>,
    name: String,
}

impl<K, C> Loaded<K, C> {
    /// # Safety
    ///
    /// The methods of `K` are made from these declarations, which have the values of `constants`.
    /// With those and what `configure` adds, each safe kernel that is not in `checked` stays within
    /// its memory.
    pub unsafe fn new(
        call: &'static str,
        context: &Context,
        declarations: &Declarations<'_>,
        constants: C,
        checked: Option<&'static Checked>,
        configure: impl FnOnce(ProgramBuilder) -> ProgramBuilder,
    ) -> Result<Self> {
        let added = configure(context.program(""));
        let (program, kernels) = load(call, context, declarations, checked, added)?;
        Ok(Self {
            kernels,
            program,
            constants,
            owner: PhantomData,
        })
    }

    pub fn constants(&self) -> &C {
        &self.constants
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// # Safety
    ///
    /// As for [`Kernel::launch`](super::Kernel::launch).
    #[inline]
    pub unsafe fn launch(
        &self,
        index: usize,
        queue: &Queue,
        range: NdRange,
        args: impl Args,
    ) -> Result<()> {
        let shared = &self.kernels[index];
        if let Some(Some(kernel)) = shared.first.try_lock().as_deref_mut() {
            // SAFETY: the caller's promise is the same.
            return unsafe { kernel.launch(queue, range, args) };
        }
        let values = args.values();
        shared.with_any(&self.program, &mut |super::Kernel { launcher, .. }| {
            // SAFETY: the caller's promise is the same.
            unsafe { launcher.launch(&queue.timeline, &range, values.as_ref(), false) }.map(drop)
        })
    }

    /// # Safety
    ///
    /// As for [`Kernel::launch`](super::Kernel::launch).
    pub unsafe fn launch_with_event(
        &self,
        index: usize,
        queue: &Queue,
        range: NdRange,
        args: impl Args,
    ) -> Result<Event> {
        let values = args.values();
        self.kernels[index].with_any(&self.program, &mut |kernel| {
            // SAFETY: the caller's promise is the same.
            unsafe { kernel.launch_values_with_event(queue, &range, values.as_ref()) }
        })
    }
}

fn load(
    call: &'static str,
    context: &Context,
    declarations: &Declarations<'_>,
    checked: Option<&'static Checked>,
    added: ProgramBuilder,
) -> Result<(Program, Arc<[SharedKernel]>)> {
    if (declarations.generics.iter()).any(|(_, name)| *name == "double") {
        context.driver().require(call, Capability::Double)?;
    }
    let program = match checked {
        Some(source) => checked::build(call, context, declarations, source, added.request)?,
        None => Program::declared(call, context, declarations, added.request)?,
    };
    let built = program.all_kernels()?;
    let share = |&Kernel { name, .. }: &Kernel<'_>| SharedKernel {
        first: TryLock::new(None),
        spare: Mutex::default(),
        name: find_kernel(built, name).map_or(name.into(), |at| built[at].0.clone()),
    };
    let kernels = declarations.kernels.iter().map(share).collect();
    Ok((program, kernels))
}

impl SharedKernel {
    fn with_any<T>(
        &self,
        program: &Program,
        launch: &mut dyn FnMut(&mut super::Kernel) -> Result<T>,
    ) -> Result<T> {
        let existing_or_new =
            |kernel: Option<_>| kernel.map_or_else(|| program.kernel(&self.name), Ok);
        if let Some(mut first) = self.first.try_lock() {
            let kernel = existing_or_new(first.take())?;
            return launch(first.insert(kernel));
        }
        let spare = lock(&self.spare).pop();
        let mut kernel = existing_or_new(spare)?;
        let result = launch(&mut kernel);
        lock(&self.spare).push(kernel);
        result
    }
}

impl<K, C: Copy> Clone for Loaded<K, C> {
    fn clone(&self) -> Self {
        Self {
            kernels: self.kernels.clone(),
            program: self.program.clone(),
            constants: self.constants,
            owner: PhantomData,
        }
    }
}

impl<K, C> fmt::Debug for Loaded<K, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.kernels.iter().map(|kernel| &kernel.name))
            .finish()
    }
}

impl<'a> Operand<'a> {
    #[inline]
    pub fn new(
        name: &'static str,
        arg: &'a impl Arg,
        is_written: bool,
        may_be_shared: bool,
    ) -> Self {
        Self {
            name,
            memory: arg.value().memory(),
            is_written,
            may_be_shared,
        }
    }
}

/// A constant as OpenCL C, and as a number if it is an integer.
pub fn literal(value: impl Scalar) -> (String, Option<i128>) {
    (value.literal(), format!("{value:?}").parse().ok())
}

#[inline]
pub fn local<T: Pod>(local: &Local<T>) -> Local<T> {
    *local
}

#[inline]
pub fn local_len<T>(local: &Local<T>) -> usize {
    local.len
}

#[inline]
pub fn pipe<T: Pod>(pipe: &Pipe<T>) -> &Pipe<T> {
    pipe
}

#[inline]
pub fn image<T: Pixel>(image: &Image<T>) -> &Image<T> {
    image
}

#[inline]
pub fn side<T: Pixel>(image: &Image<T>, axis: usize) -> usize {
    image.shape().parts().2[axis]
}

#[inline]
pub fn sampler(sampler: &Sampler) -> &Sampler {
    sampler
}

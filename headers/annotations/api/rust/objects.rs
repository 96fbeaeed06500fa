//! Guards that objects belong together. Drivers take a stranger's object for one of their own.

type Getter<Raw> =
    unsafe extern "system" fn(Raw, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;

/// An object that the guards can ask about itself, without being guarded in turn.
pub(crate) trait Object: FromRaw + ToRaw<<Self as FromRaw>::Raw> {
    const GET: Getter<Self::Raw>;

    /// # Safety
    /// The query must only write its reply, which must be a `T`.
    #[inline]
    unsafe fn ask<T: InfoValue>(&self, name: cl_uint) -> Result<T> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.ask_with(Self::GET, name) }
    }

    /// # Safety
    /// As for `ask`, and `get` must be valid for this object.
    #[inline]
    unsafe fn ask_with<T: InfoValue>(&self, get: Getter<Self::Raw>, name: cl_uint) -> Result<T> {
        // SAFETY: `self` is live, and the reader passes buffers of the sizes that it states.
        let ask =
            &mut |name, size, value, found| unsafe { get(self.to_raw(), name, size, value, found) };
        // SAFETY: the caller vouches for the reply.
        unsafe {
            T::read(Query {
                name,
                owner: ptr::null_mut(),
                ask,
            })
        }
    }
}

impl Object for Platform {
    const GET: Getter<cl_platform_id> = clGetPlatformInfo;
}

impl Object for Device {
    const GET: Getter<cl_device_id> = clGetDeviceInfo;
}

impl Object for Context {
    const GET: Getter<cl_context> = clGetContextInfo;
}

/// An object that knows its context. Some drivers' events and samplers do not keep it alive, so
/// the guards compare the pointer and retain nothing.
pub(crate) trait InContext: Object {
    const CONTEXT: cl_uint;

    #[inline]
    fn context(&self) -> Result<NonNull<c_void>> {
        // SAFETY: the query returns a pointer.
        unsafe { self.ask(Self::CONTEXT) }
    }
}

macro_rules! in_context {
    ($($type:ty: $get:ident($context:ident),)*) => {$(
        impl Object for $type {
            const GET: Getter<Self::Raw> = $get;
        }

        impl InContext for $type {
            const CONTEXT: cl_uint = $context;
        }

        impl OnPlatform for $type {
            fn platform(&self) -> Result<Option<Platform>> {
                // SAFETY: the object is live.
                if let Some(platform) = unsafe { dispatched_to(self.as_raw().cast()) } {
                    return Ok(Some(platform));
                }
                let context: cl_context = self.context()?.as_ptr().cast();
                // SAFETY: an object keeps its context alive, or else `keep_context` has.
                unsafe { lend::<Context, _>(&context) }.platform()
            }
        }
    )*};
}
in_context! {
    CommandQueue: clGetCommandQueueInfo(CL_QUEUE_CONTEXT),
    Mem: clGetMemObjectInfo(CL_MEM_CONTEXT),
    Program: clGetProgramInfo(CL_PROGRAM_CONTEXT),
    Kernel: clGetKernelInfo(CL_KERNEL_CONTEXT),
    Event: clGetEventInfo(CL_EVENT_CONTEXT),
    Sampler: clGetSamplerInfo(CL_SAMPLER_CONTEXT),
}

/// An argument that may tell which platform a call goes to.
pub(crate) trait OnPlatform {
    fn platform(&self) -> Result<Option<Platform>>;
}

impl OnPlatform for Platform {
    fn platform(&self) -> Result<Option<Platform>> {
        Ok(Some(*self))
    }
}

impl OnPlatform for Device {
    fn platform(&self) -> Result<Option<Platform>> {
        // SAFETY: the device is live, and the query returns a platform.
        unsafe {
            dispatched_to(self.as_raw().cast()).map_or_else(|| self.ask(CL_DEVICE_PLATFORM), Ok)
        }
        .map(Some)
    }
}

impl OnPlatform for Context {
    fn platform(&self) -> Result<Option<Platform>> {
        // SAFETY: the context is live, and the query returns devices, which it keeps alive.
        unsafe {
            if let Some(platform) = dispatched_to(self.as_raw().cast()) {
                return Ok(Some(platform));
            }
            let devices: Vec<NonNull<c_void>> = self.ask(CL_CONTEXT_DEVICES)?;
            let Some(device) = devices.first() else {
                return Ok(None);
            };
            lend::<Device, _>(&device.as_ptr().cast()).platform()
        }
    }
}

impl OnPlatform for CommandBufferKhr {
    fn platform(&self) -> Result<Option<Platform>> {
        // SAFETY: the handle was made with its platform.
        unsafe { Platform::adopt(self.owner().cast(), self.owner()) }.map(Some)
    }
}

impl OnPlatform for SemaphoreKhr {
    fn platform(&self) -> Result<Option<Platform>> {
        // SAFETY: the handle was made with its platform.
        unsafe { Platform::adopt(self.owner().cast(), self.owner()) }.map(Some)
    }
}

impl<T: OnPlatform> OnPlatform for &[T] {
    fn platform(&self) -> Result<Option<Platform>> {
        self.first().map_or(Ok(None), T::platform)
    }
}

impl<T: OnPlatform> OnPlatform for &T {
    fn platform(&self) -> Result<Option<Platform>> {
        T::platform(self)
    }
}

impl<T: OnPlatform> OnPlatform for Option<T> {
    fn platform(&self) -> Result<Option<Platform>> {
        self.as_ref().map_or(Ok(None), T::platform)
    }
}

/// The platform that a list of context properties names.
impl OnPlatform for ContextProperties {
    fn platform(&self) -> Result<Option<Platform>> {
        let pairs = self.as_slice().chunks_exact(2);
        let mut named = pairs
            .filter(|pair| pair[0] == CL_CONTEXT_PLATFORM)
            .map(|pair| pair[1]);
        let Some(address) = named.next() else {
            return Ok(None);
        };
        if named.next().is_some() {
            return Err(Error::new(
                CL_INVALID_PROPERTY,
                "the platform is given twice",
            ));
        }
        // SAFETY: the list's maker vouches that this key's value is a platform.
        unsafe { Platform::adopt(address as cl_platform_id, ptr::null_mut()) }.map(Some)
    }
}

/// Checks that `others` are all on the platform of `first`, or of the first of them.
pub(crate) fn same_platform<'a, T: OnPlatform + 'a>(
    first: impl OnPlatform,
    others: impl IntoIterator<Item = &'a T>,
) -> Result<()> {
    let mut expected = first.platform()?;
    for other in others {
        let Some(platform) = other.platform()? else {
            continue;
        };
        if *expected.get_or_insert(platform) != platform {
            return Err(Error::new(
                CL_INVALID_DEVICE,
                "the arguments belong to different platforms",
            ));
        }
    }
    Ok(())
}

/// Checks that an extension's table is that of the object's platform.
pub(crate) fn own_table(platform: &Platform, object: &impl OnPlatform) -> Result<()> {
    if object.platform()?.is_none_or(|found| found == *platform) {
        return Ok(());
    }
    Err(Error::new(
        CL_INVALID_PLATFORM,
        "this table was loaded for another platform",
    ))
}

/// Checks that `others` all belong to `context`.
pub(crate) fn of_context<'a, T: InContext + 'a>(
    context: &Context,
    others: impl IntoIterator<Item = &'a T>,
) -> Result<()> {
    others
        .into_iter()
        .try_for_each(|other| is_context(context.as_raw().cast(), other))
}

/// Checks that `others` all share the context of `first`.
#[inline]
pub(crate) fn same_context<'a, T: InContext + 'a>(
    first: &impl InContext,
    others: impl IntoIterator<Item = &'a T>,
) -> Result<()> {
    let mut others = others.into_iter().peekable();
    if others.peek().is_none() {
        return Ok(());
    }
    let context = first.context()?.as_ptr();
    others.try_for_each(|other| is_context(context, other))
}

fn is_context(context: *mut c_void, object: &impl InContext) -> Result<()> {
    if object.context()?.as_ptr() == context {
        return Ok(());
    }
    Err(Error::new(
        CL_INVALID_CONTEXT,
        "the arguments belong to different contexts",
    ))
}

/// Checks that a list has something in it. A loader finds the driver through its first element.
pub(crate) fn not_empty<T>(name: &str, list: &[T]) -> Result<()> {
    if list.is_empty() {
        Err(Error::new(CL_INVALID_VALUE, format!("`{name}` is empty")))
    } else {
        Ok(())
    }
}

/// Loaders differ in whether no platform is an error.
pub(crate) fn some_platform(platforms: &[Platform]) -> Result<()> {
    marshal::status(if platforms.is_empty() {
        CL_PLATFORM_NOT_FOUND_KHR
    } else {
        CL_SUCCESS
    })
}

/// Checks that nothing is in a list twice.
pub(crate) fn distinct<T: PartialEq>(name: &str, list: &[T]) -> Result<()> {
    (1..list.len())
        .find(|&index| list[..index].contains(&list[index]))
        .map_or(Ok(()), |index| {
            Err(Error::new(
                CL_INVALID_VALUE,
                format!("element {index} of `{name}` is a repeat"),
            ))
        })
}

/// Checks that a list holds one way to divide the device, into parts that it has the units for.
/// Drivers add the counts in 32 bits.
pub(crate) fn divides(device: &Device, properties: &[isize]) -> Result<()> {
    let units = i128::from(get_device_info(device, info::DEVICE_MAX_COMPUTE_UNITS)?);
    let fit = |counts: &[isize]| {
        let sum: i128 = counts.iter().map(|&count| count as i128).sum();
        counts.iter().all(|&count| count > 0) && (1..=units).contains(&sum)
    };
    let valid = match properties {
        [CL_DEVICE_PARTITION_EQUALLY, count, 0] => fit(&[*count]),
        [CL_DEVICE_PARTITION_BY_COUNTS, counts @ .., 0, 0] => fit(counts),
        [CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain, 0] => *domain > 0,
        []
        | [
            CL_DEVICE_PARTITION_EQUALLY..=CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
            ..,
        ] => false,
        // Another key came through `with_raw`, whose caller vouches for the list.
        _ => true,
    };
    if valid {
        return Ok(());
    }
    let detail = format!("{properties:?} is not one way to divide {units} compute units");
    Err(Error::new(CL_INVALID_VALUE, detail))
}

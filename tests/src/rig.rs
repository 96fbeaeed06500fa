//! A device, a context and a queue of the slice form, for the tests that need a driver.

use opencl_rt_sys::api::{self, *};

/// The kernels that the tests share, since a driver's first build of a source is slow.
pub const SOURCE: &str = "
typedef struct { int a[3]; } Triple;
kernel void add(global int *x, int k) { x[get_global_id(0)] += k; }
kernel void flip(global int *out, Triple t, local int *scratch) {
    size_t i = get_local_id(0);
    // Mesa's compiler for CPUs crashes on `t.a[i]`.
    scratch[i] = i == 0 ? t.a[0] : i == 1 ? t.a[1] : t.a[2];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = scratch[2 - get_local_id(0)];
}
kernel void peek(read_only image2d_t image, sampler_t sampler, global uint *out) {
    out[0] = read_imageui(image, sampler, (int2)(9, 0)).x;
}";

/// Four channels of a byte each.
pub const RGBA8: ImageFormat = ImageFormat {
    channel_order: ChannelOrder::RGBA,
    channel_type: ChannelType::UNSIGNED_INT8,
};

/// What most tests start from.
#[allow(missing_docs)]
pub struct Rig {
    pub platform: Platform,
    pub device: Device,
    pub context: Context,
    pub queue: CommandQueue,
}

/// The platform whose name holds `part`, in any case.
pub fn platform_named(part: &str) -> Option<Platform> {
    let platforms = get_platform_ids().expect("the tests need an OpenCL driver");
    let name = |platform: &Platform| {
        get_platform_info(platform, info::PLATFORM_NAME)
            .unwrap()
            .to_lowercase()
    };
    platforms
        .into_iter()
        .find(|platform| name(platform).contains(&part.to_lowercase()))
}

impl Rig {
    /// On the platform that `OPENCL_RT_DEVICE` names, or else on PoCL.
    pub fn chosen() -> Self {
        let name = std::env::var("OPENCL_RT_DEVICE").unwrap_or_else(|_| "portable".into());
        Self::on(platform_named(&name).unwrap_or_else(|| panic!("no platform is named {name}")))
            .unwrap()
    }

    /// On a platform's first device, with profiling.
    #[allow(deprecated)]
    pub fn on(platform: Platform) -> Result<Self> {
        let device = get_device_ids(&platform, DeviceType::ALL)?.remove(0);
        let properties = ContextProperties::new().platform(&platform);
        let context = create_context(&properties, std::slice::from_ref(&device), None)?;
        let queue =
            create_command_queue(&context, &device, CommandQueueProperties::PROFILING_ENABLE)?;
        Ok(Self {
            platform,
            device,
            context,
            queue,
        })
    }

    /// Whether the platform's name holds `part`, in any case.
    pub fn is(&self, part: &str) -> bool {
        platform_named(part) == Some(self.platform)
    }

    /// A buffer with a copy of `data`.
    pub fn buffer<T: bytemuck::Pod>(&self, data: &[T]) -> Mem {
        create_buffer(&self.context, MemFlags::READ_WRITE, data).unwrap()
    }

    /// All of a buffer.
    pub fn contents<T: bytemuck::Pod>(&self, buffer: &Mem) -> Vec<T> {
        let size = get_mem_object_info(buffer, info::MEM_SIZE).unwrap();
        let mut data = vec![T::zeroed(); size / size_of::<T>()];
        enqueue_read_buffer(&self.queue, buffer, 0, &mut data, &[], None).unwrap();
        data
    }

    /// An [`RGBA8`] image whose pixels, as `u32`, count up from 0.
    pub fn image(&self, kind: MemObjectType, sizes: [usize; 3]) -> Mem {
        let pixels: Vec<u32> = (0..sizes.iter().product::<usize>() as u32).collect();
        create_image(
            &self.context,
            MemFlags::READ_WRITE,
            &RGBA8,
            &ImageDesc::new(kind, sizes),
            &pixels,
        )
        .unwrap()
    }

    /// [`SOURCE`], built with argument info.
    pub fn program(&self) -> Result<Program> {
        let program = api::create_program_with_source(&self.context, &[SOURCE])?;
        build_program(&program, &[], "-cl-kernel-arg-info", None)?;
        Ok(program)
    }

    /// One kernel of [`SOURCE`].
    pub fn kernel(&self, name: &str) -> Kernel {
        create_kernel(&self.program().unwrap(), name).unwrap()
    }
}

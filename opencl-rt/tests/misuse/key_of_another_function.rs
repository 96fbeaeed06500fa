use opencl_rt_sys::api::{Device, get_device_info, info};

fn ask(device: &Device) {
    let _ = get_device_info(device, info::PLATFORM_NAME);
}

fn main() {}

use opencl_rt_sys::api::Mem;

fn twice(mem: Mem) {
    opencl_rt_sys::clReleaseMemObject(mem.as_raw());
    drop(Mem::from_raw(mem.as_raw()));
}

fn main() {}

use opencl_rt_sys::api::cl_api;

#[cl_api]
unsafe extern "system" {
    fn clA(
        #[text] name: u32,
        #[from(u32, by_pointer)] count: u32,
    ) -> i32;
}

fn main() {}

#[opencl_rt::cl_kernels(source = "", name = First)]
unsafe extern "C" {
    fn a();
}

#[opencl_rt::cl_kernels(source = "", name = Second)]
unsafe extern "C" {
    fn b();
}

fn swap(first: First) -> Second {
    Second(first.0)
}

fn main() {}

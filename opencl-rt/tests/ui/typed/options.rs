#[opencl_rt::cl_kernels()]
unsafe extern "C" {}

#[opencl_rt::cl_kernels(file = "a.cl", source = "")]
unsafe extern "C" {}

#[opencl_rt::cl_kernels(source = "", source = "")]
unsafe extern "C" {}

#[opencl_rt::cl_kernels(source = "", define = [])]
unsafe extern "C" {}

fn main() {}

fn main() -> opencl_sys_gen::Result<()> {
    opencl_sys_gen::HeaderGenerator::new("/usr/include/clFFT.h")
        .library("clFFT")
        .overlay("clfft.toml")
        .sys("opencl_rt::sys")
        .build_script()
}

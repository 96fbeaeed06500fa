fn main() -> opencl_sys_gen::Result<()> {
    opencl_sys_gen::HeaderGenerator::new("/usr/include/clblast_c.h")
        .library("clblast")
        .overlay("clblast.toml")
        .sys("opencl_rt::sys")
        .build_script()
}

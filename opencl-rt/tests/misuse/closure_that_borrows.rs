use opencl_rt_sys::api::{Program, build_program};

fn build(program: &Program) {
    let mut done = false;
    let _ = build_program(program, &[], "", Some(Box::new(|_| done = true)));
}

fn main() {}

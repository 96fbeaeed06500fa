use opencl_rt::ClType;

#[derive(Clone, Copy, ClType)]
struct NoRepr {
    a: i32,
}

#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Gap {
    a: u8,
    b: i32,
}

#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Boolean {
    a: bool,
}

#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Generic<T> {
    a: T,
}

#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Tuple(i32, i32);

#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Empty {}

#[derive(Clone, Copy, ClType)]
#[repr(C, align(8))]
struct Wider(u32);

#[derive(Clone, Copy, ClType)]
#[repr(C)]
#[members(large: f64)]
struct Small {
    bytes: [u8; 4],
}

#[derive(Clone, Copy, ClType)]
#[repr(C)]
enum Mode {
    A,
}

fn main() {}

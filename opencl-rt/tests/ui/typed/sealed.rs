use opencl_rt::{ArrayMut, Buffer, View};

struct Mine;

// This would pass bytes for a kernel's structs.
impl ArrayMut<Mine> for Buffer<u8> {}

// This would let a kernel write through a shared slice.
impl ArrayMut<Mine> for View<'_, Mine> {}

fn main() {}

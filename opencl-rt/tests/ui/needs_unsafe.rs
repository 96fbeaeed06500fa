use opencl_rt::{Buffer, Context, Kernel, Queue, UserEvent, sys};

fn misuse(context: &Context, queue: &Queue, kernel: &mut Kernel, buffer: &Buffer<u8>) {
    sys::clReleaseMemObject(buffer.as_raw());
    let _ = Buffer::<u8>::from_raw(context, buffer.as_raw());
    let _ = kernel.launch(queue, 1, (buffer,));
    let _ = context.program_from_binaries(&[[0]]);
    let _ = UserEvent::new(context);
}

fn main() {}

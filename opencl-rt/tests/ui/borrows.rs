use opencl_rt::{Buffer, Pinned, Queue};

fn drop_in_flight(queue: &Queue, buffer: &mut Buffer<u8>, data: Vec<u8>) {
    let _transfer = queue.write_async(buffer, data);
    drop(data);
}

fn read_in_flight(queue: &Queue, buffer: &Buffer<u8>, data: Pinned<u8>) -> u8 {
    let _transfer = queue.read_async(buffer, data);
    data[0]
}

fn drop_while_mapped(queue: &Queue, buffer: Buffer<u8>) {
    let _guard = queue.map(&buffer);
    drop(buffer);
}

fn outlive_the_guard<'a>(queue: &Queue, buffer: &'a Buffer<u8>) -> &'a [u8] {
    &queue.map(buffer).unwrap()
}

fn keep_a_native_slice(queue: &Queue, buffer: &Buffer<u8>, out: std::sync::mpsc::Sender<&'static [u8]>) {
    let _ = unsafe { queue.launch_native((buffer,), move |(slice,)| out.send(slice).unwrap()) };
}

fn main() {}

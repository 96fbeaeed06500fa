//! A safe, fast OpenCL runtime: typed buffers, checked kernels and ordered queues.

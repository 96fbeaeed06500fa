//! Pinned OpenCL header releases, their IR and the annotations that opencl-sys-gen reads.

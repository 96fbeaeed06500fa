//! #[cl_api]: gives an OpenCL C function a form that takes slices and returns Result.

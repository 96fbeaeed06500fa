/* The work in plain C. Each function returns an OpenCL status. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define TRY(call) do { cl_int failure = (call); if (failure) return failure; } while (0)

cl_int plain_queue(cl_context context, cl_device_id device, cl_command_queue *queue) {
    cl_int status;
    *queue = clCreateCommandQueue(context, device, 0, &status);
    return status;
}

cl_int plain_zeros(cl_context context, cl_command_queue queue, size_t size, cl_mem *buffer) {
    cl_int status;
    cl_uint zero = 0;
    *buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
    TRY(status);
    TRY(clEnqueueFillBuffer(queue, *buffer, &zero, sizeof zero, 0, size, 0, NULL, NULL));
    return clFinish(queue);
}

cl_int plain_pinned(cl_context context, cl_command_queue queue, size_t size, cl_mem *buffer,
                    void **host) {
    cl_int status;
    *buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
    TRY(status);
    *host = clEnqueueMapBuffer(queue, *buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL,
                               NULL, &status);
    return status;
}

cl_int plain_unmap(cl_command_queue queue, cl_mem buffer, void *host) {
    TRY(clEnqueueUnmapMemObject(queue, buffer, host, 0, NULL, NULL));
    return clFinish(queue);
}

cl_int plain_write(cl_command_queue queue, cl_mem buffer, const void *host, size_t size) {
    return clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, host, 0, NULL, NULL);
}

cl_int plain_read(cl_command_queue queue, cl_mem buffer, void *host, size_t size) {
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, host, 0, NULL, NULL);
}

cl_int plain_build(cl_context context, const char *source, size_t length, const char *name,
                   cl_kernel *kernel) {
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, &length, &status);
    TRY(status);
    status = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    if (!status) *kernel = clCreateKernel(program, name, &status);
    clReleaseProgram(program);
    return status;
}

cl_int plain_relaunch(cl_command_queue queue, cl_kernel kernel, size_t items) {
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
}

cl_int plain_launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_mem a, cl_mem b,
                    cl_mem sum, cl_uint x, cl_uint y, cl_uint z) {
    TRY(clSetKernelArg(kernel, 0, sizeof a, &a));
    TRY(clSetKernelArg(kernel, 1, sizeof b, &b));
    TRY(clSetKernelArg(kernel, 2, sizeof sum, &sum));
    TRY(clSetKernelArg(kernel, 3, sizeof x, &x));
    TRY(clSetKernelArg(kernel, 4, sizeof y, &y));
    TRY(clSetKernelArg(kernel, 5, sizeof z, &z));
    return plain_relaunch(queue, kernel, items);
}

cl_int plain_finish(cl_command_queue queue) {
    return clFinish(queue);
}

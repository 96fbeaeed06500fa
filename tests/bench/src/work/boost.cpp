// Boost.Compute's sum, scan and sort of a buffer of `count` unsigned integers. Each returns 0, or 1
// after an exception.

#define CL_TARGET_OPENCL_VERSION 120
#define BOOST_ALLOW_DEPRECATED_HEADERS
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>

namespace compute = boost::compute;
using Iterator = compute::buffer_iterator<cl_uint>;

template <typename Work> static int run(cl_command_queue raw_queue, cl_mem raw, size_t count, Work work) {
    try {
        compute::command_queue queue(raw_queue);
        compute::buffer buffer(raw);
        work(Iterator(buffer, 0), Iterator(buffer, count), queue);
        return 0;
    } catch (...) {
        return 1;
    }
}

extern "C" int boost_sum(cl_command_queue queue, cl_mem buffer, size_t count, cl_uint *total) {
    return run(queue, buffer, count, [&](Iterator first, Iterator last, compute::command_queue &boost_queue) {
        compute::reduce(first, last, total, boost_queue);
    });
}

extern "C" int boost_scan(cl_command_queue queue, cl_mem buffer, size_t count) {
    return run(queue, buffer, count, [](Iterator first, Iterator last, compute::command_queue &boost_queue) {
        compute::inclusive_scan(first, last, first, boost_queue);
    });
}

extern "C" int boost_sort(cl_command_queue queue, cl_mem buffer, size_t count) {
    return run(queue, buffer, count, [](Iterator first, Iterator last, compute::command_queue &boost_queue) {
        compute::sort(first, last, boost_queue);
    });
}

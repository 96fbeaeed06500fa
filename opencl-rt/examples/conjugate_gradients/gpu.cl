/// The matrix is in compressed rows.
// rust: range(len(y)), check(len(starts) == len(y) + 1)
kernel void multiply(global const uint *starts, global const uint *columns,
                     global const T *values, global const T *x, global T *y) {
    size_t row = get_global_id(0);
    T sum = 0;
    for (uint at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
    y[row] = sum;
}

// rust: range(len(y)), check(len(x) == len(y))
kernel void combine(T a, global const T *x, T b, global T *y) {
    y[get_global_id(0)] = a * x[get_global_id(0)] + b * y[get_global_id(0)];
}

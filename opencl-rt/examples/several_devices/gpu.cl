/// By Fermat's little theorem, the inverse of x is x to the power of `prime - 2`.
// rust: range(div_ceil(n, 64) * 64), group(64), n = len(inverses)
kernel void invert(uint prime, uint first, uint n, global uint *inverses) {
    uint i = get_global_id(0);
    if (i >= n) return;
    ulong square = first + i, inverse = 1;
    for (uint bits = prime - 2; bits; bits >>= 1) {
        if (bits & 1) inverse = inverse * square % prime;
        square = square * square % prime;
    }
    inverses[i] = inverse;
}

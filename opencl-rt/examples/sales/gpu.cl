// rust: range(len(cents))
kernel void keep_large(global const ushort *cents, ushort least, global uint *amounts) {
    size_t i = get_global_id(0);
    amounts[i] = cents[i] >= least ? cents[i] : 0;
}

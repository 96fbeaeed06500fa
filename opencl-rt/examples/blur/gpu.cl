// rust: range(width(soft), height(soft))
kernel void blur(read_only image2d_t sharp, sampler_t edges, write_only image2d_t soft) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    uint4 sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) sum += read_imageui(sharp, edges, at + (int2)(x, y));
    write_imageui(soft, at, sum / 9);
}

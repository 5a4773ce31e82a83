__global__ void squares(unsigned *out, unsigned count) {
    unsigned at = threadIdx.x + blockDim.x * blockIdx.x;
    if (at < count) out[at] = (at + 1) * (at + 1);
}

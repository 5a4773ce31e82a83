#include "step.cuh"

template <typename T, int Sign>
__global__ void ramp(T *out) {
    out[threadIdx.x] = Sign * step_of(threadIdx.x);
}

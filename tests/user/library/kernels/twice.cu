#include "factor.cuh"

// Doubles each element.
__global__ void twice(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= FACTOR; }

#include "factor.cuh"

template <class T, int N> __global__ void scale(T *x) { x[threadIdx.x] *= N * FACTOR; }

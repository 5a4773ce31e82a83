// The functions that the options `reduce` and `scan` turn into sums, prefix sums, minima and maxima.
#include <stdint.h>

#include "../halves.cuh"
#include "../order.cuh"

template <typename T> __device__ T add(T a, T b) { return a + b; }

template <typename T> __device__ T lesser(T a, T b) { return a < b ? a : b; }

// The unsigned integer that stands for a number. A maximum is a minimum with every bit of `flip` inverted.
template <typename Bits> __device__ Bits ordered(Bits bits, Bits magnitude, Bits flip) {
    return flip_negative(bits, magnitude) ^ flip;
}

__device__ float from_half(uint16_t bits, bool is_bf16) { return is_bf16 ? from_bf16(bits) : from_f16(bits); }

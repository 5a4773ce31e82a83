// The order of numbers, as a map from their bits to unsigned integers. `KeyOrder` in number.rs gives the masks.
#pragma once
#include "words.cuh"

// Flips the bits of `magnitude` in a negative number, so that floats compare as signed integers do.
// It leaves the sign bit alone, and so is its own inverse.
template <typename Bits> __device__ Bits flip_negative(Bits bits, Bits magnitude) {
    const Bits sign_in_all_bits = -(bits >> (8 * sizeof(Bits) - 1));
    return bits ^ (sign_in_all_bits & magnitude);
}

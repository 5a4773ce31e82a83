// Conversions of 16-bit floats, held as their bits. CUDA's headers for them would double the time of a compile.
#pragma once

__device__ inline float from_f16(unsigned short bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

__device__ inline float from_bf16(unsigned short bits) { return __uint_as_float(unsigned(bits) << 16); }

__device__ inline unsigned short to_f16(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

// Rounds to the nearest, with ties to even. sm_75 has no instruction for it.
__device__ inline unsigned short to_bf16(float x) {
    const unsigned bits = __float_as_uint(x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#pragma once
#include "../words.cuh"

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3", SC 2011).
__device__ inline uint4 philox(uint4 counter, u64 key) {
    unsigned low_key = key, high_key = key >> 32;
#pragma unroll
    for (int round = 0; round < 10; round++) {
        const u64 first = u64(counter.x) * 0xd2511f53u, second = u64(counter.z) * 0xcd9e8d57u;
        counter = make_uint4(unsigned(second >> 32) ^ counter.y ^ low_key, second, unsigned(first >> 32) ^ counter.w ^ high_key, first);
        low_key += 0x9e3779b9u, high_key += 0xbb67ae85u;
    }
    return counter;
}

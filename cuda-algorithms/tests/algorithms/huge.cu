// Makes and checks inputs that are too large to copy to the host in a test.
typedef unsigned long long u64;

#define FOR_EACH(i, len) for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x)

// Counts the keys that are less than the one before, and sums a hash of each key, which no order changes.
__global__ void survey(u64 *totals, const unsigned *keys, u64 len) {
    u64 descents = 0, hashes = 0;
    FOR_EACH(i, len) {
        const u64 mixed = (keys[i] + 1ull) * 0x9e3779b97f4a7c15ull;
        descents += i > 0 && keys[i] < keys[i - 1], hashes += mixed ^ mixed >> 29;
    }
    atomicAdd(&totals[0], descents), atomicAdd(&totals[1], hashes);
}

// One key in `RARE` is 1, and the others are 0. So more than 2^32 keys have one digit.
constexpr u64 RARE = 8191;

__device__ unsigned value_at(u64 index) { return index ^ index >> 32; }

__global__ void number_pairs(unsigned char *keys, unsigned *values, u64 len) {
    FOR_EACH(i, len) keys[i] = i % RARE == RARE - 1, values[i] = value_at(i);
}

// Counts the pairs that are not where a stable sort puts those of `number_pairs`.
__global__ void count_wrong_pairs(u64 *wrong, const unsigned char *keys, const unsigned *values, u64 len) {
    const u64 zeros = len - len / RARE;
    FOR_EACH(i, len) {
        const u64 source = i < zeros ? i + i / (RARE - 1) : (i - zeros) * RARE + RARE - 1;
        if (keys[i] != (i >= zeros) || values[i] != value_at(source)) atomicAdd(wrong, 1ull);
    }
}

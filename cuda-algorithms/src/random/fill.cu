// Fills memory with random numbers. Each 128 bits from Philox make a group of neighbouring elements.
#include "../halves.cuh"
#include "normal.cuh"
#include "philox.cuh"

constexpr unsigned THREADS = 256, GROUPS_PER_THREAD = 4;

enum class Format { Integer, F16, Bf16, F32, F64 };

__device__ u64 join(unsigned low, unsigned high) { return u64(high) << 32 | low; }

__device__ uint4 bits_of(double first, double second) {
    return make_uint4(__double2loint(first), __double2hiint(first), __double2loint(second), __double2hiint(second));
}

template <typename Convert> __device__ uint4 each_word(uint4 bits, Convert convert) {
    return make_uint4(convert(bits.x), convert(bits.y), convert(bits.z), convert(bits.w));
}

// Fills `len` elements of `bytes` each. `make(group)` gives the bits of `per_group` of them, which are 8 or 16 bytes.
template <typename Make> __device__ void fill(void *out, u64 len, unsigned bytes, unsigned per_group, Make make) {
    const unsigned group_bytes = per_group * bytes;
    const bool is_aligned = (reinterpret_cast<size_t>(out) & (group_bytes - 1)) == 0;
#pragma unroll 1
    for (unsigned turn = 0; turn < GROUPS_PER_THREAD; turn++) {
        const u64 group = (u64(blockIdx.x) * GROUPS_PER_THREAD + turn) * THREADS + threadIdx.x, first = group * per_group;
        if (first >= len) return;
        const uint4 bits = make(group);
        if (is_aligned && first + per_group <= len) {
            if (group_bytes == 16) static_cast<uint4 *>(out)[group] = bits;
            else static_cast<uint2 *>(out)[group] = make_uint2(bits.x, bits.y);
            continue;
        }
#pragma unroll 1
        for (unsigned item = 0; item < per_group && first + item < len; item++) {
            const u64 half = item * bytes < 8 ? join(bits.x, bits.y) : join(bits.z, bits.w);
            store_word(out, first + item, bytes, half >> item * bytes % 8 * 8);
        }
    }
}

// Each element takes the random bits in its own place. A float keeps as many of the top ones as its
// significand has, so it is exact and below 1.
__global__ void __launch_bounds__(THREADS) uniform(void *out, u64 len, unsigned bytes, unsigned per_group, Format format, u64 seed) {
    fill(out, len, bytes, per_group, [=](u64 group) {
        const uint4 bits = philox(make_uint4(group, group >> 32, 0, 0), seed);
        if (format == Format::F32) return each_word(bits, [](unsigned word) { return __float_as_uint((word >> 8) * 0x1p-24f); });
        if (format == Format::Integer) return bits;
        if (format == Format::F64) return bits_of((join(bits.x, bits.y) >> 11) * 0x1p-53, (join(bits.z, bits.w) >> 11) * 0x1p-53);
        auto convert = [=](unsigned half) -> unsigned {
            return format == Format::F16 ? to_f16((half >> 5) * 0x1p-11f) : to_bf16((half >> 8) * 0x1p-8f);
        };
        return each_word(bits, [=](unsigned word) { return convert(word & 0xffff) | convert(word >> 16) << 16; });
    });
}

// A group is two doubles, or four floats. Halves are those floats, rounded.
__global__ void __launch_bounds__(THREADS) normal(void *out, u64 len, unsigned bytes, unsigned per_group, Format format, u64 seed) {
    fill(out, len, bytes, per_group, [=](u64 group) {
        const uint4 bits = philox(make_uint4(group, group >> 32, 1, 0), seed);
        if (format == Format::F64) {
            const Pair<double> pair = box_muller<double>(join(bits.x, bits.y), join(bits.z, bits.w));
            return bits_of(pair.x, pair.y);
        }
        const Pair<float> low = box_muller<float>(bits.x, bits.y), high = box_muller<float>(bits.z, bits.w);
        if (format == Format::F32)
            return make_uint4(__float_as_uint(low.x), __float_as_uint(low.y), __float_as_uint(high.x), __float_as_uint(high.y));
        auto convert = [=](float x) -> unsigned { return format == Format::F16 ? to_f16(x) : to_bf16(x); };
        return make_uint4(convert(low.x) | convert(low.y) << 16, convert(high.x) | convert(high.y) << 16, 0, 0);
    });
}

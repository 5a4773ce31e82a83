// Combines partial results in order: within a warp, within a block, and across the grid.
//
// Blocks meet in a tree in global memory, in which a node has 32 children. Each tile publishes its total as
// a leaf, and the last tile under a node publishes that node's. What comes before a tile is then the earlier
// siblings of its leaf and of each node above it, which its warps read side by side. Unlike in a decoupled
// look-back (Merrill and Garland, 2016), the grouping depends only on the length, so floats give the same
// bits on every run. As there, a tile waits only for earlier ones, which the GPU has started before it.
//
// A node is a *slot* of 64-bit words. Each has 32 bits of the value and the launch's *epoch*, so it shows by
// itself whether it is current. That takes no fence, and the slots need no clearing between launches.
namespace __ck_each {

// A value as 32-bit words.
template <class T> union Words {
    static constexpr int COUNT = (sizeof(T) + 3) / 4;

    T value;
    unsigned words[COUNT];

    __device__ __forceinline__ Words() : words{} {}
    __device__ __forceinline__ Words(const T &from) : words{} { ::new (InPlace{}, &(char &)value) T(from); }
    __device__ __forceinline__ Words(const Words &other) { *this = other; }
    __device__ __forceinline__ ~Words() {}

    __device__ __forceinline__ void operator=(const Words &other) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) words[i] = other.words[i];
    }

    __device__ __forceinline__ Words of_lane(unsigned source) const {
        Words found;
#pragma unroll
        for (int i = 0; i < COUNT; i++) found.words[i] = __shfl_sync(ALL_LANES, words[i], source);
        return found;
    }
};

// Room for `N` elements in shared memory.
template <class T, int N> struct alignas(larger(alignof(T), 16)) Storage {
    unsigned char bytes[sizeof(T) * N];

    __device__ __forceinline__ T *at(unsigned index) { return (T *)bytes + index; }
};

// Turns the chunks of a segment, which the lanes have taken in turn, into one row of neighbouring chunks for
// each lane. The gap after a row avoids bank conflicts.
template <class T, int N, int ROUNDS> struct Rows {
    static constexpr int PITCH = ROUNDS == 1 ? 1 : ROUNDS + 1;

    Storage<T, 32 * PITCH * N> storage;

    __device__ __forceinline__ T *at(unsigned row, unsigned column) { return storage.at((row * PITCH + column % ROUNDS) * N); }
    __device__ __forceinline__ T *chunk(unsigned index) { return at(index / ROUNDS % 32, index); }
};

// The inclusive scan of the values of a warp's first `count` lanes.
template <class Operator, class T> __device__ __forceinline__ Words<T> scan_lanes(Words<T> own, unsigned count) {
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const Words<T> earlier = own.of_lane(lane() - distance);
        if (lane() >= distance && lane() < count) own = Words<T>(Operator::__ck_call(earlier.value, own.value));
    }
    return own;
}

#if __CUDA_ARCH__ >= 700
#define __CK_RELAXED "relaxed.gpu"
#else
#define __CK_RELAXED "volatile"
#endif

template <class T> __device__ __forceinline__ void publish(u64 *slot, unsigned epoch, const Words<T> &total) {
#pragma unroll
    for (int i = 0; i < Words<T>::COUNT; i++) {
        const u64 word = (u64)epoch << 32 | total.words[i];
        asm volatile("st." __CK_RELAXED ".global.u64 [%0], %1;" : : "l"(__cvta_generic_to_global(slot + i)), "l"(word) : "memory");
    }
}

template <class T> __device__ __forceinline__ Words<T> wait_for(const u64 *slot, unsigned epoch) {
    Words<T> found;
    for (bool is_current = false; !is_current;) {
        is_current = true;
#pragma unroll
        for (int i = 0; i < Words<T>::COUNT; i++) {
            u64 word;
            asm volatile("ld." __CK_RELAXED ".global.u64 %0, [%1];" : "=l"(word) : "l"(__cvta_generic_to_global(slot + i)) : "memory");
            found.words[i] = word;
            is_current &= word >> 32 == epoch;
        }
    }
    return found;
}

// The parts of which everything up to a tile's end consists, in shared memory and in order: one for each
// level of the tree from the top down, and then one for each warp. A set of parts is a mask.
template <class Operator, class T, int WARPS> struct Parts {
    // Enough for 2^31 tiles.
    static constexpr unsigned LEVELS = 7;
    static constexpr unsigned PLACES = 16;
    static_assert(WARPS > 1 && LEVELS + WARPS <= PLACES, "");

    Storage<T, PLACES> storage;

    static __device__ __forceinline__ unsigned of_warps(unsigned count) { return ((1u << count) - 1) << LEVELS; }

    __device__ __forceinline__ void set(unsigned place, const Words<T> &part) { store_single(storage.at(place % PLACES), part.value); }
    __device__ __forceinline__ void set_own_warp(const Words<T> &total) { set(LEVELS + warp(), total); }

    // Combines a set of parts, which must not be empty.
    __device__ __forceinline__ Words<T> fold(unsigned mask) {
        const auto first = [&] { return Words<T>(Single<T>(storage.at((__ffs(mask) - 1) % PLACES)).at[0]); };
        Words<T> total = first();
#pragma unroll 1
        while (mask &= mask - 1) total = Words<T>(Operator::__ck_call(total.value, first().value));
        return total;
    }

    // All threads call this once the warps have set their totals. It publishes what this tile has to. If
    // `wants_earlier`, it also fetches the parts before the tile, and returns their set.
    __device__ __forceinline__ unsigned exchange(u64 *slots, unsigned epoch, bool wants_earlier) {
        __syncthreads();
        const unsigned tile = blockIdx.x;
        // The first warp publishes on this many levels, each after the one below. No tile needs the last one.
        const unsigned owned = tile == gridDim.x - 1 ? 0 : (__ffs(~tile) - 1) / 5 + 1;
        Words<T> total;
        if (warp() == 0 && owned > 0) total = fold(of_warps(WARPS));
        unsigned mask = 0;
#pragma unroll 1
        for (unsigned level = 0, node = tile, nodes = gridDim.x; level < owned || (wants_earlier && node > 0); level++) {
            const unsigned siblings = node % 32, place = LEVELS - 1 - level;
            if (threadIdx.x == 0 && level < owned) publish(slots + (u64)node * Words<T>::COUNT, epoch, total);
            const bool goes_up = level + 1 < owned;
            const unsigned reader = goes_up ? 0 : level % WARPS;
            if (warp() == reader && siblings > 0 && (goes_up || wants_earlier)) {
                Words<T> sibling;
                if (lane() < siblings) sibling = wait_for<T>(slots + (u64)(node - siblings + lane()) * Words<T>::COUNT, epoch);
                const Words<T> earlier = scan_lanes<Operator>(sibling, siblings).of_lane(siblings - 1);
                if (lane() == 0) set(place, earlier);
                if (goes_up) total = Words<T>(Operator::__ck_call(earlier.value, total.value));
            }
            mask |= unsigned(siblings > 0) << place;
            slots += (u64)nodes * Words<T>::COUNT;
            node /= 32;
            nodes /= 32;
        }
        if (wants_earlier) __syncthreads();
        return mask;
    }
};

}  // namespace __ck_each

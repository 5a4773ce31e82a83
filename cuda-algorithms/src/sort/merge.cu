// Sorts a few thousand keys in place, in one block: a merge sort in shared memory.
//
// Each round merges pairs of sorted runs. A key's place in the merged run is its place in its own run, plus
// the number of keys of the other run that go before it, which a binary search finds. Keys of every width
// are widened to 64 bits, so one kernel sorts them all.
#include "values.cuh"

constexpr unsigned MERGE_THREADS = 1024, MERGE_ITEMS = 4, MERGE_CAPACITY = MERGE_THREADS * MERGE_ITEMS;

// The highest key. It pads the last run, and the padding never moves.
constexpr u64 LAST = ~0ull;

// Calls `visit(item, index)` for each of this thread's elements.
template <typename Visit> __device__ void for_each_item(unsigned len, Visit visit) {
#pragma unroll
    for (unsigned item = 0; item < MERGE_ITEMS; item++) {
        const unsigned index = item * MERGE_THREADS + threadIdx.x % MERGE_THREADS;
        if (index >= len) return;
        visit(item, index);
    }
}

// Where the key at `index` goes when its run of `run` keys is merged with the neighbouring run.
__device__ unsigned merged_index(const u64 *keys, unsigned run, unsigned index, u64 key) {
    // Equal keys of the left run go first, which makes the sort stable.
    const bool is_right = index & run;
    if (is_right && key == LAST) return index;
    const u64 bound = key + is_right;
    const unsigned other = (index ^ run) & -run;
    unsigned end = other;
#pragma unroll 1
    for (unsigned step = run / 2; step > 0; step /= 2)
        if (keys[(end + step - 1) % MERGE_CAPACITY] < bound) end += step;
    end += keys[end % MERGE_CAPACITY] < bound;
    return (index & ~run) + (end - other);
}

__global__ void __launch_bounds__(MERGE_THREADS)
    merge_sort(void *keys, void *values, unsigned len, unsigned key_bytes, u64 sign, u64 magnitude, ValueLayout layout) {
    __shared__ u64 sorted[MERGE_CAPACITY];
    __shared__ unsigned short sources[MERGE_CAPACITY];
    auto flip_negative = [=](u64 bits) { return bits & sign ? bits ^ magnitude : bits; };

#pragma unroll 1
    for (unsigned index = threadIdx.x; index < MERGE_CAPACITY; index += MERGE_THREADS) {
        sorted[index] = index < len ? flip_negative(load_word(keys, index, key_bytes)) ^ sign : LAST;
        sources[index] = index;
    }
    __syncthreads();

    for (unsigned run = 1; run < len; run *= 2) {
        u64 key[MERGE_ITEMS] = {};
        unsigned source[MERGE_ITEMS] = {}, target[MERGE_ITEMS] = {};
        for_each_item(len, [&](unsigned item, unsigned index) {
            key[item] = sorted[index], source[item] = sources[index];
            target[item] = merged_index(sorted, run, index, key[item]);
        });
        __syncthreads();
        for_each_item(len, [&](unsigned item, unsigned) {
            sorted[target[item] % MERGE_CAPACITY] = key[item], sources[target[item] % MERGE_CAPACITY] = source[item];
        });
        __syncthreads();
    }

#pragma unroll 1
    for (unsigned index = threadIdx.x; index < len; index += MERGE_THREADS)
        store_word(keys, index, key_bytes, flip_negative(sorted[index] ^ sign));

    // The values move one word at a time, through the shared memory that the keys have left.
    for (u64 word = 0; word < layout.words; word++) {
#pragma unroll 1
        for (unsigned index = threadIdx.x; index < len; index += MERGE_THREADS)
            sorted[index] = load_word(values, sources[index] * layout.words + word, layout.word_bytes);
        __syncthreads();
#pragma unroll 1
        for (unsigned index = threadIdx.x; index < len; index += MERGE_THREADS)
            store_word(values, index * layout.words + word, layout.word_bytes, sorted[index]);
    }
}

// Sorts a few thousand keys in place, in one block: a merge sort in shared memory.
//
// Each round merges pairs of sorted runs, and a thread makes four neighbouring keys of the result. A binary search
// tells it where in the two runs those start (Green, McColl and Bader, "GPU Merge Path", 2012). Keys of
// fewer than 32 bits are widened, so two instances sort all types.
//
// No loop's course depends on a key, so the checks add nothing to the loops.
#include "values.cuh"

constexpr unsigned MERGE_THREADS = 1024, MERGE_ITEMS = 4, MERGE_CAPACITY = MERGE_THREADS * MERGE_ITEMS;

// The keys, and the index that each had in the input.
template <typename Key> struct Table {
    // A gap after each row of banks keeps apart the lanes of a warp, whose keys are two or four apart.
    static constexpr unsigned ROW = 128 / sizeof(Key);
    union {
        Key keys[MERGE_CAPACITY + MERGE_CAPACITY / ROW];
        // One word of each value, once the keys have left.
        u64 words[MERGE_CAPACITY];
    };
    unsigned short sources[MERGE_CAPACITY];

    __device__ Key &key(unsigned index) { return keys[index % MERGE_CAPACITY + index % MERGE_CAPACITY / ROW]; }
};

// One thread's keys for the table, from index `first` on.
template <typename Key> struct Items {
    Key keys[MERGE_ITEMS];
    unsigned short sources[MERGE_ITEMS];

    // Sorts the keys that are there. One that is equal to an earlier one never passes it.
    __device__ void sort(Table<Key> &table, unsigned first) {
#pragma unroll
        for (unsigned item = 0; item < MERGE_ITEMS; item++) {
            keys[item] = table.key(first + item), sources[item] = first + item;
#pragma unroll
            for (unsigned at = item; at > 0; at--) {
                if (keys[at - 1] <= keys[at]) continue;
                const Key key = keys[at];
                const unsigned short source = sources[at];
                keys[at] = keys[at - 1], sources[at] = sources[at - 1];
                keys[at - 1] = key, sources[at - 1] = source;
            }
        }
    }

    // Merges two runs of `run` keys. Equal keys of the left run go first.
    __device__ void merge(Table<Key> &table, unsigned first, unsigned run) {
        const unsigned start = first & -(2 * run), middle = start + run, end = middle + run;
        // The keys before `first` come from before `left` and from before `right`, whose sum is therefore fixed.
        const unsigned sum = first + middle, last_left = min(first, middle);
        unsigned left = max(first, middle) - run;
#pragma unroll 1
        for (unsigned step = run; step > 0; step /= 2) {
            const unsigned next = left + step;
            left = (next <= last_left) & (table.key(next - 1) <= table.key(sum - next)) ? next : left;
        }
        unsigned right = sum - left;
#pragma unroll
        for (unsigned item = 0; item < MERGE_ITEMS; item++) {
            const Key left_key = table.key(left), right_key = table.key(right);
            const bool is_left = (left < middle) & ((right == end) | (left_key <= right_key));
            keys[item] = is_left ? left_key : right_key;
            sources[item] = table.sources[(is_left ? left : right) % MERGE_CAPACITY];
            left += is_left, right += !is_left;
        }
    }

    __device__ void store(Table<Key> &table, unsigned first) const {
#pragma unroll
        for (unsigned item = 0; item < MERGE_ITEMS; item++)
            table.key(first + item) = keys[item], table.sources[first + item] = sources[item];
    }
};

template <int BYTES>
__global__ void __launch_bounds__(MERGE_THREADS)
    merge_sort(void *keys, void *values, unsigned len, unsigned key_bytes, u64 sign, u64 magnitude, ValueLayout layout) {
    typedef typename Unsigned<BYTES>::type Key;
    __shared__ Table<Key> table;
    auto flip_negative = [=](u64 bits) { return bits & sign ? bits ^ magnitude : bits; };

    // The highest key pads the table. The sort is stable, so the padding never moves.
#pragma unroll 1
    for (unsigned index = threadIdx.x; index < MERGE_CAPACITY; index += MERGE_THREADS) {
        table.key(index) = index < len ? flip_negative(load_word(keys, index, key_bytes)) ^ sign : ~0ull;
        table.sources[index] = index;
    }
    __syncthreads();

    const unsigned first = threadIdx.x % MERGE_THREADS * MERGE_ITEMS;
    Items<Key> items = {};
    if (first < len) items.sort(table, first), items.store(table, first);
    __syncthreads();
#pragma unroll 1
    for (unsigned run = MERGE_ITEMS; run < len; run *= 2) {
        if (first < len) items.merge(table, first, run);
        __syncthreads();
        if (first < len) items.store(table, first);
        __syncthreads();
    }

#pragma unroll 1
    for (unsigned index = threadIdx.x; index < len; index += MERGE_THREADS)
        store_word(keys, index, key_bytes, flip_negative(table.key(index) ^ sign));
    __syncthreads();

#pragma unroll 1
    for (u64 word = 0; word < layout.words; word++) {
#pragma unroll 1
        for (unsigned index = threadIdx.x; index < len; index += MERGE_THREADS)
            table.words[index] = load_word(values, table.sources[index] * layout.words + word, layout.word_bytes);
        __syncthreads();
#pragma unroll 1
        for (unsigned index = threadIdx.x; index < len; index += MERGE_THREADS)
            store_word(values, index * layout.words + word, layout.word_bytes, table.words[index]);
    }
}

// A least-significant-digit radix sort that reads and writes the keys once for each of their bytes: Onesweep
// (Adinets and Merrill, "Onesweep: A Faster Least Significant Digit Radix Sort for GPUs", 2022).
//
// `count_digits` reads all keys once, and finds where each digit's keys start in the output of each pass.
// In a pass, `partition` gives each block one tile of keys. The block sorts the tile by the digit in shared
// memory, learns from earlier tiles how many keys of each digit go before its own, and writes its keys there.
//
// Masks and `%` on indices that are in range anyway let the build drop their bounds checks.
#include "../order.cuh"
#include "values.cuh"

// A block has one thread for each digit.
constexpr unsigned DIGITS = 256, WARPS = DIGITS / 32, ALL_LANES = ~0u;

// The keys that a thread holds, and those in a tile, for keys of 1, 2, 4 and 8 bytes.
template <int BYTES> constexpr unsigned ITEMS = BYTES == 4 ? 32 : 16;
constexpr unsigned TILE_LENS[4] = {DIGITS * ITEMS<1>, DIGITS * ITEMS<2>, DIGITS * ITEMS<4>, DIGITS * ITEMS<8>};

template <typename Key> __device__ unsigned digit_of(Key key, unsigned byte) {
    return unsigned(key >> 8 * byte) % DIGITS;
}

// The sum of `count` over the block's earlier threads. A barrier must separate two calls.
__device__ unsigned exclusive_block_sum(unsigned count) {
    __shared__ unsigned warp_sums[WARPS];
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32 % WARPS;
    unsigned sum = count;
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const unsigned earlier = __shfl_up_sync(ALL_LANES, sum, distance);
        if (lane >= distance) sum += earlier;
    }
    if (lane == 31) warp_sums[warp] = sum;
    __syncthreads();
#pragma unroll
    for (unsigned earlier = 0; earlier < WARPS - 1; earlier++) sum += earlier < warp ? warp_sums[earlier] : 0;
    return sum - count;
}

// Adds to `starts[byte * DIGITS + digit]` the number of keys in which that byte goes before `digit`.
// A block must get fewer than 2^32 keys.
template <int BYTES>
__global__ void __launch_bounds__(DIGITS) count_digits(u64 *starts, const void *keys, u64 len, u64 sign, u64 magnitude) {
    typedef typename Unsigned<BYTES>::type Key;
    constexpr unsigned BATCH = BYTES == 4 ? 16 : 8;
    // Column `c` counts byte `c % BYTES`. A warp's lanes are always in different columns, and so in different banks.
    __shared__ unsigned counts[DIGITS][32];
    const unsigned thread = threadIdx.x % DIGITS, lane = thread % 32;
#pragma unroll 4
    for (unsigned row = 0; row < DIGITS; row += WARPS) counts[(row + thread / 32) % DIGITS][lane] = 0;
    __syncthreads();

    auto count = [&](Key key) {
        key = flip_negative<Key>(key, magnitude);
#pragma unroll
        for (unsigned turn = 0; turn < BYTES; turn++) atomicAdd(&counts[digit_of(key, (lane ^ turn) % BYTES)][lane ^ turn], 1);
    };
    const Key *all = static_cast<const Key *>(keys);
    const u64 in_batches = len - len % (BATCH * DIGITS);
#pragma unroll 1
    for (u64 first = u64(blockIdx.x) * BATCH * DIGITS; first < in_batches; first += u64(gridDim.x) * BATCH * DIGITS) {
        Key batch[BATCH];
#pragma unroll
        for (unsigned item = 0; item < BATCH; item++) batch[item] = (all + first + thread)[item * DIGITS];
#pragma unroll
        for (unsigned item = 0; item < BATCH; item++) count(batch[item]);
    }
#pragma unroll 1
    for (u64 index = in_batches + blockIdx.x * DIGITS + thread; index < len; index += gridDim.x * DIGITS) count(all[index]);

    // The sum of the blocks' prefix sums is the prefix sum of their counts.
#pragma unroll 1
    for (unsigned byte = 0; byte < BYTES; byte++) {
        __syncthreads();
        // The digits with a sign bit go first. Nothing else in the sort needs to know about that bit.
        const unsigned digit = thread ^ digit_of(sign, byte);
        unsigned total = 0;
#pragma unroll 4
        for (unsigned copy = 0; copy < 32 / BYTES; copy++) total += counts[digit][((copy + lane) * BYTES + byte) % 32];
        atomicAdd(&starts[byte * DIGITS + digit], u64(exclusive_block_sum(total)));
    }
}

// What the tiles of a pass tell each other about one digit: a decoupled look-back (Merrill and Garland,
// "Single-pass Parallel Prefix Scan with Decoupled Look-back", 2016).
//
// A tile's status is one word, with a number in its low bits and a state above them. Nothing else is handed
// over, so relaxed atomics suffice. Each pass has higher states than the one before it, so the words are
// zeroed only once for all passes.
struct LookBack {
    static constexpr u64 STATE = 1ull << 56;
    // Reading several tiles at once hides the latency of all but one.
    static constexpr int WINDOW = 3;
    u64 *statuses;
    unsigned pass;

    // The number is that of the tile's own keys with this digit.
    __device__ u64 counted() const { return (2 * pass + 1) * STATE; }
    // The number is the index in the output after the tile's last key with this digit.
    __device__ u64 placed() const { return counted() + STATE; }

    __device__ void publish(unsigned tile, u64 status) const {
        const size_t address = __cvta_generic_to_global(statuses + u64(tile) * DIGITS);
        asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(status) : "memory");
    }

    __device__ u64 read(unsigned tile) const {
        const size_t address = __cvta_generic_to_global(statuses + u64(tile) * DIGITS);
        u64 status;
        asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(status) : "l"(address) : "memory");
        return status;
    }

    // The index in the output of the tile's first key with this digit. Tile 0 is never merely counted, so the walk ends.
    __device__ u64 start_of(unsigned tile) const {
        u64 sum = 0;
        while (true) {
            u64 window[WINDOW];
#pragma unroll
            for (int back = 0; back < WINDOW; back++) window[back] = read(max(int(tile) - 1 - back, 0));
#pragma unroll
            for (int back = 0; back < WINDOW; back++) {
                if (window[back] < counted()) break;
                sum += window[back], tile--;
                if (window[back] >= placed()) return sum % STATE;
            }
        }
    }
};

// The lanes of the warp that have the same `bit` in their digit.
__device__ unsigned lanes_with_bit(unsigned digit, unsigned bit) {
    unsigned lanes;
    asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
                 : "=r"(lanes)
                 : "r"(digit & 1 << bit));
    return lanes;
}

// The lanes of the warp that have the same digit. `__match_any_sync` takes longer for each digit that occurs.
__device__ unsigned lanes_with(unsigned digit) {
    unsigned lanes = lanes_with_bit(digit, 0) & lanes_with_bit(digit, 1);
#pragma unroll
    for (unsigned bit = 2; bit < 8; bit += 2) {
        const unsigned low = lanes_with_bit(digit, bit), high = lanes_with_bit(digit, bit + 1);
        // The AND of three, which ptxas would otherwise do in two instructions.
        asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(lanes) : "r"(low), "r"(high));
    }
    return lanes;
}

// The same as `digit_of`, in other instructions. The compiler would otherwise keep every key's digit in a register
// from the count to the ranking.
template <typename Key> __device__ unsigned digit_again(Key key, unsigned byte) {
    return __byte_perm(key, u64(key) >> 32, byte) % DIGITS;
}

// Takes the next free slot for each lane's digit, in the order of the lanes.
__device__ unsigned take_slot(unsigned *next_slots, unsigned digit) {
    const unsigned lane = threadIdx.x % 32, peers = lanes_with(digit);
    const unsigned slot = next_slots[digit] + __popc(peers & ~(ALL_LANES << lane));
    __syncwarp();
    if ((peers & (~1u << lane)) == 0) next_slots[digit] = slot + 1;
    __syncwarp();
    return slot;
}

// Loads every 32nd element from `first` on, out of a tile of `len`. All ones stand for those past the end.
template <typename T, unsigned COUNT> __device__ void load_items(T (&items)[COUNT], const T *tile, unsigned first, unsigned len) {
    if (len == COUNT * DIGITS) {
#pragma unroll
        for (unsigned item = 0; item < COUNT; item++) items[item] = (tile + first)[item * 32];
    } else {
#pragma unroll
        for (unsigned item = 0; item < COUNT; item++) items[item] = first + item * 32 < len ? (tile + first)[item * 32] : ~T(0);
    }
}

// Writes a sorted tile of `len`. `find(slot, index)` returns a slot's element, and sets its index in `out`.
template <unsigned COUNT, typename T, typename Find> __device__ void store_tile(T *out, unsigned len, Find find) {
    // The check of a conditional store is slow, so only the last tile has a condition.
    constexpr unsigned BATCH = 8;
    if (len < COUNT * DIGITS) {
#pragma unroll 1
        for (unsigned slot = threadIdx.x; slot < len; slot += DIGITS) {
            u64 index;
            const T item = find(slot, index);
            out[index] = item;
        }
        return;
    }
#pragma unroll 1
    for (unsigned first = 0; first < COUNT * DIGITS; first += BATCH * DIGITS) {
        T items[BATCH];
        u64 indices[BATCH];
#pragma unroll
        for (unsigned item = 0; item < BATCH; item++) items[item] = find(first + threadIdx.x % DIGITS + item * DIGITS, indices[item]);
#pragma unroll
        for (unsigned item = 0; item < BATCH; item++) out[indices[item]] = items[item];
    }
}

// The `len` values of a tile, of any size, which start at element `start` of `in`.
template <unsigned TILE> struct ValueTile {
    void *out;
    const void *in;
    ValueLayout layout;
    u64 start;
    unsigned len;

    // Copies them, with `BATCH` loads of each thread in flight. `find(slot, index)` returns which of them a slot
    // has, and sets its index in `out`.
    template <typename Word, unsigned BATCH, typename Find> __device__ void gather(Find find) const {
        const unsigned team = 1 << layout.log2_threads, teams = DIGITS >> layout.log2_threads;
#pragma unroll 1
        for (unsigned first = threadIdx.x >> layout.log2_threads; first < TILE; first += BATCH * teams) {
            u64 to[BATCH], from[BATCH];
#pragma unroll
            for (unsigned item = 0; item < BATCH; item++) {
                // A slot of padding loads the last value, and stores nothing.
                from[item] = (start + min(find((first + item * teams) % TILE, to[item]), len - 1)) * layout.words;
                to[item] *= layout.words;
            }
#pragma unroll 1
            for (u64 word = threadIdx.x & (team - 1); word < layout.words; word += team) {
                Word words[BATCH];
#pragma unroll
                for (unsigned item = 0; item < BATCH; item++) words[item] = static_cast<const Word *>(in)[from[item] + word];
#pragma unroll
                for (unsigned item = 0; item < BATCH; item++)
                    if (first + item * teams < len) static_cast<Word *>(out)[to[item] + word] = words[item];
            }
        }
    }
};

// One pass: copies the keys and their values, in a stable order of the keys' byte `pass`.
// Two blocks on a multiprocessor leave the registers for a tile of values, and move pairs faster than three.
template <int BYTES>
__global__ void __launch_bounds__(DIGITS, 2)
    partition(void *keys_out, void *values_out, const void *keys_in, const void *values_in, u64 len, unsigned pass,
              const u64 *starts, u64 *tickets, u64 *statuses, u64 magnitude, ValueLayout layout) {
    typedef typename Unsigned<BYTES>::type Key;
    constexpr unsigned COUNT = ITEMS<BYTES>, TILE = COUNT * DIGITS;
    // The sorted tile. Once its keys are written, it holds its values, or else their indices in the tile.
    __shared__ union { Key keys[TILE]; unsigned values[TILE]; } sorted;
    // For each warp and digit, the count of keys and then their next slot in `sorted`. Later, each slot's digit.
    __shared__ union { unsigned by_warp[WARPS][DIGITS]; unsigned char digits[TILE]; } slots;
    // For each digit, what to add to a slot to get the index in the output.
    __shared__ u64 shifts[DIGITS];
    __shared__ unsigned ticket;
    const unsigned thread = threadIdx.x % DIGITS, warp = thread / 32, first = warp * 32 * COUNT + thread % 32;

    // Tiles go to blocks in the order in which these start, so a block waits only for blocks that are running.
    if (thread == 0) ticket = atomicAdd(tickets, 1ull) - u64(pass) * gridDim.x;
#pragma unroll
    for (unsigned row = 0; row < WARPS; row++) slots.by_warp[row][thread] = 0;
    __syncthreads();
    const unsigned tile = ticket;
    const u64 tile_start = u64(tile) * TILE;
    const unsigned tile_len = min(len - tile_start, u64(TILE));

    // The padding of the last tile gets the highest digit, and so the slots from `tile_len` on.
    Key keys[COUNT];
    load_items(keys, static_cast<const Key *>(keys_in) + tile_start, first, tile_len);
    if (magnitude) {
#pragma unroll
        for (unsigned item = 0; item < COUNT; item++)
            if (first + item * 32 < tile_len) keys[item] = flip_negative<Key>(keys[item], magnitude);
    }
#pragma unroll
    for (unsigned item = 0; item < COUNT; item++) atomicAdd(&slots.by_warp[warp][digit_of(keys[item], pass)], 1);
    __syncthreads();

    // Publish the counts before the slow ranking, so that later tiles seldom wait for them.
    unsigned count = 0, before_warp[WARPS];
#pragma unroll
    for (unsigned row = 0; row < WARPS; row++) before_warp[row] = count, count += slots.by_warp[row][thread];
    const LookBack look_back = {statuses + thread, pass};
    if (tile > 0) look_back.publish(tile, look_back.counted() + count);
    const unsigned first_slot = exclusive_block_sum(count);
#pragma unroll
    for (unsigned row = 0; row < WARPS; row++) slots.by_warp[row][thread] = first_slot + before_warp[row];
    __syncthreads();

    unsigned taken[COUNT];
#pragma unroll
    for (unsigned item = 0; item < COUNT; item++) {
        taken[item] = take_slot(slots.by_warp[warp], digit_again(keys[item], pass)) % TILE;
        sorted.keys[taken[item]] = keys[item];
    }

    // The values load during the look-back. Those of any other size stay where they are until their place is known.
    const bool is_one_word = layout.words == 1 && layout.word_bytes == 4;
    unsigned values[COUNT];
    if (is_one_word) load_items(values, static_cast<const unsigned *>(values_in) + tile_start, first, tile_len);

    const u64 start = tile > 0 ? look_back.start_of(tile) : starts[pass * DIGITS + thread];
    look_back.publish(tile, look_back.placed() + start + count);
    shifts[thread] = start - first_slot;
    __syncthreads();

    store_tile<COUNT>(static_cast<Key *>(keys_out), tile_len, [&](unsigned slot, u64 &index) {
        const Key key = sorted.keys[slot];
        const unsigned digit = digit_of(key, pass);
        if (layout.words) slots.digits[slot] = digit;
        index = shifts[digit] + slot;
        return flip_negative<Key>(key, magnitude);
    });
    if (layout.words == 0) return;

    __syncthreads();
#pragma unroll
    for (unsigned item = 0; item < COUNT; item++) sorted.values[taken[item]] = is_one_word ? values[item] : first + item * 32;
    __syncthreads();

    auto find = [&](unsigned slot, u64 &index) {
        index = shifts[slots.digits[slot]] + slot;
        return sorted.values[slot];
    };
    if (is_one_word) return store_tile<COUNT>(static_cast<unsigned *>(values_out), tile_len, find);
    const ValueTile<TILE> any = {values_out, values_in, layout, tile_start, tile_len};
    if (layout.word_bytes == 8) any.template gather<u64, 4>(find);
    else if (layout.word_bytes == 4) any.template gather<unsigned, 8>(find);
    else if (layout.word_bytes == 2) any.template gather<unsigned short, 2>(find);
    else any.template gather<unsigned char, 2>(find);
}

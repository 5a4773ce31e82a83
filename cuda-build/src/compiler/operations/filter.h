// `filter`: a warp packs the elements that it keeps into shared memory, and copies them out once it knows how
// many were kept before them.
namespace __ck_each {

struct Add {
    static __device__ __forceinline__ u64 __ck_call(u64 a, u64 b) { return a + b; }
};

template <> struct Algorithm<__ck_filter> {
    template <class P, class... A>
    static __device__ __forceinline__ void run(const Task<P> &task, const Operand<A> &...operands) {
        using T = typename P::Result;
        constexpr int N = P::CHUNK;
        __shared__ Storage<T, P::SEGMENT> all_packed[P::WARPS];
        __shared__ Parts<Add, u64, P::WARPS> parts;
        auto &packed = all_packed[warp()];

        unsigned kept = 0;
        const auto pack = [&](unsigned, int, const Chunk<bool, N> &keeps, const void *elements) {
            unsigned own = 0;
#pragma unroll
            for (int i = 0; i < N; i++) own += keeps.at[i];
            // One vote for each bit of the counts. Unlike the shuffles of a scan, they need not wait for each other.
            unsigned place = kept;
#pragma unroll
            for (int bit = 1; bit <= N; bit *= 2) {
                const unsigned lanes = __ballot_sync(ALL_LANES, own & bit);
                place += __popc(lanes & ((1u << lane()) - 1)) * bit;
                kept += __popc(lanes) * bit;
            }
#pragma unroll
            for (int i = 0; i < N; i++) {
                if (keeps.at[i]) store_single(packed.at(place % P::SEGMENT), ((const T *)elements)[i]);
                place += keeps.at[i];
            }
        };
        Segment<P>(task.length).for_each_chunk(pack, operands...);
        if (lane() == 0) parts.set_own_warp(u64(kept));

        const unsigned earlier = parts.exchange(task.slots, task.epoch, true) | parts.of_warps(warp());
        const u64 start = earlier ? parts.fold(earlier).value : 0;
#pragma unroll 4
        for (unsigned i = lane(); i < kept; i += 32) Single<T>(packed.at(i % P::SEGMENT)).store(task.result + start + i);
        if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 32 * P::WARPS - 1) *task.kept = start + kept;
    }
};

}  // namespace __ck_each

// `reduce`: a lane folds each of its chunks, and then a row of those totals. The last block has the result.
namespace __ck_each {

template <> struct Algorithm<__ck_reduce> {
    template <class P, class... A>
    static __device__ __forceinline__ void run(const Task<P> &task, const Operand<A> &...operands) {
        using T = typename P::Mapped;
        using Operator = typename P::Operator;
        constexpr int N = P::CHUNK;
        __shared__ Rows<T, 1, P::ROUNDS> all_rows[P::WARPS];
        __shared__ Parts<Operator, T, P::WARPS> parts;
        auto &rows = all_rows[warp()];

        const Segment<P> segment(task.length);
        const auto fold_chunk = [&](unsigned index, int count, const Chunk<T, N> &chunk, const void *) {
            Words<T> total(chunk.at[0]);
#pragma unroll
            for (int i = 1; i < N; i++)
                if (i < count) total = Words<T>(Operator::__ck_call(total.value, chunk.at[i]));
            store_single(rows.chunk(index), total.value);
        };
        segment.for_each_chunk(fold_chunk, operands...);
        __syncwarp();

        const unsigned chunks = (segment.count + N - 1) / N, lanes = (chunks + P::ROUNDS - 1) / P::ROUNDS;
        Words<T> total;
#pragma unroll
        for (unsigned i = 0; i < P::ROUNDS; i++) {
            if (lane() * P::ROUNDS + i >= chunks) continue;
            const Single<T> next(rows.at(lane(), i));
            total = i == 0 ? Words<T>(next.at[0]) : Words<T>(Operator::__ck_call(total.value, next.at[0]));
        }
        total = scan_lanes<Operator>(total, lanes);
        if (lane() + 1 == lanes) parts.set_own_warp(total);

        const bool is_last = blockIdx.x == gridDim.x - 1;
        const unsigned earlier = parts.exchange(task.slots, task.epoch, is_last);
        if (!is_last || threadIdx.x > 0) return;
        total = Words<T>(task.initial);
        if (task.length > 0) {
            const unsigned warps = (task.length - segment.start + P::SEGMENT - 1) / P::SEGMENT;
            total = Words<T>(Operator::__ck_call(total.value, parts.fold(earlier | parts.of_warps(warps)).value));
        }
        store_single<typename P::Result>(task.result, P::Finish::__ck_call(total.value));
    }
};

}  // namespace __ck_each

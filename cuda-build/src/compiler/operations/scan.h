// `scan`: a lane scans its row in shared memory, where the tile waits for the total of all before it. Each
// element is then combined with what precedes its row, on its way out.
namespace __ck_each {

template <> struct Algorithm<__ck_scan> {
    template <class P, class... A>
    static __device__ __forceinline__ void run(const Task<P> &task, const Operand<A> &...operands) {
        using T = typename P::Mapped;
        using Operator = typename P::Operator;
        using Results = Chunk<typename P::Result, P::CHUNK>;
        constexpr unsigned N = P::CHUNK, ROW = P::ROUNDS * N;
        __shared__ Rows<T, N, P::ROUNDS> all_rows[P::WARPS];
        __shared__ Parts<Operator, T, P::WARPS> parts;
        auto &rows = all_rows[warp()];

        const Segment<P> segment(task.length);
        const auto stage = [&](unsigned index, int, const Chunk<T, N> &chunk, const void *) { chunk.store(rows.chunk(index)); };
        segment.for_each_chunk(stage, operands...);
        __syncwarp();

        Words<T> total;
        int left = int(segment.count) - int(lane() * ROW);
#pragma unroll 1
        for (unsigned column = 0; column < P::ROUNDS && left > 0; column++, left -= N) {
            Chunk<T, N> chunk(rows.at(lane(), column));
#pragma unroll
            for (int i = 0; i < N; i++) {
                if (i >= left) continue;
                total = column + i == 0 ? Words<T>(chunk.at[0]) : Words<T>(Operator::__ck_call(total.value, chunk.at[i]));
                chunk.set(i, total.value);
            }
            chunk.store(rows.at(lane(), column));
        }
        const unsigned lanes = (segment.count + ROW - 1) / ROW;
        total = scan_lanes<Operator>(total, lanes);
        if (lane() + 1 == lanes) parts.set_own_warp(total);

        const unsigned earlier = parts.exchange(task.slots, task.epoch, true) | parts.of_warps(warp());
        if (segment.count == 0) return;
        // What precedes this lane's row. Nothing precedes the very first.
        Words<T> prefix = total.of_lane(lane() - 1);
        if (earlier && lane() < lanes) {
            const Words<T> before = parts.fold(earlier);
            prefix = lane() == 0 ? before : Words<T>(Operator::__ck_call(before.value, prefix.value));
        }
        const auto finish = [&](unsigned row, const Words<T> &before, const T &own) -> typename P::Result {
            const Words<T> whole = earlier || row > 0 ? Words<T>(Operator::__ck_call(before.value, own)) : Words<T>(own);
            return P::Finish::__ck_call(whole.value);
        };

        typename P::Result *out = task.result + segment.start;
        const unsigned whole = Results::is_aligned(task.result) ? segment.count / (32 * N) : 0;
#pragma unroll 1
        for (unsigned round = 0; round < whole; round++) {
            const unsigned index = round * 32 + lane(), row = index / P::ROUNDS;
            const Words<T> before = prefix.of_lane(row);
            const Chunk<T, N> chunk(rows.chunk(index));
            Results results;
#pragma unroll
            for (int i = 0; i < N; i++) results.set(i, finish(row, before, chunk.at[i]));
            results.store_global(out + index * N);
        }
#pragma unroll 1
        for (unsigned done = whole * 32 * N; done < segment.count; done += 32) {
            const unsigned index = done + lane(), row = index / ROW;
            const Words<T> before = prefix.of_lane(row);
            if (index >= segment.count) continue;
            store_single(out + index, finish(row, before, Single<T>(rows.chunk(index / N) + index % N).at[0]));
        }
    }
};

}  // namespace __ck_each

// `map`: each element by itself.
namespace __ck_each {

template <> struct Algorithm<__ck_map> {
    template <class P, class... A>
    static __device__ __forceinline__ void run(const Task<P> &task, const Operand<A> &...operands) {
        using Results = Chunk<typename P::Result, P::CHUNK>;
        const Segment<P> segment(task.length);
        if (segment.count == P::SEGMENT && (are_aligned<P::CHUNK>(operands...) & Results::is_aligned(task.result))) {
            const u64 first = segment.start + lane() * P::CHUNK;
            const auto store = [&](int round, const Results &results, const void *) {
                if constexpr (!P::E::IS_VOID) results.store_global(task.result + first + round * 32 * P::CHUNK);
            };
            visit<P, P::CHUNK, P::ROUNDS, VECTORS>(first, P::ROUNDS, store, operands...);
            return;
        }
        // The order does not matter, so neighbouring lanes take neighbouring elements.
#pragma unroll 1
        for (unsigned i = lane(); i < segment.count; i += 32) {
            // This keeps the compiler from copying the loop for each kind of argument, which slows the build.
            asm volatile("");
            const auto store = [&](int, const Chunk<typename P::Result, 1> &results, const void *) {
                if constexpr (!P::E::IS_VOID) store_single(task.result + segment.start + i, results.at[0]);
            };
            visit<P, 1, 1, SINGLES>(segment.start + i, 1, store, operands...);
        }
    }
};

}  // namespace __ck_each

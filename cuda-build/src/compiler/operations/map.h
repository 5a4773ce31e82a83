// `map`: each element by itself.
namespace __ck_each {

// What the user's function gets for the element `index`.
template <class A> __device__ __forceinline__ decltype(auto) element(const Operand<A> &operand, u64 index) {
    using T = typename Parameter<A>::Element;
    if constexpr (Parameter<A>::ROLE == LOOKUP) {
        return operand.pointer;
    } else if constexpr (Parameter<A>::ROLE == WRITTEN) {
        return operand.pointer[index];
    } else {
        if (operand.pointer) return T(operand.pointer[index]);
        if constexpr (is_integer<T> || is_float<T>) {
            if (operand.is_indices) return T(index);
        }
        return T(operand.fill);
    }
}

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
            const u64 index = segment.start + i;
            if constexpr (P::E::IS_VOID) P::Each::__ck_call(element(operands, index)...);
            else ::new (InPlace{}, task.result + index) typename P::Result(P::Each::__ck_call(element(operands, index)...));
        }
    }
};

}  // namespace __ck_each

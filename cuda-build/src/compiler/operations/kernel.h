// The kernel that all four options share, and how it divides the elements.
//
// A block takes one *tile*, and each of its warps one *segment* of that. A warp goes through its segment in
// *rounds*. In a round each lane has a *chunk* of neighbouring elements, which is one vector access.
//
// The runtime relies on the kernel's parameters, and reads the first three template arguments from its
// symbol. Both are part of the format of prepared files.
namespace __ck_each {

__host__ __device__ constexpr u64 larger(u64 a, u64 b) { return a > b ? a : b; }
__host__ __device__ constexpr u64 smaller(u64 a, u64 b) { return a < b ? a : b; }

// The largest power of two up to `most` with which `size` times it is within `bytes`, and at least 1.
__host__ __device__ constexpr int fitting(u64 size, u64 bytes, int most) {
    while (most > 1 && most * size > bytes) most /= 2;
    return most;
}

template <class... Size> __host__ __device__ constexpr u64 widest(Size... sizes) {
    u64 most = 1;
    ((most = larger(most, sizes)), ...);
    return most;
}

template <class Entry, class = typename Entry::E> struct Plan;
template <class Entry, class R, class... A> struct Plan<Entry, Signature<R, A...>> : Entry {
    using E = typename Entry::E;
    static constexpr Kind KIND = Entry::KIND;

    // What `Each` gives for an element, what blocks tell each other, and what the result's buffer holds.
    using Mapped = typename Choose<E::IS_VOID, char, typename E::Result>::Type;
    using Partial = typename Choose<KIND == __ck_filter, u64, Mapped>::Type;
    using Result = typename Choose<KIND == __ck_filter, typename E::First::Element,
                                   typename Choose<KIND == __ck_map, Mapped, typename Entry::F::Result>::Type>::Type;
    using Initial = typename Choose<KIND == __ck_reduce, Mapped, char>::Type;

    static constexpr u64 WIDEST_READ = widest(Parameter<A>::SIZE...);
    static constexpr u64 WIDEST_WRITTEN = widest(KIND == __ck_map || KIND == __ck_scan ? sizeof(Result) : 1,
                                                 (Parameter<A>::ROLE == WRITTEN ? Parameter<A>::SIZE : 1)...);
    // What waits in shared memory for each element.
    static constexpr u64 STAGED = KIND == __ck_scan ? sizeof(Mapped) : KIND == __ck_filter ? sizeof(Result) : 1;

    // A store of over 16 bytes would write each sector in halves. Wider loads meet in the L1 cache.
    static constexpr int CHUNK = smaller(smaller(fitting(WIDEST_WRITTEN, 16, 16), fitting(STAGED, 32, 16)),
                                         fitting(WIDEST_READ, KIND == __ck_map ? 64 : 16, 16));
    // These sizes were tuned on an H100. A scan or a filter holds its tile while it waits for earlier ones, so its
    // speed goes with the bytes that a multiprocessor holds. With few warps and long segments, shared memory
    // limits those and registers do not. At about 24 KiB, two tiles still fit on any GPU.
    static constexpr bool WAITS = KIND == __ck_scan || KIND == __ck_filter;
    static constexpr int WARPS = WAITS ? 3 : 4;
    static constexpr int ROUNDS = WAITS ? fitting(STAGED * CHUNK, 256, 16) : KIND == __ck_map ? 1 : fitting(sizeof(Mapped), 128, 8);
    // The rounds whose loads are in flight together. Each has its own copies of the user's function.
    static constexpr int BATCH = fitting(larger(E::BYTES, 4) * CHUNK, 128, ROUNDS);
    static constexpr int SEGMENT = 32 * ROUNDS * CHUNK;
    static constexpr int TILE = WARPS * SEGMENT;
};

// Bit `i` of `indices` says that parameter `i` gets each element's position.
template <int THREADS, int TILE, int PARTIAL_BYTES, class P, class... A>
__global__ void __launch_bounds__(THREADS)
kernel(typename Parameter<A>::Pointer... pointers, typename Parameter<A>::Fill... fills, typename P::Result *result,
       typename P::Initial initial, u64 *kept, u64 *slots, u64 length, unsigned indices, unsigned epoch) {
#ifdef __CK_HAS_BODY
    Start<P, A...>::with(pointers..., fills..., indices, {result, initial, kept, slots, length, epoch});
#endif
}

// An entry that does not fit has had its error, and gets no kernel.
template <class Entry, bool = Entry::IS_VALID, class = typename Entry::E> struct __ck_instance {
    static __host__ __device__ constexpr int __ck_kernel() { return 0; }
};
template <class Entry, class R, class... A> struct __ck_instance<Entry, true, Signature<R, A...>> {
    using P = Plan<Entry>;
    // A constant would become a variable, and the PTX would declare the kernel without its checks' parameter.
    static __host__ __device__ constexpr auto __ck_kernel() {
        return kernel<32 * P::WARPS, P::TILE, P::KIND == __ck_map ? 0 : sizeof(typename P::Partial), P, A...>;
    }
};

}  // namespace __ck_each

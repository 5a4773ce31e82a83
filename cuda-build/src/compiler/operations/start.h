// The start of the kernel's body, which hands its parameters to the algorithm of its option. A compile that
// only wants types leaves out this header and the algorithms, and is quicker for it.
#define __CK_HAS_BODY

namespace __ck_each {

// The arguments that are not for the user's function.
template <class P> struct Task {
    typename P::Result *result;
    const typename P::Initial &initial;
    u64 *kept;
    u64 *slots;
    u64 length;
    unsigned epoch;
};

// The argument for one parameter of the user's function.
template <class A> struct Operand {
    typename Parameter<A>::Pointer pointer;
    const typename Parameter<A>::Fill &fill;
    bool is_indices;
};

// The header of each option defines one, with a function `run` that takes a task and the operands.
template <Kind> struct Algorithm;

template <int... I> struct Sequence {};
template <int N, int... I> struct Counted : Counted<N - 1, N - 1, I...> {};
template <int... I> struct Counted<0, I...> { using Type = Sequence<I...>; };

template <class P, class Indices, class... A> struct Numbered;
template <class P, int... I, class... A> struct Numbered<P, Sequence<I...>, A...> {
    static __device__ __forceinline__ void with(typename Parameter<A>::Pointer... pointers, const typename Parameter<A>::Fill &...fills,
                                                unsigned indices, const Task<P> &task) {
        Algorithm<P::KIND>::run(task, Operand<A>{pointers, fills, (indices >> I & 1) != 0}...);
    }
};

template <class P, class... A> struct Start : Numbered<P, typename Counted<sizeof...(A)>::Type, A...> {};

}  // namespace __ck_each

// Loads chunks of elements, calls the user's function on them, and stores them.
//
// Elements move as plain words, and live in unions. So their type needs no default constructor and no
// assignment. The user's function is called once for each element, and never on anything else.
//
// No lambda in these headers is generic, because NVRTC would take it for host code.
namespace __ck_each {
struct InPlace {};
}
__device__ __forceinline__ void *operator new(decltype(sizeof(0)), __ck_each::InPlace, void *place) { return place; }
__device__ __forceinline__ void operator delete(void *, __ck_each::InPlace, void *) {}

namespace __ck_each {

constexpr unsigned ALL_LANES = 0xffffffff;

__device__ __forceinline__ unsigned lane() { return threadIdx.x % 32; }
__device__ __forceinline__ unsigned warp() { return threadIdx.x / 32; }

template <int BYTES> struct Word;
template <> struct Word<1> { using Type = unsigned char; };
template <> struct Word<2> { using Type = unsigned short; };
template <> struct Word<4> { using Type = unsigned; };
template <> struct Word<8> { using Type = uint2; };
template <> struct Word<16> { using Type = uint4; };

// A store to global memory. The compiler would split a vector that it has put together from its elements.
template <class Unit> __device__ __forceinline__ void write(Unit *to, Unit unit) { *to = unit; }
__device__ __forceinline__ void write(uint2 *to, uint2 unit) {
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" : : "l"(__cvta_generic_to_global(to)), "r"(unit.x), "r"(unit.y) : "memory");
}
__device__ __forceinline__ void write(uint4 *to, uint4 unit) {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
                 :
                 : "l"(__cvta_generic_to_global(to)), "r"(unit.x), "r"(unit.y), "r"(unit.z), "r"(unit.w)
                 : "memory");
}

// The widest access into which `bytes` divide.
__host__ __device__ constexpr int access_for(u64 bytes) { return smaller(bytes & (0 - bytes), 16); }

// `N` elements, whose address in memory is a multiple of `ACCESS`.
template <class T, int N, int ACCESS = access_for(sizeof(T) * N)> union Chunk {
    using Unit = typename Word<ACCESS>::Type;
    static constexpr int UNITS = sizeof(T) * N / ACCESS;

    T at[N];
    Unit units[UNITS];

    __device__ __forceinline__ Chunk() : units{} {}
    __device__ __forceinline__ explicit Chunk(const T *from) { load(from); }

    static __device__ __forceinline__ bool is_aligned(const void *address) { return (u64)address % ACCESS == 0; }

    __device__ __forceinline__ void set(int index, const T &value) { ::new (InPlace{}, at + index) T(value); }

    __device__ __forceinline__ void load(const T *from) {
#pragma unroll
        for (int i = 0; i < UNITS; i++) units[i] = ((const Unit *)from)[i];
    }

    __device__ __forceinline__ void store(T *to) const {
#pragma unroll
        for (int i = 0; i < UNITS; i++) ((Unit *)to)[i] = units[i];
    }

    __device__ __forceinline__ void store_global(T *to) const {
#pragma unroll
        for (int i = 0; i < UNITS; i++) write((Unit *)to + i, units[i]);
    }
};

// One element at any address that its type allows.
template <class T> using Single = Chunk<T, 1, access_for(alignof(T))>;

template <class T> __device__ __forceinline__ void store_single(T *to, const T &value) {
    Single<T> single;
    single.set(0, value);
    single.store(to);
}

template <class T, class... Listed> constexpr bool is_one_of = (is_same<T, Listed> || ...);
template <class T> constexpr bool is_float = is_one_of<T, float, double>;
// The types that Rust sees as integers. The runtime takes `Indices` only for these and for floats.
template <class T>
constexpr bool is_integer = __is_enum(T) || is_one_of<T, char, signed char, unsigned char, short, unsigned short, int, unsigned, long,
                                                      unsigned long, long long, unsigned long long, wchar_t, decltype(u8'a'),
                                                      char16_t, char32_t>;

// How the chunks of a visit lie in memory.
enum Layout {
    VECTORS,  // They are whole and aligned, and the first `count` rounds exist.
    RAGGED,   // There is one round. They may be misaligned, and a chunk's first `count` elements exist.
};

// One operand's chunks for `BATCH` rounds, of which the first starts at the element `first`.
template <class A, int N, int BATCH, Layout LAYOUT> struct Loaded {
    using T = typename Parameter<A>::Element;
    static constexpr Role ROLE = Parameter<A>::ROLE;

    typename Parameter<A>::Pointer pointer;
    using Round = Chunk<T, N>;
    // With `-G`, an array's elements are constructed through a function pointer, which the checks refuse.
    union { Round chunks[BATCH]; };

    __device__ __forceinline__ Loaded(const Operand<A> &operand, u64 first, int count) : pointer(operand.pointer) {
#pragma unroll
        for (int round = 0; round < BATCH; round++) ::new (InPlace{}, chunks + round) Round();
        if constexpr (ROLE == READ) {
            if (!pointer) {
                fill(operand, first);
                return;
            }
        }
        if constexpr (ROLE != LOOKUP) {
#pragma unroll
            for (int round = 0; round < BATCH; round++) {
                // For a round that does not exist, a repeated load is cheaper than a branch.
                const T *from = pointer + first + (round == 0 || round < count ? round * 32 * N : 0);
                if constexpr (LAYOUT == RAGGED) {
#pragma unroll
                    for (int i = 0; i < N; i++)
                        if (i < count) chunks[round].set(i, Single<T>(from + i).at[0]);
                } else {
                    chunks[round].load(from);
                }
            }
        }
    }

    __device__ __forceinline__ void fill(const Operand<A> &operand, u64 first) {
        if constexpr (is_integer<T> || is_float<T>) {
            if (operand.is_indices) {
                // The runtime has seen to it that `T` holds each position exactly.
                const typename Choose<is_float<T>, T, u64>::Type start = first;
#pragma unroll
                for (int i = 0; i < BATCH * N; i++) chunks[i / N].at[i % N] = T(start + (i / N * 32 * N + i % N));
                return;
            }
        }
#pragma unroll
        for (int i = 0; i < BATCH * N; i++) chunks[i / N].set(i % N, operand.fill);
    }

    __device__ __forceinline__ auto &at(int round, int index) {
        if constexpr (ROLE == LOOKUP) return pointer;
        else return chunks[round].at[index];
    }

    __device__ __forceinline__ void store(int round, u64 first, int count) {
        if constexpr (ROLE == WRITTEN) {
            T *to = pointer + first + round * 32 * N;
            if constexpr (LAYOUT == RAGGED) {
#pragma unroll
                for (int i = 0; i < N; i++)
                    if (i < count) store_single(to + i, chunks[round].at[i]);
            } else {
                chunks[round].store_global(to);
            }
        }
    }
};

template <int N, class... A> __device__ __forceinline__ bool are_aligned(const Operand<A> &...operands) {
    return (true & ... & (Parameter<A>::ROLE == LOOKUP || Chunk<typename Parameter<A>::Element, N>::is_aligned(operands.pointer)));
}

__device__ __forceinline__ const void *first_chunk(int) { return nullptr; }
template <class L, class... Others> __device__ __forceinline__ const void *first_chunk(int round, const L &first, const Others &...) {
    return first.chunks[round].at;
}

template <class P, int N, int BATCH, Layout LAYOUT, class Use, class... L>
__device__ __forceinline__ void call_on(u64 first, int count, const Use &use, L &&...loaded) {
#pragma unroll
    for (int round = 0; round < BATCH; round++) {
        if (round > 0 && round >= count) break;
        Chunk<typename P::Mapped, N> results;
#pragma unroll
        for (int i = 0; i < N; i++) {
            if (LAYOUT == RAGGED && i >= count) continue;
            if constexpr (P::E::IS_VOID) P::Each::__ck_call(loaded.at(round, i)...);
            else results.set(i, P::Each::__ck_call(loaded.at(round, i)...));
        }
        (loaded.store(round, first, count), ...);
        use(round, results, first_chunk(round, loaded...));
    }
}

// Loads all operands before it uses any, and then calls `use` with each round, its results, and the first
// operand's elements.
template <class P, int N, int BATCH, Layout LAYOUT, class Use, class... A>
__device__ __forceinline__ void visit(u64 first, int count, const Use &use, const Operand<A> &...operands) {
    call_on<P, N, BATCH, LAYOUT>(first, count, use, Loaded<A, N, BATCH, LAYOUT>(operands, first, count)...);
}

// The elements of one warp.
template <class P> struct Segment {
    u64 start;
    unsigned count;

    __device__ __forceinline__ Segment(u64 length) : start((u64)blockIdx.x * P::TILE + warp() * P::SEGMENT) {
        count = start < length ? smaller(length - start, P::SEGMENT) : 0;
    }

    // Calls `use` in all lanes for each round, in order: with the index of the lane's chunk, how many of its
    // elements exist, and what `visit` gives. So alignment does not change how results are grouped.
    template <class Use, class... A>
    __device__ __forceinline__ void for_each_chunk(const Use &use, const Operand<A> &...operands) const {
        constexpr int N = P::CHUNK;
        using Results = Chunk<typename P::Mapped, N>;
        const unsigned whole = are_aligned<N>(operands...) ? count / (32 * N) : 0;
        unsigned round = 0;
        const auto chunk = [&](int ahead) { return (round + ahead) % P::ROUNDS * 32 + lane(); };
#pragma unroll 1
        while (round < whole) {
            const unsigned rounds = smaller(whole - round, P::BATCH);
            const auto each = [&](int ahead, const Results &results, const void *first) { use(chunk(ahead), N, results, first); };
            visit<P, N, P::BATCH, VECTORS>(start + (round * 32 + lane()) * N, rounds, each, operands...);
            round += rounds;
            if (P::BATCH == P::ROUNDS) break;
        }
#pragma unroll 1
        for (; round * 32 * N < count; round++) {
            const int left = int(count) - int(chunk(0) * N);
            const auto each = [&](int, const Results &results, const void *first) { use(chunk(0), left, results, first); };
            visit<P, N, 1, RAGGED>(start + chunk(0) * N, left, each, operands...);
        }
    }
};

}  // namespace __ck_each

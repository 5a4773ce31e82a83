// What the options `map`, `reduce`, `scan` and `filter` need to know about a function's type, and whether
// the function fits its place. Every test is defined for any signature, so a misfit is one failed
// `static_assert`, whose text is a key that `diagnose/operations.rs` words.
//
// These headers come before the user's macros. A name that code after the source uses starts with `__ck_`.
#ifndef __cpp_if_constexpr
#error misfit: dialect
#endif

namespace __ck_each {

using u64 = unsigned long long;

enum Kind { __ck_map, __ck_reduce, __ck_scan, __ck_filter };

// The limits that docs/algorithms.md states.
constexpr int MAX_PARAMETERS = 32;
constexpr int MAX_PARAMETER_BYTES = 2048;
constexpr int MAX_COMBINED_BYTES = 256;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <bool, class A, class B> struct Choose { using Type = A; };
template <class A, class B> struct Choose<false, A, B> { using Type = B; };

// The size of a type that can be an element, or else 0.
template <class T, class = void> constexpr u64 size_of = 0;
template <class T> constexpr u64 size_of<T, decltype(void(sizeof(T)))> = sizeof(T);
template <class T> constexpr u64 element_size = size_of<T>;
template <class T> constexpr u64 element_size<T *> = 0;
// With GCC as its host compiler, nvcc gives these two a size.
template <> constexpr u64 element_size<void> = 0;
template <class R, class... A> constexpr u64 element_size<R(A...)> = 0;
template <class T> constexpr u64 element_size<T &&> = 0;
template <class T> constexpr u64 element_size<volatile T> = 0;
template <class T, u64 N> constexpr u64 element_size<T[N]> = 0;

template <class T, bool = (element_size<T> > 0)> constexpr bool can_copy = true;
template <class T> constexpr bool can_copy<T, true> = __is_constructible(T, const T &) && __has_trivial_destructor(T);

template <class T> constexpr bool is_pointer = false;
template <class T> constexpr bool is_pointer<T *> = true;

enum Role { READ, WRITTEN, LOOKUP };

// A function's parameter becomes two of the kernel's: a `Pointer`, and a `Fill` for when that is null.
template <Role ROLE_, class Element_, class Pointer_, class Fill_> struct Described {
    static constexpr Role ROLE = ROLE_;
    static constexpr u64 SIZE = element_size<Element_>;
    using Element = Element_;
    using Pointer = Pointer_;
    using Fill = Fill_;
};
template <class T> struct Parameter : Described<READ, T, const T *, T> {};
template <class T> struct Parameter<const T &> : Parameter<T> {};
template <class T> struct Parameter<T &> : Described<WRITTEN, T, T *, char> {};
template <class T> struct Parameter<const T *> : Described<LOOKUP, char, const T *, char> {};
template <class T> struct Parameter<T &&> : Described<READ, void, void, void> {};

template <class T> struct Plain { using Type = T; };
template <class T> struct Plain<const T> : Plain<T> {};
template <class T> struct Plain<T &> : Plain<T> {};

template <class... A> struct Head { using Type = void; };
template <class A, class... B> struct Head<A, B...> { using Type = A; };

template <class R, class... A> struct Signature {
    using Result = typename Plain<R>::Type;
    using First = Parameter<typename Head<A...>::Type>;
    static constexpr int ARITY = sizeof...(A);
    static constexpr bool IS_VOID = is_same<Result, void>;
    static constexpr bool WRITES = ((Parameter<A>::ROLE == WRITTEN) || ...);
    static constexpr bool HAS_ELEMENTS = ((Parameter<A>::ROLE != LOOKUP) || ...);
    static constexpr bool HAS_VALID_TYPES = ((Parameter<A>::SIZE > 0) && ...) && (IS_VOID || element_size<Result> > 0);
    static constexpr bool TAKES_POINTER = (is_pointer<typename Parameter<A>::Element> || ...);
    static constexpr bool CAN_COPY = (can_copy<typename Parameter<A>::Element> && ...) && can_copy<Result>;
    static constexpr u64 BYTES = (Parameter<A>::SIZE + ... + 0);
    template <class T>
    static constexpr bool READS_ONLY = ((Parameter<A>::ROLE == READ && is_same<typename Parameter<A>::Element, T>) && ...);
};

template <class R, class... A> __device__ Signature<R, A...> __ck_signature(R (*)(A...));

// A name that is no function has had its error. This signature, which fits nowhere, spares it a flood of others,
// after which the compiler would stop.
template <class Function, class = void> struct Known { using Type = Signature<void>; };
template <class Function> struct Known<Function, decltype(void(Function::__ck_is::ARITY))> {
    using Type = typename Function::__ck_is;
};

// The user's functions come as structs with these two members. This one stands in where an entry has none.
template <class T> struct Identity {
    using __ck_is = Signature<T, typename Choose<is_same<T, void>, char, T>::Type>;
    template <class A> static __device__ __forceinline__ const A &__ck_call(const A &value) { return value; }
};
template <class Operator> using __ck_identity = Identity<typename Known<Operator>::Type::Result>;

enum Misfit {
    FITS, POINTER, TYPES, COPY, TOO_MANY, TOO_LARGE, TOO_LARGE_TO_COMBINE, NO_RESULT, NO_VALUE, NO_ELEMENTS, NO_BOOL, FIRST,
    OPERATOR_ARITY, OPERATOR_TYPES, OTHER_TYPE, FINISH
};

template <class Function, Misfit MISFIT> struct Verdict {
    static_assert(MISFIT != POINTER, "misfit: pointer");
    static_assert(MISFIT != TYPES, "misfit: types");
    static_assert(MISFIT != COPY, "misfit: copy");
    static_assert(MISFIT != TOO_MANY, "misfit: too many");
    static_assert(MISFIT != TOO_LARGE, "misfit: too large");
    static_assert(MISFIT != TOO_LARGE_TO_COMBINE, "misfit: too large to combine");
    static_assert(MISFIT != NO_RESULT, "misfit: no result");
    static_assert(MISFIT != NO_VALUE, "misfit: no value");
    static_assert(MISFIT != NO_ELEMENTS, "misfit: no elements");
    static_assert(MISFIT != NO_BOOL, "misfit: no bool");
    static_assert(MISFIT != FIRST, "misfit: first");
    static_assert(MISFIT != OPERATOR_ARITY, "misfit: operator arity");
    static_assert(MISFIT != OPERATOR_TYPES, "misfit: operator types");
    static_assert(MISFIT != OTHER_TYPE, "misfit: other type");
    static_assert(MISFIT != FINISH, "misfit: finish");
};

// One entry of an option. `Each` gets the elements, `Operator` combines its results, and `Finish` gets what
// comes of that. `map` and `filter` have only `Each`.
template <Kind KIND_, class Each_, class Operator_, class Finish_> struct __ck_entry {
    static constexpr Kind KIND = KIND_;
    static constexpr bool COMBINES = KIND == __ck_reduce || KIND == __ck_scan;
    using Each = Each_;
    using Operator = Operator_;
    using Finish = Finish_;
    using E = typename Known<Each>::Type;
    using O = typename Known<Operator>::Type;
    using F = typename Known<Finish>::Type;

    static constexpr Misfit OF_OPERATOR = !COMBINES ? FITS
        : O::ARITY != 2 ? OPERATOR_ARITY
        : O::IS_VOID || !O::HAS_VALID_TYPES || !O::template READS_ONLY<typename O::Result> ? OPERATOR_TYPES
        : !O::CAN_COPY ? COPY
        : element_size<typename O::Result> > MAX_COMBINED_BYTES ? TOO_LARGE_TO_COMBINE
        : FITS;
    static constexpr Misfit OF_EACH = E::TAKES_POINTER ? POINTER
        : !E::HAS_VALID_TYPES ? TYPES
        : !E::CAN_COPY ? COPY
        : E::ARITY > MAX_PARAMETERS ? TOO_MANY
        : E::BYTES > MAX_PARAMETER_BYTES ? TOO_LARGE
        : KIND == __ck_map ? (E::IS_VOID && !E::WRITES ? NO_RESULT : FITS)
        : !E::HAS_ELEMENTS ? NO_ELEMENTS
        : COMBINES && E::IS_VOID ? NO_VALUE
        : COMBINES ? (OF_OPERATOR == FITS && !is_same<typename E::Result, typename O::Result> ? OTHER_TYPE : FITS)
        : !is_same<typename E::Result, bool> ? NO_BOOL
        : E::First::ROLE != READ ? FIRST
        : E::First::SIZE > MAX_COMBINED_BYTES ? TOO_LARGE_TO_COMBINE
        : FITS;
    static constexpr Misfit OF_FINISH = !COMBINES || OF_OPERATOR != FITS ? FITS
        : F::ARITY != 1 || F::IS_VOID || !F::HAS_VALID_TYPES || !F::template READS_ONLY<typename O::Result> ? FINISH
        : !F::CAN_COPY ? COPY
        : FITS;
    static constexpr bool IS_VALID = OF_EACH == FITS && OF_OPERATOR == FITS && OF_FINISH == FITS;

    // To take the size of one of these is to have it judged.
    using __ck_each_verdict = Verdict<Each, OF_EACH>;
    using __ck_operator_verdict = Verdict<Operator, OF_OPERATOR>;
    using __ck_finish_verdict = Verdict<Finish, OF_FINISH>;
};

}  // namespace __ck_each

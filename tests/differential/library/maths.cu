// One name for both precisions, and one result for each function that has two.

#include "evaluate.cu"

#define BY_TYPE(name) \
    template <class... T> __device__ f32 name##_of(f32 a, T... rest) { return name##f(a, rest...); } \
    template <class... T> __device__ f64 name##_of(f64 a, T... rest) { return name(a, rest...); }
BY_TYPE(rhypot)
BY_TYPE(norm3d)
BY_TYPE(rnorm3d)
BY_TYPE(norm4d)
BY_TYPE(rnorm4d)

__device__ f32 norm_of(f32 a, f32 b, f32 c) { f32 all[] = {a, b, c}; return normf(3, all); }
__device__ f64 norm_of(f64 a, f64 b, f64 c) { f64 all[] = {a, b, c}; return norm(3, all); }

template <class T> struct Two { T first, second; };

template <class T> __device__ Two<T> both_sincos(T a) {
    Two<T> two;
    sincos(a, &two.first, &two.second);
    return two;
}

template <class T> __device__ Two<T> both_modf(T a) {
    Two<T> two;
    two.first = modf(a, &two.second);
    return two;
}

template <class T> __device__ Two<T> both_frexp(T a) {
    int exponent;
    T fraction = frexp(a, &exponent);
    return {fraction, (T)exponent};
}

template <class T> __device__ int quotient_bits(T a, T b) {
    int quotient;
    remquo(a, b, &quotient);
    return quotient % 8;
}

// The kernel of every family. `family!` appends the definitions of `row` and `dispatch`.

typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

// `Case` and `Output` in value.rs are the same as arrays.
struct Case {
    u64 a[2], b[2], c[2], n;
};

struct Output {
    // `fraction` is the number of fraction bits of a float, and 0 for an integer.
    u64 low, high, fraction;
};

template <class T> __device__ T operand(const u64 *words) {
    T value;
    memcpy(&value, words, sizeof value);
    return value;
}

template <class T> __device__ Output output(T value) {
    return {(u64)value, T(-1) < T(0) && (i64)value < 0 ? ~0ull : 0, 0};
}
__device__ Output output(f32 value) { return {__float_as_uint(value), 0, 23}; }
__device__ Output output(f64 value) { return {(u64)__double_as_longlong(value), 0, 52}; }

__device__ Output dispatch(int type, int index, const Case &operands);

// Each row is a branch of its own, so what one leaves undefined cannot spoil another.
__global__ void evaluate(u64 *outputs, const u64 *cases, int type) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    ((Output *)outputs)[blockIdx.y * gridDim.x * blockDim.x + i] =
        dispatch(type, blockIdx.y, ((const Case *)cases)[i]);
}

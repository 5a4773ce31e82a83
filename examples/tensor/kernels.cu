// The kernels of a tensor back end. Each is written once, for every element type.

#include <cuda_fp16.h>

constexpr int MAX_RANK = 3;
constexpr int BLOCK = 128;

// Where a tensor's elements are in its buffer. An axis that it does not have has the size 1.
struct Layout {
    int sizes[MAX_RANK];
    int strides[MAX_RANK];
};

// The type in which sums of `T` are kept.
template <typename T> struct Acc { typedef T type; };
template <> struct Acc<half> { typedef float type; };

enum class Op { Add, Mul, Max };

// The position in the buffer of the element `index`, counting row by row.
__device__ int position(const Layout &layout, int index) {
    int at = 0;
    for (int axis = MAX_RANK - 1; axis >= 0; axis--) {
        at += index % layout.sizes[axis] * layout.strides[axis];
        index /= layout.sizes[axis];
    }
    return at;
}

// Combines the elements of `a` and `b`, which may be transposed or broadcast.
template <typename T, Op OP>
__global__ void binary(T *out, const T *a, Layout of_a, const T *b, Layout of_b) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= of_a.sizes[0] * of_a.sizes[1] * of_a.sizes[2]) return;
    typename Acc<T>::type x = a[position(of_a, i)], y = b[position(of_b, i)];
    out[i] = OP == Op::Add ? x + y : OP == Op::Mul ? x * y : max(x, y);
}

// Adds up all the elements of `x`, in one block.
template <typename T>
__global__ void sum(typename Acc<T>::type *total, const T *x, Layout layout) {
    __shared__ typename Acc<T>::type parts[BLOCK];
    typename Acc<T>::type part = 0;
    for (int i = threadIdx.x; i < layout.sizes[0] * layout.sizes[1] * layout.sizes[2]; i += BLOCK) {
        part += (typename Acc<T>::type)x[position(layout, i)];
    }
    parts[threadIdx.x] = part;
    for (int step = BLOCK / 2; step > 0; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) parts[threadIdx.x] += parts[threadIdx.x + step];
    }
    if (threadIdx.x == 0) *total = parts[0];
}

// `c = a * b`, for matrices on the last two axes. Each block computes one tile of `c`.
template <typename T, int TILE>
__global__ void product(T *c, const T *a, Layout of_a, const T *b, Layout of_b) {
    typedef typename Acc<T>::type Sum;
    __shared__ Sum a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int rows = of_a.sizes[1], depth = of_a.sizes[2], columns = of_b.sizes[2];
    const int x = threadIdx.x, y = threadIdx.y;
    const int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;

    Sum sum = 0;
    for (int start = 0; start < depth; start += TILE) {
        bool in_a = row < rows && start + x < depth, in_b = column < columns && start + y < depth;
        a_tile[y][x] = in_a ? (Sum)a[row * of_a.strides[1] + (start + x) * of_a.strides[2]] : 0;
        b_tile[y][x] = in_b ? (Sum)b[(start + y) * of_b.strides[1] + column * of_b.strides[2]] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < rows && column < columns) c[row * columns + column] = sum;
}

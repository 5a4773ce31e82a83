#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "evaluate.cu"

typedef __half f16;
typedef __nv_bfloat16 bf16;

__device__ Output output(f16 value) { return {__half_as_ushort(value), 0, 10}; }
__device__ Output output(bf16 value) { return {__bfloat16_as_ushort(value), 0, 7}; }

__device__ __half2 pair(f16 x, f16 y) { return __halves2half2(x, y); }
__device__ __nv_bfloat162 pair(bf16 x, bf16 y) { return __halves2bfloat162(x, y); }

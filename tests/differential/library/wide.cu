#include "evaluate.cu"

typedef __int128 i128;
typedef unsigned __int128 u128;

__device__ Output output(u128 value) { return {(u64)value, (u64)(value >> 64), 0}; }
__device__ Output output(i128 value) { return output((u128)value); }

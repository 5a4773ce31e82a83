//! Compiles and checks the CUDA source of cuda_kernel! calls.

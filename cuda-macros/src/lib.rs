//! The cuda_kernel! macro of cuda-runtime.

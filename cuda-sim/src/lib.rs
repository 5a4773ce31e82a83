//! Runs the PTX of cuda_kernel! on the CPU, with memory and race checks.

//! CUDA C++ kernels inside Rust, checked at build time and launched through typed functions.

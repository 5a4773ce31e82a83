//! The PTX parser behind cuda_kernel! and its simulator.

//! What the examples, benchmarks and end-to-end tests share.

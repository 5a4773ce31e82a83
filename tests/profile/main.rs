//! Tests of `Device::profile`: its counts, its findings, and which launches it takes in.

mod known;

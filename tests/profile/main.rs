//! Tests of `Device::profile`: its counts, its findings, and which launches it takes in.

#[allow(dead_code)]
#[path = "../launch/child.rs"]
mod child;

mod counts;
mod findings;
mod known;
mod launches;
mod programs;
mod twins;

//! The product as a new user gets it: crates outside the checkout, built with Cargo.
//!
//! They share their target folders and one set of features, so that dependencies are built once.
#![cfg(unix)]

mod editor;
mod errors;
mod frozen;
mod install;
mod prepared;
mod profile;
mod rebuilds;
mod release;
mod scratch;
mod tutorial;

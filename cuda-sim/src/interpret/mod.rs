mod access;
mod batch;
mod call;
mod collective;
mod context;
mod dispatch;
mod printf;
mod race_check;
mod resolve;
mod special;
mod system;
mod uninit;

pub(crate) use context::Interpreter;

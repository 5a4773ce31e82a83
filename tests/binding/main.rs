//! What the macro generates, used as a program would use it. It runs on the simulator and on a GPU.

mod forms;
mod layouts;
mod names;
mod strict;
mod types;

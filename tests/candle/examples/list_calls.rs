//! Prints a Rust table that calls the launcher of every checked kernel, for `tests/hostile`.
//!
//! A launcher is generic over its pointers, so Rust cannot list its parameters. They come from the
//! same build that the macro used, which is in the cache.

use cuda_build::__private::{Call, Context, Environment, Kernel, Param, Profile, Type, build};

const MODULES: [&str; 11] = [
    "affine",
    "binary",
    "cast",
    "conv",
    "fill",
    "indexing",
    "quantized",
    "reduce",
    "sort",
    "ternary",
    "unary",
];

fn main() {
    let profile = Profile {
        debug: cfg!(debug_assertions),
        aarch64: cfg!(target_arch = "aarch64"),
        simulator: true,
    };
    let context = Context::new(Environment::current(), profile);
    println!("&[");
    for module in MODULES {
        let options = format!(r#"#![file("kernels/{module}.cu")] #![arch(sm_89)] #![checked]"#);
        let call = Call::parse(options.parse().expect("the options are tokens"), None);
        let built = build(&context, &call.request).outcome.expect("the library has this call");
        for kernel in &built.interface.kernels {
            print_row(module, kernel);
        }
    }
    println!("]");
}

fn print_row(module: &str, kernel: &Kernel) {
    let (name, params) = (&kernel.symbol, kernel.params.len());
    let arguments: String = kernel.params.iter().map(argument).collect();
    println!(
        "    Launcher {{ module: {module:?}, name: {name:?}, params: {params}, \
         call: |launch, args| kernels::{module}::{name}(launch{arguments}) }},"
    );
}

fn argument(param: &Param) -> String {
    let name = &param.name;
    let Type::Pointer { ref to, is_const } = param.ty else {
        return format!(", args.value({name:?})");
    };
    // candle writes through each pointer that is not `const`, so no launcher takes `In` for one.
    assert!(is_const || param.written, "`{}` accepts `In`: test that too", param.declaration);
    let element = if **to == Type::Void { "::<u8>" } else { "" };
    let method = if is_const { "input" } else { "output" };
    format!(", args.pointer{element}({name:?}).{method}()")
}

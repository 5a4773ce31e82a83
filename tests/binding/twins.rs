//! Part of the build script: Rust structs, written as a user would, for the seeded CUDA structs.

use std::fmt::Write;

use fastrand::Rng;

/// Each CUDA scalar, its Rust type, and another Rust type of the same size.
pub const SCALARS: [(&str, &str, &str); 10] = [
    ("char", "i8", "u8"),
    ("uint8_t", "u8", "bool"),
    ("short", "i16", "u16"),
    ("uint16_t", "u16", "cuda_runtime::f16"),
    ("int", "i32", "f32"),
    ("unsigned", "u32", "i32"),
    ("float", "f32", "u32"),
    ("long long", "i64", "isize"),
    ("size_t", "usize", "u64"),
    ("double", "f64", "[f32; 2]"),
];

/// Each CUDA vector, and its last component.
pub const VECTORS: [(&str, &str); 7] = [
    ("char3", ".z"),
    ("short2", ".y"),
    ("uchar4", ".w"),
    ("float2", ".y"),
    ("float3", ".z"),
    ("int4", ".w"),
    ("double2", ".y"),
];

#[derive(Clone)]
pub struct Member {
    pub name: String,
    /// Its type in CUDA, without `lengths`.
    pub ty: String,
    pub lengths: Vec<usize>,
    /// Whether it is `alignas(32)`.
    pub is_raised: bool,
}

/// A struct without bit-fields.
#[derive(Clone)]
pub struct Twin {
    pub members: Vec<Member>,
    /// What follows `C` in its `repr`.
    pub repr: String,
}

impl Member {
    fn rust_type(&self) -> String {
        let element = match (SCALARS.iter().find(|it| it.0 == self.ty), &*self.ty) {
            (Some(scalar), _) => scalar.1.to_owned(),
            (None, "float *") => "cuda_runtime::DevicePtr<f32>".to_owned(),
            (None, vector) if VECTORS.iter().any(|it| it.0 == vector) => {
                format!("cuda_runtime::{}{}", vector[..1].to_uppercase(), &vector[1..])
            }
            (None, other) => other.to_owned(),
        };
        self.lengths.iter().rev().fold(element, |ty, length| format!("[{ty}; {length}]"))
    }
}

impl Twin {
    /// The struct `name`, which has the CUDA struct's layout.
    pub fn definition(&self, name: &str) -> String {
        let mut fields = String::new();
        for member in &self.members {
            if member.is_raised {
                fields += &format!("_before_{}: [cuda_runtime::Double4A32; 0], ", member.name);
            }
            fields += &format!("{}: {}, ", member.name, member.rust_type());
        }
        // C++ gives an empty struct one byte.
        let fields = if fields.is_empty() { "_byte: u8" } else { &fields };
        format!(
            "#[derive(Clone, Copy, Debug, Default, PartialEq, cuda_runtime::Element)]\n\
             #[repr(C{})] struct {name} {{ {fields} }}\n",
            self.repr
        )
    }

    /// Copies with one field moved, resized or retyped, each with the fields that its error may name.
    /// The last is unchanged, and has none.
    fn mutants(&self, rng: &mut Rng) -> Vec<(Twin, Vec<String>)> {
        let mut mutants = Vec::new();
        let mut add = |changed: &[usize], change: &dyn Fn(&mut [Member])| {
            let mut twin = self.clone();
            change(&mut twin.members);
            mutants.push((twin, changed.iter().map(|&it| self.members[it].name.clone()).collect()));
        };
        let count = self.members.len();
        if count > 1 {
            let at = rng.usize(1..count);
            add(&[at - 1, at], &|members| members.swap(at - 1, at));
        }
        if let Some(at) = rng.choice(0..count) {
            add(&[at], &|members| members[at].lengths.push(2));
        }
        let other =
            |at: usize| Some((at, SCALARS.iter().find(|it| it.0 == self.members[at].ty)?.2));
        if let Some((at, ty)) = rng.choice((0..count).filter_map(other).collect::<Vec<_>>()) {
            add(&[at], &|members| members[at].ty = ty.to_owned());
        }
        add(&[], &|_| {});
        mutants
    }
}

/// The crate that `tests/compile/mutants.rs` builds.
#[derive(Default)]
pub struct Mutants {
    options: String,
    cuda: String,
    rust: String,
}

impl Mutants {
    /// Adds the mutants of the struct `name`. `declare` gives its CUDA definition under another name.
    pub fn add(
        &mut self,
        rng: &mut Rng,
        name: &str,
        twin: &Twin,
        declare: impl Fn(&str) -> String,
    ) {
        let mut params = Vec::new();
        for (index, (mutant, fields)) in twin.mutants(rng).into_iter().enumerate() {
            let name = format!("{name}_{index}");
            let _ = writeln!(self.options, "#![use({name} = {name})] // {}", fields.join(" "));
            self.cuda += &declare(&name);
            self.rust += &mutant.definition(&name);
            params.push(format!("{name} *p{index}"));
        }
        let _ = writeln!(self.cuda, "__global__ void take_{name}({}) {{}}", params.join(", "));
    }

    /// `types` is the CUDA source of the structs that the mutants hold.
    pub fn source(&self, types: &str) -> String {
        let Mutants { options, cuda, rust } = self;
        format!(
            "cuda_runtime::cuda_kernel! {{\n{options}#![allow(warnings)] r#\"{types}{cuda}\"# }}\n{rust}"
        )
    }
}

//! The root package's build script. It writes the seeded struct layouts that `layouts.rs` checks:
//! they have to exist as source before the test is compiled.

use std::fmt::Write;

use fastrand::Rng;

const SEED: u64 = 0x001a_7007;
const STRUCTS: usize = 100;

const SCALARS: [&str; 10] = [
    "char",
    "uint8_t",
    "short",
    "uint16_t",
    "int",
    "unsigned",
    "float",
    "long long",
    "size_t",
    "double",
];
const VECTORS: [(&str, &str); 7] = [
    ("char3", ".z"),
    ("short2", ".y"),
    ("uchar4", ".w"),
    ("float2", ".y"),
    ("float3", ".z"),
    ("int4", ".w"),
    ("double2", ".y"),
];

/// A struct, as far as those that contain it need to know.
struct Made {
    /// The field paths of some of the numbers in the struct, which C++ and Rust spell alike.
    leaves: Vec<String>,
    /// A rough bound on its size, to keep within the limit on a kernel's parameters.
    bytes: usize,
}

/// A member's type, the leaves in it and its size. An enum and a pointer only take up room.
fn member(rng: &mut Rng, earlier: &[Made], packed: bool) -> (String, Vec<String>, usize) {
    let nested = (!earlier.is_empty())
        .then(|| rng.usize(..earlier.len()))
        .filter(|&it| earlier[it].bytes <= 256);
    match (if packed { 0 } else { rng.u8(..10) }, nested) {
        (5, _) => {
            let (name, lane) = VECTORS[rng.usize(..VECTORS.len())];
            (name.to_owned(), vec![lane.to_owned()], 32)
        }
        (6, _) => (["Small", "bool", "float *"][rng.usize(..3)].to_owned(), Vec::new(), 16),
        (7..=9, Some(index)) => {
            (format!("S{index}"), earlier[index].leaves.clone(), earlier[index].bytes)
        }
        _ => (SCALARS[rng.usize(..SCALARS.len())].to_owned(), vec![String::new()], 16),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Rng::with_seed(SEED);
    let mut cuda = String::from("enum class Small : unsigned char { A, B };\n");
    let mut checks = String::new();
    let mut made: Vec<Made> = Vec::new();
    for index in 0..STRUCTS {
        let pack = (rng.u8(..6) == 0).then(|| 1 << rng.u8(..3));
        let align = (pack.is_none() && rng.u8(..6) == 0).then(|| 64 << rng.u8(..2));
        let (mut body, mut leaves, mut bytes, mut fields) =
            (String::new(), Vec::new(), 128, Vec::new());
        for field in 0..rng.usize(0..7) {
            let (ty, inner, size) = member(&mut rng, &made, pack.is_some());
            let lengths: Vec<usize> =
                (0..[0, 0, 0, 1, 1, 2][rng.usize(..6)]).map(|_| rng.usize(1..4)).collect();
            let lengths = if size > 32 { &lengths[..0] } else { &lengths[..] };
            let brackets =
                |less: usize| lengths.iter().map(|n| format!("[{}]", n - less)).collect::<String>();
            let raised = pack.is_none() && !ty.starts_with('S') && rng.u8(..10) == 0;
            write!(
                body,
                "{}{ty} f{field}{}; ",
                if raised { "alignas(32) " } else { "" },
                brackets(0)
            )?;
            if pack.is_none() && rng.u8(..12) == 0 {
                write!(body, "unsigned bits{field} : {}; ", rng.u8(1..20))?;
            }
            leaves.extend(inner.iter().map(|leaf| format!(".f{field}{}{leaf}", brackets(1))));
            bytes += size * lengths.iter().product::<usize>();
            fields.push(format!("f{field}"));
        }
        leaves.truncate(12);
        let align = align.map_or_else(String::new, |bytes| format!("alignas({bytes}) "));
        let definition = format!("struct {align}S{index} {{ {body}}};");
        match pack {
            Some(bytes) => {
                writeln!(cuda, "#pragma pack(push, {bytes})\n{definition}\n#pragma pack(pop)")?
            }
            None => writeln!(cuda, "{definition}")?,
        }
        let offsets =
            fields.iter().map(|field| format!("*facts++ = (char *)&all->{field} - (char *)all; "));
        let steps = leaves.iter().map(|leaf| format!("all[1]{leaf} = one{leaf} + all[1]{leaf}; "));
        writeln!(
            cuda,
            "__global__ void step{index}(S{index} one, S{index} *all, size_t *facts) {{ \
             *facts++ = sizeof(one); *facts++ = alignof(S{index}); {}{}}}",
            offsets.collect::<String>(),
            steps.collect::<String>(),
        )?;
        let leaves_listed: Vec<String> = leaves.iter().map(|leaf| format!("({leaf})")).collect();
        writeln!(
            checks,
            "check!(device, step{index}, S{index}, [{}], [{}]);",
            fields.join(", "),
            leaves_listed.join(", ")
        )?;
        made.push(Made { leaves, bytes });
    }
    let rust = format!(
        "cuda_kernel! {{ #![allow(warnings)] r#\"{cuda}\"# }}\nfn check_all(device: &Device) {{\n{checks}}}\n"
    );
    std::fs::write(std::path::Path::new(&std::env::var("OUT_DIR")?).join("layouts.rs"), rust)?;
    println!("cargo::rerun-if-changed=tests/binding/generate.rs");
    Ok(())
}

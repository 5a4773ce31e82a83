//! The root package's build script. It writes the seeded struct layouts that `layouts.rs` checks:
//! they have to exist as source before the test is compiled.

mod twins;

use std::fmt::Write;

use fastrand::Rng;
use twins::{Member, Mutants, SCALARS, Twin, VECTORS};

const SEED: u64 = 0x001a_7007;
const STRUCTS: usize = 100;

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
        _ => (SCALARS[rng.usize(..SCALARS.len())].0.to_owned(), vec![String::new()], 16),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Rng::with_seed(SEED);
    let mut twin_rng = Rng::with_seed(SEED + 1);
    let mut types = String::from("enum class Small : unsigned char { A, B };\n");
    let [mut kernels, mut checks, mut twins] = [const { String::new() }; 3];
    // Three vector types that are less aligned than CUDA's.
    let mut uses = String::from("float2 = Loose<f32>, short2 = Loose<i16>, double2 = Loose<f64>, ");
    let mut mutants = Mutants::default();
    let mut made: Vec<Made> = Vec::new();
    for index in 0..STRUCTS {
        let pack = (rng.u8(..6) == 0).then(|| 1 << rng.u8(..3));
        let align = (pack.is_none() && rng.u8(..6) == 0).then(|| 64 << rng.u8(..2));
        let (mut body, mut leaves, mut bytes, mut fields) =
            (String::new(), Vec::new(), 128, Vec::new());
        let mut members = Vec::new();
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
            let (name, lengths) = (format!("f{field}"), lengths.to_vec());
            members.push(Member { name, ty, lengths, is_raised: raised });
        }
        leaves.truncate(12);
        let declare = |name: &str| {
            let align = align.map_or_else(String::new, |bytes| format!("alignas({bytes}) "));
            let definition = format!("struct {align}{name} {{ {body}}};\n");
            match pack {
                Some(bytes) => {
                    format!("#pragma pack(push, {bytes})\n{definition}#pragma pack(pop)\n")
                }
                None => definition,
            }
        };
        let name = format!("S{index}");
        types += &declare(&name);
        if !body.contains(" : ") {
            let packed = pack.map(|bytes| format!(", packed({bytes})"));
            let repr = packed.or(align.map(|bytes| format!(", align({bytes})")));
            let twin = Twin { members, repr: repr.unwrap_or_default() };
            mutants.add(&mut twin_rng, &name, &twin, declare);
            // The others stay generated, and have twins as fields.
            if twin_rng.u8(..3) > 0 {
                twins += &twin.definition(&name);
                write!(uses, "{name} = {name}, ")?;
            }
        }
        let offsets =
            fields.iter().map(|field| format!("*facts++ = (char *)&all->{field} - (char *)all; "));
        let steps = leaves.iter().map(|leaf| format!("all[1]{leaf} = one{leaf} + all[1]{leaf}; "));
        writeln!(
            kernels,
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
    let call = |options: &str| {
        format!(
            "cuda_kernel! {{ {options} #![allow(warnings)] r#\"{types}{kernels}\"# }}\n\
             pub fn check_all(device: &Device) {{\n{checks}}}\n"
        )
    };
    let folder = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(folder.join("layouts.rs"), call(""))?;
    std::fs::write(folder.join("twins.rs"), call(&format!("#![use({uses})]")) + &twins)?;
    std::fs::write(folder.join("mutants.rs"), mutants.source(&types))?;
    println!("cargo::rustc-env=SUITE_RUSTC={}", std::env::var("RUSTC")?);
    println!("cargo::rerun-if-changed=tests/binding/twins.rs");
    println!("cargo::rerun-if-changed=tests/binding/generate.rs");
    Ok(())
}

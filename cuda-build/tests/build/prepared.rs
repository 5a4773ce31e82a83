//! Prepared kernels, tried on a crate that an earlier release prepared. `fixtures/format-2` holds the
//! same crate's file in that format.

use std::fs;
use std::path::{Path, PathBuf};

use cuda_build::__private::{
    Alias, FOLDER, Kernel, Lane, Packing, Role, Scalar, Shape, Type, Vector, prepared_files,
};
use walkdir::{DirEntry, WalkDir};

use crate::{Outcome, Project, assert_fits};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
const STALE: &str = "Call: .cuda-kernels was not prepared from this source|cargo cuda prepare";

fn read(name: &str) -> String {
    fs::read_to_string(Path::new(FIXTURE).join(name)).unwrap().replace("\r\n", "\n")
}

/// A copy of the fixture, on a machine that has a toolkit or has none.
fn project(toolkit: bool) -> Project {
    let mut project = Project::new();
    project.variables.retain(|(name, _)| *name != "CUDA_KERNEL_ARCH");
    project.variables.extend((!toolkit).then(|| ("CUDA_KERNEL_TOOLKIT", "none".into())));
    for name in ["kernels/types.cuh", "kernels/offset.cuh"] {
        project.write(name, read(name));
    }
    for file in prepared_files(Path::new(FIXTURE)) {
        project.write(
            &format!("{FOLDER}/{}", file.file_name().unwrap().display()),
            fs::read(&file).unwrap(),
        );
    }
    project
}

fn stored(project: &Project) -> PathBuf {
    prepared_files(project.folder.path()).remove(0)
}

/// Builds the fixture's call, with `from` replaced by `to`. It keeps its lines.
fn call(project: &Project, from: &str, to: &str) -> Outcome {
    let text = read("src/lib.rs");
    assert!(text.contains(from));
    let text = text.replace(from, to);
    project.write("src/main.rs", &text);
    let (head, rest) = text.split_once("cuda_kernel! {").unwrap();
    project.call(
        &("\n".repeat(head.matches('\n').count()) + rest.trim_end().strip_suffix('}').unwrap()),
    )
}

fn is_prepared(outcome: &Outcome) -> bool {
    assert_eq!(outcome.kernels(), ["scale_i32", "shapes::take"]);
    outcome.build.unit.dependencies().any(|path| path.parent().unwrap().ends_with(FOLDER))
}

/// The names and contents of a folder's files. Git may check a text file out with either line end.
fn digest(folder: &Path) -> String {
    let mut hasher = blake3::Hasher::new();
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    for file in entries.filter(|it| it.file_type().is_file()) {
        let bytes = fs::read(file.path()).unwrap();
        hasher.update(file.file_name().as_encoded_bytes());
        if file.path().parent().unwrap().ends_with(FOLDER) {
            hasher.update(&bytes);
        } else {
            hasher.update(str::from_utf8(&bytes).unwrap().replace("\r\n", "\n").as_bytes());
        }
    }
    hasher.finalize().to_hex()[..16].to_owned()
}

/// A fixture that was prepared again would show only that today's code reads its own files.
#[test]
fn no_fixture_has_changed() {
    let frozen = [
        "format-1 b439bde80d74d7b5",
        "format-1-substituted 66cc573d1c2ffe32",
        "format-2 db7121224cf4608e",
        "format-2-checked 53e0d17c2dae81fd",
        "format-2-generic 501edd7c533e8212",
        "format-2-operations 8f0e6dbf690649bc",
    ];
    let fixtures = Path::new(FIXTURE).parent().unwrap();
    let folders = WalkDir::new(fixtures).min_depth(1).max_depth(1).sort_by_file_name();
    let line = |it: DirEntry| format!("{} {}", it.file_name().display(), digest(it.path()));
    let found: Vec<String> = folders.into_iter().map(Result::unwrap).map(line).collect();
    assert_eq!(found, frozen, "restore a fixture that has changed, and add a line for a new one");
}

#[test]
fn format_1_reads_as_it_was_written() {
    let outcome = call(&project(false), "", "");
    let (module, interface) = (outcome.module(), &outcome.module().interface);
    assert!(is_prepared(&outcome) && interface.device_variables);
    assert_eq!(module.compiler.to_string(), "NVRTC 13.0");
    assert!(
        module.images[0].cubin.starts_with(b"\x7fELF")
            && module.images[0].ptx.contains(".target sm_75")
    );
    let scale = &interface.kernels[0];
    let int = || Box::new(Type::Scalar(Scalar::I32));
    assert_eq!(scale.item.comment, "Scales and shifts.");
    assert_eq!(
        (&scale.params[0].ty, scale.params[0].written),
        (&Type::Pointer { to: int(), is_const: false }, true)
    );
    assert_eq!(
        (&scale.params[1].ty, scale.params[1].written),
        (&Type::Pointer { to: int(), is_const: true }, false)
    );
    let take: Vec<&Type> = interface.kernels[1].params.iter().map(|it| &it.ty).collect();
    assert_eq!(*take[3], Type::Long(Scalar::I64));
    let float2 = Vector { lane: Lane::Float, lane_size: 4, lanes: 2, is_32_aligned: false };
    assert_eq!(*take[4], Type::Vector(float2));
    assert_eq!(*take[5], Type::Pointer { to: Box::new(Type::Void), is_const: false });
    let [wide, tight, mode] = [0, 1, 2].map(|at| match take[at] {
        Type::Defined(index) => &interface.definitions[*index],
        other => panic!("{other:?}"),
    });
    assert_eq!((wide.size, wide.align, wide.holds_address), (32, 32, true));
    let Shape::Struct { fields, packing: Packing::Aligned } = &wide.shape else {
        panic!("{wide:?}")
    };
    assert_eq!(fields[1].role, Role::Gap);
    assert_eq!(
        (fields[2].offset, &fields[2].ty),
        (8, &Type::Array(Box::new(Type::Scalar(Scalar::I16)), 2))
    );
    assert!(matches!(tight.shape, Shape::Struct { packing: Packing::Packed, .. }));
    let values = vec![("Back".into(), -1), ("Forth".into(), 200)];
    assert_eq!(mode.shape, Shape::Enum { repr: Scalar::I32, values });
    let is_bytes = |shape: &Shape| matches!(shape, Shape::Struct { fields, .. } if matches!(fields[0].role, Role::Bytes(_)));
    assert!(interface.definitions.iter().any(|it| is_bytes(&it.shape)));
    assert_eq!(
        interface.globals.iter().map(|it| it.item.path()).collect::<Vec<_>>(),
        ["bias", "launches"]
    );
    // Format 1 has no facts about the PTX, so they are worked out when it is read.
    let variables =
        |kernel: &Kernel| [&kernel.may_use, &kernel.may_write].map(|it| Vec::from_iter(it.clone()));
    assert_eq!(variables(scale), [vec![0], vec![]]);
    assert_eq!(variables(&interface.kernels[1]), [[1], [1]]);
    assert!(scale.code[0].is_straight_line && !module.images[0].prints);
}

#[test]
fn format_2_holds_the_same_interface_and_each_types_identity() {
    let old = call(&project(false), "", "");
    let project = project(false);
    fs::copy(
        &prepared_files(Path::new(&FIXTURE.replace("format-1", "format-2")))[0],
        stored(&project),
    )
    .unwrap();
    let new = call(&project, "", "");
    assert!(is_prepared(&new));
    assert_eq!(new.module().compiler, old.module().compiler);
    assert!(new.module().images[0].cubin.starts_with(b"\x7fELF"));
    assert!(new.module().images[0].ptx.contains(".target sm_75"));

    let mut interface = new.module().interface.clone();
    let ids: Vec<_> = interface.definitions.iter_mut().map(|it| it.id.take()).collect();
    assert_eq!(format!("{:?}", ids[0]), "Some(TypeId(\"10WideStruct\"))");
    // The release recorded no typedef with its namespaces.
    for definition in &mut interface.definitions {
        definition.aliases.retain(|it| matches!(it, Alias::Sibling(_)));
    }
    assert_eq!(interface, old.module().interface);
}

#[test]
fn layout_comments_line_ends_and_the_profile_do_not_matter() {
    let mut project = project(false);
    project.debug = false;
    let header = format!("\u{feff}// New.\n{}", read("kernels/types.cuh").replace("    ", "\t"));
    project.write("kernels/types.cuh", header.replace('\n', "\r\n"));
    for (from, to) in
        [("\n    ", "\n"), ("(T *out, ", "( /* the result */ T* out,\n"), ("\n", "\r\n")]
    {
        assert!(is_prepared(&call(&project, from, to)), "{to}");
    }
}

#[test]
fn lines_and_comments_follow_a_kernel_that_moved() {
    let outcome = call(
        &project(false),
        "    // Scales and shifts.",
        &format!("{}// Moved.", "\n".repeat(100)),
    );
    assert_eq!(outcome.module().interface.kernels[0].item.comment, "Moved.");
    let ptx = &outcome.module().images[0].ptx;
    assert!(
        ptx.contains(" 122 ") && ptx.contains("\"src/main.rs\"") && !ptx.contains("lib.rs"),
        "{ptx}"
    );
}

#[test]
fn every_change_of_meaning_makes_it_stale() {
    for (from, to) in [
        ("+ bias", "- bias"),
        ("FACTOR = 3", "FACTOR = 4"),
        ("fmad=false", "fmad=true"),
        ("#![compiler(nvrtc)]", ""),
        ("sm_75", "sm_75.."),
        ("scale<int>", "scale<float>"),
    ] {
        assert_fits(&call(&project(false), from, to).errors(), &[STALE]);
    }
    for (header, from, to) in
        [("kernels/types.cuh", "200", "201"), ("kernels/offset.cuh", "10", "11")]
    {
        assert_fits(
            &call(project(false).write(header, read(header).replace(from, to)), "", "").errors(),
            &[STALE],
        );
    }
}

#[test]
fn damaged_and_newer_files_are_never_used() {
    let whole = fs::read(stored(&project(false))).unwrap();
    let (mut flipped, mut newer) = (whole.clone(), whole.clone());
    flipped[whole.len() / 2] ^= 1;
    newer[13] = 99;
    let damaged = "Call: .cuda-kernels/|is damaged|cargo cuda prepare";
    let too_new = "Call: .cuda-kernels has format 99|cargo update";
    for (bytes, error) in
        [(&flipped[..], damaged), (&whole[..100], damaged), (&[], damaged), (&newer, too_new)]
    {
        let project = project(false);
        fs::write(stored(&project), bytes).unwrap();
        assert_fits(&call(&project, "", "").errors(), &[error]);
    }
    let project = project(false);
    fs::remove_file(stored(&project)).unwrap();
    assert_fits(
        &call(project.write(".cuda-kernels/other.kernels", newer), "", "").errors(),
        &[too_new],
    );
}

#[test]
fn a_toolkit_compiles_what_is_stale_and_what_is_being_worked_on() {
    let mut project = project(true);
    let toolkit = project.context().search.toolkit.unwrap();
    // The fixture asks for NVRTC. Where that is lacking, what was prepared is all there is.
    assert_eq!(is_prepared(&call(&project, "", "")), toolkit.nvrtc.is_none());
    assert!(!is_prepared(&call(&project, "#![compiler(nvrtc)]", "")));

    let downloaded = call(project.write("Cargo.toml.orig", ""), "", "");
    assert_eq!(is_prepared(&downloaded), downloaded.module().compiler.major > 12);

    project.variables.push((cuda_build::__private::LINE_INFO, "1".into()));
    assert_eq!(is_prepared(&call(&project, "", "")), toolkit.nvrtc.is_none());
}

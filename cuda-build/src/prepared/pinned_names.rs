//! Calls, and the names that releases give their files.
//!
//! A name depends on more than `v1/`: on how options and tokens become text, how files are decoded,
//! and which headers are followed in which order. If a test here fails, published crates have gone
//! stale. Mend the code, and never change a name.

use std::fs;

use crate::call::Call;
use crate::compiler::flags::Flags;
use crate::environment::Environment;
use crate::source::Unit;

const KERNEL: &str = "__global__ void k(int *x) { *x = 1; }";

/// The files beside every call.
const FILES: [(&str, &[u8]); 13] = [
    ("plain.cu", b"__global__ void k(int *x) { *x = 1; }\n"),
    ("windows.cu", b"\xef\xbb\xbf// A.\r\n#define A \\\r\n  1\r\nint a = A;\r\n\x1a"),
    ("latin-1.cu", b"// Gr\xf6\xdfe\nconst char *s = \"Gr\xf6\xdfe \x80\";\n"),
    ("mixed.cu", b"// Gr\xf6\xdfe\nconst char *s = \"Gr\xc3\xb6\xc3\x9fe\";\n"),
    ("utf-16.cu", b"\xff\xfe'\0\xe9\0'\0\r\0a\0;\0"),
    ("lines.cu", b"\nint a = __LINE__;\n#line 70\n\nint b;\n# line 9 \"x\"\nint c;"),
    ("literals.cu", b"auto a = u8R\"x( )\" /* )x\" '\\'' \"// \\\"\" 1'0e+3f .5 \"open\n$b // c \\\n d"),
    ("tree.cu", b"#include \"a.h\"\n#include <b.h>\n#if __has_include(\"none.h\")\n#endif\n#include <cuda_fp16.h>"),
    ("a.h", b"#pragma once\n#include \"inc\\c.h\"\n#include \"a.h\"\nint a;"),
    ("inc/b.h", b"#if __has_include(\"c.h\")\n#include_next <b.h>\n#endif\nint b;"),
    ("inc/c.h", b"int c;"),
    ("odd.cu", b"%:include \"a.h\"\n#inc\\\nlude \"a.h\"\n/* */ # include \"inc/c.h\"\n#include NAME"),
    ("empty.cu", b""),
];

/// Each call's tokens, where `@` is [`KERNEL`], and the name of its file.
const CORPUS: [(&str, &str); 40] = [
    ("@", "276c37288cea7697abe1c298"),
    (
        "\n\n  /// Docs.\n__global__ void k(int* x)\n{\n    *x = 1; // One.\n}",
        "276c37288cea7697abe1c298",
    ),
    ("r#\"@\"#", "276c37288cea7697abe1c298"),
    ("#![file(\"plain.cu\")]", "276c37288cea7697abe1c298"),
    (
        "#![allow(warnings)] #![requires(k: x.len() > 0)] #![unsafe(trust(k))] @",
        "276c37288cea7697abe1c298",
    ),
    ("#![define(A, B = 1 << 3, F(x) = x*x, S = \"a, b\", E =)] @", "d16b9f42ebd2980249a4998b"),
    (
        "#![instantiate(a = k<float, 4>, r#in = ns::k<v<int, 2>, (1 > 0)>)] @",
        "c896282810597b36f230c179",
    ),
    ("#![flags(\"--use_fast_math\", \"-DX=1\")] @", "c765a53858a73f30c7c60fbc"),
    ("#![compiler(nvrtc)] @", "c0a42b91982b88be7b299664"),
    ("#![compiler(nvcc)] @", "5c5a1453509ceb34b26ce3c2"),
    ("#![arch(sm_80..)] @", "bdbd0f5e200d88f49762663f"),
    ("#![arch(sm_75, sm_90a, sm_100f)] @", "4f49b341fa51f9ce462ae12f"),
    (
        "#define F(x) x*1.f\n#define G (x)\nint a = b+ +c, d = e<<=f >>g, h = 0x1p-3 + 'a';",
        "1e2c99f2288a279423ffc75f",
    ),
    ("\n\nint a = __LINE__;\n\n@", "e5918ac95dccdeb6802672b0"),
    ("#![file(\"windows.cu\")]", "ffde2ffd39d8876d1508e0a4"),
    ("#![file(\"latin-1.cu\")]", "52205c944c7170e37859d8ba"),
    ("#![file(\"mixed.cu\")]", "6dda69eb0dcc6aa0a550a4f5"),
    ("#![file(\"utf-16.cu\")]", "f98c4f5a0659bb66b9929b22"),
    ("#![file(\"lines.cu\")]", "371ec26c0233cfd37e121d93"),
    ("#![file(\"literals.cu\")]", "47c734913ca8517e43f7d44b"),
    ("#![file(\"tree.cu\")] #![include(\"inc\")]", "2d7685468c6e4fde90bcd4d0"),
    ("#![file(\"tree.cu\")] #![flags(\"-Iinc\")]", "e5f4f848fc15296bfb7f64f1"),
    ("#![file(\"odd.cu\")]", "4ac7da4e2eef8fee7ba18c62"),
    ("#![file(\"empty.cu\", \"plain.cu\")] #include \"a.h\"\nint z;", "e1f9de4703ab6b41e2ea1809"),
    ("#![checked] @", "f6aac3fbc7ae3e5b497b20b2"),
    ("#![checked(k, ns::j)] @", "884c78843e956b85cd44f37e"),
    ("#![checked(ns::j)] #![checked(k, r#k)] @", "884c78843e956b85cd44f37e"),
    (
        "#![types(R: float, v<long long>)] #![generic(k<T: R, 1+1, (A, B): [(1, a::b)]>)] @",
        "f7ae678402e6dc9d9fa2ed3b",
    ),
    (
        "#![generic(k < T:R,1 + 1,(A,B):[(1,a :: b,),]>)] #![types(R:float,v< long  long >)] @",
        "f7ae678402e6dc9d9fa2ed3b",
    ),
    ("#![map(f, g = ns::h<float>)] @", "135ed5e031f3bc70e64c3fb9"),
    ("#![filter(f, g = ns::h<float>)] @", "51037b6660a06b747cd6d846"),
    ("#![scan(s = f(g(h)))] @", "e85dbc261bbae4f2da58813d"),
    ("#![types(R: float)] #![reduce(r = f<T>(g<T: R, N: [1, 2]>))] @", "4d6abf71ba5cc78b6d50995a"),
    ("#![reduce(r=f< T >( g<T:R,N:[1,2,]> ),)] #![types(R: float)] @", "4d6abf71ba5cc78b6d50995a"),
    ("#![export(A, ns::B, v<int, 2>)] @", "685d859b64d6cce4474f6517"),
    ("#![use(A = B)] #![derive(C: Eq)] @", "276c37288cea7697abe1c298"),
    ("#![file(concat!(env!(\"OUT_DIR\"), \"/plain.cu\"))]", "276c37288cea7697abe1c298"),
    (
        "#![file(\"tree.cu\")] #![include(concat!(env!(\"OUT_DIR\"), \"/inc\"))]",
        "2d7685468c6e4fde90bcd4d0",
    ),
    ("#![flags(\"--use_fast_math\", concat!(\"-DX=\", 1))] @", "c765a53858a73f30c7c60fbc"),
    (
        "#![flags(\"-isystem\", env!(\"OUT_DIR\"), \"-Xptxas -v\", concat!(\"-DX=\", env!(\"X\")))] @",
        "9f86b6f107b0265139137bf8",
    ),
];

/// The name of the prepared file of each call, without its extension.
fn names(calls: impl Iterator<Item = String>) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inc")).unwrap();
    for (name, bytes) in FILES {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let variables = [("OUT_DIR", folder.path().as_os_str()), ("X", "1".as_ref())];
    let environment = Environment::new(variables, folder.path(), cfg!(windows));
    let name = |tokens: String| {
        let call = Call::parse(tokens.parse().unwrap(), Some(&folder.path().join("main.rs")));
        assert!(call.errors.is_empty(), "{tokens}: {:?}", call.errors);
        let (request, _) = call.request.with_values(&environment);
        let (mut unit, flags) = (Unit::default(), Flags::from_request(&request).unwrap());
        unit.load(&request, &flags.folders, folder.path()).unwrap();
        super::file_name(&request, &unit).replace(".kernels", "")
    };
    calls.map(name).collect()
}

#[test]
fn each_call_keeps_its_name() {
    let names = names(CORPUS.iter().map(|(tokens, _)| tokens.replace('@', KERNEL)));
    assert_eq!(names, CORPUS.map(|(_, name)| name));
}

#[test]
fn random_sources_keep_their_names() {
    let pieces = [
        "\\",
        "\"",
        "'",
        "é",
        "“",
        "/",
        "*",
        "\n",
        "\n",
        " ",
        " ",
        "\t",
        "R\"",
        "u8R\"x(",
        ")x\"",
        "(",
        ")",
        "1",
        ".",
        "#",
        "+",
        "a",
        "_",
        "$",
        ";",
        "<",
        "//",
        "/*",
        "*/",
        "\n#line 7\n",
        "__LINE__",
    ];
    let mut random = blake3::Hasher::new().update(b"format 1").finalize_xof();
    let source = |_| {
        let mut choices = [0; 24];
        random.fill(&mut choices);
        format!("{:?}", choices.map(|it| pieces[usize::from(it) % pieces.len()]).concat())
    };
    let all = names((0..3000).map(source)).concat();
    assert_eq!(&blake3::hash(all.as_bytes()).to_hex()[..24], "cca0deb7134c7fd7b62939f3");
}

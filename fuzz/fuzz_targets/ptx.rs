//! Takes any text through the parser, the printer, the outline, the decoder and a launch of each
//! kernel, lenient and strict. Errors are fine. A panic, a hang, or a module that changes when printed is a bug.

#![no_main]

mod forms;
mod graft;
mod matrices;
mod textures;

use cuda_ptx::__private::{KernelOutline, outline, parse};
use cuda_sim::__private::{Access, Device, Kernel, Launch, Module, Pointer, Settings};
use graft::{graft, write_out};
use libfuzzer_sys::{Corpus, fuzz_crossover, fuzz_mutator, fuzz_target, fuzzer_mutate};
use textures::create_textures;

const BUFFER_BYTES: u64 = 4096;

// The corpus keeps only the inputs that run. Otherwise those with a syntax error would crowd them out.
fuzz_target!(|bytes: &[u8]| -> Corpus {
    let text = String::from_utf8_lossy(bytes);
    let Ok(syntax) = parse(&text) else {
        return Corpus::Reject;
    };
    let printed = syntax.to_string();
    assert!(parse(&printed).as_ref() == Ok(&syntax), "the module changed when printed:\n{printed}");
    let outline = outline(&text).expect("the text parses");
    // The simulator would allocate larger variables, which libFuzzer reports as out of memory.
    if outline.variables.iter().any(|variable| variable.size > 1 << 20) {
        return Corpus::Reject;
    }
    let device = Device::new();
    let Ok(module) = device.load(&text) else {
        return Corpus::Reject;
    };
    let texels = create_textures(&device, BUFFER_BYTES, bytes.len());
    let mut verdict = Corpus::Reject;
    for outline in outline.kernels.iter().take(4) {
        let decode =
            if bytes.len().is_multiple_of(3) { Module::counted_kernel } else { Module::kernel };
        if let Ok(kernel) = decode(&module, &outline.name) {
            for is_strict in [false, true] {
                launch(&device, &kernel, outline, texels, bytes.len(), is_strict);
            }
            verdict = Corpus::Keep;
        }
    }
    verdict
});

/// Gives each 8-byte parameter a buffer, and each other one a small number. The second
/// parameter's buffer is `texels`, which the textures read.
fn launch(
    device: &Device,
    kernel: &Kernel,
    outline: &KernelOutline,
    texels: u64,
    variant: usize,
    is_strict: bool,
) {
    let (mut params, mut pointers) = (Vec::new(), Vec::new());
    for (index, param) in outline.params.iter().enumerate() {
        let mut value = 1 + variant as u64 % 40;
        if param.size == 8 && index < 16 {
            value = if index == 1 { texels } else { small_numbers(device) };
            let access = if param.written || !variant.is_multiple_of(7) {
                Access::Write
            } else {
                Access::Const
            };
            let bytes = (!variant.is_multiple_of(11)).then_some(BUFFER_BYTES - 64);
            pointers.push(Pointer {
                param: index,
                name: "p",
                element_size: 4,
                fields: None,
                bytes,
                access,
            });
        }
        let mut bytes = value.to_le_bytes().to_vec();
        // The device has to refuse a launch whose parameter is larger still.
        bytes.resize(param.size.min(1 << 16) as usize, 0);
        params.push(bytes);
    }
    let launch = Launch {
        name: &outline.name,
        grid: [2, 1, 1],
        block: [[64, 1, 1], [5, 3, 3], [1, 1, 1]][variant % 3],
        cluster: variant.is_multiple_of(4).then_some([2, 1, 1]),
        shared_bytes: 512,
        cooperative: !variant.is_multiple_of(5),
        params: &params.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        pointers: &pointers,
        is_checked: false,
        settings: Settings {
            check_races: variant % 13 > 2,
            is_strict,
            step_limit: 3000,
            stack_bytes: 16 << (variant % 10),
        },
    };
    if let Err(error) = device.launch(kernel, &launch, &mut std::io::sink()) {
        assert!(!error.to_string().is_empty());
    }
}

/// A new buffer of small numbers. Its last quarter is unwritten.
fn small_numbers(device: &Device) -> u64 {
    let (address, words) = (device.alloc_unwritten(BUFFER_BYTES).unwrap(), BUFFER_BYTES as u32 / 4);
    let data: Vec<_> = (0..words / 4 * 3).flat_map(|i| (i % 37).to_le_bytes()).collect();
    device.write(address, &data).unwrap();
    address
}

// Changes of single bytes rarely get past the parser, so most changes keep the syntax.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let text = match seed % 8 {
        0 => None,
        1..4 => forms::vary(&data[..size], seed),
        _ => graft(&data[..size], &data[..size], seed),
    };
    write_out(text, &mut data[..max_size]).unwrap_or_else(|| fuzzer_mutate(data, size, max_size))
});

fuzz_crossover!(|into: &[u8], from: &[u8], out: &mut [u8], seed: u32| {
    write_out(graft(into, from, seed), out).unwrap_or(0)
});

/// Stands in for the C library's function, from which each `HashMap` takes its keys. Random keys would
/// change the coverage of an input, and so make two runs with one seed go different ways.
///
/// # Safety
///
/// `buffer` is writable for `len` bytes.
#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut u8, len: usize, _flags: u32) -> isize {
    // SAFETY: the caller vouches for the buffer.
    unsafe { buffer.write_bytes(1, len) };
    len as isize
}

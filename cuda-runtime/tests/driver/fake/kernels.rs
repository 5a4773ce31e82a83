//! Modules and launches. Whatever a module holds, its kernels are these:
//!
//! - `touch(x)` adds one to a `u32`;
//! - `copy(to, from, bytes)` copies, where `bytes` is a `usize`;
//! - `repeat(start, period, bytes)` is the runtime's own, for `fill`;
//! - `cuda_runtime_delay(nanoseconds)` is the runtime's own, for `time`, and takes that long on the clock;
//! - `spend(nanoseconds)` does the same;
//! - `shape(to)` stores its grid, block, shared bytes, cooperative flag and cluster, as 11 `u32`;
//! - `put(x, index)` is checked, and stores 1 at an `i64` index of its `u32`s;
//! - `describe(x, handle)` is checked, and stores the handle and its two hidden words as `u64`s;
//! - `echo_<size>_<size>...(to, ...)` stores the bytes of its other arguments, of those sizes.

use std::ffi::{CStr, c_char};

use crate::memory::{copy, resolve};
use crate::{CURRENT, handle, setting};

const INVALID_HANDLE: u32 = 400;
const INVALID_PTX: u32 = 218;

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    sizes: [u32; 7],
    stream: usize,
    attributes: *const Attribute,
    count: u32,
}

/// `CUlaunchAttribute`.
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

type Params = *const *const u8;

unsafe fn launch(name: &str, sizes: [u32; 7], attributes: &[Attribute], params: Params) -> u32 {
    // The tests launch only on the first GPU.
    if CURRENT.get() != 1 {
        return INVALID_HANDLE;
    }
    let word = |index| unsafe { (*params.add(index)).cast::<u64>().read_unaligned() };
    let value = |id| attributes.iter().find(|it| it.id == id).map_or([0; 16], |it| it.value);
    unsafe {
        match name {
            "touch" => *resolve(word(0), 4).cast::<u32>() += 1,
            "copy" => copy(word(0), word(1), word(2) as usize),
            "repeat" => (word(1)..word(2)).step_by(word(1) as usize).for_each(|done| {
                assert!((0..3).all(|index| word(index) % 16 == 0));
                copy(word(0) + done, word(0), word(1).min(word(2) - done) as usize)
            }),
            "cuda_runtime_delay" | "spend" => crate::clock::advance(word(0)),
            "shape" => {
                let shape = [&sizes[..], &value(2)[..1], &value(4)[..3]].concat();
                resolve(word(0), 44).copy_from(shape.as_ptr().cast(), 44);
            }
            "put" => put(word(0), word(1), &*(*params.add(2)).cast()),
            "describe" => {
                let hidden = &*(*params.add(2)).cast::<[u64; 11]>();
                resolve(word(0), 24).cast::<[u64; 3]>().write([word(1), hidden[9], hidden[10]]);
            }
            _ => {
                let mut to = word(0);
                for (index, size) in name.split('_').enumerate().skip(1) {
                    let size = size.parse().unwrap();
                    resolve(to, size).copy_from(*params.add(index), size);
                    to += size as u64;
                }
            }
        }
    }
    setting("LAUNCH", 0)
}

/// Does what the build's checks do, given the hidden parameter.
unsafe fn put(x: u64, index: u64, hidden: &[u64; 9]) {
    let &[status, log, id, a, b, c, d, readable, writable] = hidden;
    let offset = index.wrapping_mul(4);
    unsafe {
        let status = &mut *resolve(status, 16).cast::<[u64; 2]>();
        assert!(status[0] < id && status[1] == 0, "the status block is not ready");
        if offset < writable {
            return resolve(x + offset, 4).cast::<u32>().write(1);
        }
        status[0] = id;
        let Log(counters, records) = &mut *resolve(log, size_of::<Log>()).cast::<Log>();
        let [written, read, lost, last_lost] = counters;
        if *written - *read < 64 {
            records[*written as usize % 64] = [0, offset, readable, writable, 0, 0, 0, a, b, c, d, *lost];
            *written += 1;
        } else {
            (*lost, *last_lost) = (*lost + 1, a);
        }
    }
}

#[repr(C)]
struct Log([u64; 4], [[u64; 12]; 64]);

export! {
    // Like the driver, it takes an image for machine code by its first bytes. No text is valid PTX
    // if it has such bytes further on.
    cuModuleLoadDataEx(module: *mut usize, image: *const c_char) {
        let image = CStr::from_ptr(image).to_bytes();
        assert!(image != b"\x7fELF", "the offsets in this machine code lead anywhere");
        *module = handle();
        if image.contains(&0x7f) || setting("NO_COMPILER", 0) == 1 { INVALID_PTX } else { 0 }
    }
    cuModuleGetFunction(function: *mut &'static String, _: usize, name: *const c_char) {
        *function = Box::leak(Box::new(CStr::from_ptr(name).to_str().unwrap().to_owned()))
    }
    cuFuncGetAttribute(value: *mut u32, attribute: u32) { *value = if attribute == 0 { 1024 } else { 0 } }
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut u32) { *blocks = 16 }
    cuLaunchKernel(name: &String, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32,
        _: usize, params: Params) {
        launch(name, [gx, gy, gz, bx, by, bz, shared], &[], params)
    }
    cuLaunchKernelEx(config: &Config, name: &String, params: Params) {
        let attributes = std::slice::from_raw_parts(config.attributes, config.count as usize);
        launch(name, config.sizes, attributes, params)
    }
}

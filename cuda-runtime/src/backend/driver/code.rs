//! Loads modules, looks up what is in them, and launches their functions.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null_mut, without_provenance_mut};

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::*;

use super::api::{self, Api};
use super::output;
use crate::backend::{Failure, FunctionId, FunctionInfo, Outcome};
use crate::kernel::Code;
use crate::launch::{Arg, Shape};

/// A launch with more parameters than this allocates their list.
const STACK_PARAMS: usize = 256;

pub(super) fn load(api: &Api, code: Code) -> Outcome<CUmodule> {
    // The driver tells the formats apart by their first bytes, and believes the offsets in machine
    // code. Safe code can pass any text as PTX, so a space goes first.
    let (prefix, bytes): (&[u8], _) = match code {
        Code::Cubin(bytes) => (b"", bytes),
        Code::Ptx(text) => (b" ", text.as_bytes()),
    };
    // The copy aligns machine code, and ends PTX with a NUL.
    let mut image = vec![0u64; (prefix.len() + bytes.len()) / 8 + 1];
    let start = image.as_mut_ptr().cast::<u8>();
    // SAFETY: `image` is longer than the two together.
    unsafe {
        start.copy_from_nonoverlapping(prefix.as_ptr(), prefix.len());
        start.add(prefix.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
    }

    let mut log = [0u8; 4096];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), without_provenance_mut(log.len() - 1)];
    // SAFETY: the image ends where the driver expects, and there are two options and two values.
    let loaded = output(|module| unsafe {
        api.cuModuleLoadDataEx(
            module,
            image.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    });
    loaded.map_err(|mut failure| {
        if let Failure::Driver { description, .. } = &mut failure {
            for line in
                CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().lines()
            {
                *description += "\n    ";
                *description += line;
            }
        }
        failure
    })
}

/// Looks a name up, where not finding it is no failure.
fn find<T>(symbol: &str, get: impl FnOnce(*const c_char) -> Outcome<T>) -> Outcome<Option<T>> {
    let Ok(symbol) = CString::new(symbol) else {
        return Ok(None);
    };
    match get(symbol.as_ptr()) {
        Err(failure) if api::is(&failure, CUresult::CUDA_ERROR_NOT_FOUND) => Ok(None),
        found => found.map(Some),
    }
}

pub(super) fn variable(api: &Api, module: CUmodule, symbol: &str) -> Outcome<Option<(u64, usize)>> {
    find(symbol, |name| {
        let (mut address, mut bytes) = (0, 0);
        // SAFETY: the module is live, and the name is a C string.
        unsafe { api.cuModuleGetGlobal_v2(&mut address, &mut bytes, module, name) }?;
        Ok((address, bytes))
    })
}

pub(super) fn function(
    api: &Api,
    module: CUmodule,
    symbol: &str,
) -> Outcome<Option<(FunctionId, FunctionInfo)>> {
    find(symbol, |name| {
        // SAFETY: the module is live, and the name is a C string.
        let function =
            output(|function| unsafe { api.cuModuleGetFunction(function, module, name) })?;
        let read = |attribute| {
            // SAFETY: the function is live.
            output(|value| unsafe { api.cuFuncGetAttribute(value, attribute, function) })
                .map(i32::cast_unsigned)
        };
        let cluster = [
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        ]
        .map(|axis| read(axis).unwrap_or(0));
        let info = FunctionInfo {
            registers: read(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            static_shared_bytes: read(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize,
            local_bytes: read(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
            constant_bytes: read(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)? as usize,
            max_threads: read(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            cluster: (!cluster.contains(&0)).then_some(cluster),
        };
        Ok((FunctionId(function.expose_provenance()), info))
    })
}

/// # Safety
///
/// The handles are live, and the function is sound with this shape and these arguments.
pub(super) unsafe fn launch(
    api: &Api,
    stream: CUstream,
    function: CUfunction,
    shape: &Shape,
    args: &[Arg<'_>],
) -> Outcome {
    let mut stack = [MaybeUninit::<*const u8>::uninit(); STACK_PARAMS];
    let mut heap = Vec::new();
    let list = stack.get_mut(..args.len()).unwrap_or_else(|| {
        heap.reserve(args.len());
        heap.spare_capacity_mut()
    });
    for (slot, arg) in list.iter_mut().zip(args) {
        slot.write(arg.bytes().0);
    }
    let params = list.as_mut_ptr().cast::<*mut c_void>();
    if !shape.needs_attributes() {
        // SAFETY: `params` has an entry for each parameter, and the caller vouches for the rest.
        return unsafe { launch_plain(api, stream, function, shape, params) };
    }
    let Shape { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes, cooperative, cluster } =
        *shape;

    // SAFETY: zero is the attribute that the driver ignores.
    let mut attributes: [CUlaunchAttribute; 2] = unsafe { std::mem::zeroed() };
    let mut count = 0;
    if cooperative {
        attributes[count].id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
        attributes[count].value.cooperative = 1;
        count += 1;
    }
    if let Some([x, y, z]) = cluster {
        attributes[count].id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        attributes[count].value.clusterDim.x = x;
        attributes[count].value.clusterDim.y = y;
        attributes[count].value.clusterDim.z = z;
        count += 1;
    }
    let config = CUlaunchConfig {
        gridDimX: gx,
        gridDimY: gy,
        gridDimZ: gz,
        blockDimX: bx,
        blockDimY: by,
        blockDimZ: bz,
        sharedMemBytes: shared_bytes,
        hStream: stream,
        attrs: attributes.as_mut_ptr(),
        numAttrs: count as u32,
    };
    // SAFETY: as above, and the first `count` attributes are filled in.
    unsafe { api.cuLaunchKernelEx(&config, function, params, null_mut()) }
}

/// # Safety
///
/// As for `launch`, and the shape needs no attributes. `params` points to each argument's bytes,
/// which the driver copies before it returns.
#[inline(always)]
pub(super) unsafe fn launch_plain(
    api: &Api,
    stream: CUstream,
    function: CUfunction,
    &Shape { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes, .. }: &Shape,
    params: *mut *mut c_void,
) -> Outcome {
    // SAFETY: the caller vouches for it.
    unsafe {
        api.cuLaunchKernel(
            function,
            gx,
            gy,
            gz,
            bx,
            by,
            bz,
            shared_bytes,
            stream,
            params,
            null_mut(),
        )
    }
}

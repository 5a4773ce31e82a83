//! Loads modules, and looks up their functions and variables.

use std::ffi::{CStr, CString, c_char};
use std::ptr::without_provenance_mut;

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::*;

use super::api::{self, Api, output};
use crate::backend::{Failure, FunctionId, FunctionInfo, Outcome};
use crate::code::Code;

pub(super) fn load(api: &Api, code: Code) -> Outcome<CUmodule> {
    // The driver tells the formats apart by their first bytes, and trusts the offsets in machine
    // code. Safe code can pass any text as PTX, so a leading space keeps it from passing for
    // machine code.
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

/// Looks a symbol up. One that the module lacks is `None`, and no failure.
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

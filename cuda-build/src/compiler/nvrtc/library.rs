//! Loads NVRTC and calls it. `build.rs` includes this file too, so it uses nothing of this crate
//! but `protocol.rs`.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use libloading::Library;

use super::protocol::{ChangeDirectory, Compilation, Compiled, Request, Response};

type Program = *mut c_void;
type Strings = *const *const c_char;

/// Serves one request.
pub(crate) fn respond(request: Request, change_directory: ChangeDirectory) -> Response {
    let response = match request {
        Request::Describe(library) => load(library.as_ref()).and_then(describe),
        Request::Compile(compilation) => load(compilation.library.as_ref()).and_then(|library| {
            let Compilation {
                working_folder, source, mut options, include_folders, headers, ..
            } = compilation;
            let has_entered = change_directory(working_folder.as_ref());
            for folder in &include_folders {
                // A relative path keeps this machine's paths out of the headers' `__FILE__`.
                let folder = Path::new(folder);
                let relative = folder.strip_prefix(&working_folder).ok().filter(|_| has_entered);
                options.push(format!("-I{}", relative.unwrap_or(folder).display()));
            }
            compile(library, source, options, headers).map(Response::Compiled)
        }),
    };
    response.unwrap_or_else(Response::Failed)
}

/// A library is never unloaded: NVRTC does not survive that.
fn load(path: &Path) -> Result<&'static Library, String> {
    static LOADED: Mutex<Vec<(PathBuf, &'static Library)>> = Mutex::new(Vec::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, library)) = loaded.iter().find(|(known, _)| known == path) {
        return Ok(library);
    }
    let open = |path: &Path| {
        // SAFETY: the file belongs to the toolkit that the user's environment selects, and a build
        // trusts it as it trusts any compiler.
        let library = unsafe { Library::new(path) };
        library.map(|it| &*Box::leak(Box::new(it))).map_err(|error| {
            std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
        })
    };
    // NVRTC opens its builtins library by name, which works only if that library is already loaded
    // or on the search path.
    let siblings = path.parent().into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    for sibling in siblings {
        let name = sibling.file_name().to_string_lossy().into_owned();
        if name.starts_with("libnvrtc-builtins.so.") || name.starts_with("nvrtc-builtins64_") {
            let _ = open(&sibling.path());
        }
    }
    let library = open(path)?;
    loaded.push((path.to_owned(), library));
    Ok(library)
}

/// # Safety
/// `F` must be the type that `nvrtc.h` gives to the function `name`.
unsafe fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type, and the library stays loaded.
    let symbol = unsafe { library.get::<F>(name) };
    symbol.map(|it| *it).map_err(|_| format!("it has no `{name}`"))
}

fn describe(library: &'static Library) -> Result<Response, String> {
    type One = unsafe extern "C" fn(*mut c_int) -> c_int;
    type Two = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
    let (mut major, mut minor, mut count) = (0, 0, 0);
    // SAFETY: the types are those of `nvrtc.h`, and `archs` has the length that NVRTC gave.
    let archs = unsafe {
        function::<Two>(library, "nvrtcVersion")?(&raw mut major, &raw mut minor);
        function::<One>(library, "nvrtcGetNumSupportedArchs")?(&raw mut count);
        let mut archs = vec![0; usize::try_from(count).unwrap_or(0)];
        function::<One>(library, "nvrtcGetSupportedArchs")?(archs.as_mut_ptr());
        archs
    };
    let version = (major.cast_unsigned(), minor.cast_unsigned());
    Ok(Response::Described(version, archs.into_iter().map(c_int::cast_unsigned).collect()))
}

/// A list of strings as C takes it: an array of pointers, and its length.
struct List {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
    len: c_int,
}

impl List {
    fn new(strings: Vec<String>) -> Result<List, String> {
        let owned = strings.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>();
        let owned = owned.map_err(|_| "its input has a NUL byte")?;
        let len = owned.len().try_into().map_err(|_| "its input has too many parts")?;
        Ok(List { pointers: owned.iter().map(|it| it.as_ptr()).collect(), _owned: owned, len })
    }
}

fn compile(
    library: &'static Library,
    source: String,
    options: Vec<String>,
    headers: Vec<(String, String)>,
) -> Result<Compiled, String> {
    type Create = unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> c_int;
    type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
    type Size = unsafe extern "C" fn(Program, *mut usize) -> c_int;
    type Get = unsafe extern "C" fn(Program, *mut u8) -> c_int;
    type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

    let source = List::new(vec![source])?;
    let (names, texts) = headers.into_iter().unzip();
    let (options, names, texts) = (List::new(options)?, List::new(names)?, List::new(texts)?);
    let mut program: Program = ptr::null_mut();
    // SAFETY: the types are those of `nvrtc.h`. The lists outlive the calls, and `names` is as long
    // as `texts`. Each output goes to a buffer of the size that NVRTC gave for it, and the program
    // is used only between its successful creation and its destruction.
    unsafe {
        let create = function::<Create>(library, "nvrtcCreateProgram")?;
        let (names, texts, count) = (names.pointers.as_ptr(), texts.pointers.as_ptr(), names.len);
        let status = create(
            &raw mut program,
            source.pointers[0],
            c"__ck/kernel.cu".as_ptr(),
            count,
            texts,
            names,
        );
        if status != 0 {
            return Err(format!("nvrtcCreateProgram failed with code {status}"));
        }
        let compile = function::<Compile>(library, "nvrtcCompileProgram")?;
        let status = compile(program, options.len, options.pointers.as_ptr());
        let fetch = |part: &str| {
            let mut size = 0;
            let sized =
                function::<Size>(library, &format!("nvrtcGet{part}Size"))?(program, &raw mut size);
            let mut bytes = vec![0; if sized == 0 { size } else { 0 }];
            if !bytes.is_empty() {
                function::<Get>(library, &format!("nvrtcGet{part}"))?(program, bytes.as_mut_ptr());
            }
            Ok::<_, String>(bytes)
        };
        let compiled = Compiled {
            success: status == 0,
            log: text(&fetch("ProgramLog")?),
            ptx: text(&fetch("PTX")?),
            cubin: fetch("CUBIN")?,
        };
        function::<Destroy>(library, "nvrtcDestroyProgram")?(&raw mut program);
        Ok(compiled)
    }
}

/// NVRTC's text ends with a NUL, and is not promised to be UTF-8.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}

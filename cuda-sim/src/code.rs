//! The parsed PTX of a module and its decoded kernels, which any number of devices can share.
//!
//! Neither holds an address: a program asks the launch where the module's variables are. So each text
//! that a program embeds is parsed once in the process, and each of its kernels is decoded once.

use crate::decode::{self, ResolvedModule, Symbol};
use crate::error::Error;
use crate::limits::{LIMITS, accepts};
use crate::program::Program;
use cuda_ptx::__private::{Space, parse};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// What the first thread to ask has worked out. Only the threads that ask for the same thing wait.
type Cached<T> = OnceLock<Result<Arc<T>, Error>>;

pub(crate) struct Code<'p> {
    pub module: ResolvedModule<'p>,
    /// By the index of the kernel among the module's functions: the program without meters, and with them.
    programs: Vec<[Cached<Program>; 2]>,
}

impl<'p> Code<'p> {
    /// Parses a module, and checks it against the device's limits.
    pub fn parse(ptx: &'p str) -> Result<Arc<Self>, Error> {
        let syntax = parse(ptx).map_err(|error| Error::BadPtx(error.to_string()))?;
        if !syntax.target.is_empty() && !accepts(syntax.target) {
            let target = syntax.target;
            return Err(Error::BadPtx(format!("it is for {target}; add sm_90 or older to `arch`")));
        }
        let constants = syntax.variables.iter().filter(|variable| variable.space == Space::Const);
        let constant_bytes =
            constants.fold(0u64, |sum, variable| sum.saturating_add(variable.size()));
        if constant_bytes > LIMITS.constant_bytes.into() {
            let most = LIMITS.constant_bytes;
            return Err(Error::BadPtx(format!(
                "it has {constant_bytes} constant bytes, of {most}"
            )));
        }
        let programs = syntax.functions.iter().map(|_| Default::default()).collect();
        Ok(Arc::new(Code { module: ResolvedModule::new(syntax), programs }))
    }

    /// A kernel and every function that it can call, decoded on first use.
    pub fn program(&self, symbol: &str, is_counted: bool) -> Result<Arc<Program>, Error> {
        match self.module.symbols.get(symbol) {
            Some(&Symbol::Function(index)) if self.module.syntax.functions[index].is_kernel => {
                let decode = || decode::kernel(&self.module, index, is_counted).map(Arc::new);
                self.programs[index][usize::from(is_counted)].get_or_init(decode).clone()
            }
            _ => Err(Error::NoSuchKernel(symbol.to_owned())),
        }
    }
}

impl Code<'static> {
    /// As `parse`, but once in the process. A `'static` text never changes and is never freed, so its
    /// address and its length identify it, and there are only as many entries as there are such texts.
    pub fn shared(ptx: &'static str) -> Result<Arc<Self>, Error> {
        type Entries = BTreeMap<(usize, usize), Arc<Cached<Code<'static>>>>;
        static PARSED: Mutex<Entries> = Mutex::new(BTreeMap::new());
        let entry = {
            let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
            parsed.entry((ptx.as_ptr().addr(), ptx.len())).or_default().clone()
        };
        entry.get_or_init(|| Code::parse(ptx)).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_decoded_once_and_is_not_taken_for_its_prefix() -> Result<(), Error> {
        static TEXT: &str = ".entry first() {}\n.entry second() {}";
        let decode = || Code::shared(TEXT)?.program("second", false);
        let threads = [(); 4].map(|()| std::thread::spawn(decode));
        for thread in threads {
            assert!(Arc::ptr_eq(&thread.join().unwrap()?, &decode()?));
        }
        let prefix = Code::shared(TEXT.lines().next().unwrap())?;
        assert!(prefix.program("first", false).is_ok() && prefix.program("second", false).is_err());
        Ok(())
    }
}

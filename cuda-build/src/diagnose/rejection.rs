//! Compares the ways in which compilers reject one source, to tell mistakes from the limits of a
//! compiler or a dialect.

use super::host_code::{HOST_COMPILER, is_host_header};
use super::locate;
use crate::arch::Arch;
use crate::compiler::log::{Kind, Message};
use crate::compiler::program::Repairs;
use crate::compiler::{Allowances, Compiler, Output};
use crate::request::CompilerKind;
use crate::source::Unit;

/// One compile that ended in errors.
pub(crate) struct Rejection<'a> {
    pub(crate) compiler: Compiler<'a>,
    pub(crate) arch: Arch,
    pub(crate) output: Output,
    pub(crate) errors: Vec<Message>,
}

/// Another attempt with the same compiler and dialect.
pub(crate) enum Retry {
    Now(Allowances),
    /// The source has host code, which these allowances would take for device code.
    AfterNvcc(Allowances),
}

impl<'a> Rejection<'a> {
    pub(crate) fn new(compiler: Compiler<'a>, arch: Arch, output: Output) -> Rejection<'a> {
        Rejection { compiler, arch, errors: output.errors(), output }
    }

    fn has(&self, error: &Message) -> bool {
        self.errors.iter().any(|it| it.is_same_error(error))
    }

    /// Whether `other` has every error of this one.
    pub(crate) fn is_within(&self, other: &Rejection<'_>) -> bool {
        !self.errors.is_empty() && self.errors.iter().all(|it| other.has(it))
    }

    /// Whether the compiler gave up before the end of the source, so that errors may be missing.
    fn is_cut_short(&self) -> bool {
        self.errors.iter().any(Message::ends_the_compile)
    }

    /// Whether the compiler got as far as the source.
    fn has_started(&self) -> bool {
        self.errors.iter().any(|it| !it.file.is_empty() || it.from_assembler)
    }

    /// Whether NVRTC has met a header or a declaration that is probably for the host.
    pub(crate) fn has_host_code(&self) -> bool {
        self.errors.iter().any(|it| it.is(Kind::HostDeclaration) || it.missing_header().is_some())
    }

    /// Whether an error of `earlier` is no mistake, as this later attempt shows.
    pub(crate) fn improves_on(&self, earlier: &Rejection<'_>) -> bool {
        if !self.has_started() || earlier.is_within(self) {
            return false;
        }
        if self.is_cut_short() && earlier.has_started() && !earlier.is_cut_short() {
            return false;
        }
        match (earlier.compiler.kind, self.compiler.kind) {
            (CompilerKind::Nvrtc, CompilerKind::Nvcc) => true,
            (CompilerKind::Nvcc, CompilerKind::Nvrtc) => false,
            // After a syntax error, two dialects may go on to different follow-on errors.
            _ => self.is_within(earlier) || self.gets_further_than(earlier),
        }
    }

    fn gets_further_than(&self, other: &Rejection<'_>) -> bool {
        let (Some(own), Some(others)) = (self.errors.first(), other.errors.first()) else {
            return true;
        };
        let place = |it: &Message| (it.line, it.excerpt.as_ref().map(|(_, caret)| *caret));
        !self.has(others) && (own.file != others.file || place(own) >= place(others))
    }

    /// Whether NVRTC has stopped at a header that it has in no dialect.
    pub(crate) fn lacks_host_header(&self) -> bool {
        let mut missing = self.errors.iter().filter_map(Message::missing_header);
        self.compiler.kind == CompilerKind::Nvrtc && missing.any(is_host_header)
    }

    /// The reason, if this is nvcc and it has not read the source to its end.
    pub(crate) fn why_nvcc_gave_up(&self) -> Option<String> {
        let gave_up = self.is_cut_short() || !self.has_started();
        let reason = || match self.errors.first() {
            Some(first) if first.is(Kind::NoHostCompiler) => {
                format!("{} ({HOST_COMPILER})", locate::restyle(&first.text))
            }
            Some(first) => locate::restyle(&first.text),
            None => self.output.log.lines().next().unwrap_or_default().to_owned(),
        };
        (self.compiler.kind == CompilerKind::Nvcc && gave_up).then(reason)
    }

    /// The attempt with more allowances, if they may cure an error.
    pub(crate) fn retry(&self, unit: &Unit) -> Option<Retry> {
        // nvcc takes these for device code as they are: `constexpr` functions, lambdas and the toolkit's.
        let suits_nvcc = |message: &Message| {
            let Some(position) = locate::position(unit, &Repairs::default(), message) else {
                return !self.lacks_host_header();
            };
            let file = &unit.files[position.file];
            let is_constant = |at| matches!(file.spelling(at), "constexpr" | "consteval");
            let [earlier, before, own] =
                [2, 1, 0].map(|back| file.spelling(position.token.wrapping_sub(back)));
            let is_subscript = file.spelling(position.token.wrapping_sub(3)) == "operator";
            let is_generic_lambda = matches!(own, "<" | "(")
                && (before == "]" && !is_subscript || (earlier, before) == ("]", "__device__"));
            is_generic_lambda || file.statement(position.token).any(is_constant)
        };
        let mut declarations = self.errors.iter().filter(|it| it.is(Kind::HostDeclaration));
        let (had, declaration) = (self.compiler.allows, declarations.position(suits_nvcc));
        let allows = Allowances {
            device_by_default: had.device_by_default || declaration.is_some(),
            promotions: had.promotions || self.errors.iter().any(|it| it.is(Kind::AmbiguousCall)),
            ..had
        };
        let retry = if declaration > Some(0) { Retry::AfterNvcc } else { Retry::Now };
        (allows != had && self.compiler.kind == CompilerKind::Nvrtc).then(|| retry(allows))
    }

    /// Whether the compiler has accepted the source, and only the assembler has not.
    pub(crate) fn is_from_assembler(&self) -> bool {
        self.errors.iter().any(|it| it.from_assembler)
    }
}

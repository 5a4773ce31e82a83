//! What a compiler's message is about, told from its wording.
//!
//! Not every message has a number (those of ptxas and of the host's preprocessor have none), so the
//! English text is matched. To recognise another message, add a [`Kind`] and its row in
//! [`Kind::patterns`]. The methods below the table read the names and numbers in a message.

use super::Message;
use crate::arch::Arch;

/// A kind of message. Kinds overlap: a [`MissingSemicolon`](Kind::MissingSemicolon) is a
/// [`Syntax`](Kind::Syntax) error too, and most messages are of no kind at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The parser cannot go on, and skips ahead.
    Syntax,
    MissingSemicolon,
    UnrecognizedToken,
    /// nvcc refuses a name with letters outside ASCII.
    NonAsciiName,
    /// The message's subject is an identifier that nothing declares.
    UndefinedName,
    /// An unknown word stands where a type or a namespace must, and the text does not name the
    /// word.
    NotTypeOrNamespace,
    /// Something is missing or refused, as happens where a header has `#if __CUDA_ARCH__`.
    MaybeCompiledOut,
    NoSuchMember,
    /// Something is missing from `namespace std`, such as a function or one of its overloads.
    MissingFromStd,
    /// NVRTC refuses a function or a variable that has no `__device__`. It points at the
    /// declaration.
    HostDeclaration,
    /// nvcc refuses device code that uses such a function or variable. It points at the use.
    HostUseInDeviceCode,
    /// A call fits several overloads equally well.
    AmbiguousCall,
    /// Device code launches a kernel.
    DeviceLaunch,
    /// Code calls a kernel as it would a function.
    KernelCall,
    /// Code names a function that is private or deleted.
    Unusable,
    /// nvcc cannot run its host compiler.
    NoHostCompiler,
    /// The compiler has understood an attribute or a qualifier, and objects to how it is used.
    AboutQualifier,
    NotAssignable,
    CannotDeduceAuto,
    /// A warning that a function is never called.
    UnusedFunction,
    /// A warning that the `#line` directives in the staged text keep a header from being
    /// precompiled.
    NotPrecompiled,
    /// A warning about a source file that is written as a header.
    PragmaOnceInMainFile,
    /// From ptxas 12.4: a warning about a mode that it has chosen by itself.
    NotPositionIndependent,
    /// From ptxas: a kernel has more static shared memory than a block can get.
    TooMuchSharedMemory,
    /// From ptxas: the message's subject is declared and never defined.
    UnresolvedExtern,
    /// From ptxas: a number is too large, such as one of a kernel's launch bounds.
    OutOfRange,
    /// From ptxas: the message's subject is not an opcode.
    UnknownInstruction,
    /// From ptxas: the architecture lacks an instruction, and the text does not say which one has
    /// it.
    UnsupportedOnTarget,
}

/// A test on a message's text.
enum Pattern {
    Equals(&'static str),
    Starts(&'static str),
    Ends(&'static str),
    StartsAndEnds(&'static str, &'static str),
    Contains(&'static str),
}

impl Kind {
    /// A message is of this kind if any of the patterns matches.
    fn patterns(self) -> &'static [Pattern] {
        use Pattern::{Contains, Ends, Equals, Starts, StartsAndEnds};
        match self {
            Kind::Syntax => &[
                Starts("expected a"),
                Starts("parsing restarts"),
                Starts("this declaration has no"),
                Starts("unrecognized token"),
                Starts("missing closing"),
            ],
            Kind::MissingSemicolon => &[Starts("expected a \";\"")],
            Kind::UnrecognizedToken => &[Equals("unrecognized token")],
            Kind::NonAsciiName => &[Starts("Universal character")],
            Kind::UndefinedName => {
                &[StartsAndEnds("identifier \"", "is undefined"), Ends("is not a type name")]
            }
            Kind::NotTypeOrNamespace => &[
                Starts("this declaration has no storage class"),
                Starts("name followed by \"::\""),
                Starts("name must be a namespace name"),
            ],
            Kind::MaybeCompiledOut => &[
                Contains("has no member"),
                Contains("incomplete type"),
                Contains("no instance of"),
                Contains("name followed by"),
                Contains("#error"),
            ],
            Kind::NoSuchMember => &[Contains("has no member")],
            Kind::MissingFromStd => &[
                Starts("namespace \"std\""),
                Starts("no instance of overloaded function \"std::"),
                Starts("no instance of function template \"std::"),
            ],
            Kind::HostDeclaration => &[Contains("not allowed in JIT mode")],
            Kind::HostUseInDeviceCode => {
                &[Starts("calling a __host__ function"), Ends("undefined in device code")]
            }
            Kind::AmbiguousCall => &[Starts("more than one instance of overloaded function")],
            Kind::DeviceLaunch => {
                &[Starts("device-side kernel launch"), Starts("kernel launch from __device__")]
            }
            Kind::KernelCall => &[Contains("function call must be configured")],
            Kind::Unusable => &[Ends("is inaccessible"), Ends("it is a deleted function")],
            Kind::NoHostCompiler => &[
                Starts("Failed to preprocess host compiler"),
                Starts("Cannot find compiler"),
                Contains("unsupported GNU version"),
                Contains("unsupported Microsoft Visual Studio version"),
            ],
            Kind::AboutQualifier => &[Contains("attribute"), Contains("execution space")],
            Kind::NotAssignable => &[Starts("expression must be a modifiable lvalue")],
            Kind::CannotDeduceAuto => &[Contains("deduce \"auto\" type")],
            Kind::UnusedFunction => &[StartsAndEnds("function", "never referenced")],
            Kind::NotPrecompiled => &[Contains("PCH creation")],
            Kind::PragmaOnceInMainFile => &[Contains("#pragma once in main")],
            Kind::NotPositionIndependent => &[Contains("default position-independent-code")],
            Kind::TooMuchSharedMemory => &[Contains("too much shared data")],
            Kind::UnresolvedExtern => &[Starts("Unresolved extern")],
            Kind::OutOfRange => &[Contains("out of range")],
            Kind::UnknownInstruction => &[Starts("Not a name of any known instruction")],
            Kind::UnsupportedOnTarget => &[
                Contains("not supported on .target"),
                Contains("cannot be compiled for architecture"),
            ],
        }
    }
}

impl Message {
    pub(crate) fn is(&self, kind: Kind) -> bool {
        let text = self.text.as_str();
        kind.patterns().iter().any(|pattern| match *pattern {
            Pattern::Equals(whole) => text == whole,
            Pattern::Starts(start) => text.starts_with(start),
            Pattern::Ends(end) => text.ends_with(end),
            Pattern::StartsAndEnds(start, end) => text.starts_with(start) && text.ends_with(end),
            Pattern::Contains(part) => text.contains(part),
        })
    }

    /// The first thing that the text has in quotes.
    pub(crate) fn subject(&self) -> Option<&str> {
        self.text.split(['"', '\'']).nth(1)
    }

    /// The `y` of `identifier "y" is undefined`.
    pub(crate) fn undefined_name(&self) -> Option<&str> {
        self.subject().filter(|_| self.is(Kind::UndefinedName))
    }

    /// The `ns::x` of `extern declaration of the entity ns::x is treated as a static definition`.
    pub(crate) fn undefined_variable(&self) -> Option<&str> {
        let rest = self.text.strip_prefix("extern declaration of the entity ")?;
        rest.strip_suffix(" is treated as a static definition").map(str::trim)
    }

    /// The `y` of `class "X" has no member "y"`.
    pub(crate) fn missing_member(&self) -> Option<&str> {
        self.text.rsplit('"').nth(1).filter(|_| self.is(Kind::NoSuchMember))
    }

    /// The outermost template whose instantiation led to the message, and its arguments: `ns::k` and
    /// `T=float, N=1`. A function is instantiated after the source, so no line leads to the instance.
    pub(crate) fn instantiation(&self) -> Option<(&str, &str)> {
        let (_, note) = self.notes.last()?.split_once("instantiation of \"void ")?;
        let (declaration, arguments) = note.split_once(" [with ")?;
        let path = declaration.trim_start_matches("<unnamed>::").split(['<', '(']).next()?;
        Some((path, arguments.trim_end().strip_suffix("]\"")?))
    }

    /// The arguments of the outermost instance of the function template `name` that led to the message.
    pub(crate) fn arguments_of(&self, name: &str) -> Option<&str> {
        self.notes.iter().rev().find_map(|note| {
            let (declaration, arguments) =
                note.split_once("instantiation of \"")?.1.split_once(" [with ")?;
            let is_declared = |(at, _): (usize, &str)| {
                declaration[..at].ends_with([' ', ':', '&'])
                    && declaration[at + name.len()..].starts_with(['(', '<'])
            };
            let is_own =
                !declaration.contains("__ck_") && declaration.match_indices(name).any(is_declared);
            arguments.trim_end().strip_suffix("]\"").filter(|_| is_own)
        })
    }

    /// The header that cannot be found, in the words of NVIDIA's front end, of MSVC or of GCC.
    pub(crate) fn missing_header(&self) -> Option<&str> {
        let by_front_end = ["cannot open source file \"", "could not open source file \""];
        // The name may have quotes in it.
        if let Some(rest) = by_front_end.iter().find_map(|it| self.text.strip_prefix(it)) {
            return rest.rsplit_once('"').map(|(name, _)| name);
        }
        if self.text.starts_with("Cannot open include file") {
            return self.subject();
        }
        self.text.strip_suffix(": No such file or directory")
    }

    /// The `cub/util_type.cuh` of a message in that header of an include folder.
    pub(crate) fn toolkit_header(&self) -> Option<&str> {
        let (_, name) = self.file.rsplit_once("include/")?;
        Some(name.trim_start_matches("cccl/"))
    }

    /// Whether the compiler stops here, and reports nothing about the rest of the source.
    pub(crate) fn ends_the_compile(&self) -> bool {
        self.missing_header().is_some() || self.text.starts_with("#error") || self.column.is_some()
    }

    /// Whether `other` is the same error, from another compiler or for another architecture.
    pub(crate) fn is_same_error(&self, other: &Message) -> bool {
        // The namespaces of CUB and Thrust hold the architecture.
        let letters = |it: &Message| it.text.replace(|c: char| c.is_ascii_digit(), "");
        let place = |it: &Message| {
            (!it.from_assembler)
                .then(|| (it.toolkit_header().unwrap_or(&it.file).to_owned(), it.line))
        };
        place(self) == place(other)
            && match self.missing_header() {
                Some(name) => other.missing_header() == Some(name),
                None => letters(self) == letters(other),
            }
    }

    /// Whether the message is about the command-line option `option`, which may end in `=value`.
    pub(crate) fn is_about_option(&self, option: &str) -> bool {
        let name = option.split('=').next().unwrap_or(option);
        self.file.is_empty()
            && self.text.split([' ', '\'', '"', '=', '(', ')']).any(|word| word == name)
    }

    /// The bytes used and the limit, from
    /// `Entry function 'k' uses too much shared data (0x10000 bytes, 0xc000 max)`.
    pub(crate) fn excess_shared_memory(&self) -> Option<(u64, u64)> {
        let number = |text: &str| u64::from_str_radix(text.split(' ').next()?, 16).ok();
        let mut numbers = self.text.split("0x").skip(1).filter_map(number);
        numbers.next().zip(numbers.next()).filter(|_| self.is(Kind::TooMuchSharedMemory))
    }

    /// The symbol `k` of `Value of threads per SM for entry k is out of range`.
    pub(crate) fn entry_out_of_range(&self) -> Option<&str> {
        let (_, rest) = self.text.split_once("for entry ").filter(|_| self.is(Kind::OutOfRange))?;
        rest.split(' ').next()
    }

    /// The architecture of `Feature 'x' requires .target sm_80 or higher`.
    pub(crate) fn required_arch(&self) -> Option<Arch> {
        let (_, rest) = self.text.split_once("requires .target ")?;
        Arch::parse(rest.split(' ').next()?)
    }
}

/// A remark with which NVRTC says that it did as it was asked. It is neither an error nor a
/// warning, so it does not become a [`Message`].
pub(crate) enum Confirmation {
    MadePrecompiledHeader,
    UsedPrecompiledHeader,
}

impl Confirmation {
    pub(crate) fn is_in(&self, log: &str) -> bool {
        log.contains(match self {
            Confirmation::MadePrecompiledHeader => "creating precompiled header",
            Confirmation::UsedPrecompiledHeader => "using precompiled header",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(text: &str) -> Message {
        Message { text: text.to_owned(), ..Message::default() }
    }

    #[test]
    fn a_message_can_be_of_several_kinds() {
        let missing = message("namespace \"std\" has no member \"vector\"");
        assert!(missing.is(Kind::MissingFromStd) && missing.is(Kind::MaybeCompiledOut));
        assert!(!missing.is(Kind::Syntax));
        assert_eq!((missing.missing_member(), missing.undefined_name()), (Some("vector"), None));
    }

    #[test]
    fn each_compiler_names_a_missing_header() {
        for text in [
            "cannot open source file \"a/b.h\"",
            "could not open source file \"a/b.h\" (no directories in search list)",
            "Cannot open include file: 'a/b.h': No such file or directory",
            "a/b.h: No such file or directory",
        ] {
            assert_eq!(message(text).missing_header(), Some("a/b.h"), "{text}");
        }
    }

    #[test]
    fn the_values_in_messages_of_ptxas_are_read() {
        let shared = "Entry function 'k' uses too much shared data (0x10000 bytes, 0xc000 max)";
        assert_eq!(message(shared).excess_shared_memory(), Some((65536, 49152)));
        let bounds = "Value of threads per SM for entry k is out of range. It will be ignored";
        assert_eq!(message(bounds).entry_out_of_range(), Some("k"));
        let feature = "Feature 'redux' requires .target sm_80 or higher";
        assert_eq!(message(feature).required_arch(), Some(Arch::plain(80)));
    }
}

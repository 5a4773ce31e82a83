//! Generates small kernels that are often just in bounds, and often just out of them.
//!
//! All have the same parameters and variables, and some take images too. Each address is aligned. No address
//! or branch depends on memory that another thread writes, so the order of the threads does not decide whether a
//! launch stays in bounds.

mod accesses;
mod control;
mod images;
mod loops;
mod numbers;
mod pointers;

use crate::choices::Choices;
use images::Ranks;
use loops::Counter;
use pointers::Pointer;

/// Each thread has a slot in the first buffer: a wild number, room for a pointer, and the sum of its loads.
pub const SLOT_BYTES: usize = 24;
/// The index of the parameter that is [`Object::Struct`].
pub const STRUCT_PARAM: u32 = 9;

/// The memory that a kernel's accesses aim at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Input,
    /// A buffer that some launches lend only for reading.
    Either,
    Output,
    Dynamic,
    Shared,
    Local,
    Constant,
    Variable,
    /// A global variable that the request calls read-only.
    Fixed,
    /// A parameter that is passed by value.
    Struct,
    /// The rows of an image. No pointer leads there.
    Image,
}

/// The bytes of each object.
pub type Sizes = [usize; 11];

impl Object {
    pub fn is_sized_by_launch(self) -> bool {
        use Object::{Dynamic, Either, Image, Input, Output};
        matches!(self, Input | Either | Output | Dynamic | Image)
    }
}

/// Marks a place where a function ends without a `ret`.
const FALLS_OFF: &str = "// falls off";
/// Marks the place from which a checked kernel takes registers that have no value to be zero.
const STARTS: &str = "// starts";

pub struct Kernel {
    /// The objects that it uses.
    pub objects: Vec<Object>,
    pub max_threads: Option<u32>,
    /// `None` if it takes no images.
    pub ranks: Option<Ranks>,
    /// The declarations and the functions that its body needs.
    items: String,
    body: String,
}

impl Kernel {
    pub fn generate(choices: &mut Choices<'_>) -> Kernel {
        use Object::*;
        let all = [
            Input, Either, Either, Output, Output, Dynamic, Dynamic, Shared, Shared, Shared, Local,
            Local, Constant, Variable, Fixed, Struct,
        ];
        let objects = (0..choices.pick(&[1, 1, 2])).map(|_| choices.pick(&all)).collect();
        let max_threads = choices.pick(&[None, Some(4), Some(32), Some(33)]);
        let ranks = choices.one_in(6).then(|| choices.pick(&images::RANKS));
        let mut generator = Generator {
            choices,
            ranks,
            objects,
            items: Vec::new(),
            code: String::new(),
            names: 0,
            addresses: Vec::new(),
            counters: Vec::new(),
            jumps: Vec::new(),
            depth: 0,
        };
        generator.body();
        let Generator { mut objects, items, code, names, .. } = generator;
        objects.extend(ranks.map(|_| [Image; 2]).into_iter().flatten());
        let body = format!(
            ".reg .b32 %r<{names}>, %narrow; .reg .b64 %d<{names}>, %wide, %slot, %sum;
            .reg .pred %p<{names}>;\n{STARTS}\n{code}"
        );
        Kernel { objects, max_threads, ranks, items: items.concat(), body }
    }

    /// The module that the pass gets.
    pub fn source(&self, sizes: &Sizes) -> String {
        let declare = |object: Object, start: &str, name: &str| match self.body.contains(name) {
            true => format!("{start} .align 16 .b8 {name}[{}];\n", sizes[object as usize]),
            false => String::new(),
        };
        let variables = [
            declare(Object::Shared, ".shared", "tile"),
            declare(Object::Constant, ".const", "constant"),
            declare(Object::Variable, ".global", "variable"),
            declare(Object::Fixed, ".global", "fixed"),
        ];
        let bounds = self.max_threads.map_or(String::new(), |it| format!(".maxntid {it}, 1, 1"));
        let handles = self.ranks.map_or("", |_| images::PARAMS);
        format!(
            ".version 8.0\n.target sm_80\n.address_size 64
.extern .shared .align 16 .b8 dynamic[];\n{}{}
.visible .entry kernel(.param .u64 slots, .param .u64 input, .param .u64 either, .param .u64 output,
    .param .u64 start, .param .u64 count, .param .u64 stride, .param .u64 above, .param .u64 below,
    .param .align 16 .b8 fields[{}]{handles}) {bounds}\n{{\n{}{}}}\n",
            variables.concat(),
            self.items,
            sizes[Object::Struct as usize],
            declare(Object::Local, ".local", "depot"),
            self.body,
        )
    }

    /// The same module, changed so that the simulator objects to all that the checks must.
    pub fn reference(&self, sizes: &Sizes) -> String {
        let source = self.source(sizes).replace(FALLS_OFF, "trap;");
        let source =
            source.replace(STARTS, "mov.b32 %narrow, 0; mov.b64 %wide, 0; mov.b64 %sum, 0;");
        source.replace(".global .align 16 .b8 fixed", ".const .align 16 .b8 fixed")
    }
}

/// The bits of an integer or of an address: 32 or 64.
type Bits = u32;

struct Generator<'g, 'c> {
    choices: &'g mut Choices<'c>,
    objects: Vec<Object>,
    ranks: Option<Ranks>,
    items: Vec<&'static str>,
    code: String,
    /// How many registers and labels there are.
    names: usize,
    /// The addresses that have been computed on every path to here.
    addresses: Vec<Pointer>,
    /// The registers that the loops around here step.
    counters: Vec<Counter>,
    /// The labels that leave those loops, or go on to their next iteration.
    jumps: Vec<String>,
    /// How many branches and loops are around here.
    depth: usize,
}

/// Adds a line to the kernel.
macro_rules! emit {
    ($generator:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        $generator.code += &line;
        $generator.code.push('\n');
    }};
}
use emit;

impl Generator<'_, '_> {
    fn body(&mut self) {
        self.code += "mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.y; mov.u32 %r2, %tid.y;
mad.lo.s32 %r0, %r0, %r1, %r2; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.s32 %r0, %r0, %r1, %r2;\n";
        emit!(self, "ld.param.u64 %d0, [slots]; mad.wide.u32 %slot, %r0, {SLOT_BYTES}, %d0;");
        self.names = 3;
        match self.choices.below(5) {
            0 | 1 => self.counted_loop(),
            2 => self.access(),
            _ => self.statements(5),
        }
        emit!(self, "st.global.u64 [%slot+16], %sum;");
        if self.choices.one_in(20) {
            let condition = self.condition();
            emit!(self, "@{condition} ret;\n{FALLS_OFF}");
        } else {
            emit!(self, "ret;");
        }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names - 1)
    }

    fn register(&mut self, bits: Bits) -> String {
        self.name(if bits == 32 { "%r" } else { "%d" })
    }

    /// Emits an instruction whose result goes to a new register.
    fn compute(&mut self, bits: Bits, opcode: &str, sources: &str) -> String {
        let result = self.register(bits);
        emit!(self, "{opcode} {result}, {sources};");
        result
    }

    /// Adds a declaration or a function to the module, unless it is there.
    fn need(&mut self, item: &'static str) {
        if !self.items.contains(&item) {
            self.items.push(item);
        }
    }

    fn bits(&mut self) -> Bits {
        self.choices.pick(&[32, 64])
    }

    /// The letter of a signed or of an unsigned type.
    fn sign(&mut self) -> char {
        self.choices.pick(&['u', 's'])
    }
}

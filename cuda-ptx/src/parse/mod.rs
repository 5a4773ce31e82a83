//! Parses text into a [`Module`], in one pass and without a list of tokens.
//!
//! Nothing here recurses, so no input can overflow the stack.

mod body;
mod cursor;
mod opcode;
mod operand;
mod scope;
mod variable;

use crate::error::Error;
use crate::ir::{Function, Item, Linkage, Module, SourceFile, Space};
use crate::long;
use cursor::Cursor;
pub use opcode::OpcodeCache;

/// Parses a PTX module. Any opcode and any modifier is accepted.
///
/// # Errors
///
/// If the text is not PTX for 64-bit addresses.
pub fn parse(ptx: &str) -> Result<Module<'_>, Error> {
    let cursor = &mut Cursor::new(ptx);
    let opcodes = &mut OpcodeCache::default();
    let mut module = Module { long_bits: long::recorded_bits(ptx), ..Module::default() };
    // Later stages keep a table entry for each register. Limiting the total keeps their work linear
    // in the length of the text.
    let mut registers = 0;
    while !cursor.at_end() {
        let start = cursor.at;
        let mut linkage = None;
        let directive = loop {
            let Some(word) = cursor.directive() else {
                return Err(cursor.expected("a directive"));
            };
            match Linkage::from_text(word) {
                None => break word,
                found => linkage = found,
            }
        };
        match directive {
            // Inline assembly can repeat the header.
            "version" if !module.version.is_empty() => {
                cursor.dotted();
                module.items.push(Item::Directive(cursor.since(start)));
            }
            "target" if !module.target.is_empty() => {
                cursor.name()?;
                // Looking for a comma passes the blanks and comments that follow.
                let mut text = cursor.since(start);
                while cursor.eat(b',') {
                    cursor.name()?;
                    text = cursor.since(start);
                }
                module.items.push(Item::Directive(text));
            }
            "version" => module.version = cursor.dotted(),
            "target" => {
                module.target = cursor.name()?;
                while cursor.eat(b',') {
                    module.target_options.push(cursor.name()?);
                }
            }
            "address_size" => match cursor.integer()? {
                64 => {}
                bits => return Err(cursor.error(format!("addresses have {bits} bits, not 64"))),
            },
            "file" => {
                module.items.push(Item::File(module.files.len()));
                module.files.push(source_file(cursor)?);
            }
            "entry" | "func" => {
                let is_kernel = directive == "entry";
                let mut function = Function { linkage, is_kernel, ..signature(cursor)? };
                if cursor.eat(b';') {
                    module.items.push(Item::Prototype(Box::new(function)));
                    continue;
                }
                body::parse(cursor, opcodes, &mut function)?;
                registers += function.register_count() as usize;
                if registers > scope::MAX_REGISTERS as usize + ptx.len() {
                    return Err(cursor.error("far more registers are declared than can be used"));
                }
                module.items.push(Item::Function(module.functions.len()));
                module.functions.push(function);
            }
            "loc" | "section" | "pragma" | "alias" | "tex" => {
                match directive {
                    "loc" => cursor.skip_line(),
                    "section" => skip_section(cursor)?,
                    _ => cursor.skip_statement()?,
                }
                module.items.push(Item::Directive(cursor.since(start)));
            }
            _ => {
                let Some(space) = Space::from_text(directive) else {
                    return Err(cursor.error(format!("`.{directive}` is not a directive")));
                };
                let first = module.variables.len();
                variable::statement(cursor, linkage, space, &mut module.variables)?;
                module.items.extend((first..module.variables.len()).map(Item::Variable));
            }
        }
    }
    Ok(module)
}

fn source_file(cursor: &mut Cursor<'_>) -> Result<SourceFile, Error> {
    let (number, name, mut stamps) = (cursor.small_integer()?, cursor.string()?, Vec::new());
    while cursor.eat(b',') {
        stamps.push(cursor.integer()?);
    }
    Ok(SourceFile { number, name, stamps })
}

fn skip_section(cursor: &mut Cursor<'_>) -> Result<(), Error> {
    cursor.eat(b'.');
    cursor.name()?;
    cursor.expect(b'{')?;
    cursor.skip_to(b"}")?;
    cursor.expect(b'}')
}

/// What stands between `.entry` or `.func` and the body.
fn signature<'a>(cursor: &mut Cursor<'a>) -> Result<Function<'a>, Error> {
    let mut function = Function::default();
    let start = cursor.next_start();
    if cursor.directive().is_some() {
        variable::skip_attribute(cursor)?;
        function.attribute = Some(cursor.since(start));
    }
    function.results = variable::parameters(cursor, &mut function.variables)?;
    function.name = cursor.name()?;
    function.params = variable::parameters(cursor, &mut function.variables)?;
    while cursor.peek() == b'.' {
        function_directive(cursor, &mut function)?;
    }
    Ok(function)
}

/// A directive after the parameters, with up to three numbers.
fn function_directive<'a>(
    cursor: &mut Cursor<'a>,
    function: &mut Function<'a>,
) -> Result<(), Error> {
    let start = cursor.at;
    let directive = cursor.directive().unwrap_or_default();
    if directive == "pragma" {
        cursor.skip_statement()?;
    }
    let (mut sizes, mut text) = ([1; 3], cursor.since(start));
    for size in &mut sizes {
        if cursor.peek().is_ascii_digit() {
            *size = cursor.small_integer()?;
            text = cursor.since(start);
            cursor.eat(b',');
        }
    }
    match directive {
        "maxntid" => function.bounds.max_block = Some(sizes),
        "reqntid" => function.bounds.required_block = Some(sizes),
        "reqnctapercluster" => function.bounds.required_cluster = Some(sizes),
        "maxclusterrank" => function.bounds.max_cluster_blocks = Some(sizes[0]),
        _ => function.directives.push(text),
    }
    Ok(())
}

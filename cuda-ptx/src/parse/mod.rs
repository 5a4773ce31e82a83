//! Text to [`Module`]. Nothing here recurses, so no input can overflow the stack.

mod body;
mod cursor;
mod operand;
mod scope;
mod variable;

use crate::{Bounds, Error, Function, Module};
use cursor::Cursor;

/// Parses a PTX module. Any opcode is accepted, and debug sections are skipped.
///
/// # Errors
///
/// If the text is not PTX for 64-bit addresses.
pub fn parse(ptx: &str) -> Result<Module<'_>, Error> {
    let cursor = &mut Cursor::new(ptx);
    let mut module = Module::default();
    let mut is_extern = false;
    // Later stages keep a table entry for each register, so this keeps them linear in the text.
    let mut registers = 0;
    while !cursor.at_end() {
        let Some(directive) = cursor.directive() else {
            return Err(cursor.expected("a directive"));
        };
        match directive {
            "visible" | "weak" | "common" | "extern" => {}
            "version" => drop(cursor.number()),
            "target" => {
                module.target = cursor.name()?;
                while cursor.eat(b',') {
                    cursor.name()?;
                }
            }
            "address_size" => match cursor.count()? {
                64 => {}
                bits => return Err(cursor.error(format!("addresses have {bits} bits, not 64"))),
            },
            "file" => {
                module.files.push((cursor.small_count()?, cursor.string()?));
                while cursor.eat(b',') {
                    cursor.count()?;
                }
            }
            "loc" => cursor.skip_line(),
            "section" => {
                cursor.eat(b'.');
                cursor.name()?;
                cursor.expect(b'{')?;
                cursor.skip_to(b"}")?;
                cursor.expect(b'}')?;
            }
            "entry" | "func" => {
                let function = function(cursor, directive == "entry")?;
                registers += function.as_ref().map_or(0, |f| f.register_count as usize);
                if registers > scope::MAX_REGISTERS as usize + ptx.len() {
                    return Err(cursor.error("far more registers are declared than can be used"));
                }
                module.functions.extend(function);
            }
            "pragma" | "alias" | "tex" => cursor.skip_statement()?,
            _ => match variable::space(directive) {
                Some(space) => {
                    variable::statement(cursor, space, is_extern, &mut module.variables)?
                }
                None => return Err(cursor.error(format!("`.{directive}` is not a directive"))),
            },
        }
        is_extern = directive == "extern";
    }
    Ok(module)
}

/// A definition, or `None` for a declaration.
fn function<'a>(cursor: &mut Cursor<'a>, is_kernel: bool) -> Result<Option<Function<'a>>, Error> {
    let mut function = Function { is_kernel, ..Function::default() };
    if cursor.directive().is_some() {
        variable::skip_attribute(cursor)?;
    }
    variable::parameters(cursor, &mut function.variables)?;
    function.name = cursor.name()?;
    let results = function.variables.len();
    variable::parameters(cursor, &mut function.variables)?;
    function.params = results..function.variables.len();
    function.bounds = bounds(cursor)?;
    if cursor.eat(b';') {
        return Ok(None);
    }
    body::parse(cursor, &mut function)?;
    Ok(Some(function))
}

fn bounds(cursor: &mut Cursor<'_>) -> Result<Bounds, Error> {
    let mut bounds = Bounds::default();
    while let Some(directive) = cursor.directive() {
        let mut sizes = [1; 3];
        for size in &mut sizes {
            if cursor.peek().is_ascii_digit() {
                *size = cursor.small_count()?;
                cursor.eat(b',');
            }
        }
        match directive {
            "maxntid" => bounds.max_block = Some(sizes),
            "reqntid" => bounds.required_block = Some(sizes),
            "reqnctapercluster" => bounds.required_cluster = Some(sizes),
            "maxclusterrank" => bounds.max_cluster_blocks = Some(sizes[0]),
            "pragma" => cursor.skip_statement()?,
            _ => {}
        }
    }
    Ok(bounds)
}

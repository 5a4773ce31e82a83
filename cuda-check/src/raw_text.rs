//! Vets the text that the parser keeps as it is, in the whole module.
//!
//! Inline assembly can put any text into the PTX. If the assembler found a comment, a string or the end of a
//! function where the parser did not, it could assemble other code than the pass has checked.

use cuda_ptx::__private::{
    Function, Instruction, Item, Modifier, Module, Opcode, Operand, Statement, Variable,
};

use crate::problem::Problem;

/// Drops what `-G` adds, which names the registers and labels that the pass replaces. Lines stay.
pub(crate) fn drop_debug_information(module: &mut Module<'_>) {
    module.target_options.retain(|&it| it != "debug");
    let is_kept = |text: &str| {
        text.strip_prefix(".section").is_none_or(|it| it.trim_start().starts_with(".debug_str"))
    };
    module.items.retain(|item| !matches!(item, Item::Directive(text) if !is_kept(text)));
}

/// Whether the assembler reads `name` as one identifier, which is no register's.
pub(crate) fn is_identifier(name: &str) -> bool {
    name.bytes().all(|it| it.is_ascii_alphanumeric() || matches!(it, b'_' | b'$'))
}

pub(crate) fn vet(module: &Module<'_>) -> Result<(), Problem> {
    for item in &module.items {
        match item {
            // A label in a section could take the name of a register.
            Item::Directive(text) if text.contains('%') => return Err(refuse(text)),
            // Other pragmas can change how all functions are called.
            Item::Directive(".pragma \"nounroll\";") => {}
            Item::Directive(text) if text.starts_with(".section") => self_contained(text)?,
            Item::Directive(text) => return Err(refuse(text)),
            Item::Prototype(prototype) => function(prototype)?,
            _ => {}
        }
    }
    module.variables.iter().try_for_each(variable)?;
    module.functions.iter().try_for_each(function)
}

fn variable(variable: &Variable<'_>) -> Result<(), Problem> {
    variable.attribute.map_or(Ok(()), self_contained)
}

fn function(function: &Function<'_>) -> Result<(), Problem> {
    function.attribute.map_or(Ok(()), self_contained)?;
    function.variables.iter().try_for_each(variable)?;
    function.directives.iter().try_for_each(|it| directive(it, &["."]))?;
    for statement in &function.body {
        let operands = match statement {
            Statement::Instruction(instruction) => {
                spelling(instruction)?;
                &instruction.operands
            }
            Statement::BranchTargets(targets) => targets,
            Statement::Directive(text) => {
                directive(text, &[".callprototype", ".calltargets"])?;
                continue;
            }
            _ => continue,
        };
        for operand in operands {
            if let Operand::Other(text) = operand {
                self_contained(text)?;
            }
        }
    }
    Ok(())
}

/// The assembler ends a word at a `%` or a `$`, and would take the rest for an operand.
fn spelling(instruction: &Instruction<'_>) -> Result<(), Problem> {
    let is_glued = |word: &str| word.contains(['%', '$']);
    let in_modifier = |it: &Modifier<'_>| matches!(it, Modifier::Other(word) if is_glued(word));
    let in_opcode = matches!(instruction.opcode, Opcode::Other(word) if is_glued(word));
    if in_opcode || instruction.modifiers.iter().any(in_modifier) {
        Err(refuse(&instruction.full_opcode()))
    } else {
        Ok(())
    }
}

/// Accepts a plain `.pragma`, or a self-contained directive that has one of these starts.
fn directive(text: &str, starts: &[&str]) -> Result<(), Problem> {
    let is_word = |it: char| it.is_ascii_alphanumeric() || "_ ".contains(it);
    let pragma = text
        .strip_prefix(".pragma")
        .and_then(|it| it.trim_start().strip_prefix('"')?.strip_suffix("\";"));
    match pragma {
        Some(words) if words.chars().all(is_word) => Ok(()),
        _ if starts.iter().any(|it| text.starts_with(it)) => {
            self_contained(text.strip_suffix(';').unwrap_or(text))
        }
        _ => Err(refuse(text)),
    }
}

/// Accepts text that closes exactly the braces that it opens, and that ends no statement and starts no
/// comment or string.
fn self_contained(text: &str) -> Result<(), Problem> {
    let step = |depth: usize, byte: u8| match byte {
        b'{' => Some(depth + 1),
        b'}' => depth.checked_sub(1),
        b';' | b'"' | b'\'' | b'/' | b'#' | b'\\' | 0 => None,
        _ => Some(depth),
    };
    if text.bytes().try_fold(0, step) == Some(0) { Ok(()) } else { Err(refuse(text)) }
}

fn refuse(text: &str) -> Problem {
    let start: String = text.chars().take(40).flat_map(char::escape_debug).collect();
    Problem::Unusual(format!("text that the checks cannot read: `{start}`"))
}

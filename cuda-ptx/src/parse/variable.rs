//! Declarations of variables and parameters, with their initialisers.

use super::cursor::Cursor;
use super::operand::offset;
use crate::error::Error;
use crate::ir::{Initial, Linkage, Operand, Pointee, Space, Type, Variable, VectorWidth};

/// Parses the rest of a statement that began with a state space, and appends to `variables`.
pub(super) fn statement<'a>(
    cursor: &mut Cursor<'a>,
    linkage: Option<Linkage>,
    space: Space,
    variables: &mut Vec<Variable<'a>>,
) -> Result<(), Error> {
    let unnamed = Variable { linkage, ..specifiers(cursor, space)? };
    loop {
        variables.push(declarator(cursor, unnamed.clone())?);
        if !cursor.eat(b',') {
            return cursor.expect(b';');
        }
    }
}

/// Parses a list in parentheses, if there is one. Appends to `variables`, and returns the indices.
pub(super) fn parameters<'a>(
    cursor: &mut Cursor<'a>,
    variables: &mut Vec<Variable<'a>>,
) -> Result<Vec<usize>, Error> {
    let mut indices = Vec::new();
    if !cursor.eat(b'(') || cursor.eat(b')') {
        return Ok(indices);
    }
    loop {
        let Some(space) = cursor.directive().and_then(Space::from_text) else {
            return Err(cursor.expected("a parameter"));
        };
        let unnamed = specifiers(cursor, space)?;
        indices.push(variables.len());
        variables.push(declarator(cursor, unnamed)?);
        if !cursor.eat(b',') {
            cursor.expect(b')')?;
            return Ok(indices);
        }
    }
}

/// Skips the parentheses after `.attribute`.
pub(super) fn skip_attribute(cursor: &mut Cursor<'_>) -> Result<(), Error> {
    cursor.expect(b'(')?;
    let mut depth = 1usize;
    while depth > 0 {
        match cursor.peek() {
            b'(' => depth += 1,
            b')' => depth -= 1,
            b' '..=b'~' => {}
            _ => return Err(cursor.expected("`)`")),
        }
        cursor.at += 1;
    }
    Ok(())
}

/// Parses what stands between the state space and the name, into a variable with no name yet.
fn specifiers<'a>(cursor: &mut Cursor<'a>, space: Space) -> Result<Variable<'a>, Error> {
    let mut variable = Variable::new("", space, Type::B8);
    let mut has_type = false;
    loop {
        let start = cursor.next_start();
        let Some(word) = cursor.directive() else {
            return if has_type { Ok(variable) } else { Err(cursor.expected("a type")) };
        };
        match (word, &mut variable.pointee) {
            ("align", Some(pointee)) => pointee.align = Some(cursor.small_integer()?),
            ("align", None) => match cursor.small_integer()? {
                align if align.is_power_of_two() => variable.stated_align = Some(align),
                align => {
                    return Err(cursor.error(format!("alignment {align} is not a power of two")));
                }
            },
            ("ptr", pointee) => *pointee = Some(Pointee::default()),
            ("attribute", _) => {
                skip_attribute(cursor)?;
                variable.attribute = Some(cursor.since(start));
            }
            (_, pointee) => {
                if let Some(ty) = Type::from_text(word) {
                    (variable.ty, has_type) = (ty, true);
                } else if let Some(width) = VectorWidth::from_text(word) {
                    variable.vector = Some(width);
                } else if let (Some(pointee), Some(space)) = (pointee, Space::from_text(word)) {
                    pointee.space = Some(space);
                } else {
                    return Err(cursor.error(format!("`.{word}` is not a type")));
                }
            }
        }
    }
}

/// Completes `variable` with a name, dimensions and an initialiser.
fn declarator<'a>(
    cursor: &mut Cursor<'a>,
    mut variable: Variable<'a>,
) -> Result<Variable<'a>, Error> {
    let name = cursor.name()?;
    variable.name = name.into();
    let mut size = variable.element_size();
    while cursor.eat(b'[') {
        let len = if cursor.peek() == b']' { None } else { Some(cursor.integer()?) };
        cursor.expect(b']')?;
        size = (size.checked_mul(len.unwrap_or(0)))
            .ok_or_else(|| cursor.error(format!("`{name}` is too large")))?;
        variable.dimensions.push(len);
    }
    if cursor.eat(b'=') {
        variable.initial = initializer(cursor, variable.ty)?;
        let (size, given) = (variable.size(), variable.initial.len() as u64 * variable.ty.size());
        let levels = variable.dimensions.len() + usize::from(variable.vector.is_some());
        // Flattening a short inner list would put the values after it in the wrong place.
        if given > size || (given < size && levels > 1) {
            return Err(cursor.error(format!("`{name}` has {size} bytes, but is given {given}")));
        }
    }
    Ok(variable)
}

/// The scalars after an `=`, with nested lists flattened.
fn initializer<'a>(cursor: &mut Cursor<'a>, ty: Type) -> Result<Vec<Initial<'a>>, Error> {
    let mut values = Vec::new();
    let mut depth = 0usize;
    loop {
        while cursor.eat(b'{') {
            depth += 1;
        }
        if cursor.peek() != b'}' {
            values.push(scalar(cursor, ty)?);
        }
        while depth > 0 && cursor.eat(b'}') {
            depth -= 1;
        }
        if depth == 0 {
            return Ok(values);
        }
        cursor.expect(b',')?;
    }
}

fn scalar<'a>(cursor: &mut Cursor<'a>, ty: Type) -> Result<Initial<'a>, Error> {
    let start = cursor.at;
    let bits = match (cursor.number(), ty) {
        (Some(Operand::Int(mask)), _) if cursor.eat(b'(') => {
            let address = address(cursor, Some(mask))?;
            cursor.expect(b')')?;
            return Ok(address);
        }
        (Some(Operand::Int(value)), Type::F32) => (value as i64 as f32).to_bits().into(),
        (Some(Operand::Int(value)), Type::F64) => (value as i64 as f64).to_bits(),
        (Some(Operand::F64(bits)), _) if ty.size() == 4 => {
            (f64::from_bits(bits) as f32).to_bits().into()
        }
        (Some(Operand::F32(bits)), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
        (Some(Operand::F32(bits)), _) => bits.into(),
        (Some(Operand::Int(bits) | Operand::F64(bits)), _) => bits,
        _ => {
            cursor.at = start;
            return address(cursor, None);
        }
    };
    Ok(Initial::Bits(bits))
}

/// `symbol` or `generic(symbol)`, with an optional offset.
fn address<'a>(cursor: &mut Cursor<'a>, mask: Option<u64>) -> Result<Initial<'a>, Error> {
    let mut symbol = cursor.name()?;
    let is_generic = symbol == "generic" && cursor.eat(b'(');
    if is_generic {
        symbol = cursor.name()?;
        cursor.expect(b')')?;
    }
    match offset(cursor) {
        Some(offset) => Ok(Initial::Address { symbol, is_generic, offset, mask }),
        None => Err(cursor.expected("an offset")),
    }
}

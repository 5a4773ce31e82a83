//! Declarations of variables and parameters, with their initialisers.

use super::cursor::Cursor;
use super::operand::offset;
use crate::{Error, Initial, Operand, Space, Variable};

pub(super) fn space(directive: &str) -> Option<Space> {
    Some(match directive {
        "param" => Space::Param,
        "global" => Space::Global,
        "const" => Space::Const,
        "shared" => Space::Shared,
        "local" => Space::Local,
        "reg" => Space::Register,
        _ => return None,
    })
}

/// What stands between the state space and the name.
#[derive(Default)]
struct Type {
    scalar_size: u64,
    is_float: bool,
    lanes: u64,
    align: Option<u64>,
}

/// The rest of a statement that began with a state space.
pub(super) fn statement<'a>(
    cursor: &mut Cursor<'a>,
    space: Space,
    is_extern: bool,
    variables: &mut Vec<Variable<'a>>,
) -> Result<(), Error> {
    let ty = parse_type(cursor)?;
    loop {
        variables.push(Variable { is_extern, ..declarator(cursor, space, &ty)? });
        if !cursor.eat(b',') {
            return cursor.expect(b';');
        }
    }
}

/// A list in parentheses, if there is one.
pub(super) fn parameters<'a>(
    cursor: &mut Cursor<'a>,
    variables: &mut Vec<Variable<'a>>,
) -> Result<(), Error> {
    if !cursor.eat(b'(') || cursor.eat(b')') {
        return Ok(());
    }
    loop {
        let Some(space) = cursor.directive().and_then(space) else {
            return Err(cursor.expected("a parameter"));
        };
        let ty = parse_type(cursor)?;
        variables.push(declarator(cursor, space, &ty)?);
        if !cursor.eat(b',') {
            return cursor.expect(b')');
        }
    }
}

/// The parentheses after `.attribute`.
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

fn parse_type(cursor: &mut Cursor<'_>) -> Result<Type, Error> {
    let mut ty = Type { lanes: 1, ..Type::default() };
    let mut is_pointer = false;
    while let Some(word) = cursor.directive() {
        match word {
            "b64" | "u64" | "s64" | "f64" | "texref" | "samplerref" | "surfref" => {
                ty.scalar_size = 8
            }
            "b32" | "u32" | "s32" | "f32" | "f16x2" | "bf16x2" => ty.scalar_size = 4,
            "b16" | "u16" | "s16" | "f16" | "bf16" => ty.scalar_size = 2,
            "b8" | "u8" | "s8" | "pred" => ty.scalar_size = 1,
            "b128" => ty.scalar_size = 16,
            "v2" => ty.lanes = 2,
            "v4" => ty.lanes = 4,
            "align" => match cursor.small_count()? {
                // After `.ptr` it describes what the parameter points to.
                _ if is_pointer => {}
                align if align.is_power_of_two() => ty.align = Some(align.into()),
                align => {
                    return Err(cursor.error(format!("alignment {align} is not a power of two")));
                }
            },
            "ptr" => is_pointer = true,
            "attribute" => skip_attribute(cursor)?,
            _ if is_pointer && space(word).is_some() => {}
            _ => return Err(cursor.error(format!("`.{word}` is not a type"))),
        }
        ty.is_float |= word == "f32" || word == "f64";
    }
    if ty.scalar_size == 0 { Err(cursor.expected("a type")) } else { Ok(ty) }
}

fn declarator<'a>(cursor: &mut Cursor<'a>, space: Space, ty: &Type) -> Result<Variable<'a>, Error> {
    let name = cursor.name()?;
    let mut size = ty.scalar_size * ty.lanes;
    let align = ty.align.unwrap_or(size);
    let mut dimensions = 0;
    while cursor.eat(b'[') {
        let len = if cursor.peek() == b']' { 0 } else { cursor.count()? };
        cursor.expect(b']')?;
        size =
            size.checked_mul(len).ok_or_else(|| cursor.error(format!("`{name}` is too large")))?;
        dimensions += 1;
    }
    let mut initial = Vec::new();
    if cursor.eat(b'=') {
        initial = initializer(cursor, ty)?;
        let given = initial.len() as u64 * ty.scalar_size;
        if size == 0 {
            size = given;
        }
        // Flattening a short inner list would put the values after it in the wrong place.
        if given > size || (given < size && dimensions + u64::from(ty.lanes > 1) > 1) {
            return Err(cursor.error(format!("`{name}` has {size} bytes, but is given {given}")));
        }
    }
    Ok(Variable {
        name,
        space,
        size,
        align,
        scalar_size: ty.scalar_size,
        is_extern: false,
        initial,
    })
}

fn initializer<'a>(cursor: &mut Cursor<'a>, ty: &Type) -> Result<Vec<Initial<'a>>, Error> {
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

fn scalar<'a>(cursor: &mut Cursor<'a>, ty: &Type) -> Result<Initial<'a>, Error> {
    let bits = match (cursor.number(), ty.is_float, ty.scalar_size) {
        (Some(Operand::Int(mask)), ..) if cursor.eat(b'(') => {
            let address = address(cursor, (mask.trailing_zeros() % 64) as u8)?;
            cursor.expect(b')')?;
            return Ok(address);
        }
        (Some(Operand::Int(value)), true, 4) => (value as i64 as f32).to_bits().into(),
        (Some(Operand::Int(value)), true, _) => (value as i64 as f64).to_bits(),
        (Some(Operand::F64(bits)), _, 4) => (f64::from_bits(bits) as f32).to_bits().into(),
        (Some(Operand::F32(bits)), true, 8) => f64::from(f32::from_bits(bits)).to_bits(),
        (Some(Operand::F32(bits)), ..) => bits.into(),
        (Some(Operand::Int(bits) | Operand::F64(bits)), ..) => bits,
        _ => return address(cursor, 0),
    };
    Ok(Initial::Bits(bits))
}

/// `symbol` or `generic(symbol)`, with an optional offset.
fn address<'a>(cursor: &mut Cursor<'a>, shift: u8) -> Result<Initial<'a>, Error> {
    let mut symbol = cursor.name()?;
    if symbol == "generic" && cursor.eat(b'(') {
        symbol = cursor.name()?;
        cursor.expect(b')')?;
    }
    match offset(cursor) {
        Some(offset) => Ok(Initial::Address { symbol, offset, shift }),
        None => Err(cursor.expected("an offset")),
    }
}

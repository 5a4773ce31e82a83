//! Checks a kernel's `requires`, and the shapes that a trusted kernel takes.

use super::arg::{Arg, Source};
use super::padding::{self, StackSpace};
use super::shape::AXES;
use crate::code::{Condition, Expr, Member, Op, Param, Signature};
use crate::descriptor::Shape;
use crate::element::freeze;
use crate::error::{Error, Result};

struct Scope<'a> {
    signature: &'a Signature,
    shape: &'a Shape,
    args: &'a [Arg<'a>],
}

/// Makes the checks that a kernel's signature asks for. The short path skips this function where
/// `short::has_no_conditions` holds, and the test in `paths_agree` fails if that skips a new check.
#[inline(never)]
pub(super) fn check(signature: &Signature, shape: &Shape, args: &[Arg<'_>]) -> Result<()> {
    if signature.trusted {
        check_trusted_shape(signature, shape)?;
    }
    let scope = Scope { signature, shape, args };
    signature.conditions.iter().try_for_each(|condition| {
        // A negative parameter fails the condition, even in a branch that is not evaluated.
        let negative = any_leaf(&condition.expr, &mut |leaf| {
            match leaf {
                Expr::Param(_) => scope.leaf(leaf).is_none_or(|value| value < 0),
                // An index that is out of range counts only where it is evaluated.
                Expr::Member(_) => scope.leaf(leaf).is_some_and(|value| value < 0),
                _ => false,
            }
        });
        match scope.evaluate(&condition.expr) {
            _ if negative => {
                Err(scope.failure(condition, "; no parameter in a condition may be negative"))
            }
            None if any_leaf(&condition.expr, &mut |leaf| {
                matches!(leaf, Expr::Member(_)) && scope.leaf(leaf).is_none()
            }) =>
            {
                Err(scope.failure(condition, ""))
            }
            None => Err(scope.failure(condition, ", with which it overflows or divides by zero")),
            Some(0) => Err(scope.failure(condition, "")),
            Some(_) => Ok(()),
        }
    })
}

/// Kernels index with `int`, so the number of threads must fit in an `int`. And in a launch with
/// more dimensions than the kernel was written for, several threads would use the same element.
fn check_trusted_shape(signature: &Signature, shape: &Shape) -> Result<()> {
    let Shape { grid, block, .. } = shape;
    let names_y_or_z = |condition: &Condition| {
        any_leaf(&condition.expr, &mut |leaf| matches!(leaf, Expr::Grid(1..) | Expr::Block(1..)))
    };
    let threads = shape.threads();
    let reason = if threads > i32::MAX as u128 {
        format!(
            "a trusted kernel takes at most {} threads, not {threads}\nhelp: launch it in pieces",
            i32::MAX
        )
    } else if [grid[1], grid[2], block[1], block[2]] != [1; 4]
        && !signature.conditions.iter().any(names_y_or_z)
    {
        format!(
            "it is trusted only in one dimension, but the grid is {grid:?} and the block {block:?}\n\
             help: to allow more, give it a `requires` condition that names `.y` or `.z`"
        )
    } else {
        return Ok(());
    };
    Err(Error::InvalidLaunch { kernel: signature.name, reason })
}

fn any_leaf(expr: &Expr, test: &mut impl FnMut(&Expr) -> bool) -> bool {
    match expr {
        Expr::Not(inner) => any_leaf(inner, test),
        Expr::Binary(_, left, right) => any_leaf(left, test) || any_leaf(right, test),
        Expr::Member(member) => test(expr) || any_leaf(&member.offset, test),
        leaf => test(leaf),
    }
}

impl Scope<'_> {
    /// `None` on overflow or division by zero.
    fn evaluate(&self, expr: &Expr) -> Option<i128> {
        let (op, left, right) = match expr {
            Expr::Not(inner) => return Some((self.evaluate(inner)? == 0).into()),
            Expr::Binary(op, left, right) => (*op, self.evaluate(left)?, right),
            leaf => return self.leaf(leaf),
        };
        let right = match op {
            Op::And if left == 0 => return Some(0),
            Op::Or if left != 0 => return Some(1),
            _ => self.evaluate(right)?,
        };
        Some(match op {
            Op::Add => left.checked_add(right)?,
            Op::Sub => left.checked_sub(right)?,
            Op::Mul => left.checked_mul(right)?,
            Op::Div => left.checked_div(right)?,
            Op::Rem => left.checked_rem(right)?,
            Op::DivCeil => {
                left.checked_div(right)?
                    + i128::from(left % right != 0 && (left < 0) == (right < 0))
            }
            Op::Index => (0..right).contains(&left).then_some(left)?,
            Op::Min => left.min(right),
            Op::Max => left.max(right),
            Op::Eq => (left == right).into(),
            Op::Ne => (left != right).into(),
            Op::Lt => (left < right).into(),
            Op::Le => (left <= right).into(),
            Op::Gt => (left > right).into(),
            Op::Ge => (left >= right).into(),
            Op::And | Op::Or => (right != 0).into(),
        })
    }

    fn leaf(&self, leaf: &Expr) -> Option<i128> {
        let argument = |index: usize| self.signature.params.get(index).zip(self.args.get(index));
        match *leaf {
            Expr::Int(value) | Expr::Named(_, value) => Some(value),
            Expr::Member(&Member { param, ref offset, size, signed, .. }) => {
                member(self.args.get(param)?, self.evaluate(offset)?.try_into().ok()?, size, signed)
            }
            Expr::Param(index) => match argument(index)? {
                (Param::Signed { .. }, arg) => integer(arg, 0, arg.bytes().1, true),
                (Param::Unsigned { .. }, arg) => integer(arg, 0, arg.bytes().1, false),
                _ => None,
            },
            Expr::Len(index) => match argument(index)? {
                (Param::Pointer { element_size, .. }, arg) => {
                    Some(arg.extent()?.checked_div(*element_size)? as i128)
                }
                _ => None,
            },
            Expr::Threads => Some(self.shape.threads() as i128),
            Expr::Grid(axis) => self.shape.grid.get(axis).map(|&size| size.into()),
            Expr::Block(axis) => self.shape.block.get(axis).map(|&size| size.into()),
            Expr::SharedBytes => Some(self.shape.shared_bytes.into()),
            Expr::Not(_) | Expr::Binary(..) => None,
        }
    }

    fn name(&self, leaf: &Expr) -> Option<String> {
        let param = |index: usize| self.signature.params.get(index).map(Param::name);
        Some(match *leaf {
            Expr::Param(index) => param(index)?.into(),
            Expr::Len(index) => format!("{}.len()", param(index)?),
            Expr::Named(text, _) | Expr::Member(&Member { text, .. }) => text.into(),
            Expr::Threads => "threads".into(),
            Expr::Grid(axis) => format!("grid.{}", AXES.get(axis)?),
            Expr::Block(axis) => format!("block.{}", AXES.get(axis)?),
            Expr::SharedBytes => "shared_bytes".into(),
            _ => return None,
        })
    }

    #[cold]
    fn failure(&self, condition: &Condition, remark: &str) -> Error {
        let mut values = Vec::new();
        any_leaf(&condition.expr, &mut |leaf| {
            let value = self.leaf(leaf).map_or("out of range".into(), |value| value.to_string());
            values.extend(
                self.name(leaf)
                    .map(|name| format!("{name} = {value}"))
                    .filter(|new| !values.contains(new)),
            );
            false
        });
        let values =
            if values.is_empty() { "that never holds".into() } else { values.join(", ") + remark };
        Error::ConditionFailed { kernel: self.signature.name, condition: condition.text, values }
    }
}

/// An integer inside a struct, as the kernel will see it. A type from the option `use` may have padding
/// where CUDA's has the integer.
fn member(arg: &Arg<'_>, offset: usize, size: usize, signed: bool) -> Option<i128> {
    let Source::Padded { start, padding, .. } = arg.source else {
        return integer(arg, offset, size, signed);
    };
    let mut staged = [Arg::new(Source::Padded { start, padding, copy: start }, 0)];
    let (mut stack, mut heap) = (StackSpace::uninit(), Vec::new());
    padding::stage(&mut staged, &mut stack, &mut heap);
    integer(&staged[0], offset, size, signed)
}

/// The integer of `size` bytes at `offset` in an argument.
fn integer(arg: &Arg<'_>, offset: usize, size: usize, signed: bool) -> Option<i128> {
    let ((start, len), mut wide) = (arg.bytes(), [0; 16]);
    if offset.checked_add(size)? > len || !(1..=wide.len()).contains(&size) {
        return None;
    }
    // SAFETY: the argument borrows those bytes, and they fit into `wide`.
    unsafe { freeze(wide.as_mut_ptr(), start.add(offset), size) };
    // Hosts of CUDA are little-endian.
    let negative = signed && wide[size - 1] & 0x80 != 0;
    wide[size..].fill(if negative { 0xff } else { 0 });
    Some(i128::from_le_bytes(wide)).filter(|value| value.is_negative() == negative)
}

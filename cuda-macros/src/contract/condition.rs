//! Parses one condition of `requires`, and checks it against its kernel.

use cuda_build::__private::{Kernel, Report, Type, closest, one_line};
use proc_macro2::{Ident, Span, TokenTree};
use syn::BinOp;
use syn::spanned::Spanned;

use super::expr::{Expr, Op};

/// The most tokens in one condition, which bounds the recursion here and at run time.
const MAX_TOKENS: usize = 500;

const TERMS: &str = "a condition has integers, integer parameters, `buffer.len()`, `threads`, \
    `grid.x`, `block.x`, `shared_bytes`, `+ - * / %`, `.min()`, `.max()`, `.div_ceil()`, comparisons \
    and `&& || !`";

pub(crate) struct Condition {
    /// As the user wrote it.
    pub(crate) text: String,
    pub(crate) expr: Expr,
}

/// The type of an expression.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number,
    Bool,
}

fn token_count(tokens: impl IntoIterator<Item = TokenTree>) -> usize {
    let (mut pending, mut count) = (tokens.into_iter().collect::<Vec<_>>(), 0);
    while let Some(token) = pending.pop() {
        count += 1;
        if let TokenTree::Group(group) = token {
            pending.extend(group.stream());
        }
    }
    count
}

/// Parses and type-checks one condition. `label` is the span for the error if `tokens` is empty.
pub(super) fn read(
    tokens: &[TokenTree],
    label: Span,
    kernel: &Kernel,
) -> Result<Condition, Report> {
    let first = tokens.first().map_or(label, TokenTree::span);
    if token_count(tokens.to_vec()) > MAX_TOKENS {
        return Err(Report::new(
            first,
            format!("a condition has at most {MAX_TOKENS} tokens\nhelp: split it"),
        ));
    }
    let expression: syn::Expr = syn::parse2(tokens.iter().cloned().collect()).map_err(|error| {
        let span = if error.to_string().contains("end of input") {
            tokens.last().map_or(label, TokenTree::span)
        } else {
            error.span()
        };
        Report::new(span, format!("this condition is malformed: {error}\nnote: {TERMS}"))
    })?;
    let expr = Checker { kernel }.expect(&expression, Kind::Bool)?;
    Ok(Condition { text: one_line(tokens), expr })
}

struct Checker<'a> {
    kernel: &'a Kernel,
}

fn unsupported(span: Span) -> Report {
    Report::new(span, format!("this cannot stand in a condition\nnote: {TERMS}"))
}

/// Whether `name.x` could refer to a parameter `name` of type `ty`. For `float *grid` or `int block`
/// it cannot, so `grid.x` and `block.x` mean the launch's.
fn may_have_fields(ty: &Type) -> bool {
    match ty {
        Type::Pointer { to: inner, .. } | Type::Array(inner, _) => may_have_fields(inner),
        Type::Builtin(_) | Type::Vector(_) | Type::Handle(_) | Type::Defined(_) => true,
        Type::Void | Type::Scalar(_) | Type::Long(_) => false,
    }
}

fn name_of(expression: &syn::Expr) -> Option<&Ident> {
    match expression {
        syn::Expr::Path(path) => path.path.get_ident(),
        syn::Expr::Group(group) => name_of(&group.expr),
        _ => None,
    }
}

impl Checker<'_> {
    fn expect(&self, expression: &syn::Expr, wanted: Kind) -> Result<Expr, Report> {
        let (expr, kind) = self.check(expression)?;
        let text = match (kind, wanted) {
            (Kind::Number, Kind::Bool) => {
                "this is a number, where a comparison is needed\nhelp: compare it, as in `x.len() >= n`"
            }
            (Kind::Bool, Kind::Number) => {
                "this is a comparison, where a number is needed\nhelp: join comparisons with `&&`"
            }
            _ => return Ok(expr),
        };
        Err(Report::new(expression.span(), text))
    }

    fn binary(
        &self,
        op: Op,
        left: &syn::Expr,
        right: &syn::Expr,
        operands: Kind,
    ) -> Result<Expr, Report> {
        let (left, right) = (self.expect(left, operands)?, self.expect(right, operands)?);
        Ok(Expr::Binary(op, Box::new(left), Box::new(right)))
    }

    fn check(&self, expression: &syn::Expr) -> Result<(Expr, Kind), Report> {
        use Kind::{Bool, Number};
        Ok(match expression {
            syn::Expr::Paren(inner) => self.check(&inner.expr)?,
            syn::Expr::Group(inner) => self.check(&inner.expr)?,
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. })
                if !literal.suffix().starts_with('f') =>
            {
                let value: i128 = literal
                    .base10_parse()
                    .map_err(|_| Report::new(literal.span(), "this number is too large"))?;
                (Expr::Int(value), Number)
            }
            syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Not(_), expr, .. }) => {
                let operand = self.expect(expr, Bool)?;
                (Expr::Not(Box::new(operand)), Bool)
            }
            syn::Expr::Binary(binary) => {
                let (op, operands, result) = match binary.op {
                    BinOp::Add(_) => (Op::Add, Number, Number),
                    BinOp::Sub(_) => (Op::Sub, Number, Number),
                    BinOp::Mul(_) => (Op::Mul, Number, Number),
                    BinOp::Div(_) => (Op::Div, Number, Number),
                    BinOp::Rem(_) => (Op::Rem, Number, Number),
                    BinOp::Eq(_) => (Op::Eq, Number, Bool),
                    BinOp::Ne(_) => (Op::Ne, Number, Bool),
                    BinOp::Lt(_) => (Op::Lt, Number, Bool),
                    BinOp::Le(_) => (Op::Le, Number, Bool),
                    BinOp::Gt(_) => (Op::Gt, Number, Bool),
                    BinOp::Ge(_) => (Op::Ge, Number, Bool),
                    BinOp::And(_) => (Op::And, Bool, Bool),
                    BinOp::Or(_) => (Op::Or, Bool, Bool),
                    _ => return Err(unsupported(binary.op.span())),
                };
                (self.binary(op, &binary.left, &binary.right, operands)?, result)
            }
            syn::Expr::MethodCall(call) => {
                let op = match (call.method.to_string().as_str(), call.args.len()) {
                    ("len", 0) => return Ok((self.length(&call.receiver)?, Number)),
                    ("min", 1) => Op::Min,
                    ("max", 1) => Op::Max,
                    ("div_ceil", 1) => Op::DivCeil,
                    _ => return Err(unsupported(call.method.span())),
                };
                (self.binary(op, &call.receiver, &call.args[0], Number)?, Number)
            }
            syn::Expr::Field(field) => {
                let axis = ["x", "y", "z"]
                    .iter()
                    .position(|axis| matches!(&field.member, syn::Member::Named(it) if it == axis));
                if let Some(base) =
                    name_of(&field.base).filter(|it| *it == "grid" || *it == "block")
                {
                    self.refuse_ambiguity(base, may_have_fields)?;
                }
                match (name_of(&field.base), axis) {
                    (Some(base), Some(axis)) if base == "grid" => (Expr::Grid(axis), Number),
                    (Some(base), Some(axis)) if base == "block" => (Expr::Block(axis), Number),
                    (Some(base), None) if base == "grid" || base == "block" => {
                        return Err(unsupported(field.member.span()));
                    }
                    _ => return Err(unsupported(field.base.span())),
                }
            }
            syn::Expr::Cast(cast) => {
                let text = "a condition needs no cast: its arithmetic is exact\nhelp: remove it";
                return Err(Report::new(cast.as_token.span(), text));
            }
            other => {
                (self.number(name_of(other).ok_or_else(|| unsupported(other.span()))?)?, Number)
            }
        })
    }

    fn parameter(&self, name: &Ident) -> Result<usize, Report> {
        let (text, params) = (name.to_string().replace("r#", ""), &self.kernel.params);
        let mut found = (0..params.len()).filter(|&index| params[index].name == text);
        let kernel = self.kernel.item.path();
        let text = match (found.next(), found.next()) {
            (Some(index), None) => return Ok(index),
            (Some(_), Some(_)) => format!(
                "`{text}` is a pack of several parameters of `{kernel}`, which a condition cannot name"
            ),
            _ => match closest(
                &text,
                params.iter().map(|it| it.name.as_str()).chain(["threads", "shared_bytes"]),
            ) {
                Some(meant) => {
                    format!("`{kernel}` has no parameter `{text}`\nhelp: did you mean `{meant}`?")
                }
                None => format!("`{kernel}` has no parameter `{text}`\nnote: {TERMS}"),
            },
        };
        Err(Report::new(name.span(), text))
    }

    /// Refuses a built-in `name`, such as `threads` or `grid`, if a parameter has that name too and
    /// a type for which `fits` holds. A wrong guess between the two would make a trusted kernel
    /// unsound.
    fn refuse_ambiguity(&self, name: &Ident, fits: fn(&Type) -> bool) -> Result<(), Report> {
        if self.kernel.params.iter().all(|it| *name != it.name || !fits(&it.ty)) {
            return Ok(());
        }
        let text = format!(
            "`{name}` could be the parameter or the launch's own `{name}`\nhelp: rename the parameter"
        );
        Err(Report::new(name.span(), text))
    }

    fn number(&self, name: &Ident) -> Result<Expr, Report> {
        let built_in = match name.to_string().as_str() {
            "threads" => Some(Expr::Threads),
            "shared_bytes" => Some(Expr::SharedBytes),
            _ => None,
        };
        if let Some(built_in) = built_in {
            return self.refuse_ambiguity(name, |_| true).map(|()| built_in);
        }
        let index = self.parameter(name)?;
        let param = &self.kernel.params[index];
        let text = match (&param.ty, param.ty.signedness()) {
            (_, Some(_)) => return Ok(Expr::Param(index)),
            (Type::Pointer { .. }, _) => {
                format!("`{name}` is a buffer, not a number\nhelp: write `{name}.len()`")
            }
            _ => format!("`{}` is not an integer, so a condition cannot use it", param.declaration),
        };
        Err(Report::new(name.span(), text))
    }

    fn length(&self, receiver: &syn::Expr) -> Result<Expr, Report> {
        let name = name_of(receiver).ok_or_else(|| unsupported(receiver.span()))?;
        let index = self.parameter(name)?;
        let param = &self.kernel.params[index];
        if !matches!(param.ty, Type::Pointer { .. }) {
            let text = format!("`{}` is not a pointer, so it has no `.len()`", param.declaration);
            return Err(Report::new(name.span(), text));
        }
        Ok(Expr::Len(index))
    }
}

//! Parses one condition of `requires`, and checks it against its kernel.

use cuda_build::__private::{Report, one_line};
use proc_macro2::{Span, TokenTree};
use syn::BinOp;
use syn::spanned::Spanned;

use super::expr::{Expr, Op};
use super::scope::Scope;

/// The most tokens in one condition, which bounds the recursion here and at run time.
const MAX_TOKENS: usize = 500;

pub(super) const TERMS: &str = "a condition has integers, integer parameters and their fields, exported constants, \
    `buffer.len()`, `threads`, `grid.x`, `block.x`, `shared_bytes`, `+ - * / %`, `.min()`, `.max()`, `.div_ceil()`, comparisons \
    and `&& || !`";

pub(crate) struct Condition {
    /// As the user wrote it.
    pub(crate) text: String,
    pub(crate) expr: Expr,
}

/// The type of an expression.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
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

/// Parses one condition, and type-checks it for each of the `scopes`. `label` is the span for the error if
/// `tokens` is empty.
pub(super) fn read<'a>(
    tokens: &[TokenTree],
    label: Span,
    scopes: impl Iterator<Item = Scope<'a>>,
) -> Result<Vec<Condition>, Report> {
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
    let text = one_line(tokens);
    scopes
        .map(|scope| {
            Ok(Condition { text: text.clone(), expr: scope.expect(&expression, Kind::Bool)? })
        })
        .collect()
}

pub(super) fn unsupported(span: Span) -> Report {
    Report::new(span, format!("this cannot stand in a condition\nnote: {TERMS}"))
}

impl Scope<'_> {
    pub(super) fn expect(&self, expression: &syn::Expr, wanted: Kind) -> Result<Expr, Report> {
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
        Ok(Expr::binary(op, left, right))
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
            syn::Expr::Field(_) | syn::Expr::Index(_) => (self.member(expression)?, Number),
            syn::Expr::Path(path) if path.qself.is_none() => self.name(&path.path)?,
            syn::Expr::Cast(cast) => {
                let text = "a condition needs no cast: its arithmetic is exact\nhelp: remove it";
                return Err(Report::new(cast.as_token.span(), text));
            }
            other => return Err(unsupported(other.span())),
        })
    }
}

//! Checks one condition, and turns it into the tree that the runtime evaluates.

use cuda_build::__private::{Kernel, Report, Type, closest, one_line};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::quote;
use syn::spanned::Spanned;
use syn::{BinOp, Expr};

/// The most tokens in one condition, which bounds the recursion here and at run time.
const MAX_TOKENS: usize = 500;

const TERMS: &str = "a condition has integers, integer parameters, `buffer.len()`, `threads`, \
    `grid.x`, `block.x`, `shared_bytes`, `+ - * / %`, `.min()`, `.max()`, `.div_ceil()`, comparisons \
    and `&& || !`";

pub(crate) struct Condition {
    /// As the user wrote it.
    pub(crate) text: String,
    /// An `Expr` of the runtime, in terms of the names `Expr` and `Op`.
    pub(crate) tree: TokenStream,
    /// The parameters whose `.len()` it uses.
    pub(crate) lengths: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Number,
    Truth,
}

/// Whether `ty` is signed, if it is an integer.
pub(crate) fn integer_signedness(ty: &Type) -> Option<bool> {
    match ty {
        Type::Primitive(name) if name.starts_with(['i', 'u']) => Some(name.starts_with('i')),
        Type::Long { signed, .. } => Some(*signed),
        _ => None,
    }
}

fn size(tokens: impl IntoIterator<Item = TokenTree>) -> usize {
    let (mut pending, mut count) = (tokens.into_iter().collect::<Vec<_>>(), 0);
    while let Some(token) = pending.pop() {
        count += 1;
        if let TokenTree::Group(group) = token {
            pending.extend(group.stream());
        }
    }
    count
}

/// `label` is where to report a condition that has no tokens.
pub(super) fn read(
    tokens: &[TokenTree],
    label: Span,
    kernel: &Kernel,
) -> Result<Condition, Report> {
    let first = tokens.first().map_or(label, TokenTree::span);
    if size(tokens.to_vec()) > MAX_TOKENS {
        return Err(Report::new(
            first,
            format!("a condition has at most {MAX_TOKENS} tokens\nhelp: split it"),
        ));
    }
    let expression: Expr = syn::parse2(tokens.iter().cloned().collect()).map_err(|error| {
        let span = if error.to_string().contains("end of input") {
            tokens.last().map_or(label, TokenTree::span)
        } else {
            error.span()
        };
        Report::new(span, format!("this condition is malformed: {error}\nnote: {TERMS}"))
    })?;
    let mut checker = Checker { kernel, lengths: Vec::new() };
    let tree = checker.expect(&expression, Sort::Truth)?;
    Ok(Condition { text: one_line(tokens), tree, lengths: checker.lengths })
}

struct Checker<'a> {
    kernel: &'a Kernel,
    lengths: Vec<usize>,
}

fn unsupported(span: Span) -> Report {
    Report::new(span, format!("this cannot stand in a condition\nnote: {TERMS}"))
}

/// Beside `float *grid` or `int block`, `grid.x` and `block.x` can only be the launch's.
fn may_have_fields(ty: &Type) -> bool {
    match ty {
        Type::Pointer { to: inner, .. } | Type::Array(inner, _) => may_have_fields(inner),
        Type::Provided { .. } | Type::Defined(_) => true,
        Type::Void | Type::Primitive(_) | Type::Long { .. } => false,
    }
}

fn name_of(expression: &Expr) -> Option<&Ident> {
    match expression {
        Expr::Path(path) => path.path.get_ident(),
        Expr::Group(group) => name_of(&group.expr),
        _ => None,
    }
}

impl Checker<'_> {
    fn expect(&mut self, expression: &Expr, wanted: Sort) -> Result<TokenStream, Report> {
        let (tree, sort) = self.check(expression)?;
        let text = match (sort, wanted) {
            (Sort::Number, Sort::Truth) => {
                "this is a number, where a comparison is needed\nhelp: compare it, as in `x.len() >= n`"
            }
            (Sort::Truth, Sort::Number) => {
                "this is a comparison, where a number is needed\nhelp: join comparisons with `&&`"
            }
            _ => return Ok(tree),
        };
        Err(Report::new(expression.span(), text))
    }

    fn binary(
        &mut self,
        op: &str,
        left: &Expr,
        right: &Expr,
        operands: Sort,
    ) -> Result<TokenStream, Report> {
        let op = Ident::new(op, Span::call_site());
        let (left, right) = (self.expect(left, operands)?, self.expect(right, operands)?);
        Ok(quote!(Expr::Binary(Op::#op, &#left, &#right)))
    }

    fn check(&mut self, expression: &Expr) -> Result<(TokenStream, Sort), Report> {
        use Sort::{Number, Truth};
        Ok(match expression {
            Expr::Paren(inner) => self.check(&inner.expr)?,
            Expr::Group(inner) => self.check(&inner.expr)?,
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. })
                if !literal.suffix().starts_with('f') =>
            {
                let value: i128 = literal
                    .base10_parse()
                    .map_err(|_| Report::new(literal.span(), "this number is too large"))?;
                (quote!(Expr::Int(#value)), Number)
            }
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Not(_), expr, .. }) => {
                let operand = self.expect(expr, Truth)?;
                (quote!(Expr::Not(&#operand)), Truth)
            }
            Expr::Binary(binary) => {
                let (op, operands, result) = match binary.op {
                    BinOp::Add(_) => ("Add", Number, Number),
                    BinOp::Sub(_) => ("Sub", Number, Number),
                    BinOp::Mul(_) => ("Mul", Number, Number),
                    BinOp::Div(_) => ("Div", Number, Number),
                    BinOp::Rem(_) => ("Rem", Number, Number),
                    BinOp::Eq(_) => ("Eq", Number, Truth),
                    BinOp::Ne(_) => ("Ne", Number, Truth),
                    BinOp::Lt(_) => ("Lt", Number, Truth),
                    BinOp::Le(_) => ("Le", Number, Truth),
                    BinOp::Gt(_) => ("Gt", Number, Truth),
                    BinOp::Ge(_) => ("Ge", Number, Truth),
                    BinOp::And(_) => ("And", Truth, Truth),
                    BinOp::Or(_) => ("Or", Truth, Truth),
                    _ => return Err(unsupported(binary.op.span())),
                };
                (self.binary(op, &binary.left, &binary.right, operands)?, result)
            }
            Expr::MethodCall(call) => {
                let op = match (call.method.to_string().as_str(), call.args.len()) {
                    ("len", 0) => return Ok((self.length(&call.receiver)?, Number)),
                    ("min", 1) => "Min",
                    ("max", 1) => "Max",
                    ("div_ceil", 1) => "DivCeil",
                    _ => return Err(unsupported(call.method.span())),
                };
                (self.binary(op, &call.receiver, &call.args[0], Number)?, Number)
            }
            Expr::Field(field) => {
                let axis = ["x", "y", "z"]
                    .iter()
                    .position(|axis| matches!(&field.member, syn::Member::Named(it) if it == axis));
                if let Some(base) =
                    name_of(&field.base).filter(|it| *it == "grid" || *it == "block")
                {
                    self.refuse_ambiguity(base, may_have_fields)?;
                }
                match (name_of(&field.base), axis) {
                    (Some(base), Some(axis)) if base == "grid" => {
                        (quote!(Expr::Grid(#axis)), Number)
                    }
                    (Some(base), Some(axis)) if base == "block" => {
                        (quote!(Expr::Block(#axis)), Number)
                    }
                    (Some(base), None) if base == "grid" || base == "block" => {
                        return Err(unsupported(field.member.span()));
                    }
                    _ => return Err(unsupported(field.base.span())),
                }
            }
            Expr::Cast(cast) => {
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

    /// For a word that stands for a part of the launch. To guess wrong would make a trusted kernel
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

    fn number(&self, name: &Ident) -> Result<TokenStream, Report> {
        let built_in = match name.to_string().as_str() {
            "threads" => Some(quote!(Expr::Threads)),
            "shared_bytes" => Some(quote!(Expr::SharedBytes)),
            _ => None,
        };
        if let Some(built_in) = built_in {
            return self.refuse_ambiguity(name, |_| true).map(|()| built_in);
        }
        let index = self.parameter(name)?;
        let param = &self.kernel.params[index];
        let text = match (&param.ty, integer_signedness(&param.ty)) {
            (_, Some(_)) => return Ok(quote!(Expr::Param(#index))),
            (Type::Pointer { .. }, _) => {
                format!("`{name}` is a buffer, not a number\nhelp: write `{name}.len()`")
            }
            _ => format!("`{}` is not an integer, so a condition cannot use it", param.declaration),
        };
        Err(Report::new(name.span(), text))
    }

    fn length(&mut self, receiver: &Expr) -> Result<TokenStream, Report> {
        let name = name_of(receiver).ok_or_else(|| unsupported(receiver.span()))?;
        let index = self.parameter(name)?;
        let param = &self.kernel.params[index];
        if !matches!(param.ty, Type::Pointer { .. }) {
            let text = format!("`{}` is not a pointer, so it has no `.len()`", param.declaration);
            return Err(Report::new(name.span(), text));
        }
        self.lengths.push(index);
        Ok(quote!(Expr::Len(#index)))
    }
}

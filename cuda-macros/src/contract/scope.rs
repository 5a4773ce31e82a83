//! Finds what a name in a condition stands for: a parameter, a part of one, a constant, or a size of
//! the launch.

use cuda_build::__private::{
    Builtin, Interface, Item, Kernel, Report, Role, Scalar, Shape, Type, Unit, closest, one_line,
};
use proc_macro2::{Ident, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::condition::{Kind, TERMS, unsupported};
use super::expr::{Expr, Op};

const LANES: [&str; 4] = ["x", "y", "z", "w"];

/// The names that the conditions of one kernel can use.
pub(super) struct Scope<'a> {
    pub(super) unit: &'a Unit,
    pub(super) interface: &'a Interface,
    pub(super) kernel: &'a Kernel,
    /// For an instance of a generic, the fields of its `Variant`, and their values.
    pub(super) variant: (&'a [(String, Type)], &'a [i128]),
    /// Gives the advice for a constant that is not exported.
    pub(super) advice: &'a dyn Fn(&str) -> Option<String>,
}

/// A parameter, or a part of one.
struct Part {
    param: usize,
    offset: Expr,
    ty: Type,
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

fn text_of(expression: &syn::Expr) -> String {
    let text = one_line(&expression.to_token_stream().into_iter().collect::<Vec<TokenTree>>());
    // syn has made the brackets anew, without their positions.
    ["[ ", " ]", "( ", " )"].iter().fold(text, |text, spaced| text.replace(spaced, spaced.trim()))
}

impl Scope<'_> {
    fn has_parameter(&self, name: &str) -> bool {
        self.kernel.params.iter().any(|it| it.name == name)
    }

    fn parameter(&self, name: &Ident) -> Result<usize, Report> {
        let (text, params) = (name.unraw().to_string(), &self.kernel.params);
        let mut found = (0..params.len()).filter(|&index| params[index].name == text);
        let kernel = self.kernel.item.path();
        let text = match (found.next(), found.next()) {
            (Some(index), None) => return Ok(index),
            (Some(_), Some(_)) => format!(
                "`{text}` is a pack of several parameters of `{kernel}`, which a condition cannot name"
            ),
            _ => format!("`{kernel}` has no parameter `{text}`\n{}", self.help_for(&text)),
        };
        Err(Report::new(name.span(), text))
    }

    fn help_for(&self, unknown: &str) -> String {
        let params = self.kernel.params.iter().map(|it| &it.name);
        let constants = self.interface.exports.iter().filter(|it| it.value.is_some());
        let names = params
            .chain(self.variant.0.iter().map(|it| &it.0))
            .chain(constants.map(|it| &it.spelling));
        let meant = closest(unknown, names.map(String::as_str).chain(["threads", "shared_bytes"]));
        (self.advice)(unknown)
            .or_else(|| Some(format!("help: did you mean `{}`?", meant?)))
            .unwrap_or_else(|| format!("note: {TERMS}"))
    }

    /// What `path` may mean where the kernel is declared, from the innermost namespace outwards.
    fn qualified(&self, path: &str) -> impl Iterator<Item = String> {
        let Item { scope, place, .. } = &self.kernel.item;
        let scope =
            if scope.is_empty() { self.unit.namespaces_around(place) } else { scope.clone() };
        (0..=scope.len())
            .rev()
            .map(move |depth| [&scope[..depth], &[path.to_owned()]].concat().join("::"))
    }

    /// The type of a variant's field or an exported constant, and its value if it is an integer.
    fn constant(&self, path: &str) -> Option<(&Type, Option<i128>)> {
        let (fields, values) = self.variant;
        let field = fields.iter().zip(values).find(|((name, _), _)| name == path);
        field.map(|((_, ty), value)| (ty, Some(*value))).or_else(|| {
            let export = self.qualified(path).find_map(|path| {
                self.interface
                    .exports
                    .iter()
                    .find(|it| it.spelling == path || it.item.path() == path)
            })?;
            Some((&export.ty, self.interface.integer(export)))
        })
    }

    /// The value of `Op::Add`, for an enum that Rust has.
    fn enumerator(&self, path: &str) -> Option<i128> {
        let (owner, name) = path.rsplit_once("::")?;
        let definition = self
            .qualified(owner)
            .find_map(|path| self.interface.definitions.iter().find(|it| it.item.path() == path))?;
        let Shape::Enum { repr, values } = &definition.shape else { return None };
        Some(repr.value_of(values.iter().find(|it| it.0 == name)?.1))
    }

    /// Refuses a built-in `name`, such as `threads` or `grid`, if a parameter has that name too and
    /// a type for which `fits` holds. A wrong guess between the two would make a trusted kernel
    /// unsound.
    fn refuse_ambiguity(&self, name: &Ident, fits: fn(&Type) -> bool) -> Result<(), Report> {
        let what = if self.kernel.params.iter().any(|it| *name == it.name && fits(&it.ty)) {
            "parameter"
        } else if self.constant(&name.to_string()).is_some_and(|it| fits(it.0)) {
            "constant"
        } else {
            return Ok(());
        };
        let text = format!(
            "`{name}` could be the {what} or the launch's own `{name}`\nhelp: rename the {what}"
        );
        Err(Report::new(name.span(), text))
    }

    /// A name by itself. As in C++, a parameter hides a constant.
    pub(super) fn name(&self, path: &syn::Path) -> Result<(Expr, Kind), Report> {
        let parts: Vec<String> =
            path.segments.iter().map(|it| it.ident.unraw().to_string()).collect();
        let text = parts.join("::");
        if path.segments.iter().any(|it| !it.arguments.is_none()) {
            return Err(unsupported(path.span()));
        }
        let built_in = match &*text {
            "threads" => Some(Expr::Threads),
            "shared_bytes" => Some(Expr::SharedBytes),
            _ => None,
        };
        let error = |text: String| Err(Report::new(path.span(), text));
        let constant = self.constant(&text).filter(|_| !self.has_parameter(&text));
        let is_hidden = || {
            self.variant.0.iter().all(|it| it.0 != text)
                && self.unit.template_parameter(&self.kernel.item.place, &text).is_some()
        };
        match (path.get_ident(), built_in, constant) {
            (Some(name), Some(built_in), _) => {
                self.refuse_ambiguity(name, |_| true).map(|()| (built_in, Kind::Number))
            }
            (.., Some(_)) if is_hidden() => error(format!(
                "`{text}` could be the exported constant, or the template's parameter of that name\n\
                 help: write the number, or make it a list in `generic`, as in `{text}: [16]`"
            )),
            (.., Some((ty, Some(value)))) => {
                let kind =
                    if *ty == Type::Scalar(Scalar::Bool) { Kind::Bool } else { Kind::Number };
                Ok((Expr::Named(text, value), kind))
            }
            (.., Some(_)) => {
                error(format!("`{text}` is not an integer, so a condition cannot use it"))
            }
            (Some(name), ..) => Ok((self.number(name)?, Kind::Number)),
            (None, ..) => match self.enumerator(&text) {
                Some(value) => Ok((Expr::Named(text, value), Kind::Number)),
                None => error(format!("this call exports no `{text}`\n{}", self.help_for(&text))),
            },
        }
    }

    fn number(&self, name: &Ident) -> Result<Expr, Report> {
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

    pub(super) fn length(&self, receiver: &syn::Expr) -> Result<Expr, Report> {
        let Some(name) = name_of(receiver) else {
            return match self.part(receiver)?.ty {
                Type::Array(_, length) => Ok(Expr::Int(length.into())),
                _ => Err(unsupported(receiver.span())),
            };
        };
        let index = self.parameter(name)?;
        let param = &self.kernel.params[index];
        if !matches!(param.ty, Type::Pointer { .. }) {
            let text = format!("`{}` is not a pointer, so it has no `.len()`", param.declaration);
            return Err(Report::new(name.span(), text));
        }
        Ok(Expr::Len(index))
    }

    /// `a.b` or `a[i]`: a size of the launch, or an integer inside a parameter.
    pub(super) fn member(&self, expression: &syn::Expr) -> Result<Expr, Report> {
        if let syn::Expr::Field(field) = expression
            && let Some(base) = name_of(&field.base).filter(|it| *it == "grid" || *it == "block")
        {
            let is_named = |axis| matches!(&field.member, syn::Member::Named(it) if it == axis);
            let is_struct =
                self.kernel.params.iter().any(|it| *base == it.name && may_have_fields(&it.ty));
            match LANES[..3].iter().position(is_named) {
                Some(axis) => {
                    self.refuse_ambiguity(base, may_have_fields)?;
                    return Ok(if base == "grid" { Expr::Grid(axis) } else { Expr::Block(axis) });
                }
                None if !is_struct => return Err(unsupported(field.member.span())),
                None => {}
            }
        }
        let (Part { param, offset, ty }, text) = (self.part(expression)?, text_of(expression));
        match ty {
            Type::Scalar(scalar) | Type::Long(scalar) if scalar.signedness().is_some() => {
                Ok(Expr::Member { text, param, offset: Box::new(offset), scalar })
            }
            _ => {
                let at = if let syn::Expr::Field(it) = expression {
                    it.member.span()
                } else {
                    expression.span()
                };
                Err(Report::new(
                    at,
                    format!("`{text}` is not an integer, so a condition cannot use it"),
                ))
            }
        }
    }

    fn part(&self, expression: &syn::Expr) -> Result<Part, Report> {
        let (base, span) = match expression {
            syn::Expr::Paren(inner) => return self.part(&inner.expr),
            syn::Expr::Group(inner) => return self.part(&inner.expr),
            syn::Expr::Field(field) => (&*field.base, field.member.span()),
            syn::Expr::Index(index) => (&*index.expr, index.index.span()),
            other => {
                let param =
                    self.parameter(name_of(other).ok_or_else(|| unsupported(other.span()))?)?;
                return Ok(Part {
                    param,
                    offset: Expr::Int(0),
                    ty: self.kernel.params[param].ty.clone(),
                });
            }
        };
        let (whole, owner) = (self.part(base)?, text_of(base));
        let error = |text: String| Err(Report::new(span, text));
        let (step, ty) = match (expression, &whole.ty) {
            (_, Type::Pointer { .. }) => {
                let text = format!(
                    "`{owner}` points to device memory, which a condition cannot read\n\
                     help: pass the value as a parameter of its own"
                );
                return Err(Report::new(base.span(), text));
            }
            (syn::Expr::Index(index), &Type::Array(ref element, length)) => {
                let size = i128::from(self.interface.size_of(element));
                let step = match self.expect(&index.index, Kind::Number)? {
                    Expr::Int(at) if at >= length.into() => {
                        return error(format!("`{owner}` has only {length} elements"));
                    }
                    Expr::Int(at) => Expr::Int(at * size),
                    at => {
                        let at = Expr::binary(Op::Index, at, Expr::Int(length.into()));
                        Expr::binary(Op::Mul, at, Expr::Int(size))
                    }
                };
                (step, (**element).clone())
            }
            (syn::Expr::Field(field), ty) => {
                let (name, fields) =
                    (field.member.to_token_stream().to_string().replace("r#", ""), self.fields(ty));
                if fields.iter().filter(|it| it.0 == name).count() > 1 {
                    return error(format!(
                        "`{owner}` and its base classes have several fields `{name}`\nhelp: rename one"
                    ));
                }
                let Some((_, offset, ty)) = fields.iter().find(|it| it.0 == name) else {
                    let names: Vec<&str> = fields.iter().map(|it| it.0).collect();
                    let help = match closest(&name, names.iter().copied()) {
                        Some(meant) => format!("\nhelp: did you mean `{meant}`?"),
                        None if names.is_empty() => String::new(),
                        None => format!("\nhelp: a condition can reach `{}`", names.join("`, `")),
                    };
                    return error(format!("`{owner}` has no field `{name}`{help}"));
                };
                (Expr::Int((*offset).into()), ty.clone())
            }
            _ => return error(format!("`{owner}` is not an array")),
        };
        let offset = match (whole.offset, step) {
            (Expr::Int(start), Expr::Int(step)) => Expr::Int(start + step),
            (start, step) => Expr::binary(Op::Add, start, step),
        };
        Ok(Part { param: whole.param, offset, ty })
    }

    /// The name, the offset and the type of each member of `ty` that Rust has as a field.
    fn fields(&self, ty: &Type) -> Vec<(&str, u64, Type)> {
        let (scalar, lanes) = match ty {
            Type::Vector(vector) => (vector.scalar(), vector.lanes),
            Type::Builtin(Builtin::Dim3) => (Scalar::U32, 3),
            Type::Defined(index) => {
                let Shape::Struct { fields, .. } = &self.interface.definitions[*index].shape else {
                    return Vec::new();
                };
                let members = fields.iter().filter(|it| matches!(it.role, Role::Member(_)));
                return members.map(|it| (&*it.name, it.offset, it.ty.clone())).collect();
            }
            _ => return Vec::new(),
        };
        LANES
            .into_iter()
            .zip(0..lanes)
            .map(|(name, at)| (name, at * scalar.size(), Type::Scalar(scalar)))
            .collect()
    }
}

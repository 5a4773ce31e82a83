//! Describes the kernel of `map`, `reduce`, `scan` or `filter` in the terms of the user's functions.
//!
//! The kernel's own parameters have lost their names and their typedefs, so those come from the functions.

use cuda_ptx::__private::KernelOutline;
use gimli::constants as dw;

use super::dwarf::{Dwarf, Entry, Id};
use super::types::Converter;
use crate::module::{Operand, Operation, Param, Scalar, Tiling, Type};
use crate::request::{OperationKind, Stage};

/// An operation's functions in the debug information, outermost first.
pub(super) struct FoundOperation {
    pub(super) kind: OperationKind,
    pub(super) functions: Vec<FoundFunction>,
}

pub(super) struct FoundFunction {
    pub(super) stage: Stage,
    /// `None` if the source does not define it.
    pub(super) id: Option<Id>,
    /// C++ that names it.
    pub(super) expression: String,
}

fn parameters(dwarf: &Dwarf, function: Id) -> impl Iterator<Item = &Entry> {
    dwarf.children(function, dw::DW_TAG_formal_parameter)
}

/// What a function returns, without a reference.
pub(super) fn result_of(dwarf: &Dwarf, function: Id) -> Id {
    dwarf.referent(dwarf[function].ty).unwrap_or(dwarf[function].ty)
}

/// The first three template arguments in `_ZN9__ck_each6kernelILi128ELi4096ELi4E...`.
fn tiling(symbol: &str) -> Option<Tiling> {
    let mut numbers = symbol.split("Li").skip(1).map(|it| it.split('E').next()?.parse().ok());
    let (threads, tile, partial_bytes) = (numbers.next()??, numbers.next()??, numbers.next()??);
    Some(Tiling { threads, tile, partial_bytes })
}

fn param(name: &str, declaration: &str, ty: Type) -> Param {
    let written = matches!(ty, Type::Pointer { is_const: false, .. });
    Param { name: name.into(), declaration: declaration.into(), ty, written, is_reference: false }
}

fn pointer(to: Type, is_const: bool) -> Type {
    Type::Pointer { to: Box::new(to), is_const }
}

impl FoundOperation {
    /// The CUDA declarations of the functions, one to a line.
    pub(super) fn declaration(&self, dwarf: &Dwarf) -> String {
        let declare = |function: &FoundFunction| {
            let id = function.id?;
            let list: Vec<String> =
                parameters(dwarf, id).map(|it| dwarf.declare(it.ty, &it.name)).collect();
            let head = format!("{}({})", function.expression, list.join(", "));
            Some(format!("__device__ {}", dwarf.declare(dwarf[id].ty, &head)))
        };
        self.functions.iter().filter_map(declare).collect::<Vec<_>>().join("\n")
    }

    /// The operation and the parameters of its kernel `entry`. An `Err` says why it cannot be bound.
    pub(super) fn bind(
        &self,
        dwarf: &Dwarf,
        entry: &KernelOutline,
        converter: &mut Converter<'_>,
    ) -> Result<(Operation, Vec<Param>), String> {
        if let Some(foreign) = self.functions.iter().find(|it| it.id.is_none()) {
            return Err(format!("the source does not define `{}`", foreign.expression));
        }
        let function = |stage| self.functions.iter().find(|it| it.stage == stage)?.id;
        let outermost = self.functions[0].id.unwrap_or_default();
        // Each operand's name and its type as it is declared.
        let declared: Vec<(&str, Id)> = match function(Stage::Each) {
            Some(each) => parameters(dwarf, each).map(|it| (&*it.name, it.ty)).collect(),
            None => parameters(dwarf, outermost).take(1).map(|it| ("input", it.ty)).collect(),
        };

        let unused = || param("", "", Type::Scalar(Scalar::U8));
        let (mut operands, mut params, mut fills) = (Vec::new(), Vec::new(), Vec::new());
        // The size of each value that is passed, with 8 for a pointer.
        let mut fill_sizes = Vec::new();
        for &(name, id) in &declared {
            let (declaration, value) = (dwarf.declare(id, name), dwarf.referent(id).unwrap_or(id));
            let ty = converter
                .convert(value, name)
                .map_err(|why| format!("`{declaration}` is {why}"))?;
            let (operand, ty, fill) = match ty {
                Type::Pointer { .. } => (Operand::Lookup, ty, None),
                _ if value != id && !dwarf.is_const(value) => {
                    (Operand::Written, pointer(ty, false), None)
                }
                _ => (Operand::Read, pointer(ty.clone(), true), Some(ty)),
            };
            operands.push(operand);
            params.push(param(name, &declaration, ty));
            fill_sizes.push(if fill.is_some() { dwarf.size_of(value) } else { 1 });
            fills.push(fill.map_or_else(unused, |ty| param("", &declaration, ty)));
        }

        let mut typed = |id: Id, name: &str| {
            let declaration = dwarf.declare(id, name);
            let ty = converter.convert(id, name).map_err(|why| format!("`{declaration}` is {why}"));
            ty.map(|ty| param(name, &declaration, ty))
        };
        let result = match (self.kind, declared.first()) {
            (OperationKind::Filter, Some(&(_, id))) => dwarf.referent(id).unwrap_or(id),
            _ => result_of(dwarf, outermost),
        };
        let has_result = dwarf.size_of(result) > 0;
        let result = if has_result { typed(result, "result")? } else { unused() };
        let result = param(&result.name, &result.declaration, pointer(result.ty, false));
        let initial = function(Stage::Operator).filter(|_| self.kind == OperationKind::Reduce);
        let initial = initial.map(|it| result_of(dwarf, it));
        let initial_size = initial.map_or(1, |it| dwarf.size_of(it));
        let initial = initial.map_or_else(|| Ok(unused()), |it| typed(it, "initial"))?;

        let sizes =
            params.iter().map(|_| 8).chain(fill_sizes).chain([8, initial_size, 8, 8, 8, 4, 4]);
        let tiling =
            tiling(&entry.name).filter(|_| sizes.eq(entry.params.iter().map(|it| it.size)));
        let tiling = tiling.ok_or("its PTX has other parameters than its functions")?;
        let [word, half] = [Scalar::U64, Scalar::U32].map(Type::Scalar);
        params.extend(fills.into_iter().chain([
            result,
            initial,
            param("kept", "size_t kept", pointer(Type::Scalar(Scalar::Usize), false)),
            param("scratch", "", pointer(word.clone(), false)),
            param("", "", word),
            param("", "", half.clone()),
            param("", "", half),
        ]));
        Ok((Operation { kind: self.kind, operands, has_result, tiling }, params))
    }
}

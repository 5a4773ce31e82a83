//! Describes the kernel of `map`, `reduce`, `scan` or `filter` in the terms of the user's functions.
//!
//! The kernel's own parameters have lost their names and their typedefs, so those come from the functions.

use cuda_ptx::__private::KernelOutline;
use gimli::constants as dw;

use super::dwarf::{Dwarf, Entry, Id};
use super::types::Converter;
use crate::diagnostic::{Diagnostic, Setting};
use crate::module::{Interface, Item, Operand, Operation, Param, Scalar, Tiling, Type};
use crate::request::{Callee, OperationKind, OperationRequest, Request, Stage};

pub(super) const ANOTHER_NAME: &str = "give this launcher another name, as in `name = ...`";

/// An operation's functions in the debug information, outermost first.
pub(super) struct FoundOperation {
    pub(super) kind: OperationKind,
    /// Its entry.
    pub(super) setting: Setting,
    pub(super) functions: Vec<FoundFunction>,
}

pub(super) struct FoundFunction {
    pub(super) stage: Stage,
    pub(super) id: Id,
    /// C++ that names it.
    pub(super) expression: String,
    /// The name and the type of each, as the source declares them.
    pub(super) parameters: Vec<(String, Id)>,
    returned: Id,
}

impl FoundFunction {
    /// The function `id`, which `kernel` calls as `callee`.
    ///
    /// DWARF shows a function as it is called. A type with a copy constructor, such as `half2`, is then
    /// passed as a pointer, and returned through a further pointer in front of the others.
    pub(super) fn new(dwarf: &Dwarf, id: Id, callee: &Callee, kernel: Id) -> FoundFunction {
        let parameters = |id| Vec::from_iter(dwarf.children(id, dw::DW_TAG_formal_parameter));
        let (shown, of_kernel) = (parameters(id), parameters(kernel));
        let arity = match callee.stage {
            Stage::Each => of_kernel.len().saturating_sub(Operation::OWN_PARAMETERS) / 2,
            Stage::Operator => 2,
            Stage::Finish => 1,
        };
        let (hidden, own) = shown.split_at(shown.len().saturating_sub(arity));
        let tag = |id| dwarf[dwarf.underlying(id)].tag();
        let pointee = |id| dwarf[dwarf.underlying(id)].ty;
        let declared = |(index, it): (usize, &&Entry)| {
            // The value that stands in for a real pointer is a `char`.
            let is_value = callee.stage != Stage::Each
                || tag(of_kernel[arity + index].ty) != dw::DW_TAG_base_type;
            let is_indirect = is_value && tag(it.ty) == dw::DW_TAG_pointer_type;
            (it.name.clone(), if is_indirect { pointee(it.ty) } else { it.ty })
        };
        FoundFunction {
            stage: callee.stage,
            id,
            expression: callee.expression.clone(),
            parameters: own.iter().enumerate().map(declared).collect(),
            returned: hidden.first().map_or(dwarf[id].ty, |it| pointee(it.ty)),
        }
    }

    /// What it returns, without a reference.
    pub(super) fn result(&self, dwarf: &Dwarf) -> Id {
        dwarf.referent(self.returned).unwrap_or(self.returned)
    }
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
            let list: Vec<String> =
                function.parameters.iter().map(|(name, id)| dwarf.declare(*id, name)).collect();
            let head = format!("{}({})", function.expression, list.join(", "));
            format!("__device__ {}", dwarf.declare(function.returned, &head))
        };
        self.functions.iter().map(declare).collect::<Vec<_>>().join("\n")
    }

    /// The operation and the parameters of its kernel `entry`. An `Err` says why it cannot be bound.
    pub(super) fn bind(
        &self,
        dwarf: &Dwarf,
        entry: &KernelOutline,
        converter: &mut Converter<'_>,
    ) -> Result<(Operation, Vec<Param>), String> {
        let function = |stage| self.functions.iter().find(|it| it.stage == stage);
        let outermost = &self.functions[0];
        // Each operand's name and its type as it is declared.
        let declared: Vec<(&str, Id)> = match function(Stage::Each) {
            Some(each) => each.parameters.iter().map(|(name, id)| (&**name, *id)).collect(),
            None => outermost.parameters.iter().take(1).map(|it| ("input", it.1)).collect(),
        };

        let unused = || param("", "", Type::Scalar(Scalar::U8));
        let (mut operands, mut params, mut fills) = (Vec::new(), Vec::new(), Vec::new());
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
            _ => outermost.result(dwarf),
        };
        let has_result = dwarf.size_of(result) > 0;
        let result = if has_result { typed(result, "result")? } else { unused() };
        let result = param(&result.name, &result.declaration, pointer(result.ty, false));
        let initial = function(Stage::Operator).filter(|_| self.kind == OperationKind::Reduce);
        let initial = initial.map(|it| it.result(dwarf));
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

/// An error for each operation whose launcher or module would take the Rust name of a type, a variable or a
/// constant.
pub(super) fn clashes(request: &Request, interface: &Interface) -> Vec<Diagnostic> {
    let Interface { definitions, globals, exports, .. } = interface;
    let items = (definitions.iter().map(|it| &it.item))
        .chain(globals.iter().map(|it| &it.item))
        .chain(exports.iter().map(|it| &it.item));
    let clash = |(index, OperationRequest { path, .. }): (usize, &OperationRequest)| {
        let taken = items.clone().map(Item::path).find(|it| {
            path.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
        })?;
        let message =
            format!("the launcher `{path}` would take the name of the source's `{taken}`");
        Some(Diagnostic::new(Setting::Operation(index), message).help(ANOTHER_NAME))
    };
    request.operations.iter().enumerate().filter_map(clash).collect()
}

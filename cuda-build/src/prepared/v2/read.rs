//! From a body of format 2 to the model. Each function gives `None` for what no release writes.

use super::stored;
use crate::arch::Arch;
use crate::diagnostic::Place;
use crate::module::*;
use crate::prepared::entry::{Entry, LineTable, all};
use crate::request::OperationKind;

/// The entry in `body`, unless that is damaged.
pub(in crate::prepared) fn read(body: &[u8]) -> Option<Entry> {
    let line_end = body.iter().position(|&byte| byte == b'\n')?;
    let head: stored::Head = serde_json::from_slice(&body[..line_end]).ok()?;
    let mut code = &body[line_end + 1..];
    let images = all(head.images, |image| {
        Some(Image {
            arch: Arch::parse(&image.arch)?,
            prints: image.prints,
            checks: image.checks.map(checks),
            cubin: code.split_off(..image.cubin_bytes)?.to_vec(),
            ptx: str::from_utf8(code.split_off(..image.ptx_bytes)?).ok()?.to_owned(),
        })
    })?;
    let interface = Interface {
        kernels: all(head.kernels, kernel)?,
        globals: all(head.globals, global)?,
        exports: all(head.exports, export)?,
        sets: all(head.sets, set)?,
        generics: all(head.generics, generic)?,
        definitions: all(head.definitions, definition)?,
        instance_definitions: head.instance_definitions,
        device_variables: head.device_variables,
    };
    let compiler = CompilerId::parse(&head.compiler)?;
    Some(Entry {
        computed: head.computed,
        digest: blake3::Hash::from_hex(head.digest).ok()?.into(),
        files: head.files.into_iter().map(|(label, lines)| LineTable { label, lines }).collect(),
        module: Module { compiler, images, interface, warnings: Vec::new() },
    })
}

fn checks(stored::Checks { sites, lines, variables, summaries }: stored::Checks) -> Checks {
    let summary = |summary| {
        let stored::CheckSummary { symbol, accesses, checks, checks_in_loops, lines_in_loops } =
            summary;
        (symbol, CheckSummary { accesses, checks, checks_in_loops, lines_in_loops })
    };
    Checks { sites, lines, variables, summaries: summaries.into_iter().map(summary).collect() }
}

fn item(stored::Item { scope, name, place }: stored::Item) -> Item {
    Item::new(
        scope,
        name,
        place.map_or(Place::Call, |(file, at)| Place::Text { file, range: at..at }),
    )
}

fn kernel(stored: stored::Kernel) -> Option<Kernel> {
    let param = |stored::Param { name, declaration, ty: it, written, is_reference }| {
        Some(Param { name, declaration, ty: ty(it)?, written, is_reference })
    };
    let facts = |stored::KernelCode { arch, launch_bounds, is_straight_line }| {
        Some(KernelCode { arch: Arch::parse(&arch)?, launch_bounds, is_straight_line })
    };
    Some(Kernel {
        item: item(stored.item),
        naming: match stored.naming {
            stored::Naming::Own => Naming::Own,
            stored::Naming::Generic(arguments) => Naming::Generic { arguments },
            stored::Naming::Source(template) => Naming::Source { template },
        },
        symbol: stored.symbol,
        declaration: stored.declaration,
        params: all(stored.params, param)?,
        code: all(stored.code, facts)?,
        may_use: stored.may_use.into_iter().collect(),
        may_write: stored.may_write.into_iter().collect(),
        is_checked: stored.is_checked,
        operation: stored.operation.map_or(Some(None), |it| operation(it).map(Some))?,
    })
    .filter(|it| {
        it.operation.as_ref().is_none_or(|operation| it.is_checked && operation.fits(&it.params))
    })
}

fn operation(stored: stored::Operation) -> Option<Operation> {
    let stored::Operation { kind, operands, has_result, threads, tile, partial_bytes } = stored;
    let operand = |operand| match operand {
        stored::Operand::Read => Operand::Read,
        stored::Operand::Written => Operand::Written,
        stored::Operand::Lookup => Operand::Lookup,
    };
    Some(Operation {
        kind: OperationKind::ALL.into_iter().find(|it| it.name() == kind)?,
        operands: operands.into_iter().map(operand).collect(),
        has_result,
        tiling: Tiling { threads, tile, partial_bytes },
    })
}

fn global(stored: stored::Global) -> Option<Global> {
    let stored::Global { symbol, declaration, is_const, .. } = stored;
    Some(Global { item: item(stored.item), symbol, declaration, ty: ty(stored.ty)?, is_const })
}

fn export(stored::Export { item: it, spelling, ty: of, value }: stored::Export) -> Option<Export> {
    Some(Export { item: item(it), spelling, ty: ty(of)?, value })
}

fn named_types(list: Vec<(String, stored::Type)>) -> Option<Vec<(String, Type)>> {
    all(list, |(name, it)| Some((name, ty(it)?)))
}

fn set(stored::TypeSet { name, members }: stored::TypeSet) -> Option<TypeSet> {
    Some(TypeSet { name, members: named_types(members)? })
}

fn generic(stored: stored::Generic) -> Option<Generic> {
    let stored::Generic { types, fields, variants, instances } = stored;
    Some(Generic { types, fields: named_types(fields)?, variants, instances })
}

fn definition(stored: stored::Definition) -> Option<Definition> {
    let alias = |(scope, name)| match scope {
        None => Alias::Sibling(name),
        Some(scope) => Alias::Scoped { scope, name },
    };
    Some(Definition {
        item: item(stored.item),
        id: stored.id.map(TypeId),
        aliases: stored.aliases.into_iter().map(alias).collect(),
        size: stored.size,
        align: stored.align,
        holds_address: stored.holds_address,
        shape: shape(stored.shape)?,
    })
}

fn shape(stored: stored::Shape) -> Option<Shape> {
    Some(match stored {
        stored::Shape::Struct(packing, fields) => {
            let packing = match packing {
                stored::Packing::Natural => Packing::Natural,
                stored::Packing::Aligned => Packing::Aligned,
                stored::Packing::Packed => Packing::Packed,
            };
            Shape::Struct { fields: all(fields, field)?, packing }
        }
        stored::Shape::Enum(repr, values) => {
            Shape::Enum { repr: Scalar::from_name(&repr)?, values }
        }
        stored::Shape::EmptyEnum(repr) => Shape::EmptyEnum(Scalar::from_name(&repr)?),
        stored::Shape::FunctionPointer => Shape::FunctionPointer,
    })
}

fn field(stored: stored::Field) -> Option<Field> {
    let role = match stored.role {
        stored::Role::Member(declaration) => Role::Member(declaration),
        stored::Role::Bytes(description) => Role::Bytes(description),
        stored::Role::Gap => Role::Gap,
    };
    Some(Field { name: stored.name, offset: stored.offset, ty: ty(stored.ty)?, role })
}

fn ty(stored::Type(base, wrappers): stored::Type) -> Option<Type> {
    let base = match base {
        stored::Base::Void => Type::Void,
        stored::Base::Scalar(name) => Type::Scalar(Scalar::from_name(&name)?),
        stored::Base::Long(name) => Type::Long(Scalar::from_name(&name)?),
        stored::Base::Builtin(name) => Type::Builtin(Builtin::from_name(&name)?),
        stored::Base::Vector(name, size) => Type::Vector(Vector::from_name(&name, size)?),
        stored::Base::Handle(name) => Type::Handle(Handle::from_name(&name)?),
        stored::Base::Defined(index) => Type::Defined(index),
    };
    Some(wrappers.into_iter().fold(base, |inner, wrapper| match wrapper {
        stored::Wrapper::Array(length) => Type::Array(Box::new(inner), length),
        stored::Wrapper::Pointer => Type::Pointer { to: Box::new(inner), is_const: false },
        stored::Wrapper::ConstPointer => Type::Pointer { to: Box::new(inner), is_const: true },
    }))
}

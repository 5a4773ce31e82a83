//! From the model to a body of format 2.
//!
//! Each function names every field of its type, so that a new one does not compile until it is stored.

use super::stored;
use crate::diagnostic::Place;
use crate::module::*;
use crate::prepared::entry::Entry;

pub(in crate::prepared) fn write(entry: &Entry) -> Vec<u8> {
    let Entry { computed, digest, files, module } = entry;
    let Module { compiler, images, interface, warnings: _ } = module;
    let Interface {
        kernels,
        globals,
        exports,
        sets,
        generics,
        definitions,
        instance_definitions,
        device_variables,
    } = interface;
    let head = stored::Head {
        computed: computed.clone(),
        digest: blake3::Hash::from(*digest).to_string(),
        files: files.iter().map(|file| (file.label.clone(), file.lines.clone())).collect(),
        compiler: compiler.to_string(),
        images: images.iter().map(image).collect(),
        kernels: kernels.iter().cloned().map(kernel).collect(),
        globals: globals.iter().cloned().map(global).collect(),
        definitions: definitions.iter().cloned().map(definition).collect(),
        device_variables: *device_variables,
        instance_definitions: *instance_definitions,
        exports: exports.iter().cloned().map(export).collect(),
        sets: sets.iter().cloned().map(set).collect(),
        generics: generics.iter().cloned().map(generic).collect(),
    };
    // Only a map with keys that are not strings could fail to serialise, and there is none.
    let mut body = serde_json::to_vec(&head).unwrap_or_default();
    body.push(b'\n');
    for image in images {
        body.extend_from_slice(&image.cubin);
        body.extend_from_slice(image.ptx.as_bytes());
    }
    body
}

fn image(Image { arch, prints, checks: tables, cubin, ptx }: &Image) -> stored::Image {
    stored::Image {
        arch: arch.to_string(),
        prints: *prints,
        cubin_bytes: cubin.len(),
        ptx_bytes: ptx.len(),
        checks: tables.clone().map(checks),
    }
}

fn checks(Checks { sites, lines, variables, summaries }: Checks) -> stored::Checks {
    let summary = |(symbol, summary)| {
        let CheckSummary { accesses, checks, checks_in_loops, lines_in_loops } = summary;
        stored::CheckSummary { symbol, accesses, checks, checks_in_loops, lines_in_loops }
    };
    stored::Checks {
        sites,
        lines,
        variables,
        summaries: summaries.into_iter().map(summary).collect(),
    }
}

fn item(Item { scope, name, place, comment: _ }: Item) -> stored::Item {
    let place = match place {
        Place::Text { file, range } => Some((file, range.start)),
        Place::Call | Place::Setting(_) => None,
    };
    stored::Item { scope, name, place }
}

fn kernel(kernel: Kernel) -> stored::Kernel {
    let Kernel {
        item: it,
        naming,
        symbol,
        declaration,
        params,
        code,
        may_use,
        may_write,
        is_checked,
        operation: made_from,
    } = kernel;
    let param = |Param { name, declaration, ty: it, written, is_reference }| stored::Param {
        name,
        declaration,
        ty: ty(it),
        written,
        is_reference,
    };
    let facts = |KernelCode { arch, launch_bounds, is_straight_line }| stored::KernelCode {
        arch: arch.to_string(),
        launch_bounds,
        is_straight_line,
    };
    stored::Kernel {
        item: item(it),
        symbol,
        declaration,
        params: params.into_iter().map(param).collect(),
        code: code.into_iter().map(facts).collect(),
        may_use: Vec::from_iter(may_use),
        may_write: Vec::from_iter(may_write),
        is_checked,
        naming: match naming {
            Naming::Own => stored::Naming::Own,
            Naming::Generic { arguments } => stored::Naming::Generic(arguments),
            Naming::Source { template } => stored::Naming::Source(template),
        },
        operation: made_from.map(operation),
    }
}

fn operation(Operation { kind, operands, has_result, tiling }: Operation) -> stored::Operation {
    let Tiling { threads, tile, partial_bytes } = tiling;
    let operand = |operand| match operand {
        Operand::Read => stored::Operand::Read,
        Operand::Written => stored::Operand::Written,
        Operand::Lookup => stored::Operand::Lookup,
    };
    let (kind, operands) = (kind.name().into(), operands.into_iter().map(operand).collect());
    stored::Operation { kind, operands, has_result, threads, tile, partial_bytes }
}

fn export(Export { item: it, spelling, ty: of, value }: Export) -> stored::Export {
    stored::Export { item: item(it), spelling, ty: ty(of), value }
}

fn named_types(list: Vec<(String, Type)>) -> Vec<(String, stored::Type)> {
    list.into_iter().map(|(name, it)| (name, ty(it))).collect()
}

fn set(TypeSet { name, members }: TypeSet) -> stored::TypeSet {
    stored::TypeSet { name, members: named_types(members) }
}

fn generic(Generic { types, fields, variants, instances }: Generic) -> stored::Generic {
    stored::Generic { types, fields: named_types(fields), variants, instances }
}

fn global(Global { item: it, symbol, declaration, ty: of, is_const }: Global) -> stored::Global {
    stored::Global { item: item(it), symbol, declaration, ty: ty(of), is_const }
}

fn definition(definition: Definition) -> stored::Definition {
    let Definition { item: it, id, aliases, size, align, holds_address, shape: form } = definition;
    let alias = |alias| match alias {
        Alias::Sibling(name) => (None, name),
        Alias::Scoped { scope, name } => (Some(scope), name),
    };
    let (id, aliases) = (id.map(|it| it.0), aliases.into_iter().map(alias).collect());
    stored::Definition {
        item: item(it),
        id,
        aliases,
        size,
        align,
        holds_address,
        shape: shape(form),
    }
}

fn shape(shape: Shape) -> stored::Shape {
    match shape {
        Shape::Struct { fields, packing } => {
            let packing = match packing {
                Packing::Natural => stored::Packing::Natural,
                Packing::Aligned => stored::Packing::Aligned,
                Packing::Packed => stored::Packing::Packed,
            };
            stored::Shape::Struct(packing, fields.into_iter().map(field).collect())
        }
        Shape::Enum { repr, values } => stored::Shape::Enum(repr.name().into(), values),
        Shape::EmptyEnum(repr) => stored::Shape::EmptyEnum(repr.name().into()),
        Shape::FunctionPointer => stored::Shape::FunctionPointer,
    }
}

fn field(Field { name, offset, ty: it, role }: Field) -> stored::Field {
    let role = match role {
        Role::Member(declaration) => stored::Role::Member(declaration),
        Role::Bytes(description) => stored::Role::Bytes(description),
        Role::Gap => stored::Role::Gap,
    };
    stored::Field { name, offset, ty: ty(it), role }
}

fn ty(it: Type) -> stored::Type {
    let wrap = |inner: Box<Type>, wrapper| {
        let mut stored = ty(*inner);
        stored.1.push(wrapper);
        stored
    };
    let base = match it {
        Type::Void => stored::Base::Void,
        Type::Scalar(scalar) => stored::Base::Scalar(scalar.name().into()),
        Type::Long(scalar) => stored::Base::Long(scalar.name().into()),
        Type::Builtin(builtin) => stored::Base::Builtin(builtin.name().into()),
        Type::Vector(vector) => {
            stored::Base::Vector(vector.name(), vector.lane_size * vector.lanes)
        }
        Type::Handle(handle) => stored::Base::Handle(handle.name().into()),
        Type::Defined(index) => stored::Base::Defined(index),
        Type::Array(element, length) => return wrap(element, stored::Wrapper::Array(length)),
        Type::Pointer { to, is_const: false } => return wrap(to, stored::Wrapper::Pointer),
        Type::Pointer { to, is_const: true } => return wrap(to, stored::Wrapper::ConstPointer),
    };
    stored::Type(base, Vec::new())
}

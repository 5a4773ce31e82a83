//! Turns DWARF types into [`Type`]s, and collects the structs and enums among them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cuda_ptx::__private::demangle;
use gimli::constants as dw;

use super::dwarf::{Dwarf, Entry, Id, is_transparent};
use super::layout::{self, Part};
use super::probe::{Answer, FIRST_INTEGER};
use super::{DebugInfo, aliases, builtin};
use crate::diagnostic::Place;
use crate::module::{Alias, Definition, Field, Item, Role, Shape, Type, TypeId};
use crate::source::Unit;

/// The definitions of all images together.
#[derive(Default)]
pub(super) struct Definitions {
    pub(super) list: Vec<Option<Definition>>,
    by_id: HashMap<TypeId, usize>,
}

/// Converts the types of one image.
pub(super) struct Converter<'a> {
    unit: &'a Unit,
    dwarf: &'a Dwarf,
    answers: &'a HashMap<Id, Answer>,
    definitions: &'a mut Definitions,
    /// Definitions that have an index and are yet to be filled in, with a name for those that lack one.
    pending: Vec<(Id, usize, String)>,
    started: HashSet<Id>,
    /// The typedefs through which parameters, variables and members name each definition.
    typedefs: BTreeSet<(usize, Id)>,
    /// A struct may occur in another any number of times, so each is looked into once.
    alignments: HashMap<Id, (u64, bool)>,
    addresses: HashMap<Id, bool>,
}

impl<'a> Converter<'a> {
    pub(super) fn new(
        unit: &'a Unit,
        debug_info: &'a DebugInfo,
        definitions: &'a mut Definitions,
    ) -> Self {
        let (dwarf, answers) = (&debug_info.dwarf, &debug_info.answers);
        Converter {
            unit,
            dwarf,
            answers,
            definitions,
            pending: Vec::new(),
            started: HashSet::new(),
            typedefs: BTreeSet::new(),
            alignments: HashMap::new(),
            addresses: HashMap::new(),
        }
    }

    /// The type of a parameter or a variable called `name`. An `Err` completes "it is ...".
    pub(super) fn convert(&mut self, id: Id, name: &str) -> Result<Type, &'static str> {
        let dwarf = self.dwarf;
        let entry = &dwarf[id];
        match entry.tag() {
            dw::DW_TAG_typedef if builtin::is_integer(&dwarf[dwarf.plain(id)]) => {
                builtin::typedef(&entry.name, dwarf.size_of(id))
                    .map_or_else(|| self.convert(entry.ty, name), Ok)
            }
            tag if is_transparent(tag) => {
                let ty = self.convert(entry.ty, name)?;
                if let (Type::Defined(index), dw::DW_TAG_typedef) = (&ty, tag) {
                    self.typedefs.insert((*index, id));
                }
                Ok(ty)
            }
            dw::DW_TAG_base_type => {
                builtin::fundamental(entry).ok_or("of a type that Rust does not have")
            }
            dw::DW_TAG_array_type => {
                let element = self.convert(entry.ty, name)?;
                Ok(dwarf
                    .dimensions(id)
                    .into_iter()
                    .rev()
                    .fold(element, |it, n| Type::Array(Box::new(it), n)))
            }
            dw::DW_TAG_pointer_type => {
                let target = &dwarf[dwarf.plain(entry.ty)];
                let to = match target.tag() {
                    dw::DW_TAG_subroutine_type => return Err("a function pointer"),
                    dw::DW_TAG_pointer_type | dw::DW_TAG_array_type => {
                        self.convert(entry.ty, name)?
                    }
                    // `void`, or a struct that is only declared.
                    _ if target.size == 0 => Type::Void,
                    _ => self.convert(entry.ty, name)?,
                };
                Ok(Type::Pointer { to: Box::new(to), is_const: dwarf.is_const(entry.ty) })
            }
            dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => Err("a reference"),
            _ => match builtin::toolkit_struct(entry) {
                Some((ty, _)) => Ok(ty),
                None => {
                    self.define(id, name).ok_or("of a type whose layout the compiler does not give")
                }
            },
        }
    }

    fn answer(&self, id: Id) -> Option<&'a Answer> {
        self.answers.get(&id).filter(|answer| answer.size == self.dwarf[id].size)
    }

    fn define(&mut self, id: Id, user: &str) -> Option<Type> {
        let type_id = self.answer(id)?.id.clone();
        let Definitions { list, by_id } = self.definitions;
        let index = *by_id.entry(type_id).or_insert(list.len());
        list.resize(list.len().max(index + 1), None);
        if self.started.insert(id) {
            self.pending.push((id, index, format!("{user}_type")));
        }
        Some(Type::Defined(index))
    }

    /// Fills in the definitions. Returns those that an earlier image has in another form.
    pub(super) fn finish(mut self) -> Vec<Item> {
        let mut differing = Vec::new();
        while let Some((id, index, fallback)) = self.pending.pop() {
            let Some(answer) = self.answer(id) else { continue };
            let item = self.item(id, answer, fallback);
            let definition = Definition {
                id: Some(answer.id.clone()),
                aliases: self.aliases(id, &item.name),
                size: answer.size,
                align: answer.align,
                holds_address: self.holds_address(id),
                shape: self.shape(id, answer, &item.name),
                item,
            };
            let first = self.definitions.list[index].get_or_insert_with(|| definition.clone());
            if (first.size, first.align, &first.shape)
                != (definition.size, definition.align, &definition.shape)
            {
                differing.push(definition.item);
            }
        }
        self.add_names();
        differing
    }

    fn add_names(&mut self) {
        let Definitions { list, by_id } = self.definitions;
        for &(index, id) in &self.typedefs {
            if let (Some(known), Some(alias)) =
                (&mut list[index], aliases::scoped_typedef(self.unit, self.dwarf, &self.dwarf[id]))
                && !known.aliases.contains(&alias)
            {
                known.aliases.push(alias);
            }
        }
        let integers = self.answers.iter().filter(|(id, _)| **id >= FIRST_INTEGER);
        let types: BTreeMap<&TypeId, &Answer> = integers.map(|(_, it)| (&it.id, it)).collect();
        for (type_id, answer) in types {
            if !by_id.contains_key(type_id)
                && let Some(definition) = aliases::empty_enum(self.unit, answer)
            {
                by_id.insert(type_id.clone(), list.len());
                list.push(Some(definition));
            }
        }
    }

    fn item(&self, id: Id, answer: &Answer, fallback: String) -> Item {
        let entry = &self.dwarf[id];
        let mut scope = answer.path.clone();
        scope.pop();
        let own = demangle::name(entry.name.split('<').next().unwrap_or_default());
        let place = super::place_of(self.unit, self.dwarf, entry, &own);
        let unnamed = own.is_empty() || own.starts_with("_Z") || own.starts_with("__C");
        let words = [vec![own], demangle::template_arguments(&answer.id.0)].concat();
        let name = aliases::out_of_classes(self.unit, &mut scope, words.join("_"));
        let name = if unnamed { fallback } else { name };
        Item::new(scope, name, place.unwrap_or(Place::Call))
    }

    fn aliases(&self, id: Id, own: &str) -> Vec<Alias> {
        let dwarf = self.dwarf;
        let typedefs =
            dwarf.top.iter().map(|&it| &dwarf[it]).filter(|it| it.tag() == dw::DW_TAG_typedef);
        let users = |it: &&Entry| super::place_of(self.unit, dwarf, it, "").is_some();
        let names =
            typedefs.filter(|it| it.ty == id).filter(users).map(|it| demangle::name(&it.name));
        names.filter(|name| name != own).map(Alias::Sibling).collect()
    }

    fn holds_address(&mut self, id: Id) -> bool {
        if let Some(&known) = self.addresses.get(&id) {
            return known;
        }
        let dwarf = self.dwarf;
        let entry = &dwarf[id];
        let holds = match entry.tag() {
            dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type => true,
            _ if builtin::is_address(entry) => true,
            tag if is_transparent(tag) || tag == dw::DW_TAG_array_type => {
                self.holds_address(entry.ty)
            }
            _ => dwarf.children(id, dw::DW_TAG_member).any(|member| self.holds_address(member.ty)),
        };
        self.addresses.insert(id, holds);
        holds
    }

    fn shape(&mut self, id: Id, answer: &Answer, name: &str) -> Shape {
        let dwarf = self.dwarf;
        match dwarf[id].tag() {
            dw::DW_TAG_union_type => {
                layout::opaque(answer.size, answer.align, &self.describe_union(id))
            }
            dw::DW_TAG_enumeration_type => {
                let values = dwarf.children(id, dw::DW_TAG_enumerator);
                let values = values.map(|it| (demangle::name(&it.name), it.value)).collect();
                match answer.repr() {
                    Some(repr) => Shape::Enum { repr, values },
                    None => layout::opaque(answer.size, answer.align, "an enum"),
                }
            }
            _ => {
                let mut parts = Vec::new();
                for (offset, member) in layout::members(dwarf, id) {
                    if member.bit_size > 0 {
                        layout::add_bit_field(&mut parts, offset, member);
                    } else {
                        parts.push(self.part(offset, member, name));
                    }
                }
                layout::arrange(parts, answer.size, answer.align)
            }
        }
    }

    fn describe_union(&self, id: Id) -> String {
        let members = self.dwarf.children(self.dwarf.plain(id), dw::DW_TAG_member);
        let members: Vec<String> =
            members.map(|it| self.dwarf.declare(it.ty, &it.name) + "; ").collect();
        format!("union {{ {}}}", members.concat())
    }

    fn part(&mut self, offset: u64, member: &Entry, owner: &str) -> Part {
        let (name, size) = (&member.name, self.dwarf.size_of(member.ty));
        if name.is_empty() {
            return Part::bytes(
                "union_bytes",
                offset,
                size,
                Role::Bytes(self.describe_union(member.ty)),
            );
        }
        let declaration = self.dwarf.declare(member.ty, name);
        let Ok(ty) = self.convert(member.ty, &format!("{owner}_{name}")) else {
            return Part::bytes(name, offset, size, Role::Bytes(declaration));
        };
        let (align, over_aligned) = self.alignment(member.ty);
        let field = Field { name: name.clone(), offset, ty, role: Role::Member(declaration) };
        Part { field, size, align, over_aligned }
    }

    /// The alignment of a type's Rust counterpart, and whether `#[repr(align)]` may occur in it.
    fn alignment(&mut self, id: Id) -> (u64, bool) {
        let id = self.dwarf.plain(id);
        if let Some(&known) = self.alignments.get(&id) {
            return known;
        }
        let entry = &self.dwarf[id];
        if entry.tag() == dw::DW_TAG_array_type {
            return self.alignment(entry.ty);
        }
        if let Some((_, align)) = builtin::toolkit_struct(entry) {
            return (align, entry.size > 2 || entry.children.len() > 1);
        }
        match self.answer(id).filter(|_| entry.tag() != dw::DW_TAG_enumeration_type) {
            Some(answer) => {
                let members = layout::members(self.dwarf, id);
                let shown =
                    members.iter().filter(|(_, it)| it.bit_size == 0 && !it.name.is_empty());
                let inner: Vec<(u64, bool)> = shown.map(|(_, it)| self.alignment(it.ty)).collect();
                let natural = inner.iter().map(|(align, _)| *align).max().unwrap_or(1);
                let over_aligned = natural < answer.align || inner.iter().any(|(_, over)| *over);
                *self.alignments.entry(id).or_insert((answer.align, over_aligned))
            }
            None if layout::is_definition(entry) && self.answer(id).is_none() => (1, false),
            None => (self.dwarf.size_of(id), false),
        }
    }
}

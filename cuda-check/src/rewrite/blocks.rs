//! Emits the kernel's own statements, block by block, with the checks among them.
//!
//! A branch in front of each access would make the loads wait for one another. So a check is at first only
//! *pending*: its predicate guards the accesses after it. One branch then settles all the
//! pending checks. No check stays pending past an instruction that a guard cannot simply skip.

use std::collections::{HashMap, HashSet};

use cuda_ptx::__private::{
    CacheOperator, Guard, Instruction, Modifier, Name, Opcode, Operand, Statement,
};

use super::bounds::Address;
use super::images::ImageCheck;
use super::writer::Writer;
use crate::analysis::{Value, results, sources};
use crate::code::{each_register, int, register, unless, when};
use crate::known::special::GRID_WORKSPACE;
use crate::known::{Effect, Kind, Size};
use crate::plan::{Access, Check, ImageUse, RankCheck};

/// At most this many checks are pending, since each keeps its address in registers.
const MAX_PENDING: usize = 8;

/// A check, with the values that it looks at.
enum Begun<'p, 'a> {
    /// The address is that of the first access.
    Memory(&'p Check, Address<'a>),
    Image(ImageCheck<'p, 'a>),
}

#[derive(Default)]
struct Pending<'p, 'a> {
    checks: Vec<Begun<'p, 'a>>,
    /// Whether all of them hold.
    all_hold: Option<u32>,
    /// The number of statements up to the first one's comparison.
    compared: usize,
    /// The position of each access since then, and the predicate that covers it.
    accesses: Vec<(usize, u32)>,
    /// The registers that may hold anything, because they come from a load that a guard may skip.
    unreliable: HashSet<u32>,
}

impl Pending<'_, '_> {
    /// Whether `access` is in bounds whatever becomes of the pending checks.
    fn is_independent(&self, access: &Access, checks: &[Check]) -> bool {
        let is_pending = |check: usize| {
            let mut all = self.checks.iter();
            all.any(|it| matches!(*it, Begun::Memory(it, _) if std::ptr::eq(it, &checks[check])))
        };
        access.check.is_some_and(|it| !is_pending(it))
            && !self.unreliable.contains(&access.register)
    }

    /// Notes the results of an instruction that may be skipped, or that reads an unreliable register.
    fn follow(&mut self, instruction: &Instruction<'_>, effect: &Effect, mut is_unreliable: bool) {
        if !self.unreliable.is_empty() {
            sources(instruction, effect, &mut |it| is_unreliable |= self.unreliable.contains(&it));
        }
        for result in results(instruction, effect).iter().filter(|_| is_unreliable) {
            each_register(result, &mut |it| self.unreliable.extend([it]));
        }
    }
}

impl<'w, 'a> Writer<'w, '_, 'a> {
    pub(super) fn blocks(&mut self, poll_counter: u32) {
        let (values, plan) = (&self.arithmetic.values, self.plan);
        // The preheaders come first, because they decide which values are kept.
        let mut preheaders: HashMap<usize, Vec<_>> = HashMap::new();
        for preheader in &plan.preheaders {
            let code = self.apart(|this| this.preheader(preheader));
            preheaders.entry(preheader.entry).or_default().push((preheader.header, code));
        }
        for image in plan.images.values() {
            if let RankCheck::Hoisted { entry, header } = image.rank_check {
                let code = self.apart(|this| this.require_rank(image));
                let edges = preheaders.entry(entry).or_default();
                match edges.iter_mut().find(|it| it.0 == header) {
                    Some((_, others)) => drop(others.splice(..0, code)),
                    None => edges.push((header, code)),
                }
            }
        }
        let mut merged: Vec<_> = self
            .kept
            .keys()
            .filter_map(|&it| match it {
                Value::Merged { block, register } => Some((block, register)),
                _ => None,
            })
            .collect();
        merged.sort_unstable();

        for (index, block) in values.graph.blocks.iter().enumerate() {
            let (mut instructions, mut pending) =
                (values.in_block(index).iter().peekable(), Pending::default());
            let first = instructions.peek().map_or(block.code.end, |it| it.0);
            // This leaves out the instructions of a block that is never reached.
            let head = self.flat.function.body[block.code.start..first].iter();
            self.code
                .statements
                .extend(head.filter(|it| !matches!(it, Statement::Instruction(_))).cloned());
            for &(block, register) in merged.iter().filter(|it| it.0 == index) {
                self.keep(Value::Merged { block, register });
            }
            if plan.polls.contains(&index) {
                self.poll_in_loop(poll_counter);
            }
            let mut edges = preheaders.remove(&index).unwrap_or_default();
            for at in first..block.code.end {
                let Some((_, original, effect)) = instructions.next_if(|it| it.0 == at) else {
                    self.code.statements.push(self.flat.function.body[at].clone());
                    continue;
                };
                let mut instruction = (*original).clone();
                if let (Opcode::Bra, Some(edge)) =
                    (instruction.opcode, edges.iter().position(|it| block.targets == [it.0]))
                {
                    let (code, header) = (edges.remove(edge).1, instruction.operands.clone());
                    let label = self.put_aside(|this| {
                        this.code.statements = code;
                        this.code.emit("bra", &header);
                    });
                    instruction.operands = vec![Operand::Name(Name::Label(label), 0)];
                }
                self.instruction(at, instruction, effect, &mut pending);
                if !self.kept.is_empty() {
                    for result in results(original, effect) {
                        each_register(result, &mut |register| {
                            self.keep(Value::Assigned { at, register })
                        });
                    }
                }
            }
            self.settle(&mut pending);
            edges.into_iter().for_each(|(_, code)| self.code.statements.extend(code));
        }
    }

    /// Copies a value that has just been defined, if a preheader needs it.
    fn keep(&mut self, value: Value) {
        if let (Some(&copy), Some(width)) =
            (self.kept.get(&value), self.arithmetic.width(value.register()))
        {
            self.code.emit(
                width.pick("mov.b32", "mov.b64"),
                &[register(copy), register(value.register())],
            );
        }
    }

    fn instruction(
        &mut self,
        at: usize,
        mut instruction: Instruction<'a>,
        effect: &Effect,
        pending: &mut Pending<'w, 'a>,
    ) {
        if effect.kind == Kind::Arithmetic {
            if let [_, Operand::Name(Name::Outer(name), 0)] = instruction.operands[..]
                && GRID_WORKSPACE.contains(&name)
            {
                instruction.operands[1] = self.workspace_half(name);
            }
            pending.follow(&instruction, effect, false);
            return self.code.push(instruction);
        }
        if let Some(image) = self.plan.images.get(&at) {
            return self.use_image(image, instruction, effect, pending);
        }
        // The assembler takes what `ld.global.nc` reads never to change, so it may read it once for a check
        // and again for an access. It spills the result of a plain load, a `tex` or a `suld`, and never repeats it.
        let unchanging = Modifier::from(CacheOperator::NonCoherent);
        if self.plan.to_written.contains(&at) && instruction.modifiers.contains(&unchanging) {
            instruction.modifiers =
                instruction.modifiers.iter().copied().filter(|&it| it != unchanging).collect();
        }
        let all = &self.plan.accesses;
        let first = all.partition_point(|it| it.at < at);
        let own = &all[first..all.partition_point(|it| it.at <= at)];
        for (index, access) in (first..).zip(own) {
            let check = access.check.map(|it| &self.plan.checks[it]);
            if let Some(check) = check.filter(|it| !it.is_hoisted && it.members[0] == index) {
                self.begin(check, access, &mut instruction, pending);
            }
        }
        let mut guard = None;
        match own {
            [] if effect.kind == Kind::Load => {}
            [load]
                if effect.kind == Kind::Load && pending.is_independent(load, &self.plan.checks) => {
            }
            // A test of the alignment must not come before the failure that made the address unreliable.
            [access]
                if access.can_be_skipped
                    && self.alignment_mask(access).is_none()
                    && pending.checks.len() < MAX_PENDING =>
            {
                guard = pending.all_hold;
            }
            _ => self.settle(pending),
        }
        pending.follow(&instruction, effect, guard.is_some());
        if own.iter().any(|it| matches!(it.size, Size::Rows(_) | Size::Lines { .. })) {
            self.require_whole_warp(instruction.guard, at);
        }
        if let [access] = own {
            self.require_alignment(access, instruction.guard);
        }
        if self.plan.polled_shuffles.contains(&at) {
            self.poll_for(&instruction);
        }
        let parts = match (instruction.opcode, own) {
            (Opcode::Trap, _) => return self.trap(&instruction, at),
            (Opcode::Call, _) => return self.print(&instruction, at),
            (_, [load @ Access { kept_elements: Some(count), size: Size::Bytes(bytes), .. }]) => {
                self.split(&instruction, load, *count, *bytes)
            }
            _ => vec![instruction],
        };
        for part in parts {
            pending.accesses.extend(guard.map(|it| (self.code.statements.len(), it)));
            self.code.push(part);
        }
    }

    /// Emits a texture or surface instruction after its check. A guard can skip it as it can a load.
    fn use_image(
        &mut self,
        image: &'w ImageUse,
        mut instruction: Instruction<'a>,
        effect: &Effect,
        pending: &mut Pending<'w, 'a>,
    ) {
        if instruction.guard.is_some() || pending.checks.len() >= MAX_PENDING {
            self.settle(pending);
        }
        let check = self.bind_image(image, &mut instruction);
        match instruction.guard {
            _ if !image.has_check() => {}
            None => self.make_pending(Begun::Image(check), pending),
            Some(guard) => {
                let (exempt, holds) = (self.fails(guard), self.image_holds(&check));
                let holds = self.code.either(Some(exempt), holds);
                self.fail_image(unless(holds), &check);
            }
        }
        pending.follow(&instruction, effect, pending.all_hold.is_some());
        pending.accesses.extend(pending.all_hold.map(|it| (self.code.statements.len(), it)));
        self.code.push(instruction);
    }

    /// Emits the comparison of `check`, whose first access is `access`, and makes the check pending.
    fn begin(
        &mut self,
        check: &'w Check,
        access: &Access,
        instruction: &mut Instruction<'a>,
        pending: &mut Pending<'w, 'a>,
    ) {
        let width = access.target.width;
        // The register may be assigned again while the check is pending.
        let base = self.code.copy(width, register(access.register));
        if !check.is_plain {
            self.settle(pending);
            let address = self.code.add(width, base, int(access.offset));
            let holds = self.holds_alone(access, instruction, address.clone());
            return self.fail_check(unless(holds), check, (address, 0));
        }
        self.make_pending(Begun::Memory(check, (base, access.offset)), pending);
    }

    fn make_pending(&mut self, check: Begun<'w, 'a>, pending: &mut Pending<'w, 'a>) {
        let holds = self.compare(&check);
        if pending.checks.is_empty() {
            pending.compared = self.code.statements.len();
        }
        pending.all_hold = Some(self.code.both(pending.all_hold, holds));
        pending.checks.push(check);
    }

    fn compare(&mut self, check: &Begun<'w, 'a>) -> u32 {
        match check {
            Begun::Memory(check, address) => self.holds(check, address),
            Begun::Image(check) => self.image_holds(check),
        }
    }

    fn fail(&mut self, guard: Option<Guard>, check: Begun<'w, 'a>) {
        match check {
            Begun::Memory(check, address) => self.fail_check(guard, check, address),
            Begun::Image(check) => self.fail_image(guard, &check),
        }
    }

    /// Fails for the first pending check that does not hold.
    fn settle(&mut self, pending: &mut Pending<'w, 'a>) {
        let Pending { mut checks, all_hold, compared, accesses, .. } = std::mem::take(pending);
        let (Some(all_hold), Some(last)) = (all_hold, checks.pop()) else { return };
        if checks.is_empty() {
            // A lone check needs no guards, if its branch comes before its accesses.
            let branch = self.apart(|this| this.fail(unless(all_hold), last));
            return drop(self.code.statements.splice(compared..compared, branch));
        }
        for (position, holds) in accesses {
            if let Statement::Instruction(access) = &mut self.code.statements[position] {
                access.guard = when(holds);
            }
        }
        let label = self.put_aside(|this| {
            for check in checks {
                let holds = this.compare(&check);
                this.fail(unless(holds), check);
            }
            this.fail(None, last);
        });
        self.code.branch(unless(all_hold), label);
    }
}

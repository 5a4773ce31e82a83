//! Emits the checks in front of a loop: the quick test and the dry run.

use cuda_ptx::__private::{Modifier, Statement, Type};

use super::sums::Computed;
use super::writer::Writer;
use crate::code::Width::Wide;
use crate::code::{register, unless, when};
use crate::plan::{Count, Preheader};

impl<'a> Writer<'_, '_, 'a> {
    /// Emits the quick test, which falls through to the loop, and puts the dry run aside.
    pub(super) fn preheader(&mut self, preheader: &Preheader) {
        let (mut computed, mut all) = (Computed::default(), None);
        for (a, b) in &preheader.conditions {
            let (a, b) = (self.sum(a, &mut computed), self.sum(b, &mut computed));
            let holds = self.code.below(Wide, a, b);
            all = Some(self.code.both(all, holds));
        }
        let passed = self.code.new_label();
        let dry_run = self.put_aside(|this| this.dry_run(preheader, passed));
        self.code.branch(all.and_then(unless), dry_run);
        self.code.place(passed);
        // The assembler unrolls a loop only if it is entered from a block of its own, with something in it.
        for induction in &preheader.inductions {
            let (width, own) = (induction.step.width, register(induction.register));
            let copy = self.code.copy(width, own.clone());
            self.code.emit(width.pick("mov.b32", "mov.b64"), &[own, copy]);
        }
    }

    fn dry_run(&mut self, preheader: &Preheader, passed: u32) {
        let (mut computed, mut steps) = (Computed::default(), Vec::new());
        for induction in &preheader.inductions {
            let step = self.sum(&induction.step, &mut computed);
            let current = self.code.copy(induction.step.width, register(induction.register));
            computed.nodes.insert(induction.node, current.clone());
            steps.push((
                induction.step.width.pick("add.s32", "add.s64"),
                [current.clone(), current, step],
            ));
        }
        let again = self.code.new_label();
        self.code.place(again);
        self.code.statements.push(Statement::Directive(".pragma \"nounroll\";"));
        for check in preheader.checks.iter().map(|&it| &self.plan.checks[it]) {
            let first = &self.plan.accesses[check.members[0]].address;
            let address = self.sum(first, &mut computed);
            let address = (self.code.copy(first.width, address), 0);
            let holds = self.holds(check, &address);
            self.fail_check(unless(holds), check, address);
        }
        if let Some(count) = &preheader.count {
            let goes_on = self.goes_on(count, &mut computed);
            steps.iter().for_each(|(spelling, operands)| self.code.emit(spelling, operands));
            self.code.branch(when(goes_on), again);
        }
        self.code.branch(None, passed);
    }

    fn goes_on(&mut self, count: &Count, computed: &mut Computed<'a>) -> u32 {
        let sides = [&count.counter, &count.bound].map(|it| self.sum(it, computed));
        let goes_on = self.code.test("setp", &sides);
        let (signed, unsigned) =
            count.counter.width.pick((Type::S32, Type::U32), (Type::S64, Type::U64));
        let modifiers: [Modifier<'_>; 2] =
            [count.comparison.into(), if count.is_signed { signed } else { unsigned }.into()];
        if let Some(Statement::Instruction(test)) = self.code.statements.last_mut() {
            test.modifiers = modifiers.into();
        }
        goes_on
    }
}

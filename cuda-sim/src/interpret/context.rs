use crate::error::FaultKind;
use crate::fault::{self, Fault};
use crate::program::Program;
use crate::race::VectorClock;
use crate::state::{Block, Grid, LaneGroup, SharedMemory, Warp};

pub(crate) struct Interpreter<'t, 'a> {
    pub program: &'a Program,
    pub grid: &'t mut Grid<'a>,
    pub block: &'t mut Block,
    /// Of each block in the cluster.
    pub shared: &'t mut [SharedMemory],
    pub cluster_barrier_clock: &'t mut VectorClock,
    pub warp: &'t mut Warp,
    /// The group that is running.
    pub group: LaneGroup,
}

impl Interpreter<'_, '_> {
    /// A fault of one lane of the running group. In code that is not the user's, the line is that
    /// of the nearest call that is.
    #[cold]
    pub(super) fn fault(&self, lane: usize, kind: FaultKind, message: String) -> Box<Fault> {
        let frames =
            self.warp.stacks.get(lane).into_iter().flat_map(|stack| stack.frames[1..].iter().rev());
        let mut pcs = std::iter::once(self.group.pc).chain(frames.map(|frame| frame.call));
        let line = pcs.find_map(|pc| self.program.ops[pc as usize].line);
        fault::new(kind, self.block.clocks.thread(self.warp.index, lane), line, message)
    }
}

//! Register allocation, in one pass over the items.
//!
//! When registers run out, the variable whose next use is furthest gives up its own. A variable that is ever evicted
//! is stored once, where it is defined, so an eviction itself costs nothing and paths need not agree on what is stored.
//! They only have to agree on what the registers hold, and [`control`] sees to that.

mod control;
mod instruction;
mod moves;
pub mod registers;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use control::{OpenBranch, OpenLoop};
use iced_x86::{Code, Instruction};
use moves::Location;
use registers::{bit, members};

use super::liveness::Liveness;
use super::machine::{Frame, Item, Procedure, Var, Variable};

/// A function with registers, lacking only its prologue and epilogue.
pub struct Body {
    pub lines: Vec<Line>,
    pub labels: usize,
    pub frame: Frame,
    /// The set of registers that it writes.
    pub written: u64,
}

#[derive(Clone, Copy)]
pub enum Line {
    /// Nothing, unless the variable that was just defined here turns out to need storing.
    Blank,
    Instruction(Instruction),
    Label(Label),
    /// A label that starts an innermost loop.
    AlignedLabel(Label),
    Jump(Code, Label),
    /// Loads a register with the address of one of the procedure's symbols.
    Address(u8, u32),
}

#[derive(Clone, Copy)]
pub struct Label(pub usize);

/// The variable in each register.
type Contents = [Option<Var>; registers::COUNT];

struct Allocator<'a> {
    procedure: &'a Procedure,
    liveness: &'a Liveness,
    position: usize,
    body: Body,
    contents: Contents,
    /// The set of registers that hold a variable.
    occupied: u64,
    states: Vec<State>,
    /// For each power of two of bytes, the frame's slots by the position after which they are free.
    slots: [BinaryHeap<Reverse<(usize, i32)>>; 7],
    /// Two places in the frame, for moves that need a third.
    scratch: Option<[i32; 2]>,
    loops: Vec<OpenLoop>,
    branches: Vec<OpenBranch>,
}

#[derive(Clone, Copy, Default)]
struct State {
    register: Option<u8>,
    /// The register that would save a move later.
    hint: Option<u8>,
    /// Its offset in the frame, once it has one.
    slot: Option<i32>,
    /// The position until which its slot must last, if that is after its own end.
    slot_end: usize,
    /// The blank line after its definition, and its register there.
    definition: Option<(usize, u8)>,
}

pub fn allocate(procedure: &Procedure, liveness: &Liveness) -> Body {
    let lines = Vec::with_capacity(2 * procedure.items.len());
    let mut allocator = Allocator {
        procedure,
        liveness,
        position: 0,
        body: Body { lines, labels: 0, frame: procedure.frame, written: 0 },
        contents: [None; registers::COUNT],
        occupied: 0,
        states: vec![State::default(); procedure.variables.len()],
        slots: Default::default(),
        scratch: None,
        loops: Vec::new(),
        branches: Vec::new(),
    };
    for (position, item) in procedure.items.iter().enumerate() {
        allocator.position = position;
        match *item {
            Item::Removed => {}
            Item::Inst(ref inst) => allocator.instruction(inst),
            Item::Fixed(ref fixed) => allocator.fixed(fixed),
            Item::Loop(id, condition) => allocator.enter_loop(id, condition),
            Item::While(_, condition) => allocator.leave_loop_unless(condition),
            Item::Repeat(_, condition) => allocator.repeat(condition),
            Item::If(id, condition) => allocator.enter_branch(id, condition),
            Item::Else(id) => allocator.enter_else(id),
            Item::EndIf(id) => allocator.join(id),
        }
    }
    allocator.body
}

impl Allocator<'_> {
    fn variable(&self, var: Var) -> Variable {
        self.procedure.variables[var.index()]
    }

    fn register(&self, var: Var) -> Option<u8> {
        self.states[var.index()].register
    }

    /// The set of registers that could hold a variable.
    fn candidates(&self, var: Var) -> u64 {
        registers::of_class(self.variable(var).class, self.procedure.evex)
    }

    fn outlives(&self, var: Var, position: usize) -> bool {
        self.liveness.ends[var.index()] > position
    }

    fn is_needed_later(&self, var: Var) -> bool {
        self.outlives(var, self.position)
    }

    /// The set of registers in which the innermost loop keeps its carries.
    fn carry_registers(&self) -> u64 {
        self.loops.last().map_or(0, |open| open.carry_registers)
    }

    fn emit(&mut self, instruction: Instruction) {
        self.body.lines.push(Line::Instruction(instruction));
    }

    fn new_label(&mut self) -> Label {
        self.body.labels += 1;
        Label(self.body.labels - 1)
    }

    /// Notes that a free register holds a variable.
    fn bind(&mut self, var: Var, register: u8) {
        debug_assert!(self.contents[usize::from(register)].is_none() && self.register(var).is_none());
        self.contents[usize::from(register)] = Some(var);
        self.states[var.index()].register = Some(register);
        self.occupied |= bit(register);
    }

    fn release(&mut self, var: Var) {
        if let Some(register) = self.states[var.index()].register.take() {
            self.contents[usize::from(register)] = None;
            self.occupied &= !bit(register);
        }
    }

    fn release_if_dead(&mut self, var: Var) {
        if !self.is_needed_later(var) {
            self.release(var);
        }
    }

    /// Notes that a variable has just been written to a free register or to the frame.
    fn define(&mut self, var: Var, location: Location) {
        match location {
            Location::Register(register) => {
                self.body.written |= bit(register);
                if self.is_needed_later(var) {
                    self.bind(var, register);
                    self.states[var.index()].definition = Some((self.body.lines.len(), register));
                    self.body.lines.push(Line::Blank);
                }
            }
            Location::Frame(slot) => self.states[var.index()].slot = Some(slot),
            Location::Constant(_) => unreachable!("nothing writes a constant"),
        }
    }

    fn locate(&self, var: Var) -> Location {
        let state = &self.states[var.index()];
        (state.register.map(Location::Register))
            .or_else(|| self.variable(var).constant.map(Location::Constant))
            .or(state.slot.map(Location::Frame))
            .expect("a variable that leaves its register is saved")
    }

    /// Makes sure that a variable can be had without its register.
    fn save(&mut self, var: Var) {
        let (variable, state) = (self.variable(var), self.states[var.index()]);
        if let (None, Some((line, register))) = (state.slot, state.definition) {
            let slot = self.new_slot(var);
            self.states[var.index()].slot = Some(slot);
            self.body.lines[line] = Line::Instruction(self.store(slot, register, variable));
        }
    }

    /// A place in the frame that nothing else uses during a variable's life.
    fn new_slot(&mut self, var: Var) -> i32 {
        let bytes = self.variable(var).bytes;
        let slots = &mut self.slots[bytes.ilog2() as usize];
        let slot = match slots.peek() {
            Some(&Reverse((end, slot))) if end < self.liveness.starts[var.index()] => {
                slots.pop();
                slot
            }
            _ => self.body.frame.reserve(bytes),
        };
        slots.push(Reverse((self.liveness.ends[var.index()].max(self.states[var.index()].slot_end), slot)));
        slot
    }

    /// Finds or frees a register for a variable, outside a set.
    fn take_register(&mut self, var: Var, locked: u64) -> u8 {
        let candidates = self.candidates(var) & !locked;
        let free = candidates & !self.occupied;
        let hint = self.states[var.index()].hint.filter(|&hint| free & bit(hint) != 0);
        // A carry's register is free between its last use and its next value, which is best made right there.
        if let Some(register) = hint.or_else(|| registers::best(free & !self.carry_registers())) {
            return register;
        }
        let residents =
            members(candidates & self.occupied).filter_map(|at| Some((self.contents[usize::from(at)]?, at)));
        let furthest = residents.map(|(resident, at)| (self.distance(resident, at), resident, at));
        match (furthest.max_by_key(|&(distance, ..)| distance), registers::best(free)) {
            (Some((usize::MAX, victim, register)), _) | (Some((_, victim, register)), None) => {
                self.save(victim);
                self.release(victim);
                register
            }
            (_, free) => free.expect("no instruction locks a whole class"),
        }
    }

    /// How far it is to where a variable is next needed in a register, if it is at all in the innermost loop.
    fn distance(&self, var: Var, register: u8) -> usize {
        let mut next = self.liveness.next_use(var, self.position).unwrap_or(self.liveness.ends[var.index()]);
        if let Some(open) = self.loops.last() {
            let repeated = &self.procedure.loops[open.id];
            if self.liveness.starts[var.index()] < repeated.start && next >= repeated.end {
                if open.contents[usize::from(register)] != Some(var) {
                    return usize::MAX;
                }
                next = repeated.end;
            }
        }
        // One that needs no store is the cheaper to lose.
        let is_saved = self.states[var.index()].slot.is_some() || self.variable(var).constant.is_some();
        (next - self.position) << u32::from(is_saved)
    }
}

/// An instruction whose operands are yet to be set. In a debug build `Instruction::with` insists that it has none.
fn blank(code: Code) -> Instruction {
    let mut instruction = Instruction::new();
    instruction.set_code(code);
    instruction
}

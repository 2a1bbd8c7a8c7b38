//! What the device layer announces of streams, events and waits.

use super::{Copy, Doer, Line, Order};
use crate::Check;
use crate::host::{self, Stack};
use crate::state::State;

/// Stands for the calling thread, where a line is expected.
pub const HOST_LINE: u64 = 0;

impl Check {
    /// A new line that follows all the work of `after` so far. Unless it has a `name` and device of
    /// its own, it has that line's.
    pub fn new_line(&self, after: u64, own: Option<(&str, u32)>) -> u64 {
        let order = &mut self.state.lock().order;
        let mut line = order.lines.get(&after).cloned().unwrap_or_default();
        if let Some((name, device)) = own {
            (line.name, line.device) = (Some(name.into()), device);
        }
        let id = order.tick();
        order.lines.insert(id, line);
        id
    }

    /// Nothing will name `line` again.
    pub fn end_line(&self, line: u64) {
        self.state.lock().order.lines.remove(&line);
    }

    /// The later work of `line` follows all that of `earlier` so far.
    pub fn follow(&self, line: u64, earlier: u64) {
        let mut state = self.state.lock();
        let Some(clock) = state.order.lines.get(&earlier).map(|it| it.clock.clone()) else {
            return;
        };
        match state.order.lines.get_mut(&line) {
            Some(line) => line.clock.join(&clock),
            None => state.change_host(|order| order.observe(clock)),
        }
    }

    /// The host has waited for all the work of `device`.
    pub fn device_waited_for(&self, device: u32) {
        self.state.lock().change_host(|order| {
            order.observe(order.devices.get(&device).cloned().unwrap_or_default())
        });
    }

    /// The packet at `address` is the next work of `line`: a kernel, or else this `transfer`.
    pub fn dispatching(&self, line: u64, address: u64, transfer: Option<&str>) {
        let (stack, doer) =
            (Stack::here(), transfer.map_or(Doer::Gpu, |words| Doer::Transfer(words.into())));
        self.state.lock().change_host(|order| {
            let task = order.submit(line, doer, stack);
            order.packets.extend(task.map(|task| (address, task)));
        });
    }

    /// The next work of `line` copies `size` bytes. A copy engine will do it, or the CPU has.
    pub fn copying(&self, line: u64, to: u64, from: u64, size: u64, by_cpu: bool) {
        let (stack, to) = (Stack::here(), to..to.saturating_add(size));
        let mut state = self.state.lock();
        let doer = Doer::Transfer("a copy".into());
        match state.change_host(|order| order.submit(line, doer, stack)) {
            Some(task) if by_cpu => {
                state.overwrite(task, &to);
                state.unset.define(&to);
            }
            Some(task) => state.order.copies.push_back(Copy { task, to, from }),
            None => {}
        }
    }

    /// The next work of `line` is the host's: a function of the program's, or else a chore of the
    /// runtime's. Returns a line that stands for it.
    pub fn host_work(&self, line: u64, is_programs: bool) -> u64 {
        let (stack, doer) = (Stack::here(), if is_programs { Doer::Host } else { Doer::Free });
        self.state.lock().change_host(|order| {
            let (work, id) = (order.submit(line, doer, stack), order.tick());
            order.lines.insert(id, Line { work, ..Line::default() });
            id
        })
    }

    /// From now on, this thread does the host work of `line`; or with [`HOST_LINE`], none.
    pub fn running(&self, line: u64) {
        self.state.lock().change_host(|order| {
            // The program's function may tell its other threads how far the stream has got.
            if let Some(work) = order.work_of(line).filter(|work| work.doer == Doer::Host) {
                order.begin(&work);
                order.tell_host(&work);
            }
        });
        host::WORK.set(line);
    }
}

impl State {
    /// The host's accesses so far are judged by what it knew before `change`.
    fn change_host<T>(&mut self, change: impl FnOnce(&mut Order) -> T) -> T {
        self.judge_host();
        let result = change(&mut self.order);
        host::watch(!self.order.is_settled());
        self.forget_if_settled();
        result
    }
}

//! The registers of one wave.

use std::hash::{Hash, Hasher};

use crate::gws::Ticket;
use crate::instruction::{ACCUMULATORS, EXEC, FLAT_SCRATCH, HIDDEN_SCRATCH, M0, Status, VCC};
use crate::lanes::{Lanes, ZERO, join};
use crate::watch::Touched;
use crate::{Dispatch, FaultKind, Target, Width};

/// Fields of the MODE register.
pub(crate) mod mode {
    pub const ROUNDING: u32 = 0xf;
    pub const F32_INPUT_DENORMALS: u32 = 1 << 4;
    pub const F32_OUTPUT_DENORMALS: u32 = 1 << 5;
    /// Also for f16.
    pub const F64_INPUT_DENORMALS: u32 = 1 << 6;
    /// Also for f16.
    pub const F64_OUTPUT_DENORMALS: u32 = 1 << 7;
    pub const DENORMALS: u32 = 0xf0;
    pub const CLAMP_NAN_TO_ZERO: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    /// Results of 16 and 8 bits that overflow become the largest finite value.
    pub const CLAMP_OVERFLOW: u32 = 1 << 23;
    pub const REGISTER_INDEXING: u32 = 1 << 27;
    /// The other bits enable traps, skip instructions or serve a debugger.
    pub const SIMULATED: u32 =
        ROUNDING | DENORMALS | CLAMP_NAN_TO_ZERO | IEEE | CLAMP_OVERFLOW | REGISTER_INDEXING;
}

/// Room for every number. Those above 127 are not the instruction set's.
const SCALARS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) enum State {
    /// Ready, once `words` of kernel arguments are in the registers from `first` on.
    Preloading {
        address: u64,
        first: u8,
        words: u8,
    },
    Ready,
    AtBarrier,
    AtGlobalSync(Ticket),
    Ended,
}

/// How far a wave has come with its workgroup's barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    Away,
    Arrived,
    /// All have arrived, and this one has yet to wait.
    Released,
}

#[derive(Clone)]
pub(crate) struct Wave {
    pub pc: u64,
    pub target: Target,
    pub width: Width,
    pub state: State,
    pub barrier: Phase,
    /// The address of the latest barrier that it has come to.
    pub barrier_pc: u64,
    /// See [`crate::twin`].
    pub twin: Option<Box<Wave>>,
    /// Whether it has waited for no load since its last barrier.
    pub has_left_barrier: bool,
    /// What its latest turn touched.
    pub touched: Touched,
    pub scc: bool,
    pub mode: u32,
    pub hardware_id: u32,
    pub die: u8,
    /// The high words of the flat apertures.
    pub shared_aperture: u32,
    pub private_aperture: u32,
    pub sram_ecc: bool,
    /// The pair of scalar registers that has the address of its scratch memory.
    pub scratch_base: u8,
    /// Bytes of scratch per lane, if flat and scratch instructions are held to them.
    pub scratch_limit: Option<u32>,
    /// The first write to a register that the kernel does not declare.
    pub undeclared: Option<FaultKind>,
    scalars: [u32; SCALARS],
    declared_scalars: u8,
    /// Vector and accumulation registers are one file. It grows to the highest register written.
    /// As on hardware, a new wave finds old contents.
    vectors: Vec<Lanes>,
    declared_vectors: usize,
    first_accumulator: u16,
}

impl Default for Wave {
    fn default() -> Self {
        Self {
            pc: 0,
            target: Target::default(),
            width: Width::default(),
            barrier: Phase::Away,
            barrier_pc: 0,
            twin: None,
            scratch_base: FLAT_SCRATCH,
            state: State::Ended,
            has_left_barrier: false,
            touched: Touched::default(),
            scc: false,
            mode: 0,
            hardware_id: 0,
            die: 0,
            shared_aperture: 0,
            private_aperture: 0,
            sram_ecc: false,
            scratch_limit: None,
            undeclared: None,
            scalars: [0; SCALARS],
            declared_scalars: FLAT_SCRATCH,
            vectors: Vec::new(),
            declared_vectors: 2 * usize::from(ACCUMULATORS),
            first_accumulator: ACCUMULATORS,
        }
    }
}

impl Wave {
    pub fn allot_registers(&mut self, dispatch: &Dispatch) {
        let kernel = &dispatch.kernel;
        (self.target, self.width) = (dispatch.target, kernel.width());
        self.declared_vectors = dispatch.vector_registers() as usize;
        self.vectors.truncate(self.declared_vectors);
        // On RDNA a wave has every scalar register, and there are no accumulation registers.
        (self.declared_scalars, self.first_accumulator, self.scratch_base) = match dispatch
            .target
            .is_rdna()
        {
            true => (FLAT_SCRATCH, ACCUMULATORS, HIDDEN_SCRATCH),
            false => {
                (kernel.scalar_registers() as u8, kernel.first_accumulator() as u16, FLAT_SCRATCH)
            }
        };
    }

    /// Goes past the barrier if that has opened, and tells whether it has.
    pub fn pass_barrier(&mut self) -> bool {
        let is_open = self.barrier == Phase::Released;
        if is_open {
            (self.barrier, self.has_left_barrier) = (Phase::Away, true);
        }
        is_open
    }

    pub fn copy_scalars(&mut self, other: &Self) {
        (self.scalars, self.scc) = (other.scalars, other.scc);
    }

    pub fn has_registers_of(&self, other: &Self) -> bool {
        let mut vectors = self.vectors.iter().zip(&other.vectors);
        (&self.scalars, self.scc) == (&other.scalars, other.scc) && vectors.all(|(a, b)| a.0 == b.0)
    }

    pub fn hash_registers(&self, mut hasher: impl Hasher) -> u64 {
        self.scalars.hash(&mut hasher);
        self.vectors.iter().for_each(|lanes| lanes.0.hash(&mut hasher));
        hasher.finish()
    }

    /// The bits that a 16-bit load may leave alone. With error correction, it writes them all.
    #[inline(always)]
    pub fn kept_by_half_loads(&self) -> u32 {
        if self.sram_ecc { 0 } else { u32::MAX }
    }

    #[inline(always)]
    pub fn scalar(&self, register: u8) -> u32 {
        self.scalars[usize::from(register)]
    }

    #[inline(always)]
    pub fn scalar_pair(&self, register: u8) -> u64 {
        join(self.scalar(register), self.scalar(register.wrapping_add(1)))
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, register: u8, value: u32) {
        self.check_scalar(register);
        self.scalars[usize::from(register)] = value;
    }

    #[inline(always)]
    pub fn set_scalar_pair(&mut self, register: u8, value: u64) {
        self.check_scalar(register);
        // One store where the pair is aligned, so that the next 64-bit read is forwarded from it.
        let register = usize::from(register);
        if let Some(pair) = self.scalars[register..].first_chunk_mut() {
            *pair = [value as u32, (value >> 32) as u32];
        }
    }

    /// Every wave has the registers from `FLAT_SCRATCH` up.
    #[inline(always)]
    fn check_scalar(&mut self, register: u8) {
        if (self.declared_scalars..FLAT_SCRATCH).contains(&register) {
            self.note_undeclared('s', register.into());
        }
    }

    #[cold]
    fn note_undeclared(&mut self, file: char, number: u16) {
        self.undeclared.get_or_insert(FaultKind::UndeclaredRegister { file, number });
    }

    /// One bit for each lane: a pair of registers, or one in a wave of 32.
    #[inline(always)]
    pub fn mask(&self, register: u8) -> u64 {
        match self.width {
            Width::Wave32 => self.scalar(register).into(),
            Width::Wave64 => self.scalar_pair(register),
        }
    }

    #[inline(always)]
    pub fn set_mask(&mut self, register: u8, mask: u64) {
        match self.width {
            Width::Wave32 => self.set_scalar(register, mask as u32),
            Width::Wave64 => self.set_scalar_pair(register, mask),
        }
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    pub fn m0(&self) -> u32 {
        self.scalar(M0)
    }

    /// What is added to the number of a vector register: that of source 0 to 2, or for 3 the
    /// destination. M0 holds the index, and a bit for each operand that takes it.
    pub fn register_index(&self, operand: usize) -> u16 {
        let indexed =
            self.mode & mode::REGISTER_INDEXING != 0 && self.m0() >> (12 + operand) & 1 != 0;
        if indexed { (self.m0() & 0xff) as u16 } else { 0 }
    }

    pub fn status(&self, status: Status) -> u64 {
        match status {
            Status::SharedBase => join(0, self.shared_aperture),
            Status::SharedLimit => join(u32::MAX, self.shared_aperture),
            Status::PrivateBase => join(0, self.private_aperture),
            Status::PrivateLimit => join(u32::MAX, self.private_aperture),
            Status::VccZero => (self.mask(VCC) == 0).into(),
            Status::ExecZero => (self.exec() == 0).into(),
            Status::Scc => self.scc.into(),
        }
    }

    #[inline(always)]
    fn place(&self, register: u16) -> usize {
        let accumulator = register.checked_sub(ACCUMULATORS);
        accumulator.map_or(register, |number| self.first_accumulator + number).into()
    }

    /// The vector registers up to the last that has been written.
    #[inline(always)]
    pub fn written_vectors(&self) -> &[Lanes] {
        &self.vectors
    }

    #[inline(always)]
    pub fn written_vectors_mut(&mut self) -> &mut [Lanes] {
        &mut self.vectors
    }

    /// Neighbouring registers, if all have been written.
    #[inline(always)]
    pub fn written_span(&mut self, first: u16, count: usize) -> Option<&mut [Lanes]> {
        let place = self.place(first);
        self.vectors.get_mut(place..place + count)
    }

    /// As on hardware, a register that is not declared reads as the first.
    #[inline(always)]
    pub fn vector(&self, register: u16) -> &Lanes {
        let place = self.place(register);
        self.vectors.get(place).unwrap_or_else(|| {
            self.vectors.first().filter(|_| place >= self.declared_vectors).unwrap_or(&ZERO)
        })
    }

    #[inline(always)]
    pub fn vector_mut(&mut self, register: u16) -> &mut Lanes {
        let place = self.place(register);
        if place >= self.vectors.len() {
            self.grow(register);
        }
        &mut self.vectors[place]
    }

    #[cold]
    fn grow(&mut self, register: u16) {
        let place = self.place(register);
        if place >= self.declared_vectors {
            let file = if register < ACCUMULATORS { 'v' } else { 'a' };
            self.note_undeclared(file, register % ACCUMULATORS);
        }
        self.vectors.resize(place + 1, ZERO);
    }
}

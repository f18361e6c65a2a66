//! Calling conventions: each target says where values go, and shared code moves them there.

use mirdiff_mir::{Opcode, Operand, PhysReg, RegClass, Symbol, Ty, VReg};
use smallvec::{SmallVec, smallvec};

use crate::attributes::{Extension, Settings};
use crate::builder::{Builder, Regs};
use crate::header::{Parameter, Signature};
use crate::leaves::Leaf;
use crate::stop::Read;
use crate::transfer::Incoming;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Register(PhysReg),
    /// The next operand of the call or the return, on a target without registers.
    Operand(RegClass),
    /// From the stack pointer at the call. The callee owns all `bytes`, whatever they hold.
    Stack {
        offset: u64,
        bytes: u32,
    },
    /// In the object that holds the variadic arguments of a call.
    Buffer {
        offset: u64,
    },
}

/// How one leaf travels.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    /// One for each piece, the lowest first.
    pub locations: SmallVec<[Location; 2]>,
    /// The type of each piece. Together they have at least the bits of the leaf.
    pub piece: Ty,
    pub extension: Extension,
    /// The width up to which `extension` holds. Any bits above are undefined.
    pub extended_bits: u32,
}

impl Route {
    /// The extension fills the piece.
    pub fn whole(location: Location, piece: Ty, extension: Extension) -> Self {
        Self { locations: smallvec![location], piece, extension, extended_bits: piece.bits() }
    }

    /// For an integer of more than 64 bits.
    pub fn halves(locations: [Location; 2], extension: Extension) -> Self {
        Self { locations: locations.into(), piece: Ty::S64, extension, extended_bits: 128 }
    }
}

/// How one argument travels.
#[derive(Clone, Debug)]
pub(crate) enum Passing {
    Leaves(Vec<Route>),
    /// What it points to is copied to this offset from the stack pointer.
    CopyOnStack {
        offset: u64,
        copy: Copied,
    },
    /// What it points to is copied to an object of the caller's, whose address travels.
    AddressOfCopy {
        route: Route,
        copy: Copied,
    },
}

/// What a `byval` pointer points to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Copied {
    pub bytes: u64,
    pub align: u32,
}

impl Copied {
    pub fn of(parameter: &Parameter) -> Option<Self> {
        let ty = parameter.attributes.by_value.as_ref()?;
        let align = parameter.attributes.promise.align.unwrap_or(ty.align.min(1 << 31) as u32);
        // No object of this size fits the interpreter, and sums of such sizes can't overflow.
        Some(Self { bytes: ty.bytes.min(u32::MAX.into()), align })
    }
}

/// Where all the arguments of a function go.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub arguments: Vec<Passing>,
    pub stack_bytes: u64,
    /// What a variadic function gets after its own arguments.
    pub extra: Option<Extra>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Extra {
    /// The number of vector registers that hold arguments.
    VectorCount { register: PhysReg, count: u8 },
    /// The address of the variadic arguments, or null if there are none.
    Buffer { location: Location, bytes: u64 },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Callee {
    Direct(Symbol),
    Indirect(VReg),
}

/// A call whose arguments are in place.
pub(crate) struct Call {
    pub callee: Callee,
    /// Reads of physical registers are implicit.
    pub inputs: Vec<Operand>,
    pub results: Vec<Operand>,
}

/// Gives the class of register that a constraint of inline asm asks for, if it asks for one.
pub(crate) type AsmClasses = fn(constraint: &str, Ty) -> Option<RegClass>;

pub(crate) trait Convention {
    /// Whether the module, given as text, has atomic instructions to be compiled to.
    fn has_threads(&self, module: &str) -> bool;

    fn arguments(&self, signature: &Signature, context: Surroundings) -> Read<Plan>;

    /// `None` if the result does not fit, and so goes to memory whose address is a first argument.
    fn results(
        &self,
        leaves: &[Leaf],
        extension: Extension,
        context: Surroundings,
    ) -> Read<Option<Vec<Route>>>;

    /// Where a function gives back the address that it was given for its result, if it does.
    fn returned_address(&self) -> Option<PhysReg>;

    /// Where a landing pad finds the exception and its selector. `None` if nothing ever unwinds.
    fn exception_registers(&self) -> Option<[PhysReg; 2]>;

    /// Whether a call must have the very signature of its callee.
    fn checks_signatures(&self) -> bool;

    /// Emits what a variadic function does on entry, once it has taken its own arguments. Gives the
    /// fields of a fresh `va_list`, between which there is no padding.
    fn start_variadic(
        &self,
        incoming: &mut Incoming,
        code: &mut Builder,
        plan: &Plan,
    ) -> Read<Regs>;

    /// The name under which the back end compiles a function, if that is not its own.
    fn renamed(&self, name: &str, signature: &Signature) -> Option<&'static str>;

    /// `None` if the target's inline asm is not read.
    fn asm_classes(&self) -> Option<AsmClasses>;

    /// The size of a `va_list`.
    fn argument_list_bytes(&self) -> u64;

    /// The opcodes that open and close the frame of a call.
    fn call_frame(&self) -> [Opcode; 2];

    /// The instruction that reads a [`Location::Operand`] on entry, on a target that has those.
    fn argument_opcode(&self, class: RegClass) -> Option<Opcode>;

    fn emit_call(&self, code: &mut Builder, call: Call);

    fn emit_return(&self, code: &mut Builder, results: Vec<Operand>);
}

/// What a convention depends on besides the signature.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings {
    pub settings: Settings,
    /// Whether the module's data layout aligns `i128` to 16 bytes.
    pub aligns_i128: bool,
    pub is_caller: bool,
}

/// The arguments on the stack so far.
#[derive(Default)]
pub(crate) struct StackArea {
    pub bytes: u64,
    /// The greatest alignment among them; zero if there are none.
    pub align: u64,
}

impl StackArea {
    /// The offset of room for one more.
    pub fn take(&mut self, bytes: u64, align: u64) -> u64 {
        let offset = self.bytes.next_multiple_of(align);
        (self.bytes, self.align) = (offset + bytes, self.align.max(align));
        offset
    }

    /// A slot that is aligned to its size.
    pub fn slot(&mut self, bytes: u32) -> Location {
        Location::Stack { offset: self.take(bytes.into(), bytes.into()), bytes }
    }

    /// The two slots of an integer of more than 64 bits.
    pub fn pair(&mut self) -> [Location; 2] {
        self.take(0, 16);
        [self.slot(8), self.slot(8)]
    }

    pub fn copy(&mut self, copy: Copied) -> Passing {
        let offset = self.take(copy.bytes.max(1).next_multiple_of(8), copy.align.max(8).into());
        Passing::CopyOnStack { offset, copy }
    }
}

/// The type of at least `least` bits, and a power of two, that an integer or a pointer travels as.
pub(crate) fn widened(ty: Ty, least: u32) -> Ty {
    if ty.is_pointer() { ty } else { Ty::scalar(ty.bits().next_power_of_two().max(least)) }
}

impl Builder {
    /// Emits an instruction with the implicit operands that its opcode demands.
    pub fn emit_complete(&mut self, opcode: Opcode, mut operands: Vec<Operand>) {
        let desc = opcode.desc();
        operands.extend(desc.implicit_defs.iter().copied().map(Operand::implicit_def));
        operands.extend(desc.implicit_uses.iter().copied().map(Operand::implicit_read));
        self.emit(opcode, &operands);
    }

    /// A copy of `value` that a selected instruction can take.
    pub fn in_class(&mut self, value: VReg, class: RegClass) -> VReg {
        let copy = self.apply(Opcode::Copy, self.ty(value), &[value]);
        self.function.vreg_mut(copy).class = Some(class);
        copy
    }

    /// Emits a call of the kind that names its callee, its mask and then its registers.
    pub fn call_with_mask(&mut self, opcode: Opcode, head: [Operand; 2], call: Call) {
        self.emit_complete(opcode, [head.to_vec(), call.inputs, call.results].concat());
    }
}

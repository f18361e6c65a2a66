//! Where stack objects, variables and functions are.
//!
//! Objects lie in one reserved range of addresses, with gaps between them, and an access in that
//! range that misses an object is undefined behaviour. All other addresses are plain memory. The
//! transformed function's layout extends the original's, so an object has one address on both sides.

use mirdiff_mir::{Callee, Context, Rights, Symbol, SymbolKind};
use smallvec::SmallVec;

use crate::routines::Routine;
use crate::{Ub, hash};

const OBJECTS: std::ops::Range<u64> = 0x5a00_0000..0x6a00_0000;
/// Objects start on a multiple of this, so raising one's alignment never moves it.
pub(crate) const WINDOW: u64 = 4096;
const GAP: u64 = 64;
/// The room given to a variable whose size is unknown.
const UNKNOWN_BYTES: u64 = 16 * WINDOW - GAP;
const FUNCTIONS: u64 = 0x6a00_0000;
pub(crate) const STACK_POINTER: u64 = 0x7b00_0000;

const STACK_BYTES: u64 = 1 << 24;
/// What a frame that has been laid out may use, with the caller's arguments above it.
pub(crate) const STACK: std::ops::Range<u64> =
    STACK_POINTER - STACK_BYTES / 2..STACK_POINTER + (1 << 16);

/// Whether an address is clear of all that the layout places: objects, code and the stack.
#[inline]
pub(crate) fn is_plain(address: u64) -> bool {
    !(OBJECTS.start..STACK_POINTER + STACK_BYTES).contains(&address)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Region {
    /// Seen by callees and by the caller.
    Shared,
    /// A stack object: starts undefined, is seen by callees, and dies on return.
    Local,
    /// A stack object whose address goes nowhere: starts undefined, and is seen by nobody else.
    Unescaped,
    /// A spill slot or an incoming argument: seen by nobody else.
    Private,
    Constant,
}

impl Region {
    pub fn is_seen_by_callees(self) -> bool {
        !matches!(self, Self::Unescaped | Self::Private)
    }
}

/// What identifies an object in both functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    /// Counting only objects that are not fixed, whose order LLVM keeps.
    Stack(usize),
    /// Where frames are matched: what callees see of that object, and an object of new code.
    Mirror(usize),
    Own(usize),
    IncomingArguments,
    /// A hash of a symbol's name or of a pool constant's text.
    Named(u64),
    JumpTable(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    key: Key,
    pub start: u64,
    pub bytes: u64,
    pub region: Region,
    /// The first bytes of a constant whose value is known. Any others are zero.
    pub content: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    /// In order of address.
    objects: Vec<Object>,
    /// Kept only once a search through `objects` would be slow.
    by_key: rustc_hash::FxHashMap<Key, usize>,
    functions: SmallVec<[(u64, Callee); 4]>,
    rights: SmallVec<[(u64, Rights); 4]>,
    routines: Vec<(u64, Routine)>,
    /// All of [`STACK`], unless it is plain memory.
    stack: Option<Object>,
}

impl Layout {
    /// Finds or adds an object. One that was there keeps its address, and takes the new size.
    pub fn place(&mut self, key: Key, bytes: u64, region: Region) -> Result<&mut Object, String> {
        self.place_past(0, key, bytes, region)
    }

    /// As [`Self::place`], with a new object this far into its window.
    pub fn place_past(
        &mut self,
        offset: u64,
        key: Key,
        bytes: u64,
        region: Region,
    ) -> Result<&mut Object, String> {
        const SEARCHED: usize = 16;
        let found = self.objects.iter().take(SEARCHED).position(|object| object.key == key);
        let index = found.or_else(|| self.by_key.get(&key).copied()).unwrap_or_else(|| {
            let end = self.objects.last().map_or(OBJECTS.start, |last| last.start + last.bytes);
            let start = (end + GAP).next_multiple_of(WINDOW) + offset;
            if self.objects.len() >= SEARCHED {
                self.by_key.insert(key, self.objects.len());
            }
            self.objects.push(Object { key, start, bytes, region, content: Vec::new() });
            self.objects.len() - 1
        });
        let limit = self.objects.get(index + 1).map_or(OBJECTS.end, |next| next.start);
        let object = &mut self.objects[index];
        if bytes > limit.saturating_sub(object.start) {
            return Err(
                "its stack objects and variables need more than the limit of 256 MiB".into()
            );
        }
        object.bytes = bytes;
        Ok(object)
    }

    pub fn symbol(&mut self, context: &Context, symbol: Symbol) -> Result<u64, String> {
        let data = context.symbol(symbol);
        let name = hash::of_name(&data.name);
        if let SymbolKind::Variable { bytes, constant, .. } = data.kind {
            let region = if constant { Region::Constant } else { Region::Shared };
            let next = self.objects.last().map_or(0, |last| last.start + 1);
            let object = self.place(Key::Named(name), bytes.unwrap_or(UNKNOWN_BYTES), region)?;
            // Both functions must read the same bytes, so the first to name a constant decides.
            if constant && object.start >= next {
                object.content = context.initializer(symbol).unwrap_or_default().to_vec();
            }
            return Ok(object.start);
        }
        // The back end names a function of the runtime with another sigil than the IR does.
        let name = match data.name.strip_prefix('&') {
            Some(bare) => hash::of_name(&format!("@{bare}")),
            None => name,
        };
        let address = self.function(name, context.callee(symbol));
        if self.rights.iter().all(|&(known, _)| known != address) {
            self.rights.push((address, context.rights(symbol)));
            self.routines.extend(Routine::named(&data.name[1..]).map(|routine| (address, routine)));
        }
        Ok(address)
    }

    /// The address of the function whose name has this hash.
    pub fn function(&mut self, name: u64, promises: Callee) -> u64 {
        let address = function_address(name);
        if self.functions.iter().all(|&(known, _)| known != address) {
            self.functions.push((address, promises));
        }
        address
    }

    pub fn named(&self, name: &str) -> Option<&Object> {
        let key = Key::Named(hash::of_name(name));
        self.objects.iter().find(|object| object.key == key)
    }

    /// What is promised of the function at `address`.
    pub fn callee(&self, address: u64) -> Callee {
        let known = self.functions.iter().find(|&&(known, _)| known == address);
        known.map(|&(_, callee)| callee).unwrap_or_default()
    }

    /// Of the function at `address`, if it has a symbol.
    pub fn rights(&self, address: u64) -> Option<Rights> {
        self.rights.iter().find(|&&(known, _)| known == address).map(|&(_, rights)| rights)
    }

    pub fn routine(&self, address: u64) -> Option<Routine> {
        self.routines.iter().find(|&&(known, _)| known == address).map(|&(_, routine)| routine)
    }

    pub fn has_routines(&self) -> bool {
        !self.routines.is_empty()
    }

    /// Keeps callees and the caller from seeing the stack.
    pub fn add_stack(&mut self) {
        let (key, start, bytes) = (Key::IncomingArguments, STACK.start, STACK.end - STACK.start);
        self.stack =
            Some(Object { key, start, bytes, region: Region::Private, content: Vec::new() });
    }

    pub fn has_stack(&self) -> bool {
        self.stack.is_some()
    }

    /// Whether `address` is in a stack object, or on the stack.
    #[inline]
    pub fn is_in_frame(&self, address: u64) -> bool {
        !is_plain(address) && !self.is_public(address)
    }

    /// What up to 8 bytes of a constant hold, if that is known.
    pub fn constant_at(&self, address: u64, bytes: u32) -> Option<u64> {
        let object =
            self.find(address, bytes.into()).ok()?.filter(|object| !object.content.is_empty())?;
        let content = object.content.iter().skip((address - object.start) as usize);
        Some(content.take(bytes as usize).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// The chunks that a callee reads through a pointer: all of its object, or in plain memory,
    /// where objects have no known end, the first few.
    pub fn reach(&self, pointer: u64) -> std::ops::Range<u64> {
        const PLAIN_BYTES: u64 = 64;
        match self.find(pointer, 1) {
            Ok(Some(object)) => object.start..object.start + object.bytes,
            Ok(None) => pointer & !15..pointer.saturating_add(PLAIN_BYTES),
            Err(_) => 0..0,
        }
    }

    /// The object that holds all of an access, or `None` for plain memory.
    #[inline]
    pub fn find(&self, address: u64, bytes: u64) -> Result<Option<&Object>, Ub> {
        let end = address.checked_add(bytes).ok_or(Ub::OutOfBounds)?;
        if end <= OBJECTS.start {
            return Ok(None);
        }
        if address >= OBJECTS.end {
            return Ok(self.stack.as_ref().filter(|_| STACK.start <= address && end <= STACK.end));
        }
        let before = self.objects.partition_point(|object| object.start <= address);
        let object =
            self.objects[..before].last().filter(|object| end <= object.start + object.bytes);
        object.map(Some).ok_or(Ub::OutOfBounds)
    }

    /// The start of the object that `address` is in, or that it has run off the end of.
    pub fn start_before(&self, address: u64) -> Option<u64> {
        let before = self.objects.partition_point(|object| object.start <= address);
        let object = self.objects[..before].last()?;
        OBJECTS.contains(&address).then_some(object.start)
    }

    /// Whether a caller could have this address: it is nowhere near the function's own frame.
    pub fn is_public(&self, address: u64) -> bool {
        match self.find(address, 0) {
            Ok(Some(object)) => matches!(object.region, Region::Shared | Region::Constant),
            Ok(None) => address.abs_diff(STACK_POINTER) > STACK_BYTES,
            Err(_) => false,
        }
    }

    /// `@name + 4` or `%stack.0` where `address` has such a name, else a number.
    pub fn describe(&self, context: &Context, address: u64) -> String {
        let symbol_named = |wanted: &dyn Fn(u64) -> bool| {
            let mut symbols = context.symbols().map(|(_, data)| &data.name);
            let is_wanted = |name: &str| {
                wanted(hash::of_name(name)) || wanted(hash::of_name(&name.replacen('&', "@", 1)))
            };
            symbols.find(|name| is_wanted(name)).cloned()
        };
        let (name, offset) = match self.find(address, 0) {
            Ok(Some(&Object { key: Key::Stack(index) | Key::Mirror(index), start, .. })) => {
                (Some(format!("%stack.{index}")), address - start)
            }
            Ok(Some(&Object { key: Key::Named(key), start, .. })) => {
                (symbol_named(&|name| name == key), address - start)
            }
            _ => (symbol_named(&|name| function_address(name) == address), 0),
        };
        match (name, offset) {
            (None, _) => format!("{address:#x}"),
            (Some(name), 0) => name,
            (Some(name), _) => format!("{name} + {offset}"),
        }
    }
}

fn function_address(name: u64) -> u64 {
    FUNCTIONS + (name & 0x0fff_fff0)
}

//! What an IR module promises beyond its symbols: that two accesses never touch the same bytes, that an
//! argument may always be read, or that a function keeps to the usual convention.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Context, MemOperand};

/// Gathered from a module's text, the first time that they are needed.
#[derive(Clone, Debug, Default)]
pub(crate) struct IrFacts {
    /// The items of each metadata tuple, by its name.
    tuples: FxHashMap<String, Vec<String>>,
    /// The functions with a parameter, or a result of a call, that aliases nothing else, without sigil or quotes.
    restricted: FxHashSet<String>,
    says_dereferenceable: bool,
    /// The functions that need not preserve the usual registers, named likewise.
    unconventional: FxHashSet<String>,
    /// Whether some attribute or flag changes what is preserved, or how the stack is aligned.
    bends_convention: bool,
}

/// The type of an object, and an offset in it.
type Path<'a> = (&'a str, u64);

impl IrFacts {
    pub fn of(ir: &str) -> Self {
        const READABLE: [&str; 4] = ["dereferenceable", "byval", "sret", "allocsize"];
        const BENDING: [&str; 3] =
            ["no_callee_saved_registers", "override-stack-alignment", " naked "];
        let mut facts = Self {
            says_dereferenceable: READABLE.iter().any(|word| ir.contains(word)),
            bends_convention: BENDING.iter().any(|words| ir.contains(words)),
            ..Self::default()
        };
        let mut defined = None;
        for line in ir.lines().map(str::trim) {
            if line.starts_with('!')
                && let Some((name, rest)) = line.split_once('=')
                && let Some(items) = rest.trim().trim_start_matches("distinct ").strip_prefix("!{")
            {
                let items =
                    items.trim_end_matches('}').split(',').map(|item| item.trim().to_owned());
                facts.tuples.insert(name.trim().to_owned(), items.collect());
            } else if line.starts_with("define ")
                && let Some((start, rest)) = line.split_once('@')
            {
                let name = match rest.strip_prefix('"') {
                    Some(quoted) => quoted.split('"').next(),
                    None => rest.split('(').next(),
                };
                if ["noalias", "byval", "sret"].iter().any(|word| rest.contains(word)) {
                    facts.restricted.extend(name.map(str::to_owned));
                }
                defined = name;
                let is_unusual = |word: &str| {
                    let is_convention = word.ends_with("cc") || word.starts_with("cc");
                    is_convention && !["ccc", "fastcc", "coldcc"].contains(&word)
                };
                if start.split(' ').any(is_unusual) {
                    facts.unconventional.extend(name.map(str::to_owned));
                }
            } else if line == "}" {
                defined = None;
            } else if line.contains(" noalias ") {
                facts.restricted.extend(defined.take().map(str::to_owned));
            }
        }
        facts
    }

    fn items(&self, tuple: &str) -> &[String] {
        self.tuples.get(tuple).map_or(&[], Vec::as_slice)
    }

    /// Where a `!tbaa` tag says that its access is.
    fn path(&self, tag: &str) -> Option<Path<'_>> {
        let [base, _, offset, ..] = self.items(tag) else { return None };
        Some((base, number(offset)?))
    }

    /// Whether `inner` is reached from `outer` by going into fields, and from a scalar to its parent type.
    fn leads_to<'a>(&'a self, mut outer: Path<'a>, inner: Path<'_>) -> bool {
        const DEEPEST: usize = 64;
        for _ in 0..DEEPEST {
            if outer.0 == inner.0 {
                return outer.1 == inner.1;
            }
            // A type lists its name, then each field and its offset. A name may hold commas.
            let fields = self.items(outer.0).rchunks_exact(2);
            let mut fields = fields.map_while(|field| Some((&*field[0], number(&field[1])?)));
            let Some((field, start)) = fields.find(|&(_, start)| start <= outer.1) else { break };
            outer = (field, outer.1 - start);
        }
        false
    }
}

fn number(item: &str) -> Option<u64> {
    item.strip_prefix("i64 ")?.parse().ok()
}

impl Context {
    fn ir_facts(&self) -> Option<&IrFacts> {
        let ir = self.ir.as_ref()?;
        Some(self.ir_facts.get_or_init(|| IrFacts::of(ir)))
    }

    /// Whether the IR function of this name has a pointer that is `noalias`.
    pub fn has_noalias_pointer(&self, function: &str) -> bool {
        let name = function.trim_matches(['"', '\'']);
        self.ir_facts().is_some_and(|facts| facts.restricted.contains(name))
    }

    /// Whether the function of this name must preserve the usual registers, and align the stack for calls.
    pub fn has_usual_convention(&self, function: &str) -> bool {
        let name = function.trim_matches(['"', '\'']);
        self.ir_facts()
            .is_none_or(|facts| !facts.bends_convention && !facts.unconventional.contains(name))
    }

    /// Whether the IR module calls any pointer `dereferenceable`, or implies that.
    pub fn has_dereferenceable_pointers(&self) -> bool {
        self.ir_facts().is_some_and(|facts| facts.says_dereferenceable)
    }

    /// Whether metadata may let a pass take it that two accesses touch different bytes.
    pub fn says_disjoint(&self, a: &MemOperand, b: &MemOperand) -> bool {
        let Some(facts) = self.ir_facts() else { return false };
        let node = |mem: &MemOperand, kind: &str| {
            let mut items = self.text(mem.metadata?).split(',');
            items.find_map(|item| item.trim().strip_prefix(kind)).map(str::trim)
        };
        let excludes = |one: &MemOperand, other: &MemOperand| {
            let lists = node(one, "!noalias ").zip(node(other, "!alias.scope "));
            lists.is_some_and(|(excluded, own)| {
                let (excluded, own) = (facts.items(excluded), facts.items(own));
                own.is_empty() || own.iter().any(|scope| excluded.contains(scope))
            })
        };
        let have_other_types = |(a, b): (&str, &str)| match facts.path(a).zip(facts.path(b)) {
            Some((a, b)) => !facts.leads_to(a, b) && !facts.leads_to(b, a),
            None => a != b,
        };
        excludes(a, b)
            || excludes(b, a)
            || node(a, "!tbaa ").zip(node(b, "!tbaa ")).is_some_and(have_other_types)
    }
}

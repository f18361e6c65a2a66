//! Reads the text of a definition into a [`Function`].

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::entities::{Entity, Kind};
use super::function::{BasicBlock, Block, Function, Value, block_name, block_named};
use super::header::Header;
use super::instruction::Inst;
use super::operands::Call;
use super::tokens::{
    Span, block_addresses, canonical, depth_after, first_token, has_token, is_listed, joined,
    parts, rewrite, splice, tokens,
};

/// `None` unless one of the entities is a definition whose blocks all end in a terminator.
pub fn function(mut surroundings: Vec<Entity>) -> Option<Function> {
    let position = surroundings.iter().position(|entity| entity.kind == Kind::Definition)?;
    let text = surroundings.remove(position).text;
    let body = parts(&text).pop()?;
    let types = surroundings.iter().filter(|entity| entity.kind == Kind::Type);
    let mut names = Names { types: types.map(|ty| ty.name.clone()).collect(), ..Names::default() };

    let mut header = Header::read(&rewrite(&text[..body.start], quoted))?;
    for parameter in &mut header.parameters {
        parameter.name = names.define_value(&parameter.name).to_string();
    }
    let mut blocks = blocks(body.inside().text, &mut names)?;
    for inst in blocks.iter_mut().flat_map(BasicBlock::lines_mut) {
        inst.text = names.respell(&inst.text);
    }
    for entity in &mut surroundings {
        let text = rewrite(&entity.text, quoted);
        let blocks = block_addresses(&text).into_iter().map(|address| address.block);
        let renamed = blocks.filter_map(|block| Some((block.range(), names.local(block.text)?)));
        entity.text = splice(&text, renamed);
    }
    let types = (0..names.value_count).map(|_| None).collect::<PrimaryMap<_, _>>();
    let mut function = Function { header, blocks, types, surroundings };
    learn_types(&mut function, has_token(&text, "ptr"));
    Some(function)
}

/// The lines of a body, with those of one instruction joined.
fn statements(body: &str) -> Vec<String> {
    let (mut statements, mut depth) = (Vec::<String>::new(), 0);
    for line in body.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let continues = is_listed("to unwind cleanup catch filter", first_token(line));
        match statements.last_mut() {
            Some(last) if depth > 0 || (continues && label(line).is_none()) => {
                last.extend([if line.starts_with(']') { "\n  " } else { "\n    " }, line]);
            }
            _ => statements.push(line.to_owned()),
        }
        depth = tokens(line).fold(depth, |depth, token| depth_after(token.text, depth));
    }
    statements
}

/// The label that starts a line, and the rest of the line.
fn label(line: &str) -> Option<(&str, &str)> {
    let label = first_token(line);
    Some((label, line.strip_prefix(label)?.strip_prefix(':')?.trim_start()))
}

fn blocks(body: &str, names: &mut Names) -> Option<Vec<BasicBlock>> {
    let (mut blocks, mut insts, mut open) = (Vec::new(), Vec::new(), None);
    for statement in statements(body) {
        let mut line = statement.as_str();
        if let Some((label, rest)) = label(line) {
            if open.replace(names.define_block(&format!("%{label}"))).is_some() {
                return None;
            }
            line = rest;
        }
        // An order of uses survives no edit.
        if line.is_empty() || line.starts_with("uselistorder") {
            continue;
        }
        let label = *open.get_or_insert_with(|| names.define_block(""));
        let inst = instruction(line, names);
        if inst.is_terminator() {
            blocks.push(BasicBlock { label, insts: std::mem::take(&mut insts), terminator: inst });
            open = None;
        } else {
            insts.push(inst);
        }
    }
    (open.is_none() && !blocks.is_empty()).then_some(blocks)
}

fn instruction(line: &str, names: &mut Names) -> Inst {
    let parts = parts(line);
    let (result, rest) = match parts.as_slice() {
        [name, equals, rest @ ..] if equals.text == "=" => {
            (Some(names.define_value(name.text)), rest)
        }
        all => (None, all),
    };
    let starts_metadata = |pair: &[Span<'_>]| pair[0].text == "," && pair[1].text.starts_with('!');
    let (own, metadata) =
        rest.split_at(rest.windows(2).position(starts_metadata).unwrap_or(rest.len()));
    Inst { result, text: joined(line, own).to_owned(), metadata: joined(line, metadata).to_owned() }
}

fn learn_types(function: &mut Function, has_opaque_pointers: bool) {
    let mut learn = |name: &str, ty: &str| {
        if let Some(known) = Value::named(name).and_then(|value| function.types.get_mut(value)) {
            known.get_or_insert_with(|| ty.into());
        }
    };
    for parameter in &function.header.parameters {
        learn(&parameter.name, &parameter.ty);
    }
    for inst in function.blocks.iter().flat_map(BasicBlock::lines) {
        for (ty, value) in inst.inputs() {
            learn(value, ty);
        }
        match Call::read(&inst.text) {
            Some(call) if has_opaque_pointers => learn(call.callee.text, "ptr"),
            Some(call) => learn(call.callee.text, &call.pointer_type(&inst.text)),
            None => {}
        }
    }
}

/// The names that start with `%`, each in its canonical spelling.
#[derive(Default)]
struct Names {
    types: FxHashSet<String>,
    /// The new spelling of each value and block.
    locals: FxHashMap<String, String>,
    value_count: usize,
    block_count: usize,
    /// What the next value or block is called if it has no name.
    next_number: u64,
}

impl Names {
    fn define(&mut self, name: &str, new: String) {
        let name = if name.is_empty() { format!("%{}", self.next_number) } else { name.to_owned() };
        if let Some(number) = name.strip_prefix('%').and_then(|own| own.parse::<u64>().ok()) {
            self.next_number = number.saturating_add(1);
        }
        self.locals.insert(canonical(&name).into_owned(), new);
    }

    fn define_value(&mut self, name: &str) -> Value {
        let value = Value::new(self.value_count);
        self.value_count += 1;
        self.define(name, value.to_string());
        value
    }

    fn define_block(&mut self, name: &str) -> Block {
        let block = Block::new(self.block_count);
        self.block_count += 1;
        self.define(name, block_name(block));
        block
    }

    fn local(&self, token: &str) -> Option<String> {
        self.locals.get(canonical(token).as_ref()).cloned()
    }

    /// Gives the values and blocks of a line their new names.
    fn respell(&self, line: &str) -> String {
        let tokens: Vec<_> = tokens(line).collect();
        let mut changes = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            if token.text.starts_with('%') {
                let is_type = self.types.contains(canonical(token.text).as_ref())
                    && stands_as_type(&tokens[..index], &tokens[index + 1..]);
                let local = if is_type { None } else { self.local(token.text) };
                changes
                    .extend(local.or_else(|| quoted(token.text)).map(|new| (token.range(), new)));
            }
        }
        splice(line, changes)
    }
}

/// Quotes a name that looks like one of ours. To LLVM, it is still the same name.
fn quoted(token: &str) -> Option<String> {
    let looks_local = Value::named(token).is_some() || block_named(token).is_some();
    looks_local.then(|| format!("%\"{}\"", &token[1..]))
}

/// A type and a value may have the same name. Then only the tokens around it tell which is meant.
fn stands_as_type(before: &[Span<'_>], after: &[Span<'_>]) -> bool {
    const BEFORE_TYPES: &str =
        "x { alloca load volatile getelementptr inbounds nusw nuw call invoke phi landingpad";
    const WITH_TYPES: &str = "byval byref sret inalloca preallocated elementtype";
    let next = after.first().map_or("", |token| token.text);
    match before {
        [.., last] if is_listed(BEFORE_TYPES, last.text) => true,
        [.., word, open] if open.text == "(" && is_listed(WITH_TYPES, word.text) => true,
        _ => {
            next.starts_with(['*', '%', '@', '{'])
                || is_listed("undef poison zeroinitializer", next)
        }
    }
}

//! Reads `patterns.txt`.

use std::iter::Peekable;
use std::sync::LazyLock;

use mirdiff_mir::{IntPredicate, Opcode, named_enum};

pub(super) static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| read(include_str!("patterns.txt")));

pub(super) struct Grammar {
    pub patterns: Vec<Pattern>,
    /// Sets of operations, of which an instance picks one.
    pub classes: Vec<Vec<Operation>>,
    /// Sets of expressions, of which each mention picks one. The first of each refers to no set
    /// that could lead back to it, and so ends any recursion.
    pub choices: Vec<Vec<Expr>>,
}

pub(super) struct Pattern {
    pub result: ResultKind,
    pub statements: Vec<Expr>,
}

named_enum! {
    pub(super) enum ResultKind {
        Int = "int", Scalar = "scalar", Bool = "bool", Pointer = "pointer", Float = "float", Vector = "vector",
    }
}

/// A letter of the alphabet, from 0.
pub(super) type Name = usize;

pub(super) enum Expr {
    /// `_`
    Any,
    Undef,
    /// `x`: one value wherever it appears.
    Variable(Name),
    /// `x=...`
    Bind(Name, Box<Expr>),
    Number(Number),
    Choice(usize),
    Apply(Head, Vec<Expr>),
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    /// `#`
    Any,
    Int(i128),
    Float(f64),
    Special(Special),
    /// `C`, or a function of it such as `not.C`: one number wherever it appears.
    Named(Option<Relation>, Name),
}

named_enum! {
    pub(super) enum Special {
        Min = "min", PowerOfTwo = "pow2", NearPowerOfTwo = "near_pow2", Mask = "mask",
        Width = "width", Upper = "upper", Beyond = "beyond", Position = "position",
        NarrowBits = "narrow_bits", NarrowOnes = "narrow_ones", NarrowMin = "narrow_min", NarrowMax = "narrow_max",
    }
}

named_enum! {
    pub(super) enum Relation { Not = "not", Next = "next", Rest = "rest", Low = "low", High = "high" }
}

#[derive(Clone, Copy)]
pub(super) enum Head {
    One(Operation),
    /// The same member at each mention.
    Class(usize),
    /// `name'`: any member.
    AnyOf(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Opcode(Opcode),
    Compare(IntPredicate),
    Unmerge(Cut),
}

named_enum! {
    /// The next piece of a scalar, the next of a vector, or the first of either with the rest unused.
    pub(super) enum Cut { Piece = "piece", Slice = "slice", Lowest = "lowest" }
}

/// The names that the file defines, in order.
struct Names<'a> {
    classes: Vec<&'a str>,
    choices: Vec<&'a str>,
}

/// Panics on a mistake in the file, which any test then finds.
fn read(text: &str) -> Grammar {
    let mut section = "";
    let mut lines = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix('[') {
            Some(name) => section = name.trim_end_matches(']'),
            None => lines.push((section, line)),
        }
    }
    let definitions = |wanted| -> (Vec<_>, Vec<_>) {
        let lines = lines.iter().filter(|&&(section, _)| section == wanted);
        lines.map(|(_, line)| line.split_once(" = ").expect("a definition")).unzip()
    };
    let ((classes, members), (choices, alternatives)) =
        (definitions("classes"), definitions("choices"));
    let names = Names { classes, choices };
    let patterns = lines.iter().filter_map(|&(section, line)| {
        Some(Pattern { result: ResultKind::from_name(section)?, statements: names.list(line, ';') })
    });
    Grammar {
        patterns: patterns.collect(),
        classes: members.iter().map(|list| list.split(" | ").map(operation).collect()).collect(),
        choices: alternatives.iter().map(|list| names.list(list, '|')).collect(),
    }
}

fn operation(word: &str) -> Operation {
    let name = format!("G_{}", word.to_uppercase());
    let opcode = || Opcode::SHARED.iter().copied().find(|opcode| opcode.name() == name);
    let predicate = word.strip_prefix("icmp.").and_then(IntPredicate::from_name);
    (predicate.map(Operation::Compare))
        .or(Cut::from_name(word).map(Operation::Unmerge))
        .or((word == "copy").then_some(Opcode::Copy).or_else(opcode).map(Operation::Opcode))
        .unwrap_or_else(|| panic!("`{word}` is not an operation"))
}

fn letter(word: &str, first: u8) -> Option<Name> {
    let &[letter] = word.as_bytes() else { return None };
    letter.checked_sub(first).filter(|&index| index < 26).map(Name::from)
}

fn number(word: &str) -> Option<Number> {
    let (relation, name) = match word.split_once('.') {
        Some((relation, name)) => (Relation::from_name(relation), name),
        None => (None, word),
    };
    ((word == "#").then_some(Number::Any))
        .or(word.parse().ok().map(Number::Int))
        .or(word.parse().ok().map(Number::Float))
        .or(Special::from_name(word).map(Number::Special))
        .or(letter(name, b'A').map(|name| Number::Named(relation, name)))
}

impl Names<'_> {
    fn list(&self, text: &str, separator: char) -> Vec<Expr> {
        let whole = |text: &str| {
            let spaced =
                text.replace('(', " ( ").replace(')', " ) ").replace('=', " = ").replace(',', " ");
            let mut words = spaced.split_whitespace().peekable();
            let expr = self.expr(&mut words);
            assert!(words.next().is_none(), "`{text}` has words left over");
            expr
        };
        text.split(separator).map(whole).collect()
    }

    fn expr<'a>(&self, words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Expr {
        let word = words.next().expect("an expression");
        match words.next_if(|&next| next == "(" || next == "=") {
            Some("=") => {
                Expr::Bind(letter(word, b'a').expect("a variable"), Box::new(self.expr(words)))
            }
            Some(_) => {
                let mut inputs = Vec::new();
                while words.next_if_eq(&")").is_none() {
                    inputs.push(self.expr(words));
                }
                Expr::Apply(self.head(word), inputs)
            }
            None if word == "_" => Expr::Any,
            None if word == "undef" => Expr::Undef,
            None => (letter(word, b'a').map(Expr::Variable))
                .or(number(word).map(Expr::Number))
                .or(self.choices.iter().position(|&name| name == word).map(Expr::Choice))
                .unwrap_or_else(|| panic!("`{word}` is not a value")),
        }
    }

    fn head(&self, word: &str) -> Head {
        match self.classes.iter().position(|&name| name == word.trim_end_matches('\'')) {
            Some(class) if word.ends_with('\'') => Head::AnyOf(class),
            Some(class) => Head::Class(class),
            None => Head::One(operation(word)),
        }
    }
}

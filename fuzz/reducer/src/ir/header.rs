//! The line that starts a function.

use super::function::Value;
use super::operands::find_type;
use super::tokens::{fields, is_listed, joined, parts};

#[derive(Clone, Debug)]
pub struct Parameter {
    pub ty: String,
    pub attributes: String,
    /// With its `%`. Empty if it has none.
    pub name: String,
    /// Whether an edit made it, so that no failure depends on its place.
    pub is_added: bool,
}

impl Parameter {
    pub fn value(&self) -> Option<Value> {
        Value::named(&self.name)
    }
}

#[derive(Clone, Debug)]
pub struct Header {
    /// The linkage, the calling convention and the attributes of the result.
    pub prefix: String,
    pub result: String,
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    /// All that follows the parameters.
    pub suffix: String,
}

impl Header {
    /// `text` runs from `define` to just before the opening brace.
    pub fn read(text: &str) -> Option<Self> {
        let parts = parts(text);
        let name = parts.iter().position(|part| part.text.starts_with('@'))?;
        let result = find_type(&parts[..name])?;
        let mut header = Self {
            prefix: joined(text, parts.get(1..result.start)?).to_owned(),
            result: joined(text, &parts[result]).to_owned(),
            name: parts[name].text.to_owned(),
            parameters: Vec::new(),
            is_variadic: false,
            suffix: joined(text, parts.get(name + 2..)?).to_owned(),
        };
        for field in fields(&parts[name + 1].inside().parts()) {
            if field[0].text == "..." {
                header.is_variadic = true;
                continue;
            }
            let (ty, rest) = field.split_at(find_type(field)?.end);
            let (name, attributes) = match rest.split_last() {
                Some((name, attributes)) if name.text.starts_with('%') => (name.text, attributes),
                _ => ("", rest),
            };
            header.parameters.push(Parameter {
                ty: joined(text, ty).to_owned(),
                attributes: joined(text, attributes).to_owned(),
                name: name.to_owned(),
                is_added: false,
            });
        }
        Some(header)
    }

    /// The line without its opening brace.
    pub fn definition(&self) -> String {
        self.print("define")
    }

    /// Declares the function, with all its attributes.
    pub fn declaration(&self) -> String {
        const OF_BODIES: &str = "comdat personality prefix prologue";
        let mut allowed = parts(&self.suffix);
        let is_of_body = |text: &str| is_listed(OF_BODIES, text) || text.starts_with('!');
        if let Some(first) = allowed.iter().position(|part| is_of_body(part.text)) {
            allowed.truncate(first);
        }
        let mut declared = Self {
            prefix: declared_linkage(&self.prefix).join(" "),
            suffix: joined(&self.suffix, &allowed).to_owned(),
            ..self.clone()
        };
        for parameter in &mut declared.parameters {
            parameter.name.clear();
        }
        declared.print("declare")
    }

    fn print(&self, keyword: &str) -> String {
        let mut list = Vec::new();
        for Parameter { ty, attributes, name, .. } in &self.parameters {
            list.push(spaced(&[ty, attributes, name]));
        }
        if self.is_variadic {
            list.push("...".to_owned());
        }
        let named = format!("{}({})", self.name, list.join(", "));
        spaced(&[keyword, &self.prefix, &self.result, &named, &self.suffix])
    }
}

/// Joins those of the words that are not empty.
pub fn spaced(words: &[&str]) -> String {
    words.iter().copied().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The words of a definition's linkage as its declaration needs them. A symbol that was local stays
/// `dso_local`, so that it is reached as before, with no PLT or GOT.
pub fn declared_linkage(words: &str) -> Vec<&str> {
    const OF_DEFINITIONS: &str =
        "available_externally linkonce linkonce_odr weak weak_odr common appending external";
    let is_local = is_listed(words, "internal") || is_listed(words, "private");
    let mut kept = if is_local { vec!["dso_local"] } else { Vec::new() };
    for word in words.split_ascii_whitespace() {
        let is_said = is_local && is_listed("internal private dso_local", word);
        if !is_said && !is_listed(OF_DEFINITIONS, word) {
            kept.push(word);
        }
    }
    kept
}

//! A finding: one self-contained `.mir` file, with what is known of it in comments at the top.

mod format;

use std::fmt;

use mirdiff_mir::Target;

use crate::llvm::PassList;
use crate::subject::Origin;
use crate::{Kind, Role, Suspect, key_and_value};

#[derive(Clone, Debug)]
pub struct Finding {
    pub role: Role,
    pub origin: Origin,
    /// See [`crate::Subject::build`].
    pub build: Option<String>,
    pub signature: String,
    pub suspect: Suspect,
    /// The comments that mean nothing to mirdiff, such as a user's own notes, without their `#`.
    pub notes: Vec<String>,
}

impl Finding {
    pub fn kind(&self) -> Kind {
        self.suspect.mismatch.kind
    }

    pub fn target(&self) -> Target {
        self.suspect.case.function.target()
    }

    pub fn instructions(&self) -> usize {
        self.suspect.case.function.inst_count()
    }

    pub fn note(&self, key: &str) -> Option<&str> {
        let mut entries = self.notes.iter().filter_map(|note| key_and_value(note));
        entries.find(|&(own, _)| own == key).map(|(_, value)| value)
    }

    /// Whether both give the same subject the same function, whatever their notes say.
    pub fn is_same_case(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.suspect.case, &other.suspect.case);
        (self.role, self.kind(), &self.origin, self.evidence())
            == (other.role, other.kind(), &other.origin, other.evidence())
            && own.options.to_string() == theirs.options.to_string()
            && own.function.compacted().to_string() == theirs.function.compacted().to_string()
    }

    /// The subject in a few words.
    pub fn subject(&self) -> String {
        match &self.origin {
            Origin::BuiltIn { .. } => format!("built-in {}", env!("CARGO_PKG_VERSION")),
            Origin::Llc { version, .. } => format!("llc {version}"),
            Origin::External { name } => name.clone(),
        }
    }

    /// The lines that say what went wrong.
    pub fn evidence(&self) -> Vec<(&'static str, String)> {
        self.suspect.mismatch.evidence(self.target())
    }

    /// The command that shows the subject's output, with `%s` for the file, as in a lit test.
    pub fn run_line(&self) -> String {
        match &self.origin {
            Origin::Llc { passes, args, .. } => {
                let mut words = vec![format!("llc -run-pass={passes}")];
                words.extend(
                    args.iter().map(|arg| shlex::try_quote(arg).unwrap_or_default().into()),
                );
                words.extend(PassList::parse(passes).verify_option().map(String::from));
                words.join(" ") + " %s -o -"
            }
            Origin::BuiltIn { .. } => "mirdiff repro %s".into(),
            Origin::External { .. } => "mirdiff repro %s --command COMMAND".into(),
        }
    }
}

/// The start of a subject's words, in a form that can't end a comment or move a terminal's cursor.
pub fn one_line(text: &str) -> String {
    const MOST_CHARS: usize = 400;
    text.chars().take(MOST_CHARS).map(harmless).collect()
}

fn harmless(c: char) -> char {
    if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') { ' ' } else { c }
}

/// The finding for a terminal: the function before and after, and the evidence.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Suspect { case, mismatch, rule } = &self.suspect;
        write!(f, "{} in `{}` ({}", mismatch.kind, one_line(&case.function.name), self.target())?;
        match &self.origin {
            Origin::BuiltIn { fault: None } => write!(f, ", the built-in {}", self.role),
            Origin::BuiltIn { fault: Some(fault) } => {
                write!(f, ", the built-in {} with the fault {fault}", self.role)
            }
            Origin::Llc { version, passes, .. } => write!(f, ", {passes} of llc {version}"),
            Origin::External { name } => write!(f, ", {name}"),
        }?;
        match rule {
            Some(rule) => writeln!(f, ", blamed on {rule})")?,
            None => writeln!(f, ")")?,
        }
        for (title, function) in
            [("before", Some(&case.function)), ("after", mismatch.after.as_ref())]
        {
            if let Some(function) = function {
                writeln!(f, "{title}:")?;
                function.to_string().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
            }
        }
        let mut facts = vec![("options", case.options.to_string())];
        facts.extend(self.evidence());
        for (key, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
            writeln!(f, "{:<10}{value}", format!("{key}:"))?;
        }
        Ok(())
    }
}

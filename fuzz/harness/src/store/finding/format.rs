//! Writes and reads the text of a finding, in format 1.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write;

use mirdiff_generator::NamedInput;
use mirdiff_mir::{Target, text};

use super::{Finding, harmless};
use crate::subject::Origin;
use crate::{
    Case, Cause, Kind, Mismatch, Result, Role, Rule, SourceFile, Suspect, Witness, key_and_value,
};

const FORMAT: u32 = 1;
/// Opens the comments after the function, which show what the subject made of it.
const AFTER: &str = "# after the pass:";
/// Starts each of those comments.
const AFTER_LINE: &str = "#   ";

/// The keys of the header that mirdiff reads.
const KEYS: [&str; 18] = [
    "mirdiff-finding",
    "pass",
    "target",
    "subject",
    "subject-build",
    "fault",
    "llc-pass",
    "llc-arg",
    "options",
    "kind",
    "rule",
    "signature",
    "cause",
    "detail",
    "inputs",
    "reads",
    "expected",
    "actual",
];

impl Finding {
    /// The content of the file.
    pub fn to_text(&self) -> String {
        let mut out = String::new();
        for (key, value) in self.header().iter().filter(|(_, value)| !value.is_empty()) {
            debug_assert!(KEYS.contains(key), "`{key}` would be read back as a note");
            let _ = writeln!(out, "#{}", entry(key, value));
        }
        for note in &self.notes {
            // A comment from elsewhere must not become a part of the header.
            let start = match key_and_value(note) {
                Some((key, _)) if KEYS.contains(&key) && note.starts_with(' ') => "# was",
                Some((key, _)) if KEYS.contains(&key) => "# was ",
                _ => "#",
            };
            let _ = writeln!(out, "{start}{note}");
        }
        let _ = writeln!(out, "#{}", entry("RUN", &self.run_line()));
        out += &text::print([&self.suspect.case.function]);
        if let Some(after) = &self.suspect.mismatch.after {
            let _ = writeln!(out, "{AFTER}");
            for line in after.to_string().lines() {
                let _ = writeln!(out, "{AFTER_LINE}{line}");
            }
        }
        out
    }

    /// The keys in order. Those with an empty value are not written.
    fn header(&self) -> Vec<(&'static str, String)> {
        let Suspect { case, mismatch, rule } = &self.suspect;
        let mut header = vec![
            ("mirdiff-finding", FORMAT.to_string()),
            ("pass", self.role.to_string()),
            ("target", self.target().to_string()),
            ("subject", self.subject()),
            ("subject-build", self.build.clone().unwrap_or_default()),
        ];
        match &self.origin {
            Origin::BuiltIn { fault } => header.push(("fault", fault.clone().unwrap_or_default())),
            Origin::Llc { passes, args, .. } => {
                header.push(("llc-pass", passes.clone()));
                header.extend(args.iter().map(|arg| ("llc-arg", arg.clone())));
            }
            Origin::External { .. } => {}
        }
        header.extend([
            ("options", case.options.to_string()),
            ("kind", mismatch.kind.to_string()),
            ("rule", rule.as_ref().map(Rule::to_string).unwrap_or_default()),
            ("signature", self.signature.clone()),
        ]);
        header.extend(self.evidence());
        header
    }

    /// Whether the file has the header of a finding, however damaged.
    pub fn is_in(file: &SourceFile) -> bool {
        file.header().any(|(_, key, _)| ["mirdiff-finding", "pass", "signature"].contains(&key))
    }

    /// Reads a saved finding. Only `pass` is required, so a header written by hand will do.
    pub fn read(file: &SourceFile) -> Result<Self> {
        let mut header = Header::of(file);
        header.parse("mirdiff-finding", |text| match text.parse() {
            Ok(0..=FORMAT) => Ok(()),
            _ => Err(format!(
                "this release reads findings up to format {FORMAT}, not `{text}`; upgrade mirdiff"
            )),
        })?;
        let Some(role) = header.named("pass", Role::from_name)? else {
            let message = "this is not a finding: it has no `# pass:` line; try `mirdiff check`";
            return Err(file.error(1, message));
        };
        let suspect = header.suspect()?;
        let (origin, build) = (header.origin(), header.text("subject-build"));
        let signature = header.text("signature").unwrap_or_default();
        let mut finding = Self { role, origin, build, signature, suspect, notes: Vec::new() };

        let run_line = entry("RUN", &finding.run_line());
        for (line, comment) in file.opening_comments() {
            if comment != run_line && !header.taken.contains(&line) {
                finding.notes.push(comment.to_owned());
            }
        }
        Ok(finding)
    }

    /// What a saved finding says the subject made of the function, as the text of a body.
    pub fn saved_after(file: &SourceFile) -> String {
        let lines = file.text.lines().skip_while(|line| line.trim_end() != AFTER);
        let lines = lines.filter_map(|line| line.strip_prefix(AFTER_LINE));
        lines.flat_map(|line| [line, "\n"]).collect()
    }

    /// Takes as notes all that a person wrote in `file`, which this finding is about to replace.
    pub fn keep_comments_of(&mut self, file: &SourceFile) {
        let kept = self.to_text();
        let is_finding = Self::is_in(file);
        let header = if is_finding { file.opening_comments().count() } else { 0 };
        let mut is_in_after = false;
        for (_, comment) in file.comments().skip(header) {
            if is_finding && comment == AFTER {
                is_in_after = true;
            } else if comment != "#" && !comment.starts_with(AFTER_LINE) {
                is_in_after = false;
            }
            let is_ours = is_in_after || comment.starts_with("; stackified");
            if is_ours || kept.lines().any(|line| line.ends_with(comment)) {
                continue;
            }
            self.notes.push(match comment.strip_prefix('#') {
                Some(note) => note.into(),
                None => format!(" {comment}"),
            });
        }
    }
}

/// A line of the header, without its `#`.
fn entry(key: &str, value: &str) -> String {
    format!(" {key}: {value}").chars().map(harmless).collect()
}

/// Takes the values out of a header. The lines that are left are notes.
struct Header<'a> {
    file: &'a SourceFile,
    /// By key, each with its line.
    values: BTreeMap<&'a str, VecDeque<(usize, &'a str)>>,
    taken: BTreeSet<usize>,
}

impl<'a> Header<'a> {
    fn of(file: &'a SourceFile) -> Self {
        let mut values = BTreeMap::<_, VecDeque<_>>::new();
        for (line, key, value) in file.header() {
            values.entry(key).or_default().push_back((line, value));
        }
        Self { file, values, taken: BTreeSet::new() }
    }

    fn suspect(&mut self) -> Result<Suspect> {
        let target = self.named("target", Target::from_name)?;
        let mut case = Case::new(self.file.function(None, target)?);
        case.options = self.parse("options", str::parse)?.unwrap_or_default();
        case.first_input =
            self.parse("inputs", |text| NamedInput::parse(text, case.function.target()))?;
        let reads =
            self.parse("reads", |text| NamedInput::parse_reads(text, case.function.target()))?;
        if let Some(reads) = reads {
            case.first_input.get_or_insert_default().reads = reads;
        }
        let kind = self.named("kind", Kind::from_name)?.unwrap_or(Kind::WrongValue);
        let [cause, detail, expected, actual] =
            ["cause", "detail", "expected", "actual"].map(|key| self.text(key).unwrap_or_default());
        let witness = case.first_input.clone().map(|input| Witness { input, expected, actual });
        let mismatch = Mismatch { kind, witness, cause: Cause::parse(&cause), detail, after: None };
        Ok(Suspect { case, mismatch, rule: self.take("rule").map(|(_, rule)| Rule::parse(rule)) })
    }

    fn origin(&mut self) -> Origin {
        let name = self.text("subject").unwrap_or("built-in".into());
        let (fault, passes) = (self.text("fault"), self.text("llc-pass").unwrap_or_default());
        let args = std::iter::from_fn(|| self.text("llc-arg")).collect();
        match name.split_once(' ').unwrap_or((&name, "")) {
            ("built-in", _) => Origin::BuiltIn { fault },
            ("llc", version) => Origin::Llc { version: version.into(), passes, args },
            _ => Origin::External { name },
        }
    }

    /// The next value of `key`, and its line.
    fn take(&mut self, key: &str) -> Option<(usize, &'a str)> {
        let (line, value) = self.values.get_mut(key)?.pop_front()?;
        self.taken.insert(line);
        Some((line, value))
    }

    fn text(&mut self, key: &str) -> Option<String> {
        self.take(key).map(|(_, value)| value.into())
    }

    fn parse<T>(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let Some((line, value)) = self.take(key) else { return Ok(None) };
        parse(value).map(Some).map_err(|message| self.file.error(line, message))
    }

    fn named<T>(&mut self, key: &str, from_name: fn(&str) -> Option<T>) -> Result<Option<T>> {
        self.parse(key, |name| from_name(name).ok_or_else(|| format!("`{name}` is not a {key}")))
    }
}

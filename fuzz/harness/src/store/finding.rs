//! A finding: one self-contained `.mir` file, with what is known of it in comments at the top.

use std::fmt::{self, Write};

use mirdiff_generator::NamedInput;
use mirdiff_mir::{Target, text};
use mirdiff_passes::Pass;

use crate::store::source_file::key_and_value;
use crate::subject::Origin;
use crate::{Case, Kind, Mismatch, Result, SourceFile, Suspect, Witness};

const FORMAT: u32 = 1;
/// Opens the comments after the function, which show what the subject made of it.
const AFTER: &str = "# after the pass:";

#[derive(Clone, Debug)]
pub struct Finding {
    pub pass: Pass,
    pub origin: Origin,
    /// See [`crate::Subject::build`].
    pub build: Option<String>,
    pub signature: String,
    pub suspect: Suspect,
    /// The comments that mean nothing to mirdiff, such as a user's own notes, without their `#`.
    pub notes: Vec<String>,
}

/// The keys of the header that mirdiff reads.
const KEYS: [&str; 17] = [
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
    "expected",
    "actual",
];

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
        (self.pass, self.kind(), &self.origin, self.evidence())
            == (other.pass, other.kind(), &other.origin, other.evidence())
            && own.options.to_string() == theirs.options.to_string()
            && own.function.compacted().to_string() == theirs.function.compacted().to_string()
    }

    /// Takes as notes all that a person wrote in `file`, which this finding is about to replace.
    pub fn keep_comments_of(&mut self, file: &SourceFile) {
        let kept = self.to_text();
        let is_finding = Self::is_in(file);
        let header = if is_finding { file.opening_comments().count() } else { 0 };
        let mut is_in_after = false;
        for (_, comment) in file.comments().skip(header) {
            let hash = comment.strip_prefix('#');
            is_in_after = is_finding
                && (comment == AFTER
                    || is_in_after
                        && hash.is_some_and(|rest| rest.is_empty() || rest.starts_with("   ")));
            let is_ours = is_in_after || comment.starts_with("; stackified");
            if !is_ours && !kept.lines().any(|line| line.ends_with(comment)) {
                self.notes.push(hash.map_or_else(|| format!(" {comment}"), String::from));
            }
        }
    }

    /// Whether the file has the header of a finding, however damaged.
    pub fn is_in(file: &SourceFile) -> bool {
        file.header().any(|(_, key, _)| ["mirdiff-finding", "pass", "signature"].contains(&key))
    }

    /// The subject in a few words.
    pub fn subject(&self) -> String {
        match &self.origin {
            Origin::BuiltIn { .. } => format!("built-in {}", env!("CARGO_PKG_VERSION")),
            Origin::Llc { version, .. } => format!("llc {version}"),
            Origin::External { name } => name.clone(),
        }
    }

    /// The command that shows the subject's output, with `%s` for the file, as in a lit test.
    pub fn run_line(&self) -> String {
        match &self.origin {
            Origin::Llc { passes, args, .. } => {
                let args: String = args
                    .iter()
                    .map(|arg| format!(" {}", shlex::try_quote(arg).unwrap_or_default()))
                    .collect();
                let verify =
                    crate::subject::verify_option(passes).map(|option| format!(" {option}"));
                format!("llc -run-pass={passes}{args}{} %s -o -", verify.unwrap_or_default())
            }
            Origin::BuiltIn { .. } => "mirdiff repro %s".into(),
            Origin::External { .. } => "mirdiff repro %s --command COMMAND".into(),
        }
    }

    /// The lines that say what went wrong.
    pub fn evidence(&self) -> Vec<(&'static str, String)> {
        let mismatch = &self.suspect.mismatch;
        let mut lines =
            vec![("cause", mismatch.cause.clone()), ("detail", mismatch.detail.clone())];
        if let Some(Witness { input, expected, actual }) = &mismatch.witness {
            lines.extend([
                ("inputs", input.print(self.target())),
                ("expected", expected.clone()),
                ("actual", actual.clone()),
            ]);
        }
        lines
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key, one_line(&value)))
            .collect()
    }

    /// The content of the file.
    pub fn to_text(&self) -> String {
        let Suspect { case, mismatch, rule } = &self.suspect;
        let mut header = vec![
            ("mirdiff-finding", FORMAT.to_string()),
            ("pass", self.pass.to_string()),
            ("target", self.target().to_string()),
            ("subject", self.subject()),
            ("subject-build", self.build.clone().unwrap_or_default()),
        ];
        match &self.origin {
            Origin::BuiltIn { fault } => header.extend(fault.clone().map(|fault| ("fault", fault))),
            Origin::Llc { passes, args, .. } => {
                header.push(("llc-pass", passes.clone()));
                header.extend(args.iter().map(|arg| ("llc-arg", arg.clone())));
            }
            Origin::External { .. } => {}
        }
        header.extend([("options", case.options.to_string()), ("kind", mismatch.kind.to_string())]);
        header.extend([
            ("rule", rule.clone().unwrap_or_default()),
            ("signature", self.signature.clone()),
        ]);
        header.extend(self.evidence());

        let mut out = String::new();
        for (key, value) in header.into_iter().filter(|(_, value)| !value.is_empty()) {
            let _ = writeln!(out, "# {key}: {}", one_line(&value));
        }
        for note in &self.notes {
            // A comment from elsewhere must not become a part of the header.
            let is_key = key_and_value(note).is_some_and(|(key, _)| KEYS.contains(&key));
            out.extend([
                if is_key { "# was" } else { "#" },
                if is_key && !note.starts_with(' ') { " " } else { "" },
                note,
                "\n",
            ]);
        }
        let _ = writeln!(out, "# RUN: {}", one_line(&self.run_line()));
        out.push_str(&text::print([&case.function]));
        if let Some(after) = &mismatch.after {
            out.extend([AFTER, "\n"]);
            after.to_string().lines().for_each(|line| out.extend(["#   ", line, "\n"]));
        }
        out
    }

    /// What a saved finding says the subject made of the function, as the text of a body.
    pub fn saved_after(file: &SourceFile) -> String {
        let lines = file.text.lines().skip_while(|line| line.trim_end() != AFTER).skip(1);
        lines.filter_map(|line| line.strip_prefix("#   ")).flat_map(|line| [line, "\n"]).collect()
    }

    /// Reads a saved finding. Only `pass` is required, so a header written by hand will do.
    pub fn read(file: &SourceFile) -> Result<Self> {
        let mut header = Header { file, lines: file.header().collect() };
        let format = header.parse("mirdiff-finding", |text| {
            text.parse::<u32>().ok().filter(|&format| format <= FORMAT).ok_or(format!(
                "this release reads findings up to format {FORMAT}, not `{text}`; upgrade mirdiff"
            ))
        });
        format?;
        let pass = header.named("pass", Pass::from_name)?;
        let pass = pass.ok_or_else(|| {
            file.error(1, "this is not a finding: it has no `# pass:` line; try `mirdiff check`")
        })?;
        let mut case = Case::new(file.function(None, header.named("target", Target::from_name)?)?);
        case.options = header.parse("options", str::parse)?.unwrap_or_default();
        case.first_input =
            header.parse("inputs", |text| NamedInput::parse(text, case.function.target()))?;

        let (subject, fault, passes) =
            (header.take("subject"), header.take("fault"), header.take("llc-pass"));
        let args: Vec<_> = std::iter::from_fn(|| header.take("llc-arg")).collect();
        let origin = match subject
            .as_deref()
            .map(|subject| subject.split_once(' ').unwrap_or((subject, "")))
        {
            None | Some(("built-in", _)) => Origin::BuiltIn { fault },
            Some(("llc", version)) => {
                Origin::Llc { version: version.into(), passes: passes.unwrap_or_default(), args }
            }
            Some(_) => Origin::External { name: subject.unwrap_or_default() },
        };
        let kind = header.named("kind", Kind::from_name)?.unwrap_or(Kind::WrongValue);
        let mut text = |key| header.take(key).unwrap_or_default();
        let (expected, actual) = (text("expected"), text("actual"));
        let witness = case.first_input.clone().map(|input| Witness { input, expected, actual });
        let mismatch =
            Mismatch { witness, ..Mismatch::outright(kind, text("cause"), text("detail")) };
        let signature = text("signature");
        let suspect = Suspect { case, mismatch, rule: header.take("rule") };
        let build = header.take("subject-build");
        let mut finding = Self { pass, origin, build, signature, suspect, notes: Vec::new() };

        let run_line = format!(" RUN: {}", one_line(&finding.run_line()));
        let read: Vec<_> = file.header().filter(|line| !header.lines.contains(line)).collect();
        for (line, comment) in file.opening_comments() {
            if comment != run_line && read.iter().all(|&(own, ..)| own != line) {
                finding.notes.push(comment.to_owned());
            }
        }
        Ok(finding)
    }
}

/// Keeps a subject's words from ending a comment, or moving a terminal's cursor.
pub fn one_line(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') { ' ' } else { c })
        .take(400)
        .collect()
}

/// The header lines that have not been read yet.
struct Header<'a> {
    file: &'a SourceFile,
    lines: Vec<(usize, &'a str, &'a str)>,
}

impl Header<'_> {
    fn parse<T>(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let found = self
            .lines
            .iter()
            .position(|&(_, own, _)| own == key)
            .map(|index| self.lines.remove(index));
        found
            .map(|(line, _, value)| parse(value).map_err(|message| self.file.error(line, message)))
            .transpose()
    }

    fn named<T>(&mut self, key: &str, from_name: fn(&str) -> Option<T>) -> Result<Option<T>> {
        self.parse(key, |name| from_name(name).ok_or_else(|| format!("`{name}` is not a {key}")))
    }

    fn take(&mut self, key: &str) -> Option<String> {
        self.parse(key, |value| Ok(value.to_owned())).ok().flatten()
    }
}

/// The finding for a terminal: the function before and after, and the evidence.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Suspect { case, mismatch, rule } = &self.suspect;
        write!(f, "{} in `{}` ({}", mismatch.kind, one_line(&case.function.name), self.target())?;
        match &self.origin {
            Origin::BuiltIn { fault: None } => write!(f, ", the built-in {}", self.pass),
            Origin::BuiltIn { fault: Some(fault) } => {
                write!(f, ", the built-in {} with the fault {fault}", self.pass)
            }
            Origin::Llc { version, passes, .. } => write!(f, ", {passes} of llc {version}"),
            Origin::External { name } => write!(f, ", {name}"),
        }?;
        writeln!(
            f,
            "{})",
            rule.as_ref().map(|rule| format!(", blamed on {rule}")).unwrap_or_default()
        )?;
        for (title, function) in
            [("before", Some(&case.function)), ("after", mismatch.after.as_ref())]
        {
            if let Some(function) = function {
                writeln!(f, "{title}:")?;
                function.to_string().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
            }
        }
        let options =
            Some(("options", case.options.to_string())).filter(|(_, options)| !options.is_empty());
        options
            .into_iter()
            .chain(self.evidence())
            .try_for_each(|(key, value)| writeln!(f, "{:<10}{value}", format!("{key}:")))
    }
}

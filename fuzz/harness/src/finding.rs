//! A finding: one self-contained `.mir` file, with what is known of it in comments at the top.

use std::fmt::{self, Write};

use mirdiff_generator::{Case, NamedInput};
use mirdiff_mir::{Target, text};
use mirdiff_passes::Pass;

use crate::subject::Origin;
use crate::{Kind, Mismatch, Result, SourceFile, Suspect, Witness};

const FORMAT: u32 = 1;
/// Opens the comments after the function, which show what the subject made of it.
const AFTER: &str = "# after the pass:";

#[derive(Clone, Debug)]
pub struct Finding {
    pub pass: Pass,
    pub origin: Origin,
    pub signature: String,
    pub suspect: Suspect,
    /// Header lines that mean nothing to mirdiff, such as a user's own notes. They are kept.
    pub notes: Vec<(String, String)>,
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
        self.notes.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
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
    pub(crate) fn evidence(&self) -> Vec<(&'static str, String)> {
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
        header.extend(self.notes.iter().map(|(key, value)| (key.as_str(), value.clone())));
        header.push(("RUN", self.run_line()));

        let mut out = String::new();
        for (key, value) in header.into_iter().filter(|(_, value)| !value.is_empty()) {
            let _ = writeln!(out, "# {key}: {}", one_line(&value));
        }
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
        let (signature, _) = (text("signature"), text("RUN"));
        let suspect = Suspect { case, mismatch, rule: header.take("rule") };
        let notes =
            header.lines.into_iter().map(|(_, key, value)| (key.into(), value.into())).collect();
        Ok(Self { pass, origin, signature, suspect, notes })
    }
}

/// Keeps a subject's words from ending a comment, or moving a terminal's cursor.
fn one_line(text: &str) -> String {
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
        write!(f, "{} in `{}` ({}", mismatch.kind, case.function.name, self.target())?;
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

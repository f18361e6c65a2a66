//! A finding in IR: one self-contained `.ll` file, with what is known of it in comments at the top.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use mirdiff_generator::NamedInput;
use mirdiff_mir::Target;
use mirdiff_reducer::ir;
use xxhash_rust::xxh3::xxh3_64;

use super::blame::Blame;
use super::{Pipeline, Stop};
use crate::record::Entry;
use crate::subject::Origin;
use crate::{Corpus, Result, SourceFile, key_and_value, one_line};

const FORMAT: u32 = 1;

pub struct IrFinding {
    pub(super) function: String,
    pub(super) module: String,
    pub(super) blame: Blame,
    target: Target,
    version: String,
    build: String,
    /// As `-stop-after` takes it.
    pass: String,
    stop: Stop,
    args: Vec<String>,
}

/// What a saved finding says of how to test it again.
pub struct Header {
    pub target: Option<Target>,
    pub origin: Origin,
    pub function: Option<String>,
    pub witness: Option<NamedInput>,
}

impl IrFinding {
    pub(super) fn new(
        pipeline: &Pipeline,
        function: &str,
        module: String,
        mut blame: Blame,
    ) -> Self {
        // Of a run of passes whose work shows only later, the first does that work.
        let hidden = blame.doubts.iter().find(|stop| stop.is_hidden);
        let stop = hidden.unwrap_or(&pipeline.stops[blame.stop]).clone();
        if stop.is_hidden && !blame.doubts.is_empty() {
            blame.doubts.retain(|other| *other != stop);
            blame.doubts.push(pipeline.stops[blame.stop].clone());
        }
        let Origin::Llc { version, passes: pass, args } = pipeline.origin(&stop) else {
            unreachable!("a pipeline is an llc's")
        };
        let (function, build) = (function.to_owned(), pipeline.build_id().to_owned());
        Self { stop, function, module, blame, target: pipeline.target, version, build, pass, args }
    }

    pub fn instructions(&self) -> usize {
        ir::instruction_count(&self.module, &self.function)
    }

    /// Two functions have one signature only if they are the same after reduction.
    fn signature(&self) -> String {
        let release = self.version.split('.').next().unwrap_or_default();
        let code = xxh3_64(self.blame.after.replace(&self.function, "").as_bytes()) as u32;
        format!(
            "pipeline-llc{release}-{}-{}-{}-{code:08x}",
            self.target, self.blame.mismatch.kind, self.pass
        )
    }

    fn doubt(&self) -> String {
        match &self.blame.doubts[..] {
            [] => String::new(),
            [only] => {
                format!("the fault may instead be in {only}, which could not be checked apart")
            }
            [first, .., last] => format!(
                "the fault may instead be in any pass from {first} to {last}, which could not be checked apart"
            ),
        }
    }

    fn evidence(&self) -> Vec<(&'static str, String)> {
        let mut lines = self.blame.mismatch.evidence(self.target);
        if self.stop.instance > 0 {
            lines.push((
                "stop",
                format!("the pass runs more than once; this is -stop-after={}", self.stop),
            ));
        }
        lines.extend(Some(("doubt", self.doubt())).filter(|(_, doubt)| !doubt.is_empty()));
        lines
    }

    /// The content of the file.
    pub fn to_text(&self) -> String {
        let mut header = vec![
            ("mirdiff-finding", FORMAT.to_string()),
            ("pass", "pipeline".into()),
            ("target", self.target.to_string()),
            ("subject", format!("llc {}", self.version)),
            ("subject-build", self.build.clone()),
            ("blame", self.pass.clone()),
        ];
        header.extend(self.args.iter().map(|arg| ("llc-arg", arg.clone())));
        header.extend([
            ("function", self.function.clone()),
            ("kind", self.blame.mismatch.kind.to_string()),
            ("signature", self.signature()),
        ]);
        header.extend(self.evidence());
        let triple = format!("-mtriple={}", self.target.triple());
        let triple = (!self.module.contains("target triple")).then_some(triple.as_str());
        let words = ["llc"].into_iter().chain(triple).chain(self.args.iter().map(String::as_str));
        header.push(("RUN", shlex::try_join(words).unwrap_or_default() + " %s -o -"));

        let mut out = String::new();
        for (key, value) in header {
            let _ = writeln!(out, "; {key}: {}", value.replace(char::is_control, " "));
        }
        out += "\n";
        out += self.module.trim_start_matches('\u{feff}');
        for (title, function) in [("before", &self.blame.before), ("after", &self.blame.after)] {
            let _ = writeln!(out, "\n; {title} {}:", self.pass);
            for line in function.lines() {
                let _ = writeln!(out, ";   {}", line.replace(char::is_control, " "));
            }
        }
        out
    }

    pub fn save(&self, corpus: &Corpus) -> Result<PathBuf> {
        corpus.add_named(&self.signature(), "ll", &self.to_text())
    }

    pub fn entry(&self, file: &Path, seen_after: Duration) -> Entry {
        Entry {
            kind: self.blame.mismatch.kind.to_string(),
            pass: "pipeline".into(),
            llc_pass: Some(self.pass.clone()),
            reach: "ir".into(),
            signature: self.signature(),
            file: Some(file.display().to_string()),
            function: self.function.clone(),
            instructions: self.instructions(),
            seconds: seen_after.as_secs_f64(),
            ..Entry::default()
        }
    }

    /// The comments that open a file of IR, with their lines.
    fn keys(file: &SourceFile) -> impl Iterator<Item = (usize, &str, &str)> {
        let lines = (1..).zip(file.text.trim_start_matches('\u{feff}').lines().map(str::trim));
        let lines = lines.filter(|(_, line)| !line.is_empty());
        let comments = lines.map_while(|(number, line)| Some((number, line.strip_prefix(';')?)));
        comments.filter_map(|(number, comment)| {
            key_and_value(comment).map(|(key, value)| (number, key, value))
        })
    }

    pub fn is_in(file: &SourceFile) -> bool {
        Self::keys(file).any(|(_, key, _)| key == "mirdiff-finding")
    }

    /// The `.ll` files in a folder and below it, in order of name, but for plain IR.
    pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let mut files = crate::files::files_in(folder, "ll")?;
        // Whoever reads a file that can't be read will say so.
        files.retain(|path| !SourceFile::read(path).is_ok_and(|file| !Self::is_in(&file)));
        Ok(files)
    }

    /// What [`Self::entry`] gave for a finding that has been saved.
    pub(crate) fn saved_entry(file: &SourceFile) -> Entry {
        let value = |wanted: &str| {
            let found = Self::keys(file).find(|&(_, key, _)| key == wanted);
            found.map(|(.., value)| value.to_owned()).unwrap_or_default()
        };
        Entry {
            kind: value("kind"),
            pass: value("pass"),
            llc_pass: Some(value("blame")),
            reach: "ir".into(),
            signature: value("signature"),
            file: Some(file.path.display().to_string()),
            instructions: ir::instruction_count(&file.text, &value("function")),
            function: value("function"),
            ..Entry::default()
        }
    }

    pub fn read_header(file: &SourceFile) -> Result<Header> {
        let find = |wanted: &str| {
            Self::keys(file)
                .find(|&(_, key, _)| key == wanted)
                .map(|(line, _, value)| (line, value))
        };
        match find("mirdiff-finding") {
            None => return Err(file.error(
                1,
                "this is not a finding: it has no `; mirdiff-finding:` line; try `mirdiff check`",
            )),
            Some((_, format)) if matches!(format.parse(), Ok(0..=FORMAT)) => {}
            Some((line, format)) => {
                let message = format!(
                    "this release reads findings up to format {FORMAT}, not `{format}`; upgrade mirdiff"
                );
                return Err(file.error(line, message));
            }
        }
        let named = |(line, name)| {
            Target::from_name(name)
                .ok_or_else(|| file.error(line, format!("`{name}` is not a target")))
        };
        let target = find("target").map(named).transpose()?;
        let mut witness = None;
        if let Some((target, (line, inputs))) = target.zip(find("inputs")) {
            let mut input =
                NamedInput::parse(inputs, target).map_err(|message| file.error(line, message))?;
            if let Some((line, reads)) = find("reads") {
                input.reads = NamedInput::parse_reads(reads, target)
                    .map_err(|message| file.error(line, message))?;
            }
            witness = Some(input);
        }
        let version = find("subject")
            .map_or("", |(_, subject)| subject.trim_start_matches("llc "))
            .to_owned();
        let args = Self::keys(file)
            .filter(|&(_, key, _)| key == "llc-arg")
            .map(|(.., arg)| arg.to_owned());
        let origin = Origin::Llc { version, passes: String::new(), args: args.collect() };
        Ok(Header {
            target,
            origin,
            function: find("function").map(|(_, name)| name.to_owned()),
            witness,
        })
    }
}

/// The finding for a terminal: the IR, the function before and after the pass, and the evidence.
impl fmt::Display for IrFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_LINES_OF_IR: usize = 60;
        let Self { target, pass, version, .. } = self;
        let (kind, name) = (self.blame.mismatch.kind, one_line(&self.function));
        writeln!(f, "{kind} in `{name}` ({target}, {pass} of llc {version})")?;
        let is_short = self.module.lines().nth(MOST_LINES_OF_IR).is_none();
        let parts =
            [("IR", &self.module), ("before", &self.blame.before), ("after", &self.blame.after)];
        for (title, text) in &parts[usize::from(!is_short)..] {
            writeln!(f, "{title}:")?;
            for line in
                text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(';'))
            {
                writeln!(f, "  {}", line.replace(char::is_control, " "))?;
            }
        }
        for (key, value) in self.evidence() {
            writeln!(f, "{:<10}{value}", format!("{key}:"))?;
        }
        Ok(())
    }
}

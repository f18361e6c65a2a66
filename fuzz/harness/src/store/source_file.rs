//! A MIR file that a user gave us. Errors name its path and line.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use mirdiff_mir::text::{self, Obstacle, Unsupported};
use mirdiff_mir::{Function, Target, verify};

use crate::{Error, Result};

pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
}

impl SourceFile {
    /// The path `-` is standard input.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_bytes(path, Self::read_bytes(path)?)
    }

    pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
        let limit = text::MAX_FILE_BYTES as u64;
        let source = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        let (file, mut bytes) = (File::open(source).map_err(Error::io(path))?, Vec::new());
        // A pipe has no length to ask for.
        if file.metadata().map_err(Error::io(path))?.len() > limit
            || file.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io(path))? as u64 > limit
        {
            let message = format!("the file is larger than the limit of {} MiB", limit >> 20);
            return Err(Error::Input { path: path.to_owned(), line: 1, message });
        }
        Ok(bytes)
    }

    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|&byte| byte == b'\n').count();
            Error::Input { path: path.to_owned(), line, message: "the text is not UTF-8".into() }
        })?;
        let file = Self { path: path.to_owned(), text };
        if !file.text.trim_end().contains('\n') && file.text.trim_end().contains('\r') {
            return Err(file.error(1, "the lines end in a bare CR; save the file with LF or CRLF"));
        }
        Ok(file)
    }

    pub fn error(&self, line: usize, message: impl ToString) -> Error {
        Error::Input { path: self.path.clone(), line, message: message.to_string() }
    }

    /// Parses and verifies the functions. One that breaks a rule spoils no other.
    pub fn functions(&self, target: Option<Target>) -> Result<Vec<Result<Function, Unsupported>>> {
        let module = text::parse(&self.text, target)
            .map_err(|error| self.error(error.line, error.message))?;
        let verified = |function: Function| match verify(&function) {
            Ok(()) => Ok(function),
            Err(error) => Err(Unsupported {
                function: function.name,
                line: error.line,
                obstacle: Obstacle::Invalid,
                cause: error.to_string(),
            }),
        };
        Ok(module.functions.into_iter().map(|function| function.and_then(verified)).collect())
    }

    /// The function with this name, or without one, the only function.
    pub fn function(&self, name: Option<&str>, target: Option<Target>) -> Result<Function> {
        let mut functions = self.functions(target)?;
        functions.retain(|function| {
            let own =
                function.as_ref().map_or_else(|error| &error.function, |function| &function.name);
            name.is_none_or(|name| name == own)
        });
        match (functions.pop(), functions.len()) {
            (Some(function), 0) => function.map_err(|cause| self.unsupported(&cause)),
            (Some(_), others) => Err(self.error(
                1,
                format!("there are {} functions: choose one with --function", others + 1),
            )),
            (None, _) => {
                Err(self.error(1, format!("there is no function `{}`", name.unwrap_or_default())))
            }
        }
    }

    pub fn unsupported(&self, cause: &Unsupported) -> Error {
        self.error(cause.line.unwrap_or(1), cause)
    }

    fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let lines = (1..).zip(self.text.trim_start_matches('\u{feff}').lines().map(str::trim));
        lines.filter(|(_, line)| !line.is_empty())
    }

    /// The comments that open the file, with their lines, and without their `#`.
    pub(crate) fn opening_comments(&self) -> impl Iterator<Item = (usize, &str)> {
        self.lines().map_while(|(number, line)| Some((number, line.strip_prefix('#')?)))
    }

    /// Those of them that have the form `# key: value`.
    pub fn header(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        self.opening_comments().filter_map(|(number, comment)| {
            let (key, value) = key_and_value(comment)?;
            Some((number, key, value))
        })
    }

    /// Every comment of YAML, IR or MIR, with its line, and with its `#` or `;`.
    pub(crate) fn comments(&self) -> impl Iterator<Item = (usize, &str)> {
        self.lines().filter_map(|(number, line)| {
            let mut is_quoted = false;
            for (at, c) in line.char_indices() {
                is_quoted ^= c == '"';
                // In IR, `#0` names a group of attributes.
                let is_hash = c == '#'
                    && (at == 0
                        || line[..at].ends_with([' ', '\t'])
                            && !line[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
                if !is_quoted && (c == ';' || is_hash) {
                    return Some((number, &line[at..]));
                }
            }
            None
        })
    }
}

/// Splits a comment of the form `key: value`.
pub fn key_and_value(comment: &str) -> Option<(&str, &str)> {
    let (key, value) = comment.trim_start().split_once(':')?;
    (!key.contains(' ')).then(|| (key, value.trim()))
}

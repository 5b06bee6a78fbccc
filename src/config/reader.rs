//! Reads the statements of a parameter file, following the grammar of Cactus's flesh.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use winnow::ascii::{Caseless, space0};
use winnow::combinator::{alt, eof, not, peek, preceded};
use winnow::token::one_of;
use winnow::{Parser, error::ContextError};

use super::file::{Entry, ParameterFile};
use super::tokens::{self, blanks, excerpt};
use super::value::{Outcome, Value};
use super::{MAX_NAME_LENGTH, MAX_SETTINGS, parameters};
use crate::Error;
use crate::error::error;

/// The result of reading, which fails on bad syntax or past a limit.
pub type Parsed<T> = crate::Result<T>;

pub struct Reader<'a> {
    text: &'a str,
    pub rest: &'a str,
    source: Arc<str>,
    file: ParameterFile,
    pub variables: HashMap<&'a str, Outcome>,
    /// Our parameters whose default a value has used, in lower case.
    defaults_used: HashSet<String>,
    /// Where the last string began, if it ran over several lines.
    long_string: Option<&'a str>,
    pub depth: usize,
    pub text_bytes: usize,
}

impl<'a> Reader<'a> {
    /// Reads `text`, whose lines end in `\n` alone.
    pub fn read(text: &'a str, source: &str) -> Parsed<ParameterFile> {
        let base = source.rsplit('/').next().unwrap_or(source);
        let parfile = base.strip_suffix(".par").unwrap_or(base);
        let mut reader = Self {
            text,
            rest: text,
            source: source.into(),
            file: ParameterFile::default(),
            variables: HashMap::from([
                ("parfile", Ok(Value::Text(parfile.into()))),
                ("pi", Ok(Value::Real(std::f64::consts::PI))),
            ]),
            defaults_used: HashSet::new(),
            long_string: None,
            depth: 0,
            text_bytes: 0,
        };
        reader.token(blanks);
        let (mut line, mut counted) = (1, text);
        while !reader.rest.is_empty() {
            line += lines_between(counted, reader.rest);
            counted = reader.rest;
            reader.statement(line)?;
        }
        Ok(reader.file)
    }

    fn statement(&mut self, line: usize) -> Parsed<()> {
        if let Some(name) = self.token(tokens::qualified_name) {
            let name = self.indexed(name)?;
            self.equals(&name)?;
            if self.token('[').is_none() {
                let value = self.expression()?;
                return self.set(name, value, line);
            }
            for (index, value) in self.list(']')?.into_iter().enumerate() {
                self.set(format!("{name}[{index}]"), value, line)?;
            }
        } else if let Some(name) = self.token(preceded('$', tokens::name)) {
            self.equals(name)?;
            let value = self.expression()?;
            self.variables.insert(name, value);
        } else if self.token(Caseless("ActiveThorns")).is_some() {
            self.equals("ActiveThorns")?;
            if let Ok(Value::Text(thorns)) = self.expression()? {
                self.file.activate(&thorns);
            }
        } else if self.token(("!DESC", blanks, tokens::quoted)).is_none() {
            return Err(self.expected("`Thorn::parameter = value`"));
        }
        Ok(())
    }

    /// Only a string or a list may start on a later line; anything else there is more
    /// likely the next setting.
    fn equals(&mut self, name: &str) -> Parsed<()> {
        let same_line = (space0, not(alt((one_of(['\n', '#']).void(), eof.void())))).void();
        let later_line = (blanks, one_of(['"', '['])).void();
        match self.token(('=', peek(alt((same_line, later_line))))) {
            Some(_) => Ok(()),
            None if self.rest.starts_with('=') => Err(self.error(format!("{name} has no value"))),
            None => Err(self.expected(&format!("`=` after {name}"))),
        }
    }

    fn set(&mut self, name: String, mut value: Outcome, line: usize) -> Parsed<()> {
        if self.file.entries.len() == MAX_SETTINGS {
            return Err(self.error(format!("there are more than {MAX_SETTINGS} settings")));
        }
        let key = name.to_ascii_lowercase();
        if self.defaults_used.contains(&key) {
            value = Err("a line above has already used its default; set it first".into());
        } else if let (Some(earlier), Ok(later)) = (self.file.entries.get(&key), &value) {
            value = earlier.repeated(later);
        }
        let source = self.source.clone();
        let entry = Entry {
            name,
            value,
            source,
            line,
        };
        self.file.entries.insert(key, entry);
        Ok(())
    }

    /// The value of a parameter that an expression refers to.
    pub fn parameter(&mut self, name: &str) -> Outcome {
        let key = name.to_ascii_lowercase();
        let ours = parameters()
            .iter()
            .find(|p| p.full_name().eq_ignore_ascii_case(name));
        match (self.file.entries.get(&key), ours) {
            (Some(entry), Some(ours)) => ours.check(&entry.value.clone()?),
            (Some(entry), None) => entry.value.clone(),
            (None, Some(ours)) => {
                self.defaults_used.insert(key);
                Ok(ours.default.clone())
            }
            (None, None) => Err(format!("{name} is not set above")),
        }
    }

    pub fn token<T>(&mut self, parser: impl Parser<&'a str, T, ContextError>) -> Option<T> {
        tokens::token(&mut self.rest, parser)
    }

    pub fn string(&mut self) -> Option<&'a str> {
        let start = self.rest;
        let text = self.token(tokens::quoted)?;
        self.long_string = text.contains('\n').then_some(start);
        Some(text)
    }

    pub fn error(&self, message: impl Display) -> Error {
        let line = 1 + lines_between(self.text, self.rest);
        error!(Parameter, "{}:{line}: {message}", self.source)
    }

    pub fn expected(&self, wanted: &str) -> Error {
        let Some(found) = self.rest.lines().next() else {
            return self.error(format!("expected {wanted}, but the file ends"));
        };
        let before = &self.text[..self.text.len() - self.rest.len()];
        let hint = if let Some(start) = self.long_string.filter(|_| before.ends_with('"')) {
            let line = 1 + lines_between(self.text, start);
            format!("; does the string on line {line} lack its closing quote?")
        } else if found.starts_with('"') && tokens::quoted(&mut { self.rest }).is_err() {
            "; the string has no closing quote".into()
        } else if found.starts_with(['\'', '‘', '“', '„', '.']) {
            "; strings go in plain double quotes".into()
        } else if before.len() - before.trim_end_matches(tokens::in_name).len() >= MAX_NAME_LENGTH {
            format!("; a name cannot be longer than {MAX_NAME_LENGTH} characters")
        } else {
            String::new()
        };
        let found = excerpt(found);
        self.error(format!("expected {wanted}, found `{found}`{hint}"))
    }
}

/// The line ends between two tails of one text.
fn lines_between(earlier: &str, later: &str) -> usize {
    earlier[..earlier.len() - later.len()].matches('\n').count()
}

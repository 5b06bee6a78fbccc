//! Reads and evaluates the right-hand side of a setting.
//!
//! Bad syntax stops the reader. A value that cannot be worked out does not: it may hang on
//! another thorn's default, which only Cactus knows, so it fails only whoever asks for it.

use winnow::Parser;
use winnow::combinator::{alt, terminated};
use winnow::token::one_of;

use super::reader::{Parsed, Reader};
use super::tokens::{self, Variable, blanks};
use super::value::{Outcome, Value};
use super::{MAX_NESTING, MAX_TEXT_BYTES};

/// Binary operators and how tightly they bind, each listed before its own prefixes.
const OPERATORS: [(&str, u8); 14] = [
    ("**", POWER),
    ("*", 5),
    ("/", 5),
    ("%", 5),
    ("+", 4),
    ("-", 4),
    ("<=", 3),
    (">=", 3),
    ("<", 3),
    (">", 3),
    ("==", 2),
    ("!=", 2),
    ("&&", 1),
    ("||", 0),
];
const POWER: u8 = 6;

impl Reader<'_> {
    pub fn expression(&mut self) -> Parsed<Outcome> {
        self.token('+');
        self.operation(0)
    }

    /// Comma-separated expressions up to a closing bracket.
    pub fn list(&mut self, close: char) -> Parsed<Vec<Outcome>> {
        let mut values = vec![self.nested()?];
        while self.token(',').is_some() {
            values.push(self.nested()?);
        }
        self.close(close).map(|()| values)
    }

    /// Appends to a parameter's name the array index that may follow it.
    pub fn indexed(&mut self, name: String) -> Parsed<String> {
        if self.token('[').is_none() {
            return Ok(name);
        }
        let index = self.nested()?.and_then(|index| index.integer());
        self.close(']')?;
        Ok(index.map_or_else(|_| format!("{name}[?]"), |at| format!("{name}[{at}]")))
    }

    fn nested(&mut self) -> Parsed<Outcome> {
        if self.depth == MAX_NESTING {
            return Err(self.error(format!("brackets nest more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let value = self.expression();
        self.depth -= 1;
        value
    }

    fn close(&mut self, bracket: char) -> Parsed<()> {
        let found = self.token(bracket);
        found.ok_or_else(|| self.expected(&format!("`{bracket}`")))?;
        Ok(())
    }

    fn operation(&mut self, loosest: u8) -> Parsed<Outcome> {
        let mut left = self.operand()?;
        let mut after_power = false;
        while let Some(&(operator, binding)) = OPERATORS
            .iter()
            .find(|(text, _)| self.rest.starts_with(text))
            && binding >= loosest
        {
            if after_power && binding == POWER {
                return Err(self.error("a ** b ** c needs parentheses"));
            }
            after_power = binding == POWER;
            self.token(operator);
            let right = self.operation(binding + 1)?;
            left = self.count(left.and_then(|left| left.binary(operator, right?)))?;
        }
        Ok(left)
    }

    /// As in Cactus, a sign binds more tightly than `**`.
    fn operand(&mut self) -> Parsed<Outcome> {
        let sign = self.token(one_of(['-', '!']));
        let value = self.primary()?;
        self.count(match sign {
            Some(sign) => value.and_then(|value| value.unary(sign)),
            None => value,
        })
    }

    fn primary(&mut self) -> Parsed<Outcome> {
        if let Some(name) = self.token(tokens::qualified_name) {
            let name = self.indexed(name)?;
            Ok(self.parameter(&name))
        } else if let Some(function) = self.token(terminated(tokens::name, (blanks, '('))) {
            let arguments: Outcome<Vec<_>> = self.list(')')?.into_iter().collect();
            Ok(arguments.and_then(|arguments| Value::call(function, &arguments)))
        } else if self.token('(').is_some() {
            let value = self.nested()?;
            self.close(')').map(|()| value)
        } else if let Some(text) = self.string() {
            self.expand(text)
        } else if let Some(variable) = self.token(tokens::variable) {
            Ok(self.variable(&variable))
        } else {
            let text = tokens::bare_text.map(|text| Value::Text(text.into()));
            let number = tokens::number.verify_map(Value::number);
            let value = self.token(alt((text, number, tokens::name.map(Value::word))));
            value.map(Ok).ok_or_else(|| self.expected("a value"))
        }
    }

    /// Replaces a string's variables, and drops comments from all its lines but the first.
    pub fn expand(&mut self, mut rest: &str) -> Parsed<Outcome> {
        let mut text = String::new();
        let mut first_line = true;
        while let Some(next) = rest.chars().next() {
            let mut after = rest;
            if next == '#' && !first_line {
                rest = rest.trim_start_matches(|c| c != '\n');
            } else if let Ok(variable) = tokens::variable(&mut after) {
                match self.count(self.variable(&variable))? {
                    Ok(value) => text += &value.to_string(),
                    failure => return Ok(failure),
                }
                rest = after;
            } else {
                first_line &= next != '\n';
                text.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
        Ok(Ok(Value::Text(text)))
    }

    fn variable(&self, variable: &Variable) -> Outcome {
        match *variable {
            Variable::Environment(name) => std::env::var(name)
                .map(Value::Text)
                .map_err(|why| format!("$ENV{{{name}}}: {why}")),
            Variable::File(name) => match self.variables.get(name) {
                Some(value) => value.clone(),
                None => Err(format!("${name} is not defined above")),
            },
        }
    }

    /// Counts text against its limit, since a few lines can double a string without end.
    fn count(&mut self, value: Outcome) -> Parsed<Outcome> {
        if let Ok(Value::Text(text)) | Err(text) = &value {
            self.text_bytes += text.len();
        }
        if self.text_bytes > MAX_TEXT_BYTES {
            let limit = MAX_TEXT_BYTES >> 20;
            return Err(self.error(format!("the strings expand to more than {limit} MiB")));
        }
        Ok(value)
    }
}

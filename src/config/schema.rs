//! The parameters that the two `param.ccl` files declare.

use once_cell::sync::Lazy;
use winnow::Parser;
use winnow::ascii::Caseless;
use winnow::combinator::{alt, preceded};
use winnow::token::take_till;

use super::tokens::{blanks, name, quoted, token};
use super::value::{Outcome, Value};

pub const RUNTIME: &str = "OpenCLRunTime";
pub const ACCELERATOR: &str = "Accelerator";

/// A parameter as `param.ccl` declares it.
#[derive(Debug)]
pub struct Parameter {
    pub thorn: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    full_name: String,
    kind: Kind,
    /// Keywords, numbers, or closed intervals `low:high` where `*` is no bound.
    ranges: Vec<&'static str>,
    pub(super) default: Value,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Boolean,
    Integer,
    Real,
    Keyword,
    String,
}

/// Every parameter of both thorns, in the order of declaration.
pub fn parameters() -> &'static [Parameter] {
    static ALL: Lazy<Vec<Parameter>> = Lazy::new(|| {
        let mut all = declarations(RUNTIME, include_str!("../../param.ccl"));
        let accelerator = include_str!("../../thorns/Accelerator/param.ccl");
        all.extend(declarations(ACCELERATOR, accelerator));
        all
    });
    &ALL
}

impl Parameter {
    /// `Thorn::name`
    pub fn full_name(&self) -> &str {
        &self.full_name
    }

    /// False for a parameter that is accepted only so that existing files load.
    pub fn has_effect(&self) -> bool {
        !self.description.starts_with("No effect")
    }

    /// The default, as a parameter file would give it.
    pub fn default_literal(&self) -> String {
        self.default.literal()
    }

    /// The values allowed, in words.
    pub fn range(&self) -> String {
        let words = |range: &&str| match range.split_once(':') {
            Some(("*", "*")) => "any number".into(),
            Some((low, "*")) => format!("{low} or more"),
            Some(("*", high)) => format!("{high} or less"),
            Some((low, high)) => format!("{low} to {high}"),
            None => (*range).into(),
        };
        match self.kind {
            Kind::Boolean => "yes, no".into(),
            Kind::String => "any string".into(),
            _ => self
                .ranges
                .iter()
                .map(words)
                .collect::<Vec<String>>()
                .join(", "),
        }
    }

    /// Gives `value` this parameter's type and spelling, or says why it does not fit.
    pub(super) fn check(&self, value: &Value) -> Outcome {
        let checked = match self.kind {
            Kind::Boolean => Some(Value::Boolean(value.boolean()?)),
            Kind::String => Some(Value::Text(value.text()?)),
            Kind::Real => Some(value.real()?)
                .filter(|x| self.allows(*x))
                .map(Value::Real),
            Kind::Integer => {
                let integer = i32::try_from(value.integer()?)
                    .map_err(|_| value.is_not("a 32-bit integer"))?;
                self.allows(integer.into())
                    .then_some(Value::Integer(integer.into()))
            }
            Kind::Keyword => {
                let word = value.to_string();
                let keyword = self
                    .ranges
                    .iter()
                    .find(|k| k.eq_ignore_ascii_case(word.trim()));
                keyword.map(|keyword| Value::Text((*keyword).into()))
            }
        };
        checked.ok_or_else(|| value.is_not(&format!("in its range: {}", self.range())))
    }

    fn allows(&self, number: f64) -> bool {
        let bound = |text: &str, open| match text {
            "*" => open,
            _ => text.parse().expect("param.ccl has only closed ranges"),
        };
        self.ranges.iter().any(|range| {
            let (low, high) = range.split_once(':').unwrap_or((range, range));
            (bound(low, f64::MIN)..=bound(high, f64::MAX)).contains(&number)
        })
    }
}

/// Reads the part of `param.ccl`'s syntax that our two files use. They are compiled in, so
/// a fault here fails every test.
fn declarations(thorn: &'static str, mut text: &'static str) -> Vec<Parameter> {
    let input = &mut text;
    let mut parameters = Vec::new();
    token(input, blanks);
    while !input.is_empty() {
        let borrowed = alt((Caseless("SHARES:"), Caseless("USES ")));
        let other_line = alt(((borrowed, take_till(0.., '\n')).void(), (name, ':').void()));
        if token(input, other_line).is_none() {
            let parameter = declaration(thorn, input);
            parameters.push(parameter.unwrap_or_else(|| panic!("bad param.ccl at {input:.80}")));
        }
    }
    parameters
}

fn declaration(thorn: &'static str, input: &mut &'static str) -> Option<Parameter> {
    let kind = match token(input, name)?.trim_start_matches("CCTK_") {
        "BOOLEAN" => Kind::Boolean,
        "INT" => Kind::Integer,
        "REAL" => Kind::Real,
        "KEYWORD" => Kind::Keyword,
        "STRING" => Kind::String,
        _ => return None,
    };
    let name = token(input, name)?;
    let description = token(input, quoted)?;
    token(input, (take_till(0.., '{'), '{'))?;
    let word = || alt((quoted, take_till(1.., char::is_whitespace)));
    let mut ranges = Vec::new();
    while token(input, '}').is_none() {
        ranges.push(token(input, word())?);
        token(input, preceded(("::", blanks), quoted))?;
    }
    let mut parameter = Parameter {
        thorn,
        name,
        description,
        full_name: format!("{thorn}::{name}"),
        kind,
        ranges,
        default: Value::Text(token(input, word())?.into()),
    };
    parameter.default = parameter.check(&parameter.default).ok()?;
    Some(parameter)
}

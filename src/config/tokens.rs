//! The words of Cactus's parameter syntax, shared by parameter files and `param.ccl`.

use winnow::ascii::{digit0, digit1, till_line_ending};
use winnow::combinator::{alt, delimited, opt, preceded, repeat, terminated};
use winnow::token::{any, one_of, take_till, take_while};
use winnow::{Parser, Result, error::ContextError};

use super::MAX_NAME_LENGTH;

/// Takes what `parser` matches and the blanks after it, or leaves `input` as it was.
pub fn token<'a, T>(
    input: &mut &'a str,
    parser: impl Parser<&'a str, T, ContextError>,
) -> Option<T> {
    opt(terminated(parser, blanks)).parse_next(input).ok()?
}

/// White space, comments and byte-order marks.
pub fn blanks(input: &mut &str) -> Result<()> {
    let space = take_while(1.., |c: char| c.is_whitespace() || c == '\u{feff}');
    repeat(0.., alt((space, preceded('#', till_line_ending)))).parse_next(input)
}

pub fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn name<'a>(input: &mut &'a str) -> Result<&'a str> {
    let rest = take_while(..MAX_NAME_LENGTH, in_name);
    let first = one_of(('a'..='z', 'A'..='Z'));
    (first, rest).take().parse_next(input)
}

/// `Thorn::parameter`, without the blanks that may surround the colons.
pub fn qualified_name(input: &mut &str) -> Result<String> {
    (name, blanks, "::", blanks, name)
        .map(|(thorn, (), _, (), name)| format!("{thorn}::{name}"))
        .parse_next(input)
}

/// The text between double quotes. A backslash protects the next character and, as in
/// Cactus, stays in the text.
pub fn quoted<'a>(input: &mut &'a str) -> Result<&'a str> {
    let piece = alt((take_till(1.., ['"', '\\']).void(), ('\\', any).void()));
    let text = repeat::<_, _, (), _, _>(0.., piece).take();
    delimited('"', text, '"').parse_next(input)
}

/// What Cactus takes as text without quotes: a path, or a word such as `2nd`.
pub fn bare_text<'a>(input: &mut &'a str) -> Result<&'a str> {
    let steps = take_while(1.., ('a'..='z', 'A'..='Z', '0'..='9', ['-', '.', '/', '_']));
    let letters = take_while(2.., ('a'..='z', 'A'..='Z', '_'));
    let path = (opt('.'), '/', steps).take();
    alt((path, (one_of('0'..='9'), letters).take())).parse_next(input)
}

pub fn number<'a>(input: &mut &'a str) -> Result<&'a str> {
    let mantissa = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let exponent = (
        one_of(['e', 'E', 'd', 'D']),
        opt(one_of(['+', '-'])),
        digit1,
    );
    (mantissa, opt(exponent)).take().parse_next(input)
}

pub enum Variable<'a> {
    /// `$ENV{NAME}`
    Environment(&'a str),
    /// `$name` or `${name}`
    File(&'a str),
}

pub fn variable<'a>(input: &mut &'a str) -> Result<Variable<'a>> {
    let environment = delimited("ENV{", name, '}').map(Variable::Environment);
    let file = alt((name, delimited('{', name, '}'))).map(Variable::File);
    preceded('$', alt((environment, file))).parse_next(input)
}

/// The start of some text, short enough for a message.
pub fn excerpt(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let start: String = line.chars().take(80).collect();
    let more = if start.len() < text.len() { "..." } else { "" };
    format!("{}{more}", start.replace(char::is_control, " "))
}

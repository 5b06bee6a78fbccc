//! Just enough reading of OpenCL C to find words and a function's definition.

use std::ops::Range;

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub fn is_identifier(text: &str) -> bool {
    text.bytes().all(is_word_byte) && text.starts_with(|first: char| !first.is_ascii_digit())
}

/// The words, literals and single marks of `source`, each with its place. Comments are skipped.
pub fn tokens(source: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, &source[at..]);
            let first = rest.chars().next()?;
            let through = |end: &str| {
                rest[2..]
                    .find(end)
                    .map_or(rest.len(), |n| 2 + n + end.len())
            };
            let (length, is_token) = match first {
                '/' if rest.starts_with("//") => (through("\n"), false),
                '/' if rest.starts_with("/*") => (through("*/"), false),
                '"' | '\'' => (literal_length(rest), true),
                _ => {
                    let word = rest.bytes().take_while(|byte| is_word_byte(*byte)).count();
                    (word.max(first.len_utf8()), !first.is_whitespace())
                }
            };
            at += length;
            if is_token {
                return Some((start, &rest[..length]));
            }
        }
    })
}

/// An unclosed literal, such as an apostrophe under `#if 0`, ends with its line.
fn literal_length(text: &str) -> usize {
    let (quote, mut escaped) = (text.as_bytes()[0], false);
    let end = text.bytes().skip(1).position(|byte| {
        let ends = !escaped && (byte == quote || byte == b'\n');
        escaped = !escaped && byte == b'\\';
        ends
    });
    end.map_or(text.len(), |at| at + 2)
}

/// Where the parts of `void name(parameters) { body` lie.
pub struct Definition {
    pub name: Range<usize>,
    /// Between the parentheses.
    pub parameters: Range<usize>,
    /// Just after the opening brace.
    pub body: usize,
}

/// Every definition of the function `name`; conditional compilation may hold several.
pub fn definitions(source: &str, name: &str) -> Vec<Definition> {
    let tokens: Vec<_> = tokens(source).collect();
    let word = |at: usize| tokens.get(at).map_or("", |token| token.1);
    let closing = |open: usize| {
        let mut depth = 0;
        (open..tokens.len()).find(|&at| {
            depth += i32::from(word(at) == "(") - i32::from(word(at) == ")");
            depth == 0
        })
    };
    let definition = |at: usize| {
        let close = closing(at + 1)?;
        let mut next = close + 1;
        while word(next) == "__attribute__" {
            next = closing(next + 1)? + 1;
        }
        (word(next) == "{").then(|| Definition {
            name: tokens[at].0..tokens[at].0 + name.len(),
            parameters: tokens[at + 1].0 + 1..tokens[close].0,
            body: tokens[next].0 + 1,
        })
    };
    let calls = (0..tokens.len()).filter(|&at| word(at) == name && word(at + 1) == "(");
    calls.filter_map(definition).collect()
}

/// Replaces each range of `source`; they ascend. Every line keeps its number.
pub fn splice<'a>(source: &str, edits: impl Iterator<Item = (Range<usize>, &'a str)>) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        text += &source[done.min(range.start)..range.start];
        text += replacement;
        text.extend(source[range.clone()].matches('\n'));
        done = range.end;
    }
    text + &source[done..]
}

/// A directive that makes the compiler count from line 1 of `name`, which stays text.
pub fn line_directive(name: &str) -> String {
    format!("\n#line 1 \"{}\"\n", file_stem(name))
}

/// `name` with only such characters as are safe in a file name and in a string literal.
pub fn file_stem(name: &str) -> String {
    let is_safe = |each: char| each.is_ascii_alphanumeric() || "_-+:".contains(each);
    name.replace(|each| !is_safe(each), "_")
}

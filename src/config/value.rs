//! The values of a parameter file, and Cactus's arithmetic on them.

use std::fmt;

use super::MAX_TEXT_BYTES;
use super::tokens::excerpt;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Integer(i64),
    Real(f64),
    Boolean(bool),
    Text(String),
}

use Value::{Boolean, Integer, Real, Text};

/// A result, or why there is none.
pub type Outcome<T = Value> = Result<T, String>;

impl Value {
    /// A number as written: an integer if it is whole and has no decimal point.
    pub fn number(text: &str) -> Option<Self> {
        if let Ok(integer) = text.parse() {
            return Some(Integer(integer));
        }
        let real = text.replace(['d', 'D'], "e").parse().ok()?;
        let whole = whole(real).filter(|_| !text.contains('.'));
        Some(whole.map_or(Real(real), Integer))
    }

    /// A word without quotes.
    pub fn word(word: &str) -> Self {
        match word.to_ascii_lowercase().as_str() {
            "yes" | "true" => Boolean(true),
            "no" | "false" => Boolean(false),
            "inf" => Real(f64::INFINITY),
            "nan" => Real(f64::NAN),
            _ => Text(word.into()),
        }
    }

    pub fn integer(&self) -> Outcome<i64> {
        let integer = match self {
            Integer(integer) => Some(*integer),
            _ => self.real().ok().and_then(whole),
        };
        integer.ok_or_else(|| self.is_not("an integer"))
    }

    pub fn real(&self) -> Outcome<f64> {
        match self {
            Integer(integer) => Ok(*integer as f64),
            Real(real) => Ok(*real),
            Text(text) if let Some(number) = Self::number(text.trim()) => number.real(),
            _ => Err(self.is_not("a number")),
        }
    }

    pub fn boolean(&self) -> Outcome<bool> {
        match self.to_string().trim().to_ascii_lowercase().as_str() {
            "yes" | "y" | "true" | "t" | "1" => Ok(true),
            "no" | "n" | "false" | "f" | "0" => Ok(false),
            _ => Err(self.is_not("a boolean (yes or no)")),
        }
    }

    pub fn text(&self) -> Outcome<String> {
        match self {
            Text(text) if text.contains(['\0', char::REPLACEMENT_CHARACTER]) => {
                Err(self.is_not("UTF-8 text"))
            }
            Text(text) => Ok(text.clone()),
            _ => Err(self.is_not("a string; put it in double quotes")),
        }
    }

    pub fn is_not(&self, wanted: &str) -> String {
        format!("{} is not {wanted}", self.brief())
    }

    pub fn brief(&self) -> String {
        match self {
            Text(text) => format!("\"{}\"", excerpt(text)),
            _ => self.to_string(),
        }
    }

    /// The value as a parameter file would give it.
    pub fn literal(&self) -> String {
        match self {
            // Cactus has no escapes, so start a new string where `$` or `#` would take effect.
            Text(text) => {
                let text = text.replace('$', "$\" + \"").replace('\n', "\n\" + \"");
                format!("\"{text}\"")
            }
            _ => self.to_string(),
        }
    }

    pub fn unary(self, operator: char) -> Outcome {
        match (operator, self) {
            ('-', Real(real)) => Ok(Real(-real)),
            ('-', integer @ Integer(_)) => Integer(0).binary("-", integer),
            ('!', Boolean(boolean)) => Ok(Boolean(!boolean)),
            (_, value) => Err(format!("cannot work out {operator}{}", value.brief())),
        }
    }

    pub fn binary(self, operator: &str, right: Self) -> Outcome {
        let result = match (&self, operator, &right) {
            (Integer(a), "+", Integer(b)) => a.checked_add(*b).map(Integer),
            (Integer(a), "-", Integer(b)) => a.checked_sub(*b).map(Integer),
            (Integer(a), "*", Integer(b)) => a.checked_mul(*b).map(Integer),
            (Integer(a), "/", Integer(b)) => a.checked_div(*b).map(Integer),
            (Integer(a), "%", Integer(b)) => a.checked_rem(*b).map(Integer),
            (Integer(_) | Real(_), _, Integer(_) | Real(_)) => {
                real_operation(self.real()?, operator, right.real()?)
            }
            (Boolean(a), "&&", Boolean(b)) => Some(Boolean(*a && *b)),
            (Boolean(a), "||", Boolean(b)) => Some(Boolean(*a || *b)),
            (Boolean(_), "==" | "!=", Boolean(_)) | (Text(_), "==" | "!=", Text(_)) => {
                Some(Boolean((self == right) == (operator == "==")))
            }
            (Text(a), "+", Text(b)) => Some(Text(format!("{a}{b}"))),
            // This is how Cactus comes to accept always-mapped or out/wave without quotes.
            (Text(a), "-" | "*" | "/" | "%", Text(b)) => Some(Text(format!("{a}{operator}{b}"))),
            (Text(text), "*", Integer(count)) => {
                let count = usize::try_from(*count).unwrap_or(0);
                let fits = text.len().saturating_mul(count) <= MAX_TEXT_BYTES;
                fits.then(|| Text(text.repeat(count)))
            }
            _ => None,
        };
        result.ok_or_else(|| {
            let (left, right) = (self.brief(), right.brief());
            format!("cannot work out {left} {operator} {right}")
        })
    }

    pub fn call(function: &str, arguments: &[Self]) -> Outcome {
        match (function.to_ascii_lowercase().as_str(), arguments) {
            (extreme @ ("min" | "max"), [first, rest @ ..]) => {
                let (integer, real): (fn(_, _) -> _, fn(_, _) -> _) = match extreme {
                    "min" => (i64::min, f64::min),
                    _ => (i64::max, f64::max),
                };
                rest.iter().try_fold(first.clone(), |a, b| match (&a, b) {
                    (Integer(a), Integer(b)) => Ok(Integer(integer(*a, *b))),
                    _ => Ok(Real(real(a.real()?, b.real()?))),
                })
            }
            ("int", [Boolean(boolean)]) => Ok(Integer(i64::from(*boolean))),
            ("int", [Real(real)]) => Real(real.round_ties_even()).integer().map(Integer),
            ("int", [value]) => value.integer().map(Integer),
            ("real", [Boolean(boolean)]) => Ok(Real(f64::from(*boolean))),
            ("real", [value]) => value.real().map(Real),
            ("bool", [value @ (Text(_) | Boolean(_))]) => value.boolean().map(Boolean),
            ("bool", [value]) => Ok(Boolean(value.real()?.round_ties_even() != 0.0)),
            (name, [value]) if let Some(apply) = real_function(name) => {
                Ok(Real(apply(value.real()?)))
            }
            _ => Err(format!(
                "there is no function {function} of {} argument(s)",
                arguments.len()
            )),
        }
    }
}

/// The text that stands for a value inside a string.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Integer(integer) => write!(f, "{integer}"),
            Real(real) if let Some(integer) = whole(*real) => write!(f, "{integer}"),
            Real(real) => write!(f, "{real:?}"),
            Boolean(boolean) => f.write_str(if *boolean { "yes" } else { "no" }),
            Text(text) => f.write_str(text),
        }
    }
}

fn whole(real: f64) -> Option<i64> {
    (real.fract() == 0.0 && real.abs() < i64::MAX as f64).then_some(real as i64)
}

fn real_operation(a: f64, operator: &str, b: f64) -> Option<Value> {
    Some(match operator {
        "+" => Real(a + b),
        "-" => Real(a - b),
        "*" => Real(a * b),
        "/" => Real(a / b),
        "**" => Real(a.powf(b)),
        "<" => Boolean(a < b),
        ">" => Boolean(a > b),
        "<=" => Boolean(a <= b),
        ">=" => Boolean(a >= b),
        "==" => Boolean(a == b),
        "!=" => Boolean(a != b),
        _ => return None,
    })
}

fn real_function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "abs" => f64::abs,
        "trunc" => f64::trunc,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "sqrt" => f64::sqrt,
        "cbrt" => f64::cbrt,
        "exp" => f64::exp,
        "log" => f64::ln,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        _ => return None,
    })
}

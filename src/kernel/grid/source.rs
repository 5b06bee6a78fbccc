//! A thorn's kernel text, and what can be learnt from it.

use crate::kernel::text::{self, tokens};
use rustc_hash::FxHashSet;

const LOOPS: [&str; 4] = ["CCTK_LOOP3STR", "LC_LOOP3VEC", "CCTK_LOOP3", "LC_LOOP3"];

pub(super) struct Source {
    pub file_scope: String,
    pub body: String,
    pub words: FxHashSet<String>,
    /// Token pasting or another file may make names that are not among `words`.
    hides_words: bool,
    /// Every loop works on vectors, so that any width gives the same result.
    pub is_vectorised: bool,
}

impl Source {
    pub fn new(file_scope: &str, body: &str) -> Self {
        let [outside, inside] = [file_scope, body].map(|text| tokens(text).map(|token| token.1));
        let (outside, inside): (Vec<_>, Vec<_>) = (outside.collect(), inside.collect());
        let all = || outside.iter().chain(&inside);
        let mut pairs = all().zip(all().skip(1));
        let words: FxHashSet<&str> = all()
            .copied()
            .filter(|word| text::is_identifier(word))
            .collect();
        let loops: Vec<_> = inside.split(|word| LOOPS.contains(word)).skip(1).collect();
        let has_vectors = |part: &&[&str]| {
            part.contains(&"CCTK_REAL_VEC_SIZE") && part.contains(&"CCTK_REAL_VEC")
        };
        // Kranc uses `kisgn` for an index, which lanes cannot differ in.
        let is_vectorised = !loops.is_empty()
            && loops.iter().all(has_vectors)
            && !outside.iter().any(|word| LOOPS.contains(word))
            && !["CCTK_LOOP3", "LC_LOOP3", "kisgn", "include"]
                .iter()
                .any(|word| words.contains(word));
        Self {
            file_scope: file_scope.into(),
            body: with_small_powers(body),
            hides_words: pairs.any(|pair| matches!(pair, (&"#", &("#" | "include")))),
            words: words.into_iter().map(String::from).collect(),
            is_vectorised,
        }
    }

    pub fn may_use(&self, name: &str) -> bool {
        self.hides_words || self.words.contains(name)
    }
}

/// Turns `pow(x, 2)`, `pow(x, -1)` and `pow(x, -2)` of a `CCTK_REAL x` into `oclrt_small_power`.
fn with_small_powers(body: &str) -> String {
    let (places, words): (Vec<_>, Vec<_>) = tokens(body).unzip();
    let declared_as = |type_name: &str| -> FxHashSet<_> {
        let declarations = words.windows(2).filter(|pair| pair[0] == type_name);
        declarations.map(|pair| pair[1]).collect()
    };
    let scalars = &declared_as("CCTK_REAL") - &declared_as("CCTK_REAL_VEC");
    let is_small_power = |at: &usize| match words[*at..] {
        ["pow", "(", x, ",", "2", ")", ..] | ["pow", "(", x, ",", "-", "1" | "2", ")", ..] => {
            scalars.contains(x)
        }
        _ => false,
    };
    let calls = (0..words.len()).filter(is_small_power);
    text::splice(
        body,
        calls.map(|at| (places[at]..places[at] + "pow".len(), "oclrt_small_power")),
    )
}

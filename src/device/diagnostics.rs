//! Compiler messages in the user's own line numbers.

/// How NVIDIA's compiler starts a message. It counts the whole text's lines, ignoring `#line`.
const PHYSICAL: &str = "<kernel>:";

/// Rewrites each place in `log` as the `#line` directives in `text` ask.
pub(super) fn relocated(log: &str, text: &str) -> String {
    let relocate = |message: &str| {
        let (line, rest) = message.strip_prefix(PHYSICAL)?.split_once(':')?;
        let (file, line) = place(text, line.parse().ok()?);
        Some(format!("{file}:{line}:{rest}"))
    };
    let messages = log
        .lines()
        .map(|message| relocate(message).unwrap_or_else(|| message.into()));
    messages.collect::<Vec<_>>().join("\n")
}

fn place(text: &str, physical: usize) -> (&str, usize) {
    let (mut file, mut number) = ("<kernel>", 1);
    for line in text.lines().take(physical.saturating_sub(1)) {
        number += 1;
        let Some(operands) = line.trim().strip_prefix("#line ") else {
            continue;
        };
        let (next, name) = operands.split_once(' ').unwrap_or((operands, file));
        if let Ok(next) = next.parse::<u32>() {
            (file, number) = (name.trim().trim_matches('"'), next as usize);
        }
    }
    (file, number)
}

#[cfg(test)]
mod tests {
    #[test]
    fn physical_lines_become_the_users() {
        let text = "ours\n#line 1\nfirst\n#line 1 \"Wave::step\"\n\nsecond\n#line 40\nthird";
        let log = "<kernel>:3:1: error: a\nfirst\n<kernel>:6:10: warning: b\n<kernel>:8:2: note: c\nx.h:6:1: d";
        assert_eq!(
            super::relocated(log, text),
            "<kernel>:1:1: error: a\nfirst\nWave::step:2:10: warning: b\nWave::step:40:2: note: c\nx.h:6:1: d"
        );
    }
}

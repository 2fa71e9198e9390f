//! A comment that fits in a pull request, and says what it lacks.

use reconcile_sim_report::wording::counted;

/// GitHub refuses a comment of more characters. Bytes are counted here, which are never fewer.
const LIMIT: usize = 65_536;

/// Kept for the lines that are always written, none of which is longer than a clipped text.
const RESERVE: usize = 8_192;

#[derive(Default)]
pub(super) struct Comment {
    text: String,
    left_out: Vec<String>,
}

impl Comment {
    /// One of the few short paragraphs that every comment has room for.
    pub(super) fn paragraph(&mut self, text: &str) {
        self.text.push_str(text);
        self.text.push_str("\n\n");
    }

    /// Adds parts until there are `most` or the room runs out, and counts the others as `noun`s that are left out.
    pub(super) fn parts(&mut self, parts: impl ExactSizeIterator<Item = String>, most: usize, noun: &str) {
        let mut left = parts.len();
        for part in parts.take(most) {
            if self.text.len() + part.len() > LIMIT - RESERVE {
                break;
            }
            self.text.push_str(&part);
            left -= 1;
        }
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
        self.leave_out(left, noun);
    }

    /// The start of something that `parts` goes on with.
    pub(super) fn lead(&mut self, lines: &str) {
        self.text.push_str(lines);
    }

    pub(super) fn leave_out(&mut self, count: usize, noun: &str) {
        self.left_out.extend((count > 0).then(|| counted(count, noun)));
    }

    pub(super) fn finish(mut self) -> String {
        if !self.left_out.is_empty() {
            let left_out = self.left_out.join(", ");
            self.paragraph(&format!("Left out of this comment: {left_out}. `--format junit` has everything."));
        }
        self.text.pop();
        self.text
    }
}

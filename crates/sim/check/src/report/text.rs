//! The words of a report, with the source lines and kernels that they name.

use sim_machine::SourceLine;

use super::{Frame, Kernel};

#[derive(Clone, Default)]
pub(crate) struct Text {
    pub words: String,
    pub(super) lines: Vec<SourceLine>,
    pub(super) kernels: Vec<String>,
}

impl From<String> for Text {
    fn from(words: String) -> Self {
        Self { words, ..Self::default() }
    }
}

impl From<&str> for Text {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl Text {
    /// `frames`, innermost first: the first after `lead`, and each of the others after `link`.
    pub fn of_frames(lead: &str, link: &str, frames: &[Frame]) -> Self {
        let culprit = frames
            .iter()
            .position(|frame| frame.location.is_some() && !frame.is_in_system_header());
        frames.iter().enumerate().fold(Self::default(), |text, (at, frame)| {
            let words = format!("{} {frame}", if at == 0 { lead } else { link });
            let line = frame.location.clone().filter(|(_, line)| *line > 0);
            let line = line.map(|(file, line)| SourceLine {
                file,
                line,
                role: words.clone(),
                is_culprit: Some(at) == culprit,
            });
            text.and(Self { words, lines: line.into_iter().collect(), kernels: Vec::new() })
        })
    }

    /// With `more` on a line of its own, unless that is empty.
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        let more = more.into();
        if !self.words.is_empty() && !more.words.is_empty() {
            self.words.push('\n');
        }
        self.words += &more.words;
        self.lines.extend(more.lines);
        self.kernels.extend(more.kernels);
        self
    }

    pub fn indented(mut self) -> Self {
        self.words =
            self.words.lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n");
        self
    }

    pub fn about(mut self, kernel: &Kernel) -> Self {
        self.kernels.extend((!kernel.name.is_empty()).then(|| kernel.name.clone()));
        self
    }

    /// None of its lines is at fault.
    pub fn in_background(mut self) -> Self {
        self.lines.iter_mut().for_each(|line| line.is_culprit = false);
        self
    }
}

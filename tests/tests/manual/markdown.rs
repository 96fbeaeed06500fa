//! As much Markdown as the manual uses.

use std::fs;
use std::path::Path;

/// A fenced block of code.
pub struct Block {
    /// The first word after the fence, such as `rust`.
    pub language: String,
    pub text: String,
}

/// A page, with its code apart from its other lines.
#[derive(Default)]
pub struct Page {
    pub prose: String,
    pub blocks: Vec<Block>,
}

impl Page {
    pub fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let (mut page, mut lines) = (Self::default(), text.lines());
        while let Some(line) = lines.next() {
            let Some(words) = line.strip_prefix("```") else {
                page.prose.extend([line, "\n"]);
                continue;
            };
            let code = lines.by_ref().take_while(|line| *line != "```");
            page.blocks.push(Block {
                language: words.split(',').next().unwrap().to_owned(),
                text: code.flat_map(|line| [line, "\n"]).collect(),
            });
        }
        page
    }

    /// The anchor that GitHub gives each heading.
    pub fn anchors(&self) -> impl Iterator<Item = String> {
        let headings = self.prose.lines().filter(|line| line.starts_with('#'));
        headings.map(|line| {
            let title = line.trim_start_matches('#').trim().to_lowercase();
            let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_');
            String::from_iter(title.chars().filter(is_kept)).replace(' ', "-")
        })
    }

    /// The targets of the links and pictures that stay within the checkout.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        let targets = self.prose.split("](").skip(1);
        targets
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|target| !target.contains("://"))
    }
}

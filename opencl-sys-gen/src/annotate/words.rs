//! The words of `#[cl_api]` that annotations give to parameters.

use opencl_macros_stages as stages;

use crate::error::{Error, Result};
use crate::rust::tokens;

/// Marks a parameter as covered, and the same in both forms. The macro never sees this word.
pub(super) const PASS: &str = "pass";

/// The attribute of one parameter, as the macro's parser reads it.
pub(super) struct Word {
    /// The file that has the word.
    pub file: String,
    /// As the file has it.
    pub text: String,
    /// `None` for [`PASS`].
    pub meaning: Option<stages::Word>,
    /// The other parameters that the word names.
    pub links: Vec<String>,
}

impl Word {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let (meaning, links) = match tokens(file, text)? {
            _ if text.trim() == PASS => (None, Vec::new()),
            word => stages::param_word(word)
                .map(|(word, links)| (Some(word), links))
                .map_err(|cause| Error::at(file, format!("in `{text}`: {cause}")))?,
        };
        Ok(Self {
            file: file.to_owned(),
            text: text.to_owned(),
            meaning,
            links: links.iter().map(ToString::to_string).collect(),
        })
    }

    pub fn is_errcode(&self) -> bool {
        matches!(self.meaning, Some(stages::Word::Errcode))
    }
}

//! What the caller asks to have built.

use std::path::{Path, PathBuf};

use super::options::Define;
use crate::error::Result;
use crate::source::{self, Place, Search, Source, absolute, carried_name};

#[derive(Clone, Debug)]
pub(crate) enum Input {
    Text(String),
    File(PathBuf),
    /// The files of typed kernels.
    Carried {
        /// The path and the text of the source, then of each file that it may include.
        files: Vec<(String, String)>,
        include_dirs: Vec<String>,
    },
    Il(Vec<u8>),
    Binaries(Vec<Vec<u8>>),
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) input: Input,
    /// What the log calls a `Text`.
    pub(crate) text_name: Option<String>,
    pub(crate) defines: Vec<Define>,
    pub(crate) options: Vec<String>,
    pub(crate) include_dirs: Vec<PathBuf>,
    pub(crate) headers: Vec<(String, String)>,
}

impl Request {
    /// The source's file, or the name that stands for one.
    pub(crate) fn name(&self) -> Option<String> {
        match &self.input {
            Input::File(path) => Some(path.to_string_lossy().into()),
            Input::Carried { files, .. } => Some(carried_name(&files[0].0).into()),
            _ => self.text_name.clone(),
        }
    }

    /// Reads the source, if the input is one. `option_dirs` are the folders that options name with
    /// `-I`.
    pub(super) fn source(
        &self,
        call: &'static str,
        option_dirs: &[PathBuf],
    ) -> Result<Option<Source>> {
        let mut search = Search::default();
        for (name, text) in &self.headers {
            search.add_header(call, name, text)?;
        }
        let (text, place) = match &self.input {
            Input::Text(text) => (source::tidy(text), Place::Header(String::new())),
            Input::File(path) => (source::read(path)?, Place::Disk(absolute(path)?)),
            Input::Carried {
                files,
                include_dirs,
            } => (files[0].1.clone(), search.add_carried(files, include_dirs)),
            Input::Il(_) | Input::Binaries(_) => return Ok(None),
        };
        source::refuse_nul(call, "the source", &text)?;
        let source_dir = match &place {
            Place::Disk(path) => path.parent().map(Path::to_path_buf),
            _ => None,
        };
        for dir in option_dirs
            .iter()
            .chain(&source_dir)
            .chain(&self.include_dirs)
        {
            search.dirs.push(absolute(dir)?);
        }
        let name = self.name().unwrap_or("<source>".into());
        Ok(Some(Source {
            text,
            place,
            name,
            search,
        }))
    }
}

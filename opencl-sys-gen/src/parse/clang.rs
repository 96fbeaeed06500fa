//! A thin, safe layer over the few libclang calls that the parser needs.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Arc, OnceLock};

use clang_sys::*;

use crate::error::{Error, Result};

/// Proof that libclang is loaded on this thread.
pub(super) struct Clang {
    index: CXIndex,
}

impl Clang {
    /// Call this before any use of bindgen, which panics when it finds no libclang.
    pub fn load() -> Result<Self> {
        // libclang does not survive being unloaded, so one copy serves the process.
        static LIBRARY: OnceLock<Arc<SharedLibrary>> = OnceLock::new();
        let library = match LIBRARY.get() {
            Some(library) => library,
            None => {
                let library = load_manually().map_err(|cause| missing(&cause))?;
                LIBRARY.get_or_init(|| Arc::new(library))
            }
        };
        set_library(Some(Arc::clone(library)));
        if !clang_Type_getValueType::is_loaded() {
            let path = library.path().display();
            return Err(missing(&format!("{path} is older than version 11")));
        }
        // SAFETY: the library is loaded, and the call takes no pointers.
        let index = unsafe { clang_createIndex(0, 0) };
        Ok(Self { index })
    }

    /// The library's real path, and its major version.
    pub fn installation(&self) -> (PathBuf, String) {
        let path = get_library()
            .map(|library| library.path().to_owned())
            .unwrap_or_default();
        // SAFETY: the library is loaded, and the string is fresh from it.
        let version = unsafe { string(clang_getClangVersion()) };
        let number = version.split("version ").nth(1).unwrap_or_default();
        let major = number.split('.').next().unwrap_or_default();
        (path.canonicalize().unwrap_or(path), major.into())
    }

    /// Parses `text` as the file `path`, which need not exist, without the bodies of its functions.
    pub fn parse(&self, path: &Path, text: &str, args: &[String]) -> Result<Unit<'_>> {
        self.unit(&[(path, text)], args, CXTranslationUnit_SkipFunctionBodies)
    }

    /// Parses all of the first file. Each text stands in for the file at its path.
    pub fn compile(&self, files: &[(&Path, &str)], args: &[String]) -> Result<Unit<'_>> {
        self.unit(files, args, CXTranslationUnit_None)
    }

    fn unit(
        &self,
        files: &[(&Path, &str)],
        args: &[String],
        flags: CXTranslationUnit_Flags,
    ) -> Result<Unit<'_>> {
        let (path, text) = files[0];
        let c_text = |text: &str| CString::new(text).map_err(|error| Error::at(path, error));
        let names = files.iter().map(|(path, _)| c_text(&c_path(path)));
        let mut names: Vec<CString> = names.collect::<Result<_>>()?;
        let args: Vec<CString> = args.iter().map(|arg| c_text(arg)).collect::<Result<_>>()?;
        let pointers: Vec<_> = args.iter().map(|arg| arg.as_ptr()).collect();
        let mut unsaved =
            Vec::from_iter(
                names
                    .iter()
                    .zip(files)
                    .map(|(name, (_, text))| CXUnsavedFile {
                        Filename: name.as_ptr(),
                        Contents: text.as_ptr().cast(),
                        Length: text.len() as _,
                    }),
            );
        // SAFETY: each pointer is valid for its stated length during the call, which copies them.
        let raw = unsafe {
            clang_parseTranslationUnit(
                self.index,
                names[0].as_ptr(),
                pointers.as_ptr(),
                pointers.len() as _,
                unsaved.as_mut_ptr(),
                unsaved.len() as _,
                flags | CXTranslationUnit_DetailedPreprocessingRecord,
            )
        };
        if raw.is_null() {
            return Err(Error::at(
                path,
                "libclang gave up on this file, or on its options",
            ));
        }
        Ok(Unit {
            raw,
            name: names.swap_remove(0),
            length: text.len(),
            clang: PhantomData,
        })
    }
}

/// A path that clang cannot take for an option.
fn c_path(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with(['-', '@']) {
        format!("./{text}")
    } else {
        text.into()
    }
}

impl Drop for Clang {
    fn drop(&mut self) {
        // SAFETY: the index is live, and its units, which borrow it, are gone.
        unsafe { clang_disposeIndex(self.index) }
    }
}

fn missing(cause: &str) -> Error {
    Error::new(format!(
        "reading C needs libclang 11 or newer, which could not be loaded: {cause}\n\
         Install it (Debian and Ubuntu: `apt-get install libclang1`; Fedora: `dnf install clang-libs`; \
         Windows and macOS: LLVM), or set LIBCLANG_PATH to its folder. \
         An IR file and the built-in release need no libclang."
    ))
}

pub(super) struct Unit<'a> {
    raw: CXTranslationUnit,
    name: CString,
    length: usize,
    clang: PhantomData<&'a Clang>,
}

pub(super) struct Token {
    pub text: String,
    pub offset: usize,
}

#[derive(Clone)]
pub(super) struct Diagnostic {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub message: String,
    /// With its place and severity, as clang prints it.
    pub printed: String,
    pub printed_notes: Vec<String>,
    pub is_error: bool,
    /// Whether the message is about how a token is spelled.
    pub is_lexical: bool,
    pub notes: Vec<String>,
}

/// Tells the files of one unit apart, however their paths are spelled.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileId([u64; 3]);

impl FileId {
    /// # Safety
    /// `file` is null, or belongs to a live unit.
    pub unsafe fn new(file: CXFile) -> Self {
        let mut id = CXFileUniqueID::default();
        // SAFETY: the caller vouches for the file, and libclang leaves the ID alone if it is null.
        unsafe { clang_getFileUniqueID(file, &mut id) };
        Self(id.data)
    }
}

impl Unit<'_> {
    pub fn raw(&self) -> CXTranslationUnit {
        self.raw
    }

    pub fn file(&self, path: &Path) -> FileId {
        // SAFETY: the file is null or this unit's.
        unsafe { FileId::new(self.raw_file(path)) }
    }

    /// The offsets that `#if` and its kin skipped, or `None` if the file was never included.
    pub fn skipped_ranges(&self, path: &Path) -> Option<Vec<Range<usize>>> {
        let file = self.raw_file(path);
        // SAFETY: the unit is live, the file is its own, and the list is read within its
        // count, then disposed.
        unsafe {
            if file.is_null() || clang_getFileContents(self.raw, file, ptr::null_mut()).is_null() {
                return None;
            }
            let list = clang_getSkippedRanges(self.raw, file);
            let ranges = (0..(*list).count as usize).map(|index| {
                let range = *(*list).ranges.add(index);
                place(clang_getRangeStart(range)).2..place(clang_getRangeEnd(range)).2
            });
            let ranges = ranges.collect();
            clang_disposeSourceRangeList(list);
            Some(ranges)
        }
    }

    fn raw_file(&self, path: &Path) -> CXFile {
        let name = CString::new(c_path(path)).unwrap_or_default();
        // SAFETY: the unit is live, and the name ends in a NUL.
        unsafe { clang_getFile(self.raw, name.as_ptr()) }
    }

    /// The errors and warnings, in order.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        // SAFETY: the unit is live, each index is in range, and each diagnostic is disposed once.
        // Notes belong to their diagnostic.
        unsafe {
            let all = (0..clang_getNumDiagnostics(self.raw)).map(|index| {
                let raw = clang_getDiagnostic(self.raw, index);
                let (location, mut column) = (clang_getDiagnosticLocation(raw), 0);
                let (file, line, _) = place(location);
                clang_getExpansionLocation(
                    location,
                    ptr::null_mut(),
                    ptr::null_mut(),
                    &mut column,
                    ptr::null_mut(),
                );
                let children = clang_getChildDiagnostics(raw);
                let notes = (0..clang_getNumDiagnosticsInSet(children))
                    .map(|index| clang_getDiagnosticInSet(children, index));
                let print = |diagnostic| {
                    string(clang_formatDiagnostic(
                        diagnostic,
                        clang_defaultDiagnosticDisplayOptions(),
                    ))
                };
                let diagnostic = Diagnostic {
                    file: string(clang_getFileName(file)),
                    line,
                    message: string(clang_getDiagnosticSpelling(raw)),
                    is_error: clang_getDiagnosticSeverity(raw) >= CXDiagnostic_Error,
                    is_lexical: string(clang_getDiagnosticCategoryText(raw)).starts_with("Lexical"),
                    column,
                    printed: print(raw),
                    printed_notes: notes.clone().map(print).collect(),
                    notes: notes
                        .map(|note| string(clang_getDiagnosticSpelling(note)))
                        .collect(),
                };
                clang_disposeDiagnostic(raw);
                diagnostic
            });
            all.collect()
        }
    }

    /// All tokens of the main file, with comments and skipped regions.
    pub fn tokens(&self) -> Vec<Token> {
        // SAFETY: the unit is live, and the token array is read within its count, then disposed.
        unsafe {
            let file = clang_getFile(self.raw, self.name.as_ptr());
            let start = clang_getLocationForOffset(self.raw, file, 0);
            let end = clang_getLocationForOffset(self.raw, file, self.length as _);
            let (mut raw, mut count) = (ptr::null_mut(), 0);
            clang_tokenize(self.raw, clang_getRange(start, end), &mut raw, &mut count);
            let tokens = (0..count as usize).map(|index| {
                let token = *raw.add(index);
                let text = string(clang_getTokenSpelling(self.raw, token));
                let (_, _, offset) = place(clang_getTokenLocation(self.raw, token));
                Token { text, offset }
            });
            let tokens = tokens.collect();
            clang_disposeTokens(self.raw, raw, count);
            tokens
        }
    }
}

impl Drop for Unit<'_> {
    fn drop(&mut self) {
        // SAFETY: the unit is live, and its cursors, which borrow it, are gone.
        unsafe { clang_disposeTranslationUnit(self.raw) }
    }
}

/// The file, the line and the offset of a location. Its column would cost the length of the line.
///
/// # Safety
/// The location's unit must be live.
pub(super) unsafe fn place(location: CXSourceLocation) -> (CXFile, u32, usize) {
    let (mut file, mut line, column, mut offset) = (ptr::null_mut(), 0, ptr::null_mut(), 0);
    // SAFETY: the caller vouches for the location, and each output is valid or null.
    unsafe { clang_getExpansionLocation(location, &mut file, &mut line, column, &mut offset) };
    (file, line, offset as usize)
}

/// # Safety
/// `raw` must be fresh from libclang. It is disposed here.
pub(super) unsafe fn string(raw: CXString) -> String {
    // SAFETY: the text is null or NUL-terminated, and it is copied before it is disposed.
    unsafe {
        let text = clang_getCString(raw);
        let owned = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
        clang_disposeString(raw);
        owned.unwrap_or_default()
    }
}

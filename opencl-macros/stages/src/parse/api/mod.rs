//! The words of `#[cl_api]`.

mod options;
pub mod word;

use proc_macro2::TokenStream;
use syn::Ident;
use syn::parse::Parse;

pub use self::options::{Options, Table};
pub use self::word::{Closure, Word};
use super::Vocabulary;
use crate::report::Report;
use crate::syntax::{Attribute, Type};

pub enum Api {}

pub type Block = super::Block<Api>;
pub type Function = super::Function<Api>;
pub type Param = super::Param<Api>;

#[derive(Default)]
pub struct FunctionWords {
    /// The attributes that are not ours.
    pub others: Vec<Attribute>,
    pub name: Option<Ident>,
    pub returns: Option<Type>,
    pub even_on_error: bool,
    pub checks: Vec<TokenStream>,
    pub before: Vec<TokenStream>,
    pub after: Vec<TokenStream>,
    pub on_error: Option<TokenStream>,
    pub statuses: Option<TokenStream>,
}

impl Vocabulary for Api {
    const MACRO: &str = "`#[cl_api]`";
    const ABI: &str = "system";
    const WRONG_ABI: &str = "OpenCL's calling convention is \"system\"";
    type Options = Options;
    type FunctionWords = FunctionWords;
    type ParamWord = Option<Word>;

    fn function_word(attr: Attribute, words: &mut FunctionWords) -> syn::Result<()> {
        match attr.word().as_str() {
            "name" => attr.set(&mut words.name, attr.parse_arguments(Parse::parse)?)?,
            "on_error" => attr.set(&mut words.on_error, word::expression(&attr)?)?,
            "statuses" => attr.set(&mut words.statuses, word::expression(&attr)?)?,
            "returns" => {
                let ty;
                (ty, words.even_on_error) = word::returns(&attr)?;
                attr.set(&mut words.returns, ty)?;
            }
            "check" => words.checks.push(word::expression(&attr)?),
            "before" => words.before.push(word::expression(&attr)?),
            "after" => words.after.push(word::expression(&attr)?),
            _ => words.others.push(attr),
        }
        Ok(())
    }

    fn param_word(attrs: &[Attribute], report: &mut Report) -> syn::Result<Option<Word>> {
        if let Some(second) = attrs.get(1) {
            report.at(second, "a parameter takes one word");
        }
        let word = attrs.first().map(word::parse).transpose()?;
        Ok(word.map(|(word, _)| word))
    }
}

//! The words of `#[cl_api]`.

mod options;
pub mod word;

use proc_macro2::TokenStream;
use syn::Ident;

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
        let name = attr.word();
        let repeated = match name.as_str() {
            "name" => words
                .name
                .replace(attr.parse_arguments(|input| input.parse())?)
                .is_some(),
            "on_error" => words.on_error.replace(word::expression(&attr)?).is_some(),
            "statuses" => words.statuses.replace(word::expression(&attr)?).is_some(),
            "returns" => {
                let ty;
                (ty, words.even_on_error) = word::returns(&attr)?;
                words.returns.replace(ty).is_some()
            }
            other => {
                match other {
                    "check" => words.checks.push(word::expression(&attr)?),
                    "before" => words.before.push(word::expression(&attr)?),
                    "after" => words.after.push(word::expression(&attr)?),
                    _ => words.others.push(attr),
                }
                return Ok(());
            }
        };
        if repeated {
            return Err(attr.repeated());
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

//! The words of `#[cl_kernels]`.

mod formula;
mod options;

use syn::parse::Parse;
use syn::{Error, Ident, LitStr};

pub use self::formula::{Check, Formula, Measure, Term};
pub use self::options::{Constant, Options};
use super::Vocabulary;
use crate::report::Report;
use crate::syntax::{Attribute, list};

pub enum Kernels {}

pub type Block = super::Block<Kernels>;
pub type Function = super::Function<Kernels>;
pub type Param = super::Param<Kernels>;

#[derive(Default)]
pub struct FunctionWords {
    /// The attributes that are not ours.
    pub others: Vec<Attribute>,
    pub c_name: Option<LitStr>,
    /// Why the generator has added no checks.
    pub unchecked: Option<LitStr>,
    pub range: Option<Sizes>,
    pub group: Option<Sizes>,
    pub checks: Vec<Check>,
    pub indirect: Option<Attribute>,
}

/// A `range` or a `group`: one to three dimensions.
pub struct Sizes {
    pub attr: Attribute,
    pub sides: Vec<Formula>,
}

#[derive(Default)]
pub struct ParamWords {
    pub c_name: Option<LitStr>,
    pub c_type: Option<LitStr>,
    pub count: Option<Count>,
    /// The length of local memory that the method provides.
    pub elements: Option<Formula>,
    /// Whether the checks rely on it that the launch cannot write this memory as another argument.
    pub is_unaliased: bool,
}

/// `len(x, y)` and its kin: the parameter is this measure of each of those.
pub struct Count {
    pub measure: Measure,
    pub of: Vec<Ident>,
}

impl Vocabulary for Kernels {
    const MACRO: &str = "`#[cl_kernels]`";
    const ABI: &str = "C";
    const WRONG_ABI: &str = "kernels are declared in an `extern \"C\"` block";
    type Options = Options;
    type FunctionWords = FunctionWords;
    type ParamWord = ParamWords;

    fn function_word(attr: Attribute, words: &mut FunctionWords) -> syn::Result<()> {
        match attr.word().as_str() {
            "c_name" => attr.set_text(&mut words.c_name)?,
            "unchecked" => words.unchecked = Some(attr.parse_arguments(Parse::parse)?),
            "range" => attr.set(&mut words.range, sizes(&attr)?)?,
            "group" => attr.set(&mut words.group, sizes(&attr)?)?,
            "check" => {
                let checks = attr.parse_arguments(|input| list(input, Parse::parse))?;
                if checks.is_empty() {
                    return Err(Error::new_spanned(attr, "`check` needs a comparison"));
                }
                words.checks.extend(checks);
            }
            "indirect" if attr.arguments().is_empty() => {
                attr.set(&mut words.indirect, attr.clone())?
            }
            "indirect" => return Err(Error::new_spanned(attr, "`indirect` takes no arguments")),
            "cfg" => {
                let advice = "`cfg` goes on a whole block; give this kernel one of its own";
                return Err(Error::new_spanned(attr, advice));
            }
            word if Measure::named(word).is_some() => {
                let advice = format!("`{word}` goes on the parameter that counts");
                return Err(Error::new_spanned(attr, advice));
            }
            _ => words.others.push(attr),
        }
        Ok(())
    }

    fn param_word(attrs: &[Attribute], _: &mut Report) -> syn::Result<ParamWords> {
        let mut words = ParamWords::default();
        for attr in attrs {
            let word = attr.word();
            match (word.as_str(), Measure::named(&word)) {
                ("c_name", _) => attr.set_text(&mut words.c_name)?,
                ("c_type", _) => attr.set_text(&mut words.c_type)?,
                ("unaliased", _) => words.is_unaliased = true,
                ("elements", _) => {
                    attr.set(&mut words.elements, attr.parse_arguments(Parse::parse)?)?
                }
                (_, Some(measure)) => {
                    let of = attr.parse_arguments(|input| list(input, Parse::parse))?;
                    if of.is_empty() {
                        let advice = format!("`{word}` needs the parameters that it counts");
                        return Err(Error::new_spanned(attr, advice));
                    }
                    if words.count.replace(Count { measure, of }).is_some() {
                        let advice = "a parameter counts one thing; say the rest with `check`";
                        return Err(Error::new_spanned(attr, advice));
                    }
                }
                _ => {
                    let known =
                        "`len`, `width`, `height`, `depth`, `elements`, `c_name` or `c_type`";
                    let message = format!("unknown word; expected {known}");
                    return Err(Error::new_spanned(attr, message));
                }
            }
        }
        Ok(words)
    }
}

fn sizes(attr: &Attribute) -> syn::Result<Sizes> {
    let sides = attr.parse_arguments(|input| list(input, Parse::parse))?;
    if !(1..=3).contains(&sides.len()) {
        let message = format!("`{}` takes one to three sizes", attr.word());
        return Err(Error::new_spanned(attr, message));
    }
    let attr = attr.clone();
    Ok(Sizes { attr, sides })
}

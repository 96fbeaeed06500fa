//! The arguments of `#[cl_api(..)]` itself.

use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitStr, Token, parenthesized};

use crate::syntax::{Type, options};

pub struct Options {
    pub sys: Type,
    /// The module that has the C functions, unless they are in scope.
    pub raw: Option<Type>,
    pub table: Option<Table>,
}

pub struct Table {
    pub name: Ident,
    pub extension: LitStr,
    /// The oldest and the newest that fit these declarations.
    pub versions: Option<[[u32; 3]; 2]>,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (mut sys, mut raw) = (syn::parse_str("::opencl_rt_sys")?, None);
        let (mut name, mut extension, mut versions) = (None, None, None);
        let keys = options(input, |key, input| {
            input.parse::<Token![=]>()?;
            match key.to_string().as_str() {
                "sys" => sys = input.parse()?,
                "raw" => raw = Some(input.parse()?),
                "table" => name = Some(input.parse()?),
                "extension" => extension = Some(input.parse()?),
                "versions" => versions = Some(version_range(input)?),
                _ => {
                    let known = "`sys`, `raw`, `table`, `extension` or `versions`";
                    let message = format!("unknown option `{key}`; expected {known}");
                    return Err(Error::new(key.span(), message));
                }
            }
            Ok(())
        })?;
        let of_table = keys.iter().rfind(|key| *key != "sys" && *key != "raw");
        let table = match (name, extension, of_table.map(Ident::span)) {
            (Some(name), Some(extension), _) => Some(Table {
                name,
                extension,
                versions,
            }),
            (.., Some(span)) => {
                return Err(Error::new(span, "a table needs `table` and `extension`"));
            }
            (.., None) => None,
        };
        Ok(Self { sys, raw, table })
    }
}

fn version_range(input: ParseStream<'_>) -> syn::Result<[[u32; 3]; 2]> {
    let pair;
    parenthesized!(pair in input);
    let oldest = version(&pair.parse()?)?;
    pair.parse::<Token![,]>()?;
    Ok([oldest, version(&pair.parse()?)?])
}

fn version(text: &LitStr) -> syn::Result<[u32; 3]> {
    let parts: Option<Vec<u32>> = text
        .value()
        .split('.')
        .map(|part| part.parse().ok())
        .collect();
    parts
        .and_then(|parts| parts.try_into().ok())
        .ok_or_else(|| Error::new(text.span(), "a version has three numbers, like \"0.9.5\""))
}

//! The arguments of `#[cl_api(..)]` itself.

use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitStr, Token, parenthesized};

use crate::syntax::{Type, list};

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
        let (mut sys, mut name, mut extension, mut versions) = (None, None, None, None);
        let (mut raw, mut table_option) = (None, None);
        list(input, |input| {
            let key: Ident = input.parse()?;
            input.parse::<Token![=]>()?;
            let repeated = match key.to_string().as_str() {
                "sys" => sys.replace(input.parse()?).is_some(),
                "raw" => raw.replace(input.parse()?).is_some(),
                "table" => name.replace(input.parse()?).is_some(),
                "extension" => extension.replace(input.parse()?).is_some(),
                "versions" => versions.replace(version_range(input)?).is_some(),
                _ => {
                    let known = "expected `sys`, `raw`, `table`, `extension` or `versions`";
                    return Err(Error::new(
                        key.span(),
                        format!("unknown option `{key}`; {known}"),
                    ));
                }
            };
            if repeated {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            if key != "sys" && key != "raw" {
                table_option = Some(key.span());
            }
            Ok(())
        })?;
        let table = match (name, extension, table_option) {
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
        Ok(Self {
            sys: sys.map_or_else(|| syn::parse_str("::opencl_rt_sys"), Ok)?,
            raw,
            table,
        })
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

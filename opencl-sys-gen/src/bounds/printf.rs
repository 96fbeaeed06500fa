//! Whether the arguments of a `printf` are what its format asks for.

use crate::ir::code::{Expression, Kind, Shape};

/// Drivers format into buffers of a fixed size.
const MAX_WIDTH: usize = 99;
const MAX_PRECISION: usize = 32;
/// After a vector of another size in bytes, or of three lanes, a driver may read the next arguments from the
/// wrong place.
const VECTOR_SIZES: [u64; 3] = [4, 8, 16];

pub(super) fn check(arguments: &[Expression]) -> Result<(), String> {
    let Some((
        Expression {
            kind: Kind::String(format),
            ..
        },
        values,
    )) = arguments.split_first()
    else {
        return Err("the format of `printf` is no string literal".into());
    };
    let mut numbers = values.iter().filter_map(|value| value.ty.number());
    if let Some(vector) = numbers.find(|number| {
        number.lanes == 3 || number.lanes > 1 && !VECTOR_SIZES.contains(&number.size())
    }) {
        return Err(format!(
            "drivers misread the arguments of a `printf` that is given a `{vector}`"
        ));
    }
    let (mut rest, mut values) = (format.as_str(), values.iter());
    while let Some((_, after)) = rest.split_once('%') {
        let end =
            after.find(|letter: char| !"-+ #.vhl".contains(letter) && !letter.is_ascii_digit());
        let Some((specifier, next)) = end.and_then(|end| after.split_at_checked(end + 1)) else {
            return Err("the format of `printf` ends inside a `%`".into());
        };
        rest = next;
        if specifier != "%" && !values.next().is_some_and(|value| fits(specifier, value)) {
            return Err(format!(
                "`%{specifier}` in the format of `printf` does not match its argument, or is too wide"
            ));
        }
    }
    match values.next() {
        Some(_) => Err("`printf` has more arguments than its format".into()),
        None => Ok(()),
    }
}

/// `specifier` is what follows the `%`: flags, width, precision, lanes, length and the conversion.
fn fits(specifier: &str, value: &Expression) -> bool {
    fn digits(text: &str) -> (&str, &str) {
        text.split_at(
            text.find(|letter: char| !letter.is_ascii_digit())
                .unwrap_or(text.len()),
        )
    }
    let (width, rest) = digits(specifier.trim_start_matches(['-', '+', ' ', '#', '0']));
    let (precision, rest) = rest.strip_prefix('.').map_or(("", rest), digits);
    let is_over =
        |text: &str, most| !text.is_empty() && !text.parse().is_ok_and(|n: usize| n <= most);
    if is_over(width, MAX_WIDTH)
        || is_over(precision, MAX_PRECISION)
        || rest.starts_with("v1") && !rest.starts_with("v16")
    {
        return false;
    }
    let (lanes, rest) = rest.strip_prefix('v').map_or(("1", rest), digits);
    let (length, conversion) = rest.split_at(rest.len() - 1);
    let number = match (&value.kind, &value.ty.shape) {
        (Kind::String(_), _) => return (lanes, rest) == ("1", "s"),
        (_, Shape::Number(number)) if number.lanes.to_string() == lanes => number,
        _ => return false,
    };
    let is_right_size = match (number.lanes, length) {
        (1, _) if number.is_float() => matches!(length, "" | "l"),
        (1, "" | "h" | "hh") | (2.., "hl") => number.scalar_size == 4,
        (_, "l") => number.scalar_size == 8,
        (_, "h") => number.scalar_size == 2,
        (_, "hh") => number.scalar_size == 1,
        _ => false,
    };
    let conversions = if number.is_float() {
        "aAeEfFgG"
    } else {
        "diouxX"
    };
    is_right_size && (conversions.contains(conversion) || rest == "c" && number.is_integer())
}

//! Rust names for C names.

use std::collections::HashSet;

use syn::Ident;

/// The methods that the struct of `#[cl_kernels]` has of its own, or from a trait.
const TAKEN: [&str; 9] = [
    "new",
    "with_constants",
    "with_options",
    "program",
    "clone",
    "clone_from",
    "to_owned",
    "into",
    "try_into",
];

/// `EnqueueNDRange` becomes `enqueue_nd_range`. A keyword gets a trailing `_`.
pub fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.trim_start_matches("r#").chars().collect();
    let mut snake = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let after_lower = index > 0 && letters[index - 1].is_lowercase();
        let before_lower = index > 0 && letters.get(index + 1).is_some_and(|c| c.is_lowercase());
        if letter.is_uppercase() && (after_lower || before_lower) && !snake.ends_with('_') {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    // `gen` is reserved only since the edition 2024.
    if snake == "gen" || syn::parse_str::<Ident>(&snake).is_err() {
        snake.push('_');
    }
    snake
}

/// The method of each kernel. A name that is taken gets a trailing `_`.
pub fn method_names<'a>(kernels: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names = Vec::from_iter(kernels.map(snake_case));
    let twins = HashSet::<String>::from_iter(names.iter().map(|name| with_event(name)));
    let free = |name: String| match TAKEN.contains(&name.as_str()) || twins.contains(&name) {
        true => name + "_",
        false => name,
    };
    names.into_iter().map(free).collect()
}

/// The method that returns the event: `move_` becomes `move_with_event`.
pub fn with_event(method: &str) -> String {
    format!("{}_with_event", method.strip_suffix('_').unwrap_or(method))
}

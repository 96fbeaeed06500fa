//! Spells in C a type that `std::any::type_name` printed, so that gcc can compare it with its own.

/// `i8` is both `char` and `signed char`, so the caller says which to try.
pub fn c_type(rust: &str, i8: &str) -> String {
    let inner = |text| c_type(text, i8);
    if let Some(to) = rust.strip_prefix("*const ") {
        return format!("__typeof__(const {} *)", inner(to));
    }
    if let Some(to) = rust.strip_prefix("*mut ") {
        return format!("__typeof__({} *)", inner(to));
    }
    if let Some((of, len)) = between(rust, "[", "]").and_then(|array| array.rsplit_once("; ")) {
        return format!("__typeof__({} [{len}])", inner(of));
    }
    // Any other kind of function falls through to a name that gcc rejects.
    if let Some(function) = between(
        rust,
        "core::option::Option<unsafe extern \"system\" fn(",
        ">",
    ) {
        let (params, rest) = split_parameters(function);
        let params: Vec<String> = params.into_iter().map(inner).collect();
        let params = if params.is_empty() {
            "void".into()
        } else {
            params.join(", ")
        };
        let returns = rest.strip_prefix(" -> ").map_or("void".into(), inner);
        return format!("__typeof__({returns} (*)({params}))");
    }
    match rust.rsplit("::").next().unwrap() {
        "c_void" => "void".into(),
        "i8" => i8.into(),
        "usize" => "size_t".into(),
        "isize" => "intptr_t".into(),
        "f32" => "float".into(),
        "f64" => "double".into(),
        number @ ("i16" | "i32" | "i64") => format!("int{}_t", &number[1..]),
        number @ ("u8" | "u16" | "u32" | "u64") => format!("uint{}_t", &number[1..]),
        tag if tag.starts_with('_') => format!("struct {tag}"),
        name => name.into(),
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    text.strip_prefix(start)?.strip_suffix(end)
}

/// Splits `a, b) rest` at its outermost commas and its closing bracket.
fn split_parameters(text: &str) -> (Vec<&str>, &str) {
    let (mut params, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, symbol) in text.char_indices() {
        match symbol {
            ',' | ')' if depth == 0 => {
                params.extend(Some(text[start..at].trim()).filter(|param| !param.is_empty()));
                start = at + 1;
                if symbol == ')' {
                    break;
                }
            }
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    (params, &text[start..])
}

use super::*;

/// The flat text, or the reason why it is not all that the compiler reads.
fn whole(source: &str, options: &str) -> Result<String, String> {
    let request = Request {
        input: Input::Text(source.into()),
        text_name: None,
        defines: Vec::new(),
        options: vec![options.into()],
        include_dirs: Vec::new(),
        headers: vec![("known.h".into(), "int known;".into())],
    };
    let unit = Unit::new("test", request).unwrap();
    Ok(unit.whole_source()?.text.clone())
}

#[test]
fn every_spelling_of_an_include_is_seen() {
    let spellings = [
        "#include \"X\"",
        "  #  include<X>",
        "#/* */include /* */ \"X\"",
        "%:include \"X\"",
        "#inc\\\nlude \"X\"",
        "#\\ \r\ninclude \"X\"",
        "int a;\r#include \"X\"",
        "#/*\n*/ include \"X\"",
        "char *s = \"/*\";\n#include \"X\"\n// */",
    ];
    for spelling in spellings {
        let text = whole(&spelling.replace('X', "known.h"), "").unwrap();
        assert!(text.contains("\nint known;"), "{spelling}");
        let reason = whole(&spelling.replace('X', "no such file.h"), "").unwrap_err();
        assert!(reason.contains("`no such file.h`"), "{spelling}");
    }
}

#[test]
fn what_cannot_be_followed_is_unsure() {
    let sources = [
        "#include NAME",
        "#include_next <known.h>",
        "#import \"known.h\"",
        "#include <a/*b>\nx */",
        "??=include \"known.h\"",
        "int t = __TIME__[7];",
        "__DA\\\nTE__",
        "#define CAT(a, b) a##b\nCAT(__TI, ME__)",
        "#if __has_include(\"x\")",
        "#if __has_include(NAME)",
        "#define HAS __has_include",
        "_Pragma(\"once\")",
        "#warning /*\n#include \"known.h\"\n*/",
        "#pragma mark src/*.cl\n#include \"known.h\"",
    ];
    for source in sources {
        assert!(whole(source, "").is_err(), "{source}");
    }
    for options in [
        "-include x.h",
        "@file",
        "-DT=__TIME__",
        "-I a//b -D T=__TIME__",
        "-D A=\"1 -include x.h\"",
        "-Wp,-include,x",
        "-isystem x",
    ] {
        assert!(whole("", options).is_err(), "{options}");
    }
}

#[test]
fn ordinary_programs_are_whole_and_unchanged() {
    let sources = [
        "// We include no file, and import none.\n#define N(a, b) a##_##b\nint included;",
        "// #include <old.h>\n/* # include NAME\n__TIME__ */ int a; // #import it",
        "#if A\n#line 7\n#else\n#endif\nchar *s = \"#include <x>\";",
    ];
    let options = "-D A=1 -DB -cl-std=CL2.0 -Werror -w -I folder -I \"a b\" -D Q='\"'";
    for source in sources {
        let expected = format!("#line 1 \"<source>\"\n{source}\n\n");
        assert_eq!(whole(source, options), Ok(expected));
    }
}

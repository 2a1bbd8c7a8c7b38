//! The `#[api]` attribute of `rocdev-hip`, which is of no use elsewhere.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

use proc_macro::{Delimiter, TokenStream, TokenTree};

/// Exports a function that returns `Result` as the C function of the same name, behind the entry
/// wrapper that catches panics and records the thread's last error.
///
/// `#[api(spt)]` also exports `NAME_spt`, in which a null `stream` parameter means the calling
/// thread's own stream. If C passes no stream, declare the parameter as `stream: Implied`.
/// `#[api(also = "SYMBOL")]` exports it under a second name.
#[proc_macro_attribute]
pub fn api(attribute: TokenStream, function: TokenStream) -> TokenStream {
    let mut signature = function.clone().into_iter().skip_while(|token| token.to_string() != "fn");
    let (Some(name), Some(TokenTree::Group(list))) = (signature.nth(1), signature.next()) else {
        panic!("#[api] goes on a function without generics");
    };
    assert_eq!(list.delimiter(), Delimiter::Parenthesis);
    let (name, parameters) = (name.to_string(), parameters(list.stream()));

    let export_as = |symbol: &str, stream| export(&name, symbol, &parameters, stream);
    let option = attribute.to_string();
    let exports = export_as(&name, "stream")
        + &match option.split('"').map(str::trim).collect::<Vec<_>>()[..] {
            [""] => String::new(),
            ["spt"] => export_as(&format!("{name}_spt"), "crate::stream::per_thread(stream)"),
            ["also =", symbol, ""] => export_as(symbol, "stream"),
            _ => panic!("#[api] has no option {option}"),
        };
    let mut output: TokenStream = "#[inline]".parse().expect("valid tokens");
    output.extend([function, exports.parse().expect("valid tokens")]);
    output
}

/// Each parameter's name and type.
fn parameters(list: TokenStream) -> Vec<(String, String)> {
    let tokens: Vec<_> = list.into_iter().collect();
    let parameters = tokens.split(|token| matches!(token, TokenTree::Punct(mark) if *mark == ','));
    parameters
        .filter_map(|parameter| match parameter {
            [name, _colon, kind @ ..] => {
                Some((name.to_string(), TokenStream::from_iter(kind.iter().cloned()).to_string()))
            }
            _ => None,
        })
        .collect()
}

fn export(name: &str, symbol: &str, parameters: &[(String, String)], stream: &str) -> String {
    let (mut declared, mut passed, mut implied) = (String::new(), String::new(), "");
    let mut forwarded = String::new();
    for (parameter, kind) in parameters {
        match kind.as_str() {
            "Implied" => implied = "let stream = ::std::ptr::null_mut();",
            _ => {
                declared += &format!("{parameter}: {kind},");
                forwarded += &format!("{parameter},");
            }
        }
        passed += if parameter == "stream" { stream } else { parameter };
        passed += ",";
    }
    format!(
        r#"const _: () = {{
            #[unsafe(export_name = "{symbol}")]
            unsafe extern "C" fn export({declared}) -> ::hip_sys::hipError_t {{
                crate::entry::watch("{symbol}", move || unwatched({forwarded}))
            }}
            // Apart, so that a watched call and a plain one share one copy of the body.
            #[inline(never)]
            extern "C" fn unwatched({declared}) -> ::hip_sys::hipError_t {{
                {implied}
                crate::entry::enter(|| {name}({passed}))
            }}
        }};"#
    )
}

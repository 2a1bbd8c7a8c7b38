//! The `#[api]` attribute of `rocdev-hip`, which is of no use elsewhere.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Field, Ident, LitStr, Token, Visibility, parenthesized, parse_macro_input};

/// Exports a function that returns `Result` as the C function of the same name, behind the entry
/// wrapper that catches panics and records the thread's last error.
///
/// `#[api(spt)]` also exports `NAME_spt`, in which a null `stream` parameter means the calling
/// thread's own stream. If C passes no stream, declare the parameter as `stream: Implied`.
/// `#[api(also = "SYMBOL")]` exports it under a second name.
#[proc_macro_attribute]
pub fn api(
    options: proc_macro::TokenStream,
    function: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let definition = TokenStream::from(function.clone());
    let signature = parse_macro_input!(function as Signature);
    let mut exports = vec![signature.export(&signature.name.to_string(), false)];
    let option = syn::meta::parser(|option| {
        exports.push(if option.path.is_ident("spt") {
            signature.export(&format!("{}_spt", signature.name), true)
        } else if option.path.is_ident("also") {
            signature.export(&option.value()?.parse::<LitStr>()?.value(), false)
        } else {
            return Err(option.error("expected `spt` or `also`"));
        });
        Ok(())
    });
    parse_macro_input!(options with option);
    quote!(#[inline] #definition #(#exports)*).into()
}

/// The start of a function without generics. Its body is left unparsed, which builds faster.
struct Signature {
    name: Ident,
    parameters: Vec<Field>,
}

impl Parse for Signature {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        input.call(Attribute::parse_outer)?;
        input.parse::<Visibility>()?;
        input.parse::<Token![fn]>()?;
        let (name, parameters) = (input.parse()?, parameter_list(input)?);
        input.parse::<TokenStream>()?;
        Ok(Self { name, parameters })
    }
}

fn parameter_list(input: ParseStream) -> syn::Result<Vec<Field>> {
    let list;
    parenthesized!(list in input);
    Ok(list.parse_terminated(Field::parse_named, Token![,])?.into_iter().collect())
}

impl Signature {
    fn export(&self, symbol: &str, per_thread: bool) -> TokenStream {
        let is_implied =
            |parameter: &Field| parameter.ty.to_token_stream().to_string() == "Implied";
        let declared: Vec<_> = self.parameters.iter().filter(|it| !is_implied(it)).collect();
        let forwarded = declared.iter().map(|parameter| &parameter.ident);
        let passed = self.parameters.iter().map(|parameter @ Field { ident, .. }| {
            let value =
                if is_implied(parameter) { quote!(::std::ptr::null_mut()) } else { quote!(#ident) };
            match ident {
                Some(ident) if per_thread && ident == "stream" => {
                    quote!(crate::stream::per_thread(#value))
                }
                _ => value,
            }
        });
        let name = &self.name;
        quote! {
            const _: () = {
                #[unsafe(export_name = #symbol)]
                unsafe extern "C" fn export(#(#declared),*) -> ::hip_sys::hipError_t {
                    crate::entry::watch(#symbol, move || unwatched(#(#forwarded),*))
                }
                // Apart, so that a watched call and a plain one share one copy of the body.
                #[inline(never)]
                extern "C" fn unwatched(#(#declared),*) -> ::hip_sys::hipError_t {
                    crate::entry::enter(stringify!(#name), || #name(#(#passed),*))
                }
            };
        }
    }
}

#!/bin/sh
# Regenerates src/bindings.rs and src/v3.rs from the two amd_comgr.h given: comgr 2's, then comgr 3's.
# Further arguments go to clang. Needs bindgen-cli and libclang.
set -eu
header_2=$(realpath "$1") header_3=$(realpath "$2")
shift 2
cd "$(dirname "$0")"

functions='get_version (create|release|set|get)_data set_data_name
  (create|destroy)_data_set data_set_(add|remove) action_data_(count|get_data)
  (create|destroy)_action_info action_info_set_(isa_name|language|option_list|logging) do_action
  populate_name_expression_map map_name_expression_to_symbol_name'
style='--no-prepend-enum-name --no-doc-comments --rust-target 1.85 --rust-edition 2024'

# shellcheck disable=SC2086
bindgen "$header_2" --output src/bindings.rs $style \
  --allowlist-function "amd_comgr_($(echo $functions | tr ' ' '|'))" \
  --dynamic-loading Api --dynamic-link-require-all --wrap-unsafe-ops --with-derive-default -- "$@"
# shellcheck disable=SC2086
bindgen "$header_3" --output src/v3.rs $style --allowlist-type 'amd_comgr_(action_kind|data_kind|language)_t' -- "$@"

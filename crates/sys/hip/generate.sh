#!/bin/sh
# Regenerates src/bindings.rs and src/api_names.txt from the HIP headers under the folder given,
# the one that holds hip/. Further arguments go to clang. Needs bindgen-cli and libclang.
set -eu
include=$1
shift
cd "$(dirname "$0")"

printf '#include <%s>\n' stdbool.h hip/hip_runtime_api.h hip/hip_deprecated.h hip/hiprtc.h > wrapper.h
trap 'rm wrapper.h' EXIT
bindgen wrapper.h --output src/bindings.rs --generate types,vars \
  --allowlist-item '(hip|HIP_|HIPRTC_).*|dim3|(texture|surface)Reference' \
  --blocklist-item 'HIP_VERSION.*' --opaque-type hipDeviceArch_t \
  --with-derive-default --with-derive-partialeq --no-prepend-enum-name --no-doc-comments \
  --no-layout-tests --use-core --rust-target 1.85 --rust-edition 2024 \
  -- -D__HIP_PLATFORM_AMD__ -I"$include" "$@"

sed -n 's/^ *HIP_API_ID_\([a-z_][A-Za-z0-9_]*\) = \([0-9]*\),$/\2 \1/p' \
  "$include/hip/amd_detail/hip_prof_str.h" | sort -n > src/api_names.txt

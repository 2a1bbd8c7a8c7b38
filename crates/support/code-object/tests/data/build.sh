#!/bin/sh
# Rebuilds the test images from sample.hip. HIPCC is a HIP compiler, such as "rocdev cc".
set -eu
cd "$(dirname "$0")"
build() { ${HIPCC:-rocdev cc} sample.hip -O2 --cuda-device-only -c -mprintf-kind=buffered "$@"; }
build -o v4.hsaco --offload-arch=gfx90a:xnack- --no-gpu-bundle-output -mcode-object-version=4
build -o v5.hipfb --offload-arch=gfx90a --offload-arch=gfx1030
build -o compressed.hipfb --offload-arch=gfx90a --offload-arch=gfx1030 --offload-compress

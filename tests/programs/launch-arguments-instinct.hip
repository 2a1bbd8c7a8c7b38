// The same as launch-arguments.hip, with what only Instinct cards have: code for particular target
// features, and arguments that are preloaded into registers.
// variant: features --offload-arch=gfx90a:xnack+,gfx90a:xnack-,gfx942:sramecc+,gfx942:sramecc-
// variant: preloaded -mllvm -amdgpu-kernarg-preload-count=16
// needs: gfx90a gfx942
#include "launch-arguments.hip"

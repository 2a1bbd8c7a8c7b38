#!/bin/sh
# Regenerates src/bindings.rs from the headers under $ROCM_PATH. Needs bindgen-cli and libclang.
# Every function listed exists in all of ROCm 6, so the table is loaded whole or not at all. A ROCr
# built without images still exports their functions, which then fail.
set -eu
cd "$(dirname "$0")"

functions='init status_string system_get_info iterate_agents agent_get_info isa_get_info_alt
  queue_create queue_destroy queue_load_read_index_scacquire
  queue_cas_write_index_relaxed queue_store_write_index_relaxed
  signal_destroy signal_store_screlease signal_wait_scacquire
  code_object_reader_create_from_memory code_object_reader_destroy executable_create_alt
  executable_destroy executable_load_agent_code_object executable_freeze
  executable_get_symbol_by_name executable_symbol_get_info
  ext_image_(get_capability_with_layout|create_with_layout|destroy) ext_sampler_(create|destroy)
  amd_signal_(create|async_handler) amd_queue_set_priority amd_queue_cu_set_mask
  amd_profiling_set_profiler_enabled amd_profiling_convert_tick_to_system_domain
  amd_profiling_(get_dispatch_time|async_copy_enable|get_async_copy_time)
  amd_agent_iterate_memory_pools amd_agent_memory_pool_get_info amd_agents_allow_access
  amd_memory_pool_(get_info|allocate|free) amd_memory_(async_copy|lock_to_pool|unlock)
  amd_interop_(un)?map_buffer amd_portable_export_dmabuf amd_pointer_info
  amd_register_system_event_handler amd_svm_.* amd_ipc_.*
  amd_vmem_(address_reserve|address_free|handle_create|handle_release|map|unmap|set_access)
  amd_vmem_(export|import)_shareable_handle'
types='amd_signal_t hsa_amd_agent_info_t hsa_amd_segment_t hsa_amd_memory_pool_.*_t
  hsa_amd_hdp_flush_t hsa_amd_signal_attribute_t hsa_amd_svm_.*_t hsa_device_type_t
  hsa_queue_type_t hsa_symbol_kind_t hsa_amd_memory_fault_reason_t hsa_ext_image_capability_t
  hsa_ext_image_channel_(order|type)_t hsa_ext_sampler_.*_mode_t'

# shellcheck disable=SC2086
either() { echo $1 | tr ' ' '|'; }

echo '#include <hsa/hsa_ext_amd.h>
#include <hsa/amd_hsa_signal.h>' > wrapper.h
trap 'rm wrapper.h' EXIT
bindgen wrapper.h --output src/bindings.rs \
  --allowlist-function "hsa_($(either "$functions"))" --allowlist-type "$(either "$types")" \
  --allowlist-var 'HSA_STATUS_ERROR_.*|HSA_EXT_AGENT_INFO_.*' --opaque-type amd_queue_s \
  --dynamic-loading Api --dynamic-link-require-all --wrap-unsafe-ops --with-derive-default \
  --no-prepend-enum-name --no-doc-comments --rust-target 1.85 --rust-edition 2024 \
  -- -I"$ROCM_PATH/include"

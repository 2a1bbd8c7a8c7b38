// Counts the doorbells of compute queues, whichever runtime rings them. ROCr loads it as a tool
// (HSA_TOOLS_LIB), and it prints `doorbells N` as the program ends.
#define AMD_INTERNAL_BUILD  // without which the header looks for its neighbours in ROCr's source tree
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_api_trace.h>

#include <atomic>
#include <cstdio>

namespace {

std::atomic<long> doorbells;
CoreApiTable rocr;

template <auto store> void counted(hsa_signal_t signal, hsa_signal_value_t value) {
  doorbells += reinterpret_cast<amd_signal_t*>(signal.handle)->kind < AMD_SIGNAL_KIND_INVALID;
  (rocr.*store)(signal, value);
}

[[gnu::destructor]] void report() { std::printf("doorbells %ld\n", doorbells.load()); }

}  // namespace

extern "C" bool OnLoad(HsaApiTable* table, uint64_t, uint64_t, const char* const*) {
  rocr = *table->core_;
  table->core_->hsa_signal_store_relaxed_fn = counted<&CoreApiTable::hsa_signal_store_relaxed_fn>;
  table->core_->hsa_signal_store_screlease_fn = counted<&CoreApiTable::hsa_signal_store_screlease_fn>;
  return true;
}

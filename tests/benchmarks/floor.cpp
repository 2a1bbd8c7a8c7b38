// What some cases of overhead.hip cost with no runtime above ROCr: the floor under both runtimes.
// The command line and output are overhead's. FLOOR_CODE_OBJECT names a file with an empty kernel,
// `nothing(int*, int)`.
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstring>
#include <utility>

#include "timing.h"

#define HSA(call) require((call), #call)

namespace {

void require(hsa_status_t status, const char* what) {
  const char* why = "unknown status";
  if (status == HSA_STATUS_SUCCESS || status == HSA_STATUS_INFO_BREAK) return;
  hsa_status_string(status, &why);
  die(what, why);
}

hsa_agent_t firstAgent(hsa_device_type_t type) {
  std::pair<hsa_device_type_t, hsa_agent_t> search{type, {}};
  const auto visit = [](hsa_agent_t agent, void* data) {
    auto& [wanted, found] = *static_cast<decltype(search)*>(data);
    hsa_device_type_t type;
    HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    return type == wanted ? (found = agent, HSA_STATUS_INFO_BREAK) : HSA_STATUS_SUCCESS;
  };
  HSA(hsa_iterate_agents(visit, &search));
  return search.second;
}

hsa_amd_memory_pool_t firstPool(hsa_agent_t agent, uint32_t flag) {
  std::pair<uint32_t, hsa_amd_memory_pool_t> search{flag, {}};
  const auto visit = [](hsa_amd_memory_pool_t pool, void* data) {
    auto& [wanted, found] = *static_cast<decltype(search)*>(data);
    uint32_t flags = 0;
    HSA(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
    return flags & wanted ? (found = pool, HSA_STATUS_INFO_BREAK) : HSA_STATUS_SUCCESS;
  };
  HSA(hsa_amd_agent_iterate_memory_pools(agent, visit, &search));
  return search.second;
}

uint64_t loadKernel(hsa_agent_t gpu) {
  const char* path = std::getenv("FLOOR_CODE_OBJECT");
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  hsa_executable_symbol_t symbol;
  uint64_t kernel;
  HSA(hsa_code_object_reader_create_from_file(open(path ? path : "", O_RDONLY), &reader));
  HSA(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                                &executable));
  HSA(hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr));
  HSA(hsa_executable_freeze(executable, nullptr));
  HSA(hsa_executable_get_symbol_by_name(executable, "nothing.kd", &gpu, &symbol));
  HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel));
  return kernel;
}

struct Device {
  hsa_agent_t cpu, gpu;
  hsa_amd_memory_pool_t vram;
  hsa_queue_t* queue;
  hsa_signal_t done;
  uint64_t kernel;
  void* pinned;  // the kernel's arguments, and the host side of copies

  Device() {
    HSA(hsa_init());
    cpu = firstAgent(HSA_DEVICE_TYPE_CPU), gpu = firstAgent(HSA_DEVICE_TYPE_GPU);
    vram = firstPool(gpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
    const auto host = firstPool(cpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
    HSA(hsa_amd_memory_pool_allocate(host, 4 * KiB, 0, &pinned));
    HSA(hsa_amd_agents_allow_access(1, &gpu, nullptr, pinned));
    HSA(hsa_queue_create(gpu, 4 * kBurst, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, UINT32_MAX,
                         UINT32_MAX, &queue));
    HSA(hsa_amd_signal_create(0, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &done));
    kernel = loadKernel(gpu);
  }

  // The ring never fills: every case waits at least once a burst.
  void launch(hsa_signal_t completion) {
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    auto* slot = static_cast<hsa_kernel_dispatch_packet_t*>(queue->base_address);
    slot += index & (queue->size - 1);
    const hsa_kernel_dispatch_packet_t packet = {
        0, 1, 64, 1, 1, 0, 64, 1, 1, 0, 0, kernel, pinned, 0, completion};
    std::memcpy(&slot->setup, &packet.setup, sizeof packet - sizeof packet.header);
    const int scope = completion.handle ? HSA_FENCE_SCOPE_SYSTEM : HSA_FENCE_SCOPE_AGENT;
    const uint16_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER |
                            scope << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                            scope << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    __atomic_store_n(&slot->header, header, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
  }

  // Has `submit` start work that completes `done`, and waits for that.
  template <class Submit> void await(Submit submit) {
    hsa_signal_store_relaxed(done, 1);
    submit();
    while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                     HSA_WAIT_STATE_ACTIVE)) {}
  }

  void launchAndWait() {
    await([&] { launch(done); });
  }
};

double launchEnqueue() {
  Device device;
  return median([&] {
    const double time = perOp(kBurst, [&](int) { device.launch({}); });
    device.launchAndWait();
    return time;
  });
}

double launchSync() {
  Device device;
  return blocking(kBurst, [&](int) { device.launchAndWait(); });
}

// Through the copy engine, with no staging copy.
template <bool toDevice> double copy() {
  Device device;
  std::pair<void*, hsa_agent_t> from{device.pinned, device.cpu}, to{nullptr, device.gpu};
  HSA(hsa_amd_memory_pool_allocate(device.vram, 4 * KiB, 0, &to.first));
  if (!toDevice) std::swap(from, to);
  return blocking(kBurst, [&](int) {
    device.await([&] {
      HSA(hsa_amd_memory_async_copy(to.first, to.second, from.first, from.second, 4 * KiB, 0,
                                    nullptr, device.done));
    });
  });
}

template <size_t size> double mallocFree() {
  Device device;
  return blocking(kBurst, [&](int) {
    void* block;
    HSA(hsa_amd_memory_pool_allocate(device.vram, size, 0, &block));
    HSA(hsa_amd_memory_pool_free(block));
  });
}

const std::vector<Case> cases = {
    {"first_kernel", firstKernel},
    {"launch_enqueue", launchEnqueue},
    {"launch_sync", launchSync},
    {"copy_h2d_4k", copy<true>},
    {"copy_d2h_4k", copy<false>},
    {"malloc_free_4k", mallocFree<4 * KiB>},
    {"malloc_free_1m", mallocFree<MiB>},
};

}  // namespace

int main(int argc, char** argv) {
  return runCases(argc, argv, cases, [] { Device().launchAndWait(); });
}

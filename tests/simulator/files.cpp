// Looks at the machine's files by each of the C library's ways, and by C++'s.
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "../programs/check.h"

namespace fs = std::filesystem;

int main() {
  struct stat by_path, by_descriptor;
  const int node = open("/dev/dri/../dri//renderD129", O_RDWR);
  EXPECT(stat("/dev/dri/renderD129", &by_path) == 0 && fstat(node, &by_descriptor) == 0);
  EXPECT(S_ISCHR(by_descriptor.st_mode) && by_descriptor.st_rdev == makedev(226, 129));
  EXPECT(by_path.st_rdev == by_descriptor.st_rdev);
  EXPECT(access("/dev/kfd", R_OK | W_OK) == 0 && access("/dev/kfd", X_OK) != 0);
  EXPECT(access("/dev/dri/renderD130", F_OK) != 0 && errno == ENOENT);
  EXPECT(open("/dev/kfd/x", O_RDONLY) < 0 && errno == ENOTDIR);
  EXPECT(open("/sys/class/drm/card0/device/numa_node", O_WRONLY) < 0 && errno == EACCES);

  const char* function = "/sys/devices/pci0000:e3/0000:e3:00.0";
  EXPECT(fs::canonical("/sys/class/pci_bus/0000:e3/../../0000:e3:00.0") == function);
  EXPECT(fs::canonical("/sys/dev/char/226:129/device") == function);
  EXPECT(fs::read_symlink(fs::path(function) / "driver").filename() == "amdgpu");
  EXPECT(fs::equivalent("/sys/class/drm/../../../etc", "/etc"));
  int numa_node = -1, links = 0;
  std::ifstream("/sys/bus/pci/devices/0000:e3:00.0/numa_node") >> numa_node;
  EXPECT(numa_node == 1);
  for (const auto& entry : fs::recursive_directory_iterator("/sys/class/kfd/kfd/topology/nodes/3"))
    links += entry.is_regular_file() && entry.path().string().find("_links/") != std::string::npos;
  EXPECT(links == 3);

  char line[32] = {};
  const int folder = open("/sys/class", O_DIRECTORY);
  EXPECT(read(openat(folder, "drm/card1/device/max_link_speed", O_RDONLY), line, sizeof line) > 0);
  EXPECT(std::string(line) == "16.0 GT/s PCIe\n");
  EXPECT(chdir("/sys/class/drm/card1/device") == 0 && fs::current_path() == function);
  EXPECT(fs::is_directory("drm/card1") && chdir("../../..") == 0 && fs::current_path() == "/sys");

  glob_t found;
  EXPECT(glob("/sys/class/drm/card*/device/mem_info_vram_total", 0, nullptr, &found) == 0 && found.gl_pathc == 2);
  dirent** names;
  EXPECT(scandir("/dev/dri", &names, [](const dirent* it) { return int(it->d_type == DT_CHR); }, alphasort) == 4);
  EXPECT(std::string(names[3]->d_name) == "renderD129");

  // UCX looks for GPU memory in this way.
  void* memory;
  HIP(hipMalloc(&memory, 1 << 20));
  std::ifstream maps("/proc/self/maps");
  const std::string mappings(std::istreambuf_iterator<char>(maps), {});
  EXPECT(mappings.find(" /dev/dri/renderD") != std::string::npos);
  return finish();
}

// 2D and 3D copies and fills move exactly the box that was named, in every direction, whatever the
// pitches and the alignment. Each is mirrored on the CPU, and then whole buffers are compared.
#include "check.h"

enum class Place { device, pinned, pageable };

// Bytes in one of the three places, beside what they should be.
struct Volume {
  Place place;
  size_t pitch, rows, slices;
  std::vector<uint8_t> want, pageable;
  uint8_t* data;

  Volume(Place place, size_t pitch, size_t rows, size_t slices)
      : place(place), pitch(pitch), rows(rows), slices(slices) {
    for (uint32_t word : random_words(pitch * rows * slices, pitch)) want.push_back(word);
    if (place == Place::device) data = upload(want);
    if (place == Place::pageable) data = (pageable = want).data();
    if (place == Place::pinned) {
      HIP(hipHostMalloc(&data, want.size()));
      std::copy(want.begin(), want.end(), data);
    }
  }
  ~Volume() {
    HIP(hipDeviceSynchronize());
    EXPECT_DATA(download(), want.size(), want[i]);
    if (place == Place::device) HIP(hipFree(data));
    if (place == Place::pinned) HIP(hipHostFree(data));
  }
  std::vector<uint8_t> download() const {
    if (place == Place::device) return ::download(data, want.size());
    return {data, data + want.size()};
  }
  size_t at(hipPos p, size_t y = 0, size_t z = 0) const {
    return ((p.z + z) * rows + p.y + y) * pitch + p.x;
  }
  hipPitchedPtr pitched(size_t offset = 0) { return {data + offset, pitch, pitch, rows}; }
};

template <class Row> void each_row(hipExtent box, Row row) {
  for (size_t z = 0; z < box.depth; z++)
    for (size_t y = 0; y < box.height; y++) row(y, z);
}

static void copy(Place source, Place target, size_t from_pitch, size_t to_pitch, hipPos a, hipPos b,
                 hipExtent box) {
  Volume from(source, from_pitch, 12, 5), to(target, to_pitch, 10, 6);
  if (box.depth == 1) {
    HIP(hipMemcpy2D(to.data + to.at(b), to.pitch, from.data + from.at(a), from.pitch, box.width,
                    box.height, hipMemcpyDefault));
  } else {
    hipMemcpy3DParms parameters = {};
    parameters.srcPtr = from.pitched(), parameters.srcPos = a;
    parameters.dstPtr = to.pitched(), parameters.dstPos = b;
    parameters.extent = box, parameters.kind = hipMemcpyDefault;
    HIP(hipMemcpy3DAsync(&parameters, nullptr));
  }
  each_row(box, [&](size_t y, size_t z) {
    memcpy(&to.want[to.at(b, y, z)], &from.want[from.at(a, y, z)], box.width);
  });
}

static void fill(size_t pitch, hipPos corner, hipExtent box) {
  Volume volume(Place::device, pitch, box.depth == 1 ? 12 : box.height, 6);
  if (box.depth == 1)
    HIP(hipMemset2D(volume.data + volume.at(corner), pitch, 0xa7, box.width, box.height));
  else
    HIP(hipMemset3D(volume.pitched(volume.at(corner)), 0xa7, box));
  each_row(box, [&](size_t y, size_t z) {
    memset(&volume.want[volume.at(corner, y, z)], 0xa7, box.width);
  });
}

static void allocate_with_a_pitch() {
  uint8_t* plane;
  size_t pitch;
  HIP(hipMallocPitch((void**)&plane, &pitch, 100, 7));
  EXPECT(pitch >= 100);
  HIP(hipMemset2D(plane, pitch, 9, 100, 7));
  std::vector<uint8_t> packed(100 * 7);
  HIP(hipMemcpy2D(packed.data(), 100, plane, pitch, 100, 7, hipMemcpyDeviceToHost));
  EXPECT_DATA(packed, packed.size(), 9);
  EXPECT_CODE(hipMemcpy2D(packed.data(), 99, plane, pitch, 100, 7, hipMemcpyDeviceToHost),
              hipErrorInvalidPitchValue);
  HIP(hipFree(plane));

  hipPitchedPtr volume;
  HIP(hipMalloc3D(&volume, {100, 7, 3}));
  EXPECT(volume.pitch >= 100 && volume.xsize == 100 && volume.ysize == 7);
  HIP(hipFree(volume.ptr));
}

int main() {
  for (Place source : {Place::device, Place::pinned, Place::pageable})
    for (Place target : {Place::device, Place::pinned, Place::pageable})
      for (size_t depth : {1, 3}) {
        copy(source, target, 256, 128, {16, 2, 1}, {32, 1, 2}, {64, 8, depth});
        copy(source, target, 101, 77, {3, 4, 2}, {5, 0, 1}, {59, 7, depth});
      }
  fill(256, {16, 2, 1}, {64, 8, 1});
  fill(101, {3, 1, 4}, {59, 7, 1});
  fill(256, {0, 0, 1}, {200, 8, 4});
  fill(101, {0, 0, 2}, {59, 7, 3});
  allocate_with_a_pitch();
  return finish();
}

// Batches of copies, boxes between peers, and fills of rows of wider elements.
// since: 7.2
#include "stream.h"

constexpr size_t n = 64, bytes = n * sizeof(int);

int main() {
  const hipStream_t stream = new_stream();
  std::vector<int> numbers(n);
  for (size_t i = 0; i < n; i++) numbers[i] = i;
  int *first = upload(std::vector<int>(n)), *second = upload(std::vector<int>(n)), *source = upload(numbers);
  void *targets[] = {first, second}, *sources[] = {numbers.data(), source + n / 2};
  size_t sizes[] = {bytes, bytes / 2}, failed;
  EXPECT_CODE(hipMemcpyBatchAsync(targets, sources, sizes, 0, nullptr, nullptr, 0, &failed, stream), hipErrorInvalidValue);
  HIP(hipMemcpyBatchAsync(targets, sources, sizes, 2, nullptr, nullptr, 0, &failed, stream));
  EXPECT_DATA(download(first, n), n, i);
  EXPECT_DATA(download(second, n), n, i < n / 2 ? i + n / 2 : 0);

  // Four rows of eight numbers, in rows of sixteen.
  HIP(hipMemsetD2D32(first, 64, -1, 8, 4));
  EXPECT_DATA(download(first, n), n, i % 16 < 8 ? -1 : int(i));
  HIP(hipMemsetD2D16Async(first, 64, 0x0102, 2, 4, stream));
  HIP(hipMemsetD2D8(first + 1, 64, 3, 4, 4));
  EXPECT_DATA(download(first, n), n, i % 16 == 0 ? 0x01020102 : i % 16 == 1 ? 0x03030303 : i % 16 < 8 ? -1 : int(i));

  HIP(hipMemset(second, 0, bytes));
  hipMemcpy3DPeerParms box = {};
  box.srcPtr = make_hipPitchedPtr(source, 64, 64, 2), box.dstPtr = make_hipPitchedPtr(second, 64, 64, 2);
  box.extent = make_hipExtent(16, 2, 2);
  HIP(hipMemcpy3DPeerAsync(&box, stream));
  EXPECT_DATA(download(second, n), n, i % 16 < 4 ? i : 0);
  box.dstDevice = 99;
  EXPECT_CODE(hipMemcpy3DPeer(&box), hipErrorInvalidDevice);

  hipMemcpy3DBatchOp op = {};
  op.src.type = op.dst.type = hipMemcpyOperandTypePointer;
  op.src.op.ptr = {source, 64, 2}, op.dst.op.ptr = {second, 64, 2};
  op.extent = make_hipExtent(32, 2, 2), op.srcAccessOrder = hipMemcpySrcAccessOrderStream;
  HIP(hipMemcpy3DBatchAsync(1, &op, &failed, 0, stream));
  EXPECT_DATA(download(second, n), n, i % 16 < 8 ? i : 0);
  return finish();
}

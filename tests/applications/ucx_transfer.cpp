// One process sends device memory of GPU 0 to another, which receives it on GPU 1 and checks it.
// UCX is not told what kind of memory it is given: it must know from watching the allocations.
#include <hip/hip_runtime.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define OK(call)                                              \
  if (int status = (call)) {                                  \
    printf("line %d: %s gave %d\n", __LINE__, #call, status); \
    exit(1);                                                  \
  }

static ucp_worker_h worker;

static int finish(ucs_status_ptr_t request) {
  if (!UCS_PTR_IS_PTR(request)) return UCS_PTR_STATUS(request);
  while (ucp_request_check_status(request) == UCS_INPROGRESS) ucp_worker_progress(worker);
  const ucs_status_t status = ucp_request_check_status(request);
  ucp_request_free(request);
  return status;
}

static ucp_ep_h connect_through(int socket) {
  ucp_context_h context;
  ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
  ucp_worker_params_t defaults = {};
  OK(ucp_init(&features, nullptr, &context));
  OK(ucp_worker_create(context, &defaults, &worker));
  ucp_worker_attr_t own = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
  OK(ucp_worker_query(worker, &own));
  char address[8192];
  OK(write(socket, own.address, own.address_length) < 0 || read(socket, address, sizeof address) <= 0);
  ucp_ep_params_t peer = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = (ucp_address_t*)address};
  ucp_ep_h endpoint;
  OK(ucp_ep_create(worker, &peer, &endpoint));
  return endpoint;
}

int main() {
  int sockets[2];
  OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets));
  const bool receives = fork() == 0;
  OK(hipSetDevice(receives));
  const ucp_ep_h peer = connect_through(sockets[receives]);
  const ucp_request_param_t plain = {};
  for (size_t count : {1, 1000, 300001, 1 << 20}) {
    const size_t bytes = count * sizeof(int);
    std::vector<int> expected(count), got(count);
    for (size_t i = 0; i < count; i++) expected[i] = 7 * i + count;
    void* buffer;
    OK(hipMalloc(&buffer, bytes));
    if (receives) {
      OK(finish(ucp_tag_recv_nbx(worker, buffer, bytes, count, -1, &plain)));
      OK(hipMemcpy(got.data(), buffer, bytes, hipMemcpyDeviceToHost));
      OK(got != expected);
    } else {
      OK(hipMemcpy(buffer, expected.data(), bytes, hipMemcpyHostToDevice));
      OK(finish(ucp_tag_send_nbx(peer, buffer, bytes, count, &plain)));
    }
  }
  int ending = 0;
  if (!receives) {
    while (waitpid(-1, &ending, WNOHANG) == 0) ucp_worker_progress(worker);
    if (ending == 0) puts("all arrived");
  }
  fflush(stdout);
  _exit(ending != 0);
}

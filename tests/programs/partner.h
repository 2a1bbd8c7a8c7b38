// A second process, forked before either has used HIP, and a channel between the two.
#pragma once
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

class Partner {
  int socket_;

  // One message, with or without a descriptor. Ends the process if the other has ended.
  int transfer(void* data, size_t size, bool sending, int descriptor = -1) const {
    alignas(cmsghdr) char room[CMSG_SPACE(sizeof(int))] = {};
    auto* header = (cmsghdr*)room;
    iovec bytes{data, size};
    msghdr message{nullptr, 0, &bytes, 1, room, sending && descriptor < 0 ? 0 : sizeof room};
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    const ssize_t done = sending ? sendmsg(socket_, &message, 0) : recvmsg(socket_, &message, 0);
    if (done != (ssize_t)size) FAIL("api: the other process has ended"), _Exit(1);
    memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    return descriptor;
  }

 public:
  // Runs each side in a process of its own, and gives the status for main() to return.
  static int run(void (*parent)(Partner), void (*child)(Partner)) {
    int ends[2], status = 1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends)) return 1;
    const bool is_child = fork() == 0;
    close(ends[!is_child]);
    Partner other;
    other.socket_ = ends[is_child];
    (is_child ? child : parent)(other);
    if (is_child) return failures != 0;
    wait(&status);
    EXPECT_EQ(status, 0);
    return finish();
  }

  template <class T> void send(T value) const { transfer(&value, sizeof value, true); }
  template <class T> T receive() const {
    T value;
    return transfer(&value, sizeof value, false), value;
  }
  void send_descriptor(int descriptor) const { transfer(&descriptor, sizeof(int), true, descriptor); }
  int receive_descriptor() const {
    int theirs;
    return transfer(&theirs, sizeof theirs, false);
  }
  // Returns when both have got here.
  void meet() const { send('.'), receive<char>(); }
};

inline hipIpcMemHandle_t export_memory(void* address) {
  hipIpcMemHandle_t handle;
  HIP(hipIpcGetMemHandle(&handle, address));
  return handle;
}

inline int* open_memory(hipIpcMemHandle_t handle) {
  void* address;
  HIP(hipIpcOpenMemHandle(&address, handle, hipIpcMemLazyEnablePeerAccess));
  return (int*)address;
}

inline hipEvent_t export_new_event(Partner other) {
  hipEvent_t event;
  hipIpcEventHandle_t handle;
  HIP(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));
  HIP(hipIpcGetEventHandle(&handle, event));
  other.send(handle);
  return event;
}

inline hipEvent_t open_event(Partner other) {
  hipEvent_t event;
  HIP(hipIpcOpenEventHandle(&event, other.receive<hipIpcEventHandle_t>()));
  return event;
}

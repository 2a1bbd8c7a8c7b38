// Prints the order in which workgroups start.
#include "../programs/check.h"

constexpr int kGroups = 16;

__global__ void take_tickets(int* next, int* tickets) { tickets[blockIdx.x] = atomicAdd(next, 1); }

int main() {
  int *next = upload(std::vector<int>(1)), *tickets = upload(std::vector<int>(kGroups));
  take_tickets<<<kGroups, 1>>>(next, tickets);
  for (int ticket : download(tickets, kGroups)) printf("%d ", ticket);
  return finish();
}

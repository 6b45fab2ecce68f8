// Preloaded into a rank, this makes the call that $FAILING_CALL names fail, once it has succeeded $FAILING_AFTER times.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { nccl_system_error = 2 };

static int fails(const char* call) {
  static int calls;
  const char* after = getenv("FAILING_AFTER");
  return strcmp(call, getenv("FAILING_CALL")) == 0 && ++calls > (after == NULL ? 0 : atoi(after));
}

int fsync(int descriptor) {
  int (*real)(int) = dlsym(RTLD_NEXT, "fsync");
  if (!fails("fsync")) return real(descriptor);
  errno = EIO;
  return -1;
}

struct UniqueId {
  char bytes[128];
};

int ncclCommInitRankConfig(void* comm, int ranks, struct UniqueId id, int rank, void* config) {
  int (*real)(void*, int, struct UniqueId, int, void*) = dlsym(RTLD_NEXT, "ncclCommInitRankConfig");
  return fails("ncclCommInitRank") ? nccl_system_error : real(comm, ranks, id, rank, config);
}

// As "lostAllReduce" it reports success and does nothing, so that the other ranks wait as if for a broken network.
int ncclAllReduce(const void* from, void* to, size_t count, int type, int operation, void* comm, void* stream) {
  int (*real)(const void*, void*, size_t, int, int, void*, void*) = dlsym(RTLD_NEXT, "ncclAllReduce");
  if (fails("lostAllReduce")) return 0;
  return fails("ncclAllReduce") ? nccl_system_error : real(from, to, count, type, operation, comm, stream);
}

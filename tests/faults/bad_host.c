// Preloaded into a worker, this gives it the faults of a cluster's host. Each variable turns one on:
//   BAD_HOST_CLOCK=SECONDS    its clock is so far ahead
//   BAD_HOST_DATES_FILES=1    its clock, and not the server's, dates the files that it touches, as on Lustre
//   BAD_HOST_STAT_FAILS=TEXT  every other stat of a path with that text fails
//   BAD_HOST_CACHES=1         as on NFS, stat remembers that a file is absent until its folder is opened
//   BAD_HOST_DIES_ON=TEXT     opening a path with that text kills the process
//   BAD_HOST_HANGS_ON=TEXT    opening such a path never returns
//   BAD_HOST_READ_MS=N        each read of a file takes so long

#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { max_absent = 4096 };
static char* absent[max_absent];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int number_in(const char* variable) {
  const char* text = getenv(variable);
  return text == NULL ? 0 : atoi(text);
}

static int is_named_by(const char* variable, const char* path) {
  const char* text = getenv(variable);
  return text != NULL && strstr(path, text) != NULL;
}

static int is_cached_as_absent(const char* path) {
  int found = 0;
  pthread_mutex_lock(&mutex);
  for (int i = 0; i < max_absent; ++i) found |= absent[i] != NULL && strcmp(absent[i], path) == 0;
  pthread_mutex_unlock(&mutex);
  return found;
}

static void cache_as_absent(const char* path) {
  int i = 0;
  pthread_mutex_lock(&mutex);
  while (i < max_absent && absent[i] != NULL) ++i;
  if (i < max_absent) absent[i] = strdup(path);
  pthread_mutex_unlock(&mutex);
}

static void forget_names_in(const char* folder) {
  const size_t length = strlen(folder);
  pthread_mutex_lock(&mutex);
  for (int i = 0; i < max_absent; ++i) {
    if (absent[i] == NULL || strncmp(absent[i], folder, length) != 0 || strrchr(absent[i], '/') != absent[i] + length)
      continue;
    free(absent[i]);
    absent[i] = NULL;
  }
  pthread_mutex_unlock(&mutex);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int status = (int)syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec += number_in("BAD_HOST_CLOCK");
  return status;
}

int utimensat(int folder, const char* path, const struct timespec times[2], int flags) {
  struct timespec own[2];
  clock_gettime(CLOCK_REALTIME, own);
  own[1] = own[0];
  return (int)syscall(SYS_utimensat, folder, path, number_in("BAD_HOST_DATES_FILES") ? own : times, flags);
}

int stat(const char* path, struct stat* status) {
  static atomic_int calls;
  if (is_named_by("BAD_HOST_STAT_FAILS", path) && calls++ % 2 == 0) {
    errno = ESTALE;
    return -1;
  }
  const int caches = number_in("BAD_HOST_CACHES") && strstr(path, ".h5") != NULL;
  if (caches && is_cached_as_absent(path)) {
    errno = ENOENT;
    return -1;
  }
  const int result = (int)syscall(SYS_newfstatat, AT_FDCWD, path, status, 0);
  if (caches && result != 0) cache_as_absent(path);
  return result;
}

int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(more, mode_t) : 0;
  va_end(more);
  if (is_named_by("BAD_HOST_DIES_ON", path)) raise(SIGKILL);
  while (is_named_by("BAD_HOST_HANGS_ON", path)) pause();
  if (number_in("BAD_HOST_CACHES")) forget_names_in(path);
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t pread(int descriptor, void* bytes, size_t count, off_t offset) {
  const int milliseconds = number_in("BAD_HOST_READ_MS");
  if (milliseconds > 0) usleep(1000 * milliseconds);
  return syscall(SYS_pread64, descriptor, bytes, count, offset);
}

#include "ledger.h"
#include <dlfcn.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>

struct shim shim;
static void *objects;
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

__attribute__((constructor)) static void take_poses(void) {
  const char *poses = getenv("OCLRT_SHIM") ?: "";
#define POSE(name) shim.name = strstr(poses, #name)
  POSE(discrete), POSE(nvidia), POSE(late), POSE(no_doubles), POSE(no_platform);
  POSE(no_pinned_memory), POSE(opencl_1_1), POSE(reuse), POSE(flaky_builds);
}

void *real_function(const char *name) {
  void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
  require(loader, "libOpenCL.so.1 is missing");
  return dlsym(loader, name);
}

int lock(void) { return pthread_mutex_lock(&mutex); }

void unlock(int *unused) {
  (void)unused;
  pthread_mutex_unlock(&mutex);
}

cl_int injected(const char *function) {
  LOCKED;
  static const char *previous;
  const bool is_repeat = function == previous && (strstr(function, "Info") || strstr(function, "Arg"));
  previous = function;
  if (shim.failed && shim.stays_broken) return shim.failure;
  if (shim.countdown == 0 || (is_repeat && shim.skips_repeats) || --shim.countdown > 0) return 0;
  shim.failed = function;
  return shim.failure;
}

void *refuse(cl_int *status, cl_int failure) {
  if (status) *status = failure;
  return NULL;
}

void require(bool holds, const char *breach) {
  if (holds) return;
  fprintf(stderr, "OpenCL shim: %s (last failure: %s)\n", breach, shim.failed ?: "none");
  abort();
}

static int by_handle(const void *a, const void *b) {
  const char *first = *(char *const *)a, *second = *(char *const *)b;
  return (first > second) - (first < second);
}

struct object *find(const void *handle) {
  struct object **node = tfind(&handle, &objects, by_handle);
  return node ? *node : NULL;
}

struct object *held(const void *handle) {
  struct object *object = find(handle);
  require(object, "an object is used after its release");
  return object;
}

struct object *retained(void *handle) {
  if (!handle) return NULL;
  LOCKED;
  struct object *object = find(handle);
  if (!object) {
    object = calloc(1, sizeof *object);
    object->handle = handle;
    tsearch(object, &objects, by_handle);
    ++shim.objects;
  }
  ++object->references;
  return object;
}

void released(void *handle, void (*last)(struct object *)) {
  LOCKED;
  struct object *object = held(handle);
  if (--object->references > 0) return;
  if (last) last(object);
  tdelete(object, &objects, by_handle);
  free(object);
  --shim.objects;
}

#define RETAIN(name, type) \
  cl_int name(type handle) { \
    MAY_FAIL; \
    const cl_int status = REAL(name)(handle); \
    if (!status) retained(handle); \
    return status; \
  }
RETAIN(clRetainContext, cl_context)
RETAIN(clRetainCommandQueue, cl_command_queue)
RETAIN(clRetainMemObject, cl_mem)
RETAIN(clRetainEvent, cl_event)

#define QUERY(name, type, key_type) \
  cl_int name(type handle, key_type key, size_t room, void *value, size_t *size) { \
    MAY_FAIL; \
    return REAL(name)(handle, key, room, value, size); \
  }
QUERY(clGetPlatformInfo, cl_platform_id, cl_platform_info)
QUERY(clGetContextInfo, cl_context, cl_context_info)
QUERY(clGetCommandQueueInfo, cl_command_queue, cl_command_queue_info)
QUERY(clGetMemObjectInfo, cl_mem, cl_mem_info)
QUERY(clGetKernelInfo, cl_kernel, cl_kernel_info)
QUERY(clGetEventProfilingInfo, cl_event, cl_profiling_info)

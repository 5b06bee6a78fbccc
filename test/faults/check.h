// What the programs of this folder share.
#ifndef CHECK_H
#define CHECK_H

#include "oclrt.h"
#include "shim/shim.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(list) ((int)(sizeof(list) / sizeof *(list)))

// Leaves at once, since a rank that ran its exit handlers could wait for the others.
#define REQUIRE(condition, ...) \
  do { \
    if (condition) break; \
    fprintf(stderr, "%s:%d: ", __FILE__, __LINE__); \
    fprintf(stderr, __VA_ARGS__); \
    fputc('\n', stderr); \
    _exit(1); \
  } while (0)

#define OK(call) REQUIRE((call) == OCLRT_OK, "%s: %s", #call, oclrt_last_error())

// The call must fail, though not as a fault of the library's, with `words` in its message.
#define REFUSED(call, words) \
  do { \
    const int status = (call); \
    REQUIRE(status != OCLRT_OK, "%s succeeded", #call); \
    REQUIRE(status != OCLRT_ERROR_INTERNAL && strstr(oclrt_last_error(), words), \
            "%s should say \"%s\": %s", #call, words, oclrt_last_error()); \
  } while (0)

static inline struct shim *find_shim(void) {
  const char *path = getenv("OPENCL_DYLIB_PATH");
  void *library = path ? dlopen(path, RTLD_NOW) : NULL;
  REQUIRE(library, "OPENCL_DYLIB_PATH must name libshim.so");
  return dlsym(library, "shim");
}

static inline void drop_message(int level, const char *message, void *context) {
  (void)level, (void)message, (void)context;
}

#endif

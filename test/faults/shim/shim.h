// A stand-in for libOpenCL.so.1, named in OPENCL_DYLIB_PATH, that passes calls on to the real one.
// It has only the functions of OpenCL 1.2, aborts on a use that the specification leaves undefined,
// counts objects, makes calls fail, and poses as other devices.
#ifndef SHIM_H
#define SHIM_H

#include <stdbool.h>

// A test finds this with dlsym(.., "shim"). Each pose also starts on if OCLRT_SHIM has its name.
struct shim {
  // A GPU with memory of its own, where a buffer on a host array is only a copy of it.
  bool discrete;
  // Has cl_nv_create_buffer.
  bool nvidia;
  // No command runs before something waits for it.
  bool late;
  bool no_doubles;
  bool no_platform;
  bool no_pinned_memory;
  // Every other build fails, and its log says nothing.
  bool flaky_builds;
  bool opencl_1_1;
  // Keeps one context and its compiled programs, for tests that start thousands of runtimes.
  bool reuse;

  // Unless 0, the number of calls up to the one that fails, with `failure` as its status.
  long countdown;
  int failure;
  // Every call after that one fails too.
  bool stays_broken;
  // Counts a series of queries or kernel arguments as one call.
  bool skips_repeats;
  // The function that failed last.
  const char *failed;

  long objects;
  long buffer_bytes;
  // How often a buffer has been mapped for writing.
  long write_maps;
};

#endif

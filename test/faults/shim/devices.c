// Platforms, devices and contexts.
#include "ledger.h"
#include <CL/cl_ext.h>

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  MAY_FAIL;
  return shim.no_platform ? CL_PLATFORM_NOT_FOUND_KHR : REAL(clGetPlatformIDs)(room, platforms, count);
}

// Only CPUs, whose memory the poses rely on.
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count) {
  MAY_FAIL;
  return REAL(clGetDeviceIDs)(platform, type & CL_DEVICE_TYPE_CPU, room, devices, count);
}

static cl_int answer(const void *bytes, size_t length, size_t room, void *value, size_t *size) {
  if (value && room < length) return CL_INVALID_VALUE;
  if (value) memcpy(value, bytes, length);
  if (size) *size = length;
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t room, void *value, size_t *size) {
  MAY_FAIL;
  require(key <= CL_DEVICE_PRINTF_BUFFER_SIZE, "a device query from after OpenCL 1.2");
#define NUMBER(type, number) answer(&(type){number}, sizeof(type), room, value, size)
#define TEXT(text) answer(text, strlen(text) + 1, room, value, size)
  if (key == CL_DEVICE_VERSION) return TEXT(shim.opencl_1_1 ? "OpenCL 1.1 shim" : "OpenCL 1.2 shim");
  if (key == CL_DEVICE_MAX_PARAMETER_SIZE) return NUMBER(size_t, 1024);
  if (key == CL_DEVICE_EXTENSIONS && shim.no_doubles) return TEXT("");
  if (key == CL_DEVICE_EXTENSIONS && shim.nvidia) return TEXT("cl_khr_fp64 cl_nv_create_buffer");
  if (key == CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE && shim.no_doubles) return NUMBER(cl_uint, 0);
  if (key == CL_DEVICE_TYPE) return NUMBER(cl_device_type, shim.discrete ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
  if (key == CL_DEVICE_HOST_UNIFIED_MEMORY) return NUMBER(cl_bool, !shim.discrete);
  return REAL(clGetDeviceInfo)(device, key, room, value, size);
}

static cl_mem create_buffer_nv(cl_context context, cl_mem_flags flags, cl_bitfield location,
                               size_t size, void *host, cl_int *status) {
  require(location == 1, "clCreateBufferNV without CL_MEM_LOCATION_HOST_NV");
  return clCreateBuffer(context, flags | CL_MEM_ALLOC_HOST_PTR, size, host, status);
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
  (void)platform;
  return shim.nvidia && !strcmp(name, "clCreateBufferNV") ? create_buffer_nv : NULL;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *status) {
  MAY_FAIL_TO_CREATE(status);
  LOCKED;
  static cl_context kept;
  cl_context context = kept ?: REAL(clCreateContext)(properties, count, devices, notify, data, status);
  if (context && shim.reuse) *status = REAL(clRetainContext)(kept = context);
  retained(context);
  return context;
}

cl_int clReleaseContext(cl_context context) {
  released(context, NULL);
  return REAL(clReleaseContext)(context);
}

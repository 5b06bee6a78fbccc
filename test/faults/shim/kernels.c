// Programs and kernels.
#include "ledger.h"
#include <stdio.h>

// A program that was built, with its source or binary, and after that its options.
static struct kept {
  char *text;
  size_t length;
  cl_program program;
  struct kept *next;
} *kept;

static cl_program note_program(cl_program handle, char *text, size_t length) {
  struct object *program = retained(handle);
  if (!program) return free(text), NULL;
  program->program.text = text;
  program->program.length = length;
  return program->program.built = handle;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **parts,
                                     const size_t *lengths, cl_int *status) {
  MAY_FAIL_TO_CREATE(status);
  char *text;
  size_t length;
  FILE *source = open_memstream(&text, &length);
  if (shim.no_doubles) fputs("#undef cl_khr_fp64\n#define double this_device_has_no_doubles\n", source);
  for (cl_uint n = 0; n < count; ++n)
    fwrite(parts[n], 1, lengths && lengths[n] ? lengths[n] : strlen(parts[n]), source);
  fclose(source);
  return note_program(REAL(clCreateProgramWithSource)(context, 1, (const char **)&text, NULL, status),
                      text, length);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *status) {
  MAY_FAIL_TO_CREATE(status);
  return note_program(
      REAL(clCreateProgramWithBinary)(context, count, devices, lengths, binaries, statuses, status),
      memcpy(malloc(*lengths), *binaries, *lengths), *lengths);
}

cl_int clBuildProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *data) {
  MAY_FAIL;
  static _Thread_local bool has_failed;
  if (shim.flaky_builds && (has_failed = !has_failed)) return CL_BUILD_PROGRAM_FAILURE;
  if (!shim.reuse) return REAL(clBuildProgram)(handle, count, devices, options, notify, data);
  LOCKED;
  struct object *program = held(handle);
  const size_t own = program->program.length, length = own + strlen(options);
  char *text = program->program.text = realloc(program->program.text, length + 1);
  strcpy(text + own, options);
  for (const struct kept *each = kept; each; each = each->next)
    if (each->length == length && !memcmp(each->text, text, length))
      return program->program.built = each->program, CL_SUCCESS;
  const cl_int status = REAL(clBuildProgram)(handle, count, devices, options, notify, data);
  if (status) return status;
  const struct kept new = {memcpy(malloc(length), text, length), length, handle, kept};
  kept = memcpy(malloc(sizeof new), &new, sizeof new);
  return REAL(clRetainProgram)(handle);
}

static cl_program built(cl_program handle) {
  LOCKED;
  return held(handle)->program.built;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info key, size_t room, void *value, size_t *size) {
  MAY_FAIL;
  return REAL(clGetProgramInfo)(built(program), key, room, value, size);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info key,
                             size_t room, void *value, size_t *size) {
  MAY_FAIL;
  return REAL(clGetProgramBuildInfo)(built(program), device, key, room, value, size);
}

static void forget_program(struct object *program) { free(program->program.text); }

cl_int clReleaseProgram(cl_program program) {
  released(program, forget_program);
  return REAL(clReleaseProgram)(program);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status) {
  MAY_FAIL_TO_CREATE(status);
  cl_kernel kernel = REAL(clCreateKernel)(built(program), name, status);
  if (kernel) retained(kernel)->arguments = calloc(MOST_ARGUMENTS, sizeof(struct argument));
  return kernel;
}

static void forget_kernel(struct object *kernel) { free(kernel->arguments); }

cl_int clReleaseKernel(cl_kernel kernel) {
  released(kernel, forget_kernel);
  return REAL(clReleaseKernel)(kernel);
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info key, size_t room,
                          void *value, size_t *size) {
  MAY_FAIL;
  return REAL(clGetKernelArgInfo)(kernel, index, key, room, value, size);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info key,
                                size_t room, void *value, size_t *size) {
  MAY_FAIL;
  return REAL(clGetKernelWorkGroupInfo)(kernel, device, key, room, value, size);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  MAY_FAIL;
  LOCKED;
  require(index < MOST_ARGUMENTS, "a kernel has more arguments than OpenCL promises");
  cl_mem buffer = NULL;
  if (value && size == sizeof buffer) memcpy(&buffer, value, size);
  held(kernel)->arguments[index] = (struct argument){size, find(buffer) ? buffer : NULL};
  return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                              const size_t *first, const size_t *size, const size_t *group, WAIT_LIST) {
  MAY_FAIL;
  LOCKED;
  const struct argument *arguments = held(kernel)->arguments;
  size_t bytes = 0;
  for (int n = 0; n < MOST_ARGUMENTS && arguments[n].size; ++n) {
    bytes += arguments[n].size;
    if (arguments[n].buffer) use_buffer(arguments[n].buffer);
  }
  require(bytes <= 1024, "a kernel's arguments take more bytes than the device allows");
  for (cl_uint axis = 0; axis < axes; ++axis)
    require(size[axis] && (!group || size[axis] % group[axis] == 0),
            "a launch is empty, or not made of whole work-groups");
  return ENQUEUE(clEnqueueNDRangeKernel, false, kernel, axes, first, size, group);
}

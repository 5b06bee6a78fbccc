// Buffers, maps and transfers.
#include "ledger.h"
#include <search.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

// The buffers on host arrays that a command has used, ordered by address.
static void *used_arrays;

static int by_array(const void *a, const void *b) {
  const struct object *first = a, *second = b;
  if (first->buffer.host + first->buffer.size <= second->buffer.host) return -1;
  return second->buffer.host + second->buffer.size <= first->buffer.host;
}

static struct object *touch(cl_mem handle) {
  struct object *buffer = held(handle);
  if (buffer->buffer.host && !buffer->buffer.is_used) {
    struct object **node = tsearch(buffer, &used_arrays, by_array);
    require(*node == buffer, "commands use two buffers on overlapping host memory");
    buffer->buffer.is_used = true;
  }
  return buffer;
}

// Zero-copy memory stays mapped on purpose, once a probe has shown that this works.
void use_buffer(cl_mem handle) {
  LOCKED;
  const struct object *buffer = touch(handle);
  require(!buffer->buffer.maps || buffer->buffer.flags & CL_MEM_ALLOC_HOST_PTR,
          "a command uses a buffer that is mapped");
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
  MAY_FAIL_TO_CREATE(status);
  const bool is_copy = shim.discrete && flags & CL_MEM_USE_HOST_PTR;
  if (shim.no_pinned_memory && (is_copy || flags & CL_MEM_ALLOC_HOST_PTR))
    return refuse(status, CL_OUT_OF_RESOURCES);
  const cl_mem_flags real_flags = is_copy ? flags ^ CL_MEM_USE_HOST_PTR ^ CL_MEM_COPY_HOST_PTR : flags;
  cl_mem handle = REAL(clCreateBuffer)(context, real_flags, size, host, status);
  if (!handle) return NULL;
  LOCKED;
  struct object *buffer = retained(handle);
  buffer->buffer.size = size;
  buffer->buffer.flags = flags;
  buffer->buffer.host = flags & CL_MEM_USE_HOST_PTR ? host : NULL;
  shim.buffer_bytes += size;
  return handle;
}

static void forget_buffer(struct object *buffer) {
  require(!buffer->buffer.maps || shim.failed, "a buffer is released while it is mapped");
  if (buffer->buffer.host) {
    void *page = (void *)((uintptr_t)buffer->buffer.host & -(uintptr_t)getpagesize());
    require(!msync(page, 1, MS_ASYNC), "a buffer has outlived its host array");
  }
  if (buffer->buffer.is_used) tdelete(buffer, &used_arrays, by_array);
  shim.buffer_bytes -= buffer->buffer.size;
}

cl_int clReleaseMemObject(cl_mem buffer) {
  released(buffer, forget_buffer);
  return REAL(clReleaseMemObject)(buffer);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem handle, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t size, WAIT_LIST, cl_int *status) {
  MAY_FAIL_TO_CREATE(status);
  LOCKED;
  struct object *buffer = touch(handle);
  require(!buffer->buffer.maps++, "a buffer is mapped twice");
  shim.write_maps += flags != CL_MAP_READ;
  require(offset == 0 && size == buffer->buffer.size, "the shim maps only whole buffers");
  if (shim.discrete && buffer->buffer.host) {
    *status = ENQUEUE(clEnqueueReadBuffer, blocks, handle, CL_FALSE, 0, size, buffer->buffer.host);
    return buffer->buffer.host;
  }
  struct command command;
  begin_command(&command, queue, count, list, event);
  void *start = REAL(clEnqueueMapBuffer)(queue, handle, CL_FALSE, flags, 0, size, command.count,
                                         command.list, event, status);
  *status = end_command(&command, blocks, *status);
  return start;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem handle, void *start, WAIT_LIST) {
  MAY_FAIL;
  LOCKED;
  struct object *buffer = touch(handle);
  require(buffer->buffer.maps--, "a buffer is unmapped without a map");
  if (shim.discrete && buffer->buffer.host)
    return ENQUEUE(clEnqueueWriteBuffer, false, handle, CL_FALSE, 0, buffer->buffer.size, start);
  return ENQUEUE(clEnqueueUnmapMemObject, false, handle, start);
}

static void check_pitches(const size_t *shape, size_t row, size_t slice) {
  row = row ?: shape[0];
  require(shape[0] && shape[1] && shape[2], "a rectangle is empty");
  require(row >= shape[0] && (!slice || (slice >= shape[1] * row && slice % row == 0)),
          "a rectangle's pitches do not fit its shape");
}

#define TRANSFERS(plain, rectangular, pointer) \
  cl_int plain(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, \
               pointer host, WAIT_LIST) { \
    MAY_FAIL; \
    use_buffer(buffer); \
    require(size, "a transfer is empty"); \
    return ENQUEUE(plain, blocks, buffer, CL_FALSE, offset, size, host); \
  } \
  cl_int rectangular(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin, \
                     const size_t *host_origin, const size_t *shape, size_t row, size_t slice, \
                     size_t host_row, size_t host_slice, pointer host, WAIT_LIST) { \
    MAY_FAIL; \
    use_buffer(buffer); \
    check_pitches(shape, row, slice); \
    check_pitches(shape, host_row, host_slice); \
    return ENQUEUE(rectangular, blocks, buffer, CL_FALSE, origin, host_origin, shape, row, slice, \
                   host_row, host_slice, host); \
  }
TRANSFERS(clEnqueueReadBuffer, clEnqueueReadBufferRect, void *)
TRANSFERS(clEnqueueWriteBuffer, clEnqueueWriteBufferRect, const void *)

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, WAIT_LIST) {
  MAY_FAIL;
  use_buffer(from), use_buffer(to);
  return ENQUEUE(clEnqueueCopyBuffer, false, from, to, from_offset, to_offset, size);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t length,
                           size_t offset, size_t size, WAIT_LIST) {
  MAY_FAIL;
  use_buffer(buffer);
  return ENQUEUE(clEnqueueFillBuffer, false, buffer, pattern, length, offset, size);
}

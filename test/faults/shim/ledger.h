// What the shim knows of each object that its caller holds.
#ifndef LEDGER_H
#define LEDGER_H

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include "shim.h"
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARGUMENTS = 256, MOST_HELD_BACK = 256 };

struct object {
  void *handle;
  long references;
  union {
    struct {
      size_t size;
      cl_mem_flags flags;
      char *host;
      int maps;
      bool is_used;
    } buffer;
    // Commands count from 1. Those after `started` each wait for their gate.
    struct {
      long enqueued, flushed, started;
      cl_event *gates;
    } queue;
    struct {
      cl_command_queue queue;
      long number;
    } event;
    struct {
      char *text;
      size_t length;
      cl_program built;
    } program;
    struct argument {
      size_t size;
      cl_mem buffer;
    } *arguments;
  };
};

extern struct shim shim;

void *real_function(const char *name);
#define REAL(name) \
  ({ static __typeof__(name) *known; known ? known : (known = real_function(#name)); })

int lock(void);
void unlock(int *unused);
#define LOCKED __attribute__((cleanup(unlock))) int locked = lock()

// The status with which this call is to fail, or 0.
cl_int injected(const char *function);
#define MAY_FAIL \
  do { cl_int failure = injected(__func__); if (failure) return failure; } while (0)
#define MAY_FAIL_TO_CREATE(status) \
  do { cl_int failure = injected(__func__); if (failure) return refuse(status, failure); } while (0)
void *refuse(cl_int *status, cl_int failure);

// Ends the program unless the caller has kept to the specification.
void require(bool holds, const char *breach);

struct object *find(const void *handle);
struct object *held(const void *handle);
// Notes one more reference to `handle`, unless that is null.
struct object *retained(void *handle);
// Notes one fewer, and calls `last`, if given, before the object is forgotten.
void released(void *handle, void (*last)(struct object *));

// Checks a buffer that a command other than a map or an unmap is about to use.
void use_buffer(cl_mem buffer);

// One command on its way into a queue: what it waits for, and its event.
struct command {
  cl_command_queue queue;
  cl_uint count;
  cl_event events[16], *list, *event;
};
void begin_command(struct command *command, cl_command_queue queue, cl_uint count,
                   const cl_event *list, cl_event *event);
cl_int end_command(struct command *command, bool blocks, cl_int status);

// Enqueues a real command, whose arguments lie between the queue and the wait list.
#define WAIT_LIST cl_uint count, const cl_event *list, cl_event *event
#define ENQUEUE(name, blocks, ...) \
  ({ struct command command; \
     begin_command(&command, queue, count, list, event); \
     end_command(&command, blocks, REAL(name)(queue, ##__VA_ARGS__, command.count, command.list, event)); })

#endif

// Queues and events. A wait that is made to fail still waits, as when its commands were ended.
#include "ledger.h"

static void start_commands(struct object *queue, long last) {
  while (queue->queue.started < last) {
    cl_event *gate = &queue->queue.gates[++queue->queue.started % MOST_HELD_BACK];
    if (!*gate) continue;
    REAL(clSetUserEventStatus)(*gate, CL_COMPLETE);
    REAL(clReleaseEvent)(*gate);
    *gate = NULL;
  }
}

static void flush(struct object *queue) { queue->queue.flushed = queue->queue.enqueued; }

static void start_all(struct object *queue) {
  flush(queue);
  start_commands(queue, queue->queue.enqueued);
}

// Unless a wait flushes it, the event's queue must have been flushed, or it may never complete.
static void start_event(cl_event handle, bool flushes) {
  LOCKED;
  const struct object *event = held(handle);
  struct object *queue = find(event->event.queue);
  if (!queue || event->event.number > queue->queue.enqueued) return;
  if (flushes) flush(queue);
  require(event->event.number <= queue->queue.flushed, "an event is awaited without a flush");
  start_commands(queue, event->event.number);
}

void begin_command(struct command *command, cl_command_queue queue, cl_uint count,
                   const cl_event *list, cl_event *event) {
  lock();
  *command = (struct command){.queue = queue, .event = event};
  require(count < sizeof command->events / sizeof *list, "a wait list is too long for the shim");
  for (cl_uint n = 0; n < count; ++n) {
    start_event(list[n], held(list[n])->event.queue == queue);
    command->events[command->count++] = list[n];
  }
  struct object *own = held(queue);
  const long number = ++own->queue.enqueued;
  start_commands(own, number - MOST_HELD_BACK);
  if (shim.late) {
    cl_context context;
    REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    own->queue.gates[number % MOST_HELD_BACK] = command->events[command->count++] =
        REAL(clCreateUserEvent)(context, NULL);
  }
  command->list = command->count ? command->events : NULL;
}

cl_int end_command(struct command *command, bool blocks, cl_int status) {
  struct object *queue = held(command->queue);
  if (!status && command->event) {
    struct object *event = retained(*command->event);
    event->event.queue = command->queue;
    event->event.number = queue->queue.enqueued;
  }
  if (blocks) start_all(queue);
  unlock(NULL);
  return status || !blocks ? status : REAL(clFinish)(command->queue);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *status) {
  MAY_FAIL_TO_CREATE(status);
  cl_command_queue queue = REAL(clCreateCommandQueue)(context, device, properties, status);
  if (queue) retained(queue)->queue.gates = calloc(MOST_HELD_BACK, sizeof(cl_event));
  return queue;
}

static void forget_queue(struct object *queue) {
  start_all(queue);
  free(queue->queue.gates);
}

cl_int clReleaseCommandQueue(cl_command_queue queue) {
  released(queue, forget_queue);
  return REAL(clReleaseCommandQueue)(queue);
}

cl_int clFlush(cl_command_queue queue) {
  MAY_FAIL;
  LOCKED;
  flush(held(queue));
  return REAL(clFlush)(queue);
}

cl_int clFinish(cl_command_queue queue) {
  lock();
  start_all(held(queue));
  unlock(NULL);
  return REAL(clFinish)(queue) ?: injected(__func__);
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
  for (cl_uint n = 0; n < count; ++n) start_event(events[n], true);
  return REAL(clWaitForEvents)(count, events) ?: injected(__func__);
}

cl_int clGetEventInfo(cl_event event, cl_event_info key, size_t room, void *value, size_t *size) {
  MAY_FAIL;
  if (key == CL_EVENT_COMMAND_EXECUTION_STATUS) start_event(event, false);
  return REAL(clGetEventInfo)(event, key, room, value, size);
}

cl_event clCreateUserEvent(cl_context context, cl_int *status) {
  MAY_FAIL_TO_CREATE(status);
  cl_event event = REAL(clCreateUserEvent)(context, status);
  retained(event);
  return event;
}

cl_int clSetUserEventStatus(cl_event event, cl_int status) {
  MAY_FAIL;
  return REAL(clSetUserEventStatus)(event, status);
}

cl_int clReleaseEvent(cl_event event) {
  released(event, NULL);
  return REAL(clReleaseEvent)(event);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, WAIT_LIST) {
  MAY_FAIL;
  return ENQUEUE(clEnqueueMarkerWithWaitList, false);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, WAIT_LIST) {
  MAY_FAIL;
  return ENQUEUE(clEnqueueBarrierWithWaitList, false);
}

// Calls every function of oclrt.h wrongly. Each call must be refused, and lose nothing.
#include "OpenCLRunTime.h"
#include "check.h"
#include <limits.h>
#include <math.h>

// Runs `check` with each of the values in `field`, which then gets its own back.
#define WITH_EACH(field, check, ...) \
  do { \
    const __typeof__(field) own = field, values[] = {__VA_ARGS__}; \
    for (int n = 0; n < COUNT(values); ++n) { field = values[n]; check; } \
    field = own; \
  } while (0)
#define MOST(field) (sizeof(field) == 8 ? INT64_MAX : INT_MAX)
#define NEGATIVE(field, call) WITH_EACH(field, REFUSED(call, ""), -2, -MOST(field), -MOST(field) - 1)
#define ABSURD(field, call) \
  do { \
    NEGATIVE(field, call); \
    WITH_EACH(field, REFUSED(call, ""), MOST(field) / 2, MOST(field) - 1, MOST(field)); \
  } while (0)
#define ABSURD_ARRAY(array, call) \
  do { \
    ABSURD(array.variable, call); ABSURD(array.timelevel, call); ABSURD(array.level, call); \
  } while (0)
#define ABSURD_ARRAY_AND_BLOCK(array, call) \
  do { ABSURD_ARRAY(array, call); ABSURD(array.block, call); } while (0)
#define ABSURD_BOX(box, call) \
  for (int axis = 0; axis < 3; ++axis) { ABSURD(box.lo[axis], call); ABSURD(box.hi[axis], call); }
#define NULL_REFUSED(call) REFUSED(call, "null pointer")

enum { SIDE = 6, POINTS = SIDE * SIDE * SIDE };

// Arguments that are right until a check changes one.
static oclrt_runtime *rt;
static oclrt_array u, older = {.timelevel = 1}, spare = {.variable = 1};
static double mine[POINTS];
static oclrt_variable variable = {.name = "another"};
static oclrt_storage storage = {.host = mine};
static oclrt_box box = {{1, 1, 1}, {5, 5, 5}}, rim[OCLRT_MAX_RIM_BOXES], found;
static oclrt_block block = {.size = {4, 4, 4}}, shape;
static oclrt_domain domain = {.size = {4, 4, 4}, .ghost = {{1, 1}, {1, 1}, {1, 1}}, .periodic = {1}};
static oclrt_coordinates coordinates = {{4, 4, 4}, {0}, {1, 1, 1}};
static oclrt_view view = {.host = mine, .element_size = 8, .extent = {SIDE, SIDE, SIDE, 1}}, seen;
static oclrt_field field;
static oclrt_stencil stencil;
static oclrt_argument arguments[2];
static int zero, one = 1, number, kernel, exchange;
static void *pointer;
static const char *const source =
    "__kernel void set(__global double *u, int value) {\n"
    "  u[get_global_id(0) + 6 * (get_global_id(1) + 6 * get_global_id(2))] = value;\n"
    "}\n";

static int call_kernel(const void *handle, const char *const *sources, const int *variable, int count,
                       const int *last, struct OpenCLKernel **compiled) {
  return OpenCLRunTime_CallKernel(handle, "Thorn", "name", sources, NULL, variable, &zero,
                                  (const char *[]){"u"}, count, (int[]){0, 0, 0}, last, compiled);
}

static void refuses_handle(oclrt_runtime *h, const char *words) {
#define NO(call) REFUSED(call, words)
  NO(oclrt_add_variable(h, &variable, &number));
  NO(oclrt_register(h, spare, &storage));
  NO(oclrt_allocate(h, spare, &pointer));
  NO(oclrt_rebind(h, u, &storage, OCLRT_NEW_VALUES));
  NO(oclrt_unregister(h, u));
  NO(oclrt_swap(h, u, older));
  NO(oclrt_cycle(h, 0, 0));
  NO(oclrt_access(h, u, OCLRT_HOST, OCLRT_WRITE, NULL));
  NO(oclrt_add_block(h, 1, &block, NULL));
  NO(oclrt_decompose(h, 0, &domain));
  NO(oclrt_get_block_count(h, 0, &number));
  NO(oclrt_get_block(h, 0, 0, &shape));
  NO(oclrt_get_boundary(h, u, 0, 0, &found));
  NO(oclrt_get_inner_and_rim(h, u, NULL, &found, rim, &number));
  NO(oclrt_select_block(h, 0, 0));
  NO(oclrt_set_coordinates(h, 0, &coordinates));
  NO(oclrt_set_time(h, 0, 0, 1));
  NO(oclrt_get_view(h, u, OCLRT_HOST, OCLRT_WRITE, NULL, &seen));
  NO(oclrt_copy(h, &view, NULL, &view, NULL));
  NO(oclrt_copy_start(h, &view, NULL, &view, NULL));
  NO(OpenCLRunTime_CreateVariables(h, &zero, &zero, &zero, 1));
  NO(OpenCLRunTime_CopyCycle(h, &zero, &zero, &one, 1));
  NO(OpenCLRunTime_CopyFromPast(h, &zero, &zero, &zero, 1));
  NO(OpenCLRunTime_CopyToDevice(h, &zero, &zero, &zero, 1, &number));
  NO(OpenCLRunTime_CopyToHost(h, &zero, &zero, &zero, 1, &number));
  NO(OpenCLRunTime_CopyPreSync(h, &zero, &zero, &zero, 1));
  NO(OpenCLRunTime_CopyPostSync(h, &zero, &zero, &zero, 1));
  NO(call_kernel(h, (const char *[]){"", "", NULL}, &zero, 1, (int[]){1, 1, 1}, &(struct OpenCLKernel *){0}));
  NO(oclrt_exchange_create(h, NULL, &field, 1, &number));
  NO(oclrt_exchange_add(h, exchange, &field));
  NO(oclrt_exchange_start(h, exchange));
  NO(oclrt_exchange_test(h, exchange, &number));
  NO(oclrt_exchange_wait(h, exchange));
  NO(oclrt_exchange_run(h, exchange));
  NO(oclrt_exchange_destroy(h, exchange));
  NO(oclrt_distribute(h, u, 0, mine, sizeof mine));
  NO(oclrt_gather(h, u, 0, mine, sizeof mine));
  NO(oclrt_kernel_create(h, source, "set", NULL, &number));
  NO(oclrt_kernel_run(h, kernel, &box, NULL, arguments, 2));
  NO(oclrt_kernel_destroy(h, kernel));
  NO(oclrt_reduce(h, u, 0, OCLRT_SUM, 0, mine));
  NO(oclrt_combine(h, u, 0, NULL, NULL, 0));
  NO(oclrt_finish(h));
  NO(oclrt_get_device(h, &(oclrt_device){0}));
  NO(oclrt_wait_for_event(h, NULL));
  NO(oclrt_record_event(h, &pointer));
  NO(oclrt_get_traffic(h, &(oclrt_traffic){0}));
  NO(oclrt_get_report(h, &(const char *){0}));
  NO(oclrt_get_parameter_integer(h, "A::b", &(int64_t){0}));
  NO(oclrt_get_parameter_real(h, "A::b", &(double){0}));
  NO(oclrt_get_parameter_boolean(h, "A::b", &number));
  NO(oclrt_get_parameter_string(h, "A::b", (char[8]){0}, 8));
  NO(oclrt_check_parameters(h, "A", "b"));
  if (h) NO(oclrt_destroy(h));
}

static void misuse_handles(void) {
  oclrt_runtime *other;
  NULL_REFUSED(oclrt_create(NULL, NULL));
  REFUSED(oclrt_create(&(oclrt_options){.parameter_file = "no/such.par"}, &other), "no/such.par");
  REFUSED(oclrt_create(&(oclrt_options){.parameters = "\xff="}, &other), "");
  REFUSED(oclrt_create(&(oclrt_options){.queue = mine}, &other), "without its context");
  OK(oclrt_create(NULL, &other));
  REFUSED(oclrt_kernel_run(other, kernel, &box, NULL, NULL, 0), "not a kernel of this runtime");
  REFUSED(oclrt_exchange_run(other, exchange), "not an exchange of this runtime");
  OK(oclrt_access(rt, older, OCLRT_HOST, OCLRT_READ, NULL));
  OK(oclrt_get_view(rt, older, OCLRT_DEVICE, OCLRT_READ, NULL, &seen));
  REFUSED(oclrt_copy(other, &seen, NULL, &view, NULL), "another OpenCL context");
  OK(oclrt_record_event(other, &pointer));
  REFUSED(oclrt_wait_for_event(rt, pointer), "CONTEXT");
  OK(oclrt_destroy(other));
  OK(oclrt_destroy(NULL));
  refuses_handle(NULL, "null pointer");
  refuses_handle(other, "was destroyed");
  refuses_handle((oclrt_runtime *)mine, "is not a runtime");
  refuses_handle((oclrt_runtime *)1, "is not a runtime");
}

static void misuse_arrays(void) {
  NULL_REFUSED(oclrt_add_variable(rt, NULL, &number));
  NULL_REFUSED(oclrt_add_variable(rt, &variable, NULL));
  WITH_EACH(variable.name, REFUSED(oclrt_add_variable(rt, &variable, &number), ""), NULL, "", "u");
  ABSURD(variable.element, oclrt_add_variable(rt, &variable, &number));
  ABSURD(variable.timelevels, oclrt_add_variable(rt, &variable, &number));
  ABSURD(variable.order, oclrt_add_variable(rt, &variable, &number));
  NEGATIVE(variable.components, oclrt_add_variable(rt, &variable, &number));
  NEGATIVE(variable.element_size, oclrt_add_variable(rt, &variable, &number));
  const oclrt_variable vast = {"vast", OCLRT_OPAQUE, .components = INT_MAX, .element_size = INT_MAX};
  OK(oclrt_add_variable(rt, &vast, &number));
  REFUSED(oclrt_allocate(rt, (oclrt_array){.variable = number}, NULL), "overflows");

  NULL_REFUSED(oclrt_register(rt, spare, NULL));
  NULL_REFUSED(oclrt_rebind(rt, u, NULL, OCLRT_NEW_VALUES));
  REFUSED(oclrt_register(rt, u, &storage), "already");
  REFUSED(oclrt_allocate(rt, u, NULL), "already");
  WITH_EACH(storage.host, REFUSED(oclrt_rebind(rt, u, &storage, OCLRT_NEW_VALUES), ""), NULL, (char *)mine + 1);
  for (int axis = 0; axis < 2; ++axis)
    ABSURD(storage.allocated[axis], oclrt_rebind(rt, u, &storage, OCLRT_NEW_VALUES));
  ABSURD(zero, oclrt_rebind(rt, u, &storage, zero));
  ABSURD_ARRAY_AND_BLOCK(spare, oclrt_register(rt, spare, &storage));
  ABSURD_ARRAY_AND_BLOCK(spare, oclrt_allocate(rt, spare, NULL));
  ABSURD_ARRAY_AND_BLOCK(u, oclrt_rebind(rt, u, &storage, OCLRT_KEEP_VALUES));
  ABSURD_ARRAY_AND_BLOCK(u, oclrt_unregister(rt, u));
  ABSURD_ARRAY_AND_BLOCK(older, oclrt_swap(rt, u, older));
  REFUSED(oclrt_swap(rt, u, spare), "has no array");
  ABSURD(zero, oclrt_cycle(rt, zero, 0));
  ABSURD(zero, oclrt_cycle(rt, 0, zero));
  ABSURD_ARRAY_AND_BLOCK(u, oclrt_access(rt, u, OCLRT_HOST, OCLRT_WRITE, NULL));
  ABSURD_BOX(box, oclrt_access(rt, u, OCLRT_HOST, OCLRT_WRITE, &box));
  ABSURD(zero, oclrt_access(rt, u, zero, OCLRT_WRITE, NULL));
  ABSURD(zero, oclrt_access(rt, u, OCLRT_HOST, zero, NULL));
  NULL_REFUSED(oclrt_get_view(rt, u, OCLRT_HOST, OCLRT_WRITE, NULL, NULL));
  ABSURD_ARRAY_AND_BLOCK(u, oclrt_get_view(rt, u, OCLRT_HOST, OCLRT_WRITE, NULL, &seen));
}

static void misuse_blocks(void) {
  NULL_REFUSED(oclrt_add_block(rt, 1, NULL, NULL));
  NULL_REFUSED(oclrt_decompose(rt, 0, NULL));
  REFUSED(oclrt_add_block(rt, 0, &block, NULL), "decomposed by the library");
  NEGATIVE(one, oclrt_add_block(rt, one, &block, NULL));
  NEGATIVE(zero, oclrt_decompose(rt, zero, &domain));
  int64_t widths[6] = {0};
  for (int axis = 0; axis < 3; ++axis) {
    ABSURD(block.size[axis], oclrt_add_block(rt, 1, &block, NULL));
    ABSURD(block.ghost[axis][1], oclrt_add_block(rt, 1, &block, NULL));
    ABSURD(domain.size[axis], oclrt_decompose(rt, 0, &domain));
    ABSURD(domain.ghost[axis][0], oclrt_decompose(rt, 0, &domain));
    ABSURD(domain.ranks[axis], oclrt_decompose(rt, 0, &domain));
    NEGATIVE(domain.max_block_size[axis], oclrt_decompose(rt, 0, &domain));
    ABSURD(widths[axis], oclrt_get_inner_and_rim(rt, u, widths, &found, rim, &number));
  }
  oclrt_owned_box listed = {.hi = {4, 4, 4}};
  oclrt_domain cut = domain;
  cut.block_count = 1;
  NULL_REFUSED(oclrt_decompose(rt, 0, &cut));
  cut.blocks = &listed;
  NEGATIVE(cut.block_count, oclrt_decompose(rt, 0, &cut));
  ABSURD(listed.owner, oclrt_decompose(rt, 0, &cut));
  ABSURD_BOX(listed, oclrt_decompose(rt, 0, &cut));

  NULL_REFUSED(oclrt_get_block_count(rt, 0, NULL));
  NULL_REFUSED(oclrt_get_block(rt, 0, 0, NULL));
  NULL_REFUSED(oclrt_get_boundary(rt, u, 0, 0, NULL));
  NULL_REFUSED(oclrt_get_inner_and_rim(rt, u, NULL, NULL, rim, &number));
  NULL_REFUSED(oclrt_get_inner_and_rim(rt, u, NULL, &found, NULL, &number));
  NULL_REFUSED(oclrt_get_inner_and_rim(rt, u, NULL, &found, rim, NULL));
  NULL_REFUSED(oclrt_set_coordinates(rt, 0, NULL));
  ABSURD(zero, oclrt_get_block_count(rt, zero, &number));
  ABSURD(zero, oclrt_get_block(rt, 0, zero, &shape));
  ABSURD(zero, oclrt_get_boundary(rt, u, zero, 0, &found));
  ABSURD(zero, oclrt_get_boundary(rt, u, 0, zero, &found));
  ABSURD(u.block, oclrt_get_boundary(rt, u, 0, 0, &found));
  ABSURD(u.variable, oclrt_get_inner_and_rim(rt, u, NULL, &found, rim, &number));
  ABSURD(zero, oclrt_select_block(rt, zero, 0));
  ABSURD(zero, oclrt_select_block(rt, 0, zero));
  ABSURD(zero, oclrt_set_coordinates(rt, zero, &coordinates));
}

static void misuse_copy(__typeof__(oclrt_copy) *copy) {
  int64_t corner[4] = {0};
  OK(oclrt_get_view(rt, u, OCLRT_DEVICE, OCLRT_READ, NULL, &seen));
  NULL_REFUSED(copy(rt, NULL, NULL, &seen, NULL));
  NULL_REFUSED(copy(rt, &view, NULL, NULL, NULL));
  REFUSED(copy(rt, &(oclrt_view){0}, NULL, &seen, NULL), "either a host array or a buffer");
  ABSURD_BOX(box, copy(rt, &view, &box, &seen, NULL));
  ABSURD(view.order, copy(rt, &view, NULL, &seen, NULL));
  WITH_EACH(view.element_size, REFUSED(copy(rt, &view, NULL, &seen, NULL), ""), 0, 4, SIZE_MAX, SIZE_MAX / 2);
  WITH_EACH(seen.offset, REFUSED(copy(rt, &view, NULL, &seen, NULL), ""), UINT64_MAX, INT64_MAX);
  for (int axis = 0; axis < 4; ++axis) {
    ABSURD(corner[axis], copy(rt, &view, NULL, &seen, corner));
    ABSURD(view.extent[axis], copy(rt, &view, NULL, &seen, NULL));
    if (axis < 3) ABSURD(seen.strides[axis], copy(rt, &view, NULL, &seen, NULL));
  }
}

static int to_device(const void *h, const int *variables, const int *levels, const int *timelevels, int count) {
  return OpenCLRunTime_CopyToDevice(h, variables, levels, timelevels, count, &number);
}

static int to_host(const void *h, const int *variables, const int *levels, const int *timelevels, int count) {
  return OpenCLRunTime_CopyToHost(h, variables, levels, timelevels, count, &number);
}

// Only the second entry is wrong, so the first must not have been acted on.
static void misuse_entry_point(__typeof__(to_host) *call) {
  int lists[3][2] = {{0}}, count = 2;
  lists[2][0] = lists[2][1] = call == OpenCLRunTime_CopyCycle;
  NULL_REFUSED(call(rt, NULL, lists[1], lists[2], 2));
  NULL_REFUSED(call(rt, lists[0], NULL, lists[2], 2));
  NULL_REFUSED(call(rt, lists[0], lists[1], NULL, 2));
  NEGATIVE(count, call(rt, lists[0], lists[1], lists[2], count));
  for (int list = 0; list < 3; ++list) ABSURD(lists[list][1], call(rt, lists[0], lists[1], lists[2], 2));
  OK(call(rt, NULL, NULL, NULL, 0));
}

static void misuse_exchanges(void) {
  NULL_REFUSED(oclrt_exchange_create(rt, NULL, NULL, 1, &number));
  NULL_REFUSED(oclrt_exchange_create(rt, NULL, &field, 1, NULL));
  NULL_REFUSED(oclrt_exchange_add(rt, exchange, NULL));
  NEGATIVE(one, oclrt_exchange_create(rt, NULL, &field, one, &number));
  int64_t widths[6] = {0};
  stencil.widths = widths;
  ABSURD(widths[5], oclrt_exchange_create(rt, &stencil, &field, 1, &number));
  ABSURD(stencil.level, oclrt_exchange_create(rt, &stencil, &field, 1, &number));
  ABSURD(stencil.reach, oclrt_exchange_create(rt, &stencil, &field, 1, &number));
  ABSURD(stencil.side, oclrt_exchange_create(rt, &stencil, &field, 1, &number));
  ABSURD(field.variable, oclrt_exchange_create(rt, NULL, &field, 1, &number));
  ABSURD(field.timelevel, oclrt_exchange_add(rt, exchange, &field));
  field.bytes_per_point = (uint32_t[27]){8};
  ABSURD(field.pack, oclrt_exchange_create(rt, NULL, &field, 1, &number));
  field.bytes_per_point = NULL;
  REFUSED(oclrt_exchange_wait(rt, exchange), "not been started");
  REFUSED(oclrt_exchange_test(rt, exchange, &number), "not been started");
  OK(oclrt_exchange_start(rt, exchange));
  NULL_REFUSED(oclrt_exchange_test(rt, exchange, NULL));
  REFUSED(oclrt_exchange_start(rt, exchange), "in flight");
  REFUSED(oclrt_exchange_destroy(rt, exchange), "in flight");
  REFUSED(oclrt_unregister(rt, older), "in flight");
  REFUSED(oclrt_decompose(rt, 0, &domain), "in flight");
  OK(oclrt_exchange_wait(rt, exchange));
  ABSURD(exchange, oclrt_exchange_start(rt, exchange));
  ABSURD(exchange, oclrt_exchange_wait(rt, exchange));
  OK(oclrt_exchange_destroy(rt, exchange));
  REFUSED(oclrt_exchange_run(rt, exchange), "was destroyed");
  REFUSED(oclrt_exchange_destroy(rt, exchange), "was destroyed");

  REFUSED(oclrt_distribute(rt, u, 0, NULL, sizeof mine), "bytes");
  REFUSED(oclrt_gather(rt, u, 0, mine, 8), "bytes");
  ABSURD(zero, oclrt_distribute(rt, u, zero, mine, sizeof mine));
  ABSURD_ARRAY(u, oclrt_distribute(rt, u, 0, mine, sizeof mine));
  ABSURD_ARRAY(u, oclrt_gather(rt, u, 0, mine, sizeof mine));
}

static void misuse_kernels(void) {
  NULL_REFUSED(oclrt_kernel_create(rt, NULL, "set", NULL, &number));
  NULL_REFUSED(oclrt_kernel_create(rt, source, NULL, NULL, &number));
  NULL_REFUSED(oclrt_kernel_create(rt, source, "set", NULL, NULL));
  REFUSED(oclrt_kernel_create(rt, source, "", NULL, &number), "no definition");
  REFUSED(oclrt_kernel_create(rt, "\xff{", "set", NULL, &number), "does not compile");
  REFUSED(oclrt_kernel_create(rt, source, "set", "-no-such-option", &number), "-no-such-option");
  size_t group[3] = {1, 1, 1};
  int count = 2;
#define RUN oclrt_kernel_run(rt, kernel, &box, group, arguments, count)
  NULL_REFUSED(oclrt_kernel_run(rt, kernel, NULL, NULL, arguments, 2));
  NULL_REFUSED(oclrt_kernel_run(rt, kernel, &box, NULL, NULL, 2));
  NEGATIVE(count, RUN);
  WITH_EACH(count, REFUSED(RUN, "takes 2 arguments"), 0, 1);
  WITH_EACH(group[1], REFUSED(RUN, "work-group"), 0, 1 << 20, SIZE_MAX);
  ABSURD(kernel, RUN);
  ABSURD_BOX(box, RUN);
  ABSURD(arguments[0].kind, RUN);
  ABSURD_ARRAY_AND_BLOCK(arguments[0].array, RUN);
  WITH_EACH(arguments[0], REFUSED(RUN, ""), oclrt_buffer(NULL), oclrt_integer(1), oclrt_writes(spare));
  WITH_EACH(arguments[1], REFUSED(RUN, "value"), oclrt_integer(INT64_MAX), oclrt_real(NAN), oclrt_reads(u));
  arguments[0] = oclrt_updates(u);
  WITH_EACH(box.hi[0], REFUSED(RUN, ""), INT64_MAX);
  OK(oclrt_kernel_destroy(rt, kernel));
  REFUSED(RUN, "was destroyed");
  REFUSED(oclrt_kernel_destroy(rt, kernel), "was destroyed");

  const char *sources[] = {"", "u[0] = 0;", NULL};
  struct OpenCLKernel *compiled = NULL;
  int last[3] = {1, 1, 1};
  NULL_REFUSED(call_kernel(rt, NULL, &zero, 1, last, &compiled));
  NULL_REFUSED(call_kernel(rt, sources, NULL, 1, last, &compiled));
  NULL_REFUSED(call_kernel(rt, sources, &zero, 1, NULL, &compiled));
  NULL_REFUSED(call_kernel(rt, sources, &zero, 1, last, NULL));
  REFUSED(call_kernel(rt, sources + 2, &zero, 1, last, &compiled), "0 sources");
  REFUSED(call_kernel(rt, sources, &zero, 1, last, &(struct OpenCLKernel *){(void *)mine}), "pkernel");
  NEGATIVE(one, call_kernel(rt, sources, &zero, one, last, &compiled));
  ABSURD(number, call_kernel(rt, sources, &number, 1, last, &compiled));
  WITH_EACH(last[2], REFUSED(call_kernel(rt, sources, &zero, 1, last, &compiled), ""), SIDE + 1, INT_MAX);
}

static void misuse_arithmetic(void) {
  const double factor = 1;
  NULL_REFUSED(oclrt_reduce(rt, u, 0, OCLRT_SUM, 1, NULL));
  ABSURD_ARRAY_AND_BLOCK(u, oclrt_reduce(rt, u, 0, OCLRT_SUM, 1, mine));
  ABSURD(zero, oclrt_reduce(rt, u, zero, OCLRT_SUM, 0, mine));
  ABSURD(zero, oclrt_reduce(rt, u, 0, zero, 0, mine));
  NULL_REFUSED(oclrt_combine(rt, u, 0, NULL, &factor, 1));
  NULL_REFUSED(oclrt_combine(rt, u, 0, &older, NULL, 1));
  NEGATIVE(one, oclrt_combine(rt, u, 0, &older, &factor, one));
  ABSURD_ARRAY_AND_BLOCK(u, oclrt_combine(rt, u, 0, &older, &factor, 1));
  ABSURD_ARRAY_AND_BLOCK(older, oclrt_combine(rt, u, 0, &older, &factor, 1));
}

static void misuse_queries(void) {
  char text[4] = "";
  NULL_REFUSED(oclrt_get_device(rt, NULL));
  NULL_REFUSED(oclrt_wait_for_event(rt, NULL));
  NULL_REFUSED(oclrt_record_event(rt, NULL));
  NULL_REFUSED(oclrt_get_traffic(rt, NULL));
  NULL_REFUSED(oclrt_get_report(rt, NULL));
  NULL_REFUSED(oclrt_get_parameter_integer(rt, NULL, &(int64_t){0}));
  NULL_REFUSED(oclrt_get_parameter_integer(rt, "A::unset", NULL));
  NULL_REFUSED(oclrt_get_parameter_real(rt, "A::unset", NULL));
  NULL_REFUSED(oclrt_get_parameter_boolean(rt, "A::unset", NULL));
  NULL_REFUSED(oclrt_get_parameter_string(rt, "A::word", NULL, 100));
  NULL_REFUSED(oclrt_check_parameters(rt, NULL, "word"));
  NULL_REFUSED(oclrt_check_parameters(rt, "A", NULL));
  REFUSED(oclrt_get_parameter_string(rt, "A::word", text, sizeof text), "needs 5 bytes");
  REFUSED(oclrt_get_parameter_real(rt, "A::word", &(double){0}), "A::word");
  NULL_REFUSED(OpenCLRunTime_CopyToDevice(rt, &zero, &zero, &zero, 1, NULL));
  NULL_REFUSED(OpenCLRunTime_CopyToHost(rt, &zero, &zero, &zero, 1, NULL));
}

int main(void) {
  REQUIRE(!*oclrt_last_error(), "there is a message before any failure");
  oclrt_set_log_callback(NULL, NULL);
  OK(oclrt_create(&(oclrt_options){.parameters = "OpenCLRunTime::memory_model = copy\nA::word = \"four\""}, &rt));
  OK(oclrt_decompose(rt, 0, &domain));
  OK(oclrt_add_variable(rt, &(oclrt_variable){.name = "u", .timelevels = 2}, &number));
  OK(oclrt_add_variable(rt, &(oclrt_variable){.name = "spare"}, &number));
  double *values, *older_values;
  OK(oclrt_allocate(rt, u, (void **)&values));
  OK(oclrt_allocate(rt, older, (void **)&older_values));
  OK(oclrt_exchange_create(rt, NULL, &(oclrt_field){.timelevel = 1}, 1, &exchange));
  OK(oclrt_kernel_create(rt, source, "set", NULL, &kernel));
  // Only the device has these values, so a refused call that did anything loses them.
  arguments[0] = oclrt_writes(u), arguments[1] = oclrt_integer(7);
  OK(oclrt_kernel_run(rt, kernel, &(oclrt_box){.hi = {SIDE, SIDE, SIDE}}, NULL, arguments, 2));
  arguments[1] = oclrt_integer(8);

  misuse_handles();
  misuse_arrays();
  misuse_blocks();
  misuse_copy(oclrt_copy), misuse_copy(oclrt_copy_start);
  __typeof__(to_host) *const entry_points[] = {
      OpenCLRunTime_CreateVariables, OpenCLRunTime_CopyCycle, OpenCLRunTime_CopyFromPast, to_device,
      to_host, OpenCLRunTime_CopyPreSync, OpenCLRunTime_CopyPostSync};
  for (int n = 0; n < COUNT(entry_points); ++n) misuse_entry_point(entry_points[n]);
  misuse_exchanges();
  misuse_kernels();
  misuse_arithmetic();
  misuse_queries();

  OK(oclrt_access(rt, u, OCLRT_HOST, OCLRT_READ, NULL));
  OK(oclrt_access(rt, older, OCLRT_HOST, OCLRT_READ, NULL));
  for (int at = 0; at < POINTS; ++at)
    REQUIRE(values[at] == 7 && older_values[at] == 0, "point %d has become %g and %g", at, values[at], older_values[at]);
  OK(oclrt_destroy(rt));
}

// Usage: cases NAME [PARAMETERS]
// Surroundings that each need a process of their own: MPI's states, threads, and poor devices.
#include "check.h"
#include <CL/cl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

enum { THREADS = 4, ROUNDS = 200, CELLS = 8 };

static const char *parameters;
static oclrt_runtime *rt;
static int exchange, rank;
static const oclrt_array u;
static const oclrt_domain ring = {.size = {CELLS, 1, 1}, .ghost = {{1, 1}}, .periodic = {1}};
static const char *const counting = "__kernel void count(__global REAL *u) { u[get_global_id(0)] += 1; }";

static int create_on(MPI_Comm comm) {
  const int handle = MPI_Comm_c2f(comm);
  return oclrt_create(&(oclrt_options){.parameters = parameters, .communicator = &handle}, &rt);
}

static void start_ring(int thread_level) {
  int provided;
  MPI_Init_thread(NULL, NULL, thread_level, &provided);
  REQUIRE(provided == thread_level, "MPI gives thread level %d", provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  OK(create_on(MPI_COMM_WORLD));
  OK(oclrt_decompose(rt, 0, &ring));
  OK(oclrt_add_variable(rt, &(oclrt_variable){.name = "u"}, &(int){0}));
  OK(oclrt_allocate(rt, u, NULL));
  OK(oclrt_exchange_create(rt, NULL, &(oclrt_field){0}, 1, &exchange));
  OK(oclrt_exchange_run(rt, exchange));
}

static void refuses_collective_calls(const char *words) {
  double mesh[CELLS] = {0};
  REFUSED(oclrt_exchange_run(rt, exchange), words);
  REFUSED(oclrt_exchange_start(rt, exchange), words);
  REFUSED(oclrt_exchange_destroy(rt, exchange), words);
  REFUSED(oclrt_exchange_create(rt, NULL, &(oclrt_field){0}, 1, &(int){0}), words);
  REFUSED(oclrt_decompose(rt, 0, &ring), words);
  REFUSED(oclrt_gather(rt, u, 0, mesh, sizeof mesh), words);
  REFUSED(oclrt_distribute(rt, u, 0, mesh, sizeof mesh), words);
  REFUSED(oclrt_reduce(rt, u, 0, OCLRT_SUM, 1, mesh), words);
  OK(oclrt_access(rt, u, OCLRT_HOST, OCLRT_READ, NULL));
}

static void outside_mpi(void) {
  REFUSED(oclrt_create(&(oclrt_options){.communicator = &(int){0}}, &rt), "MPI_Init");
  start_ring(MPI_THREAD_SINGLE);
  int unfinished;
  OK(oclrt_exchange_create(rt, NULL, &(oclrt_field){0}, 1, &unfinished));
  OK(oclrt_exchange_start(rt, unfinished));
  // Everything has arrived, but the exchange is still in flight.
  for (int done = 0; !done;) OK(oclrt_exchange_test(rt, unfinished, &done));
  MPI_Finalize();
  refuses_collective_calls("MPI_Finalize");
  REFUSED(oclrt_exchange_test(rt, unfinished, &(int){0}), "MPI_Finalize");
  REFUSED(oclrt_exchange_wait(rt, unfinished), "MPI_Finalize");
  OK(oclrt_destroy(rt));
}

static void wrong_communicators(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  REFUSED(create_on(MPI_COMM_NULL), "not an MPI communicator");
  MPI_Comm between;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &between);
  REFUSED(create_on(between), "intercommunicator");
  MPI_Comm_free(&between);
  MPI_Finalize();
}

static void another_mpi(void) {
  MPI_Init(NULL, NULL);
  REFUSED(create_on(MPI_COMM_WORLD), "built for");
  puts(oclrt_last_error());
  OK(oclrt_create(NULL, &rt));
  OK(oclrt_destroy(rt));
  MPI_Finalize();
}

static void print_with_rank(int level, const char *message, void *context) {
  (void)level, (void)context;
  printf("%d %s\n", rank, message), fflush(stdout);
}

// Three exchanges, of which only the last is much larger than the first.
static void rehearsals(void) {
  oclrt_set_log_callback(print_with_rank, NULL);
  start_ring(MPI_THREAD_SINGLE);
  for (int components = 1; components < 1000; components *= 100) {
    enum { OWNED = CELLS / 2, ROW = OWNED + 2 };
    oclrt_array array = {0};
    double *values;
    OK(oclrt_add_variable(rt, &(oclrt_variable){.name = components > 1 ? "w" : "v", .components = components}, &array.variable));
    OK(oclrt_allocate(rt, array, (void **)&values));
    for (int at = 0; at < components * ROW; ++at) values[at] = 2 * at + rank;
    OK(oclrt_exchange_create(rt, NULL, &(oclrt_field){.variable = array.variable}, 1, &exchange));
    OK(oclrt_exchange_run(rt, exchange));
    OK(oclrt_access(rt, array, OCLRT_HOST, OCLRT_READ, NULL));
    for (int at = 0; at < components * ROW; ++at) {
      const int shift = at % ROW == 0 ? OWNED : at % ROW == ROW - 1 ? -OWNED : 0;
      REQUIRE(values[at] == 2 * (at + shift) + (shift ? 1 - rank : rank), "point %d is %g", at, values[at]);
    }
  }
  OK(oclrt_destroy(rt));
  MPI_Finalize();
}

static void two_transports(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  parameters = rank ? "OpenCLRunTime::exchange_transport = \"staged\"" : "";
  OK(create_on(MPI_COMM_WORLD));
  OK(oclrt_decompose(rt, 0, &ring));
  REFUSED(oclrt_exchange_create(rt, NULL, NULL, 0, &exchange), "exchange_transport = staged, rank 0 has");
  OK(oclrt_destroy(rt));
  MPI_Finalize();
}

static void dying_rank(void) {
  start_ring(MPI_THREAD_SINGLE);
  if (rank == 1) fputs("rank 1 dies\n", stderr), raise(SIGKILL);
  for (;;) OK(oclrt_exchange_run(rt, exchange));
}

// Rank 1 stops taking part, and rank 0 must be able to give up and end the job.
static void silent_rank(void) {
  start_ring(MPI_THREAD_SINGLE);
  OK(oclrt_distribute(rt, u, 0, (double[CELLS]){0}, sizeof(double[CELLS])));
  int idle;
  OK(oclrt_exchange_create(rt, NULL, &(oclrt_field){0}, 1, &idle));
  OK(oclrt_exchange_run(rt, idle));
  if (rank == 1) MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  REFUSED(oclrt_exchange_run(rt, exchange), "waiting for ranks [1]");
  OK(oclrt_destroy(rt));
  REQUIRE(false, "rank 0 has given up");
}

static void on_threads(int count, void *(*work)(void *)) {
  pthread_t threads[THREADS];
  for (intptr_t n = 0; n < count; ++n) pthread_create(&threads[n], NULL, work, (void *)n);
  for (int n = 0; n < count; ++n) pthread_join(threads[n], NULL);
}

static void *is_kept_from_mpi(void *unused) {
  refuses_collective_calls("MPI_THREAD_SERIALIZED");
  REFUSED(oclrt_destroy(rt), "MPI_THREAD_SERIALIZED");
  return unused;
}

static void *exchanges(void *unused) {
  OK(oclrt_exchange_run(rt, exchange));
  return unused;
}

static void *computes_during_exchange(void *unused) {
  int kernel;
  OK(oclrt_kernel_create(rt, "__kernel void nothing(int n) {}", "nothing", NULL, &kernel));
  OK(oclrt_kernel_run(rt, kernel, &(oclrt_box){.hi = {1, 1, 1}}, NULL, (oclrt_argument[]){oclrt_integer(0)}, 1));
  REFUSED(oclrt_exchange_test(rt, exchange, &(int){0}), "MPI_THREAD_SERIALIZED");
  REFUSED(oclrt_exchange_wait(rt, exchange), "MPI_THREAD_SERIALIZED");
  return unused;
}

static void funneled(void) {
  start_ring(MPI_THREAD_FUNNELED);
  on_threads(1, is_kept_from_mpi);
  OK(oclrt_exchange_start(rt, exchange));
  on_threads(1, computes_during_exchange);
  OK(oclrt_exchange_wait(rt, exchange));
  OK(oclrt_destroy(rt));
  MPI_Finalize();
}

static void serialized(void) {
  start_ring(MPI_THREAD_SERIALIZED);
  on_threads(1, exchanges);
  OK(oclrt_destroy(rt));
  MPI_Finalize();
}

static oclrt_runtime *serial_runtime(void) {
  oclrt_runtime *runtime;
  OK(oclrt_create(&(oclrt_options){.parameters = parameters}, &runtime));
  OK(oclrt_decompose(runtime, 0, &ring));
  return runtime;
}

// Adds 1 to a float of its own on the device and on the host in turn.
static void count_up(oclrt_runtime *runtime, int own) {
  oclrt_array array = {0};
  float *values;
  int kernel;
  OK(oclrt_add_variable(runtime, &(oclrt_variable){.name = (char[]){'a' + own, 0}, .element = OCLRT_F32}, &array.variable));
  OK(oclrt_allocate(runtime, array, (void **)&values));
  OK(oclrt_kernel_create(runtime, counting, "count", "-DREAL=float", &kernel));
  for (int round = 0; round < ROUNDS; ++round) {
    OK(oclrt_kernel_run(runtime, kernel, &(oclrt_box){.hi = {CELLS, 1, 1}}, NULL, (oclrt_argument[]){oclrt_updates(array)}, 1));
    OK(oclrt_access(runtime, array, OCLRT_HOST, OCLRT_UPDATE, NULL));
    REQUIRE(++values[1] == 2 * (round + 1), "round %d has counted to %g", round, values[1]);
    // Each thread has its own message.
    REFUSED(oclrt_kernel_destroy(runtime, -own - 1), ((char[]){'-', '1' + own, ' ', 0}));
  }
}

static void *counts_in_shared_runtime(void *own) { return count_up(rt, (intptr_t)own), NULL; }

static void *counts_in_own_runtime(void *own) {
  oclrt_runtime *runtime = serial_runtime();
  count_up(runtime, (intptr_t)own);
  OK(oclrt_destroy(runtime));
  return NULL;
}

static void *calls_or_destroys(void *own) {
  static atomic_int calls;
  while (!oclrt_access(rt, u, ++calls % 2, OCLRT_UPDATE, NULL))
    if (!own && calls > ROUNDS) OK(oclrt_destroy(rt));
  REFUSED(oclrt_finish(rt), "was destroyed");
  return NULL;
}

static void threads(void) {
  on_threads(THREADS, counts_in_own_runtime);
  rt = serial_runtime();
  on_threads(THREADS, counts_in_shared_runtime);
  on_threads(THREADS, calls_or_destroys);
}

static void closes(void) {
  const char *report;
  OK(oclrt_get_report(rt, &report));
  puts(report);
  REFUSED(oclrt_kernel_destroy(rt, -7), "-7 is not a kernel");
  OK(oclrt_destroy(rt));
}

// By then, as in the destructor of a C++ global, the thread's own storage has been destroyed.
static void exit_handler(void) {
  rt = serial_runtime();
  OK(oclrt_get_report(rt, &(const char *){NULL}));
  REFUSED(oclrt_kernel_destroy(rt, -1), "-1 is not a kernel");
  atexit(closes);
}

// A CPU faults on a vector that is not aligned to its size, which malloc does not promise.
static void vectors(void) {
  static _Alignas(128) double values[3][48];
  const char *source = "typedef double8 wide; __kernel void twice(__global T *u) { u[get_global_id(0)] *= 2; }";
  int kernel;
  rt = serial_runtime();
  for (int shift = 0; shift < 3; ++shift) {
    double *start = values[shift] + shift;
    oclrt_array array = {0};
    OK(oclrt_kernel_create(rt, source, "twice", shift < 2 ? "-DT=double8" : "-DT=wide", &kernel));
    OK(oclrt_add_variable(rt, &(oclrt_variable){.name = (char[]){'u' + shift, 0}, .components = 4}, &array.variable));
    OK(oclrt_register(rt, array, &(oclrt_storage){.host = start, .stays_allocated = 1}));
    start[0] = 1;
    // Leaves a value that only the device has.
    OK(oclrt_combine(rt, array, 3, NULL, NULL, 0));
    OK(oclrt_kernel_run(rt, kernel, &(oclrt_box){.hi = {5, 1, 1}}, NULL, (oclrt_argument[]){oclrt_updates(array)}, 1));
    OK(oclrt_access(rt, array, OCLRT_HOST, OCLRT_READ, NULL));
    REQUIRE(start[0] == 6, "the first value is %g", start[0]);
  }
  oclrt_view view;
  oclrt_array own = {0};
  OK(oclrt_get_view(rt, u, OCLRT_DEVICE, OCLRT_READ, NULL, &view));
  OK(oclrt_add_variable(rt, &(oclrt_variable){.name = "own"}, &own.variable));
  OK(oclrt_register(rt, own, &(oclrt_storage){.buffer = view.buffer, .offset = view.offset + 8}));
  REFUSED(oclrt_kernel_run(rt, kernel, &(oclrt_box){.hi = {1, 1, 1}}, NULL, (oclrt_argument[]){oclrt_updates(own)}, 1),
          "multiple of 64 bytes");
  OK(oclrt_destroy(rt));
}

// Gives `u` a buffer of the caller's, and returns that.
static cl_mem start_on_own_buffer(oclrt_device *device) {
  oclrt_array lender = {0};
  oclrt_view view;
  rt = serial_runtime();
  OK(oclrt_get_device(rt, device));
  OK(oclrt_add_variable(rt, &(oclrt_variable){.name = "u"}, &(int){0}));
  OK(oclrt_add_variable(rt, &(oclrt_variable){.name = "lender"}, &lender.variable));
  OK(oclrt_allocate(rt, lender, NULL));
  OK(oclrt_get_view(rt, lender, OCLRT_DEVICE, OCLRT_READ, NULL, &view));
  OK(oclrt_register(rt, u, &(oclrt_storage){.buffer = view.buffer}));
  OK(oclrt_finish(rt));
  return view.buffer;
}

// The caller's own queue may use its buffer as soon as a call that waits has returned.
static void meshes_wait(void) {
  oclrt_device device;
  const cl_mem buffer = start_on_own_buffer(&device);
  double mesh[CELLS] = {7}, first = 0;
  cl_uint maps;
  const cl_command_queue own = clCreateCommandQueue(device.context, device.device, 0, NULL);
  OK(oclrt_distribute(rt, u, 0, mesh, sizeof mesh));
  clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT, sizeof maps, &maps, NULL);
  REQUIRE(!maps, "the distribution has left the buffer mapped");
  clEnqueueReadBuffer(own, buffer, CL_TRUE, sizeof first, sizeof first, &first, 0, NULL, NULL);
  REQUIRE(first == 7, "the first point is %g", first);
  OK(oclrt_gather(rt, u, 0, mesh, sizeof mesh));
  clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT, sizeof maps, &maps, NULL);
  REQUIRE(!maps, "the gather has left the buffer mapped");
  clReleaseCommandQueue(own);
  OK(oclrt_destroy(rt));
}

// A map for writing forbids the caller's reads, and any other such map of the same bytes.
static void write_maps(void) {
  oclrt_device device;
  const cl_mem whole = start_on_own_buffer(&device);
  const long before = find_shim()->write_maps;
  double mesh[CELLS] = {7};
  OK(oclrt_gather(rt, u, 0, (double[CELLS]){0}, sizeof mesh));
  REQUIRE(find_shim()->write_maps == before, "a download maps its source for writing");
  const cl_buffer_region region = {.size = sizeof(double[CELLS + 2])};
  const cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
  OK(oclrt_unregister(rt, u));
  OK(oclrt_register(rt, u, &(oclrt_storage){.buffer = part}));
  OK(oclrt_distribute(rt, u, 0, mesh, sizeof mesh));
  REQUIRE(find_shim()->write_maps == before, "a sub-buffer is mapped");
  OK(oclrt_reduce(rt, u, 0, OCLRT_SUM, 0, &mesh[1]));
  REQUIRE(mesh[1] == 7, "the sum is %g", mesh[1]);
  OK(oclrt_destroy(rt));
  clReleaseMemObject(part);
}

static void no_doubles(void) {
  find_shim()->no_doubles = true;
  rt = serial_runtime();
  count_up(rt, 0);
  REFUSED(oclrt_kernel_create(rt, counting, "count", "-DREAL=double", &(int){0}), "doubles");
  // Doubles that are only moved need no arithmetic.
  oclrt_array wide = {0};
  double *values;
  OK(oclrt_add_variable(rt, &(oclrt_variable){.name = "wide"}, &wide.variable));
  OK(oclrt_allocate(rt, wide, (void **)&values));
  values[CELLS] = 0.1;
  OK(oclrt_exchange_create(rt, NULL, &(oclrt_field){.variable = wide.variable}, 1, &exchange));
  OK(oclrt_exchange_run(rt, exchange));
  REFUSED(oclrt_combine(rt, wide, 2, NULL, NULL, 0), "doubles");
  OK(oclrt_combine(rt, u, 2, NULL, NULL, 0));
  OK(oclrt_access(rt, wide, OCLRT_HOST, OCLRT_READ, NULL));
  REQUIRE(values[0] == 0.1, "the ghost is %g", values[0]);
  OK(oclrt_destroy(rt));
}

// Only the compiler's log says whether a failure has a cause, whatever the kernel is called.
static void flaky_builds(void) {
  rt = serial_runtime();
  find_shim()->flaky_builds = true;
  OK(oclrt_kernel_create(rt, "__kernel void error_norm(int n) {}", "error_norm", NULL, &(int){0}));
  REFUSED(oclrt_kernel_create(rt, "__kernel void f(int n) { n = unknown; }", "f", NULL, &(int){0}), "unknown");
  OK(oclrt_destroy(rt));
}

static void unfit_devices(void) {
  struct shim *shim = find_shim();
  shim->no_platform = true;
  REFUSED(oclrt_create(NULL, &rt), "pocl-opencl-icd");
  *shim = (struct shim){.opencl_1_1 = true};
  REFUSED(oclrt_create(NULL, &rt), "OpenCL 1.2");
  *shim = (struct shim){.discrete = true};
  REFUSED(oclrt_create(&(oclrt_options){.parameters = "OpenCLRunTime::memory_model = \"always-mapped\""}, &rt), "use \"copy\"");
  REFUSED(oclrt_create(&(oclrt_options){.parameters = "OpenCLRunTime::transfer_method = \"zero-copy\""}, &rt), "use \"auto\"");
  REFUSED(oclrt_create(&(oclrt_options){.parameters = "OpenCLRunTime::transfer_method = \"mapped\""}, &rt), "shares the host's memory");
  REQUIRE(shim->objects == 0, "%ld OpenCL objects are left", shim->objects);
}

// Shows that a checker of kernels is awake: all work-items write one point, and one a point outside.
static void faulty_kernel(void) {
  int kernel;
  rt = serial_runtime();
  OK(oclrt_add_variable(rt, &(oclrt_variable){.name = "u"}, &(int){0}));
  OK(oclrt_allocate(rt, u, NULL));
  OK(oclrt_kernel_create(rt, "__kernel void f(__global double *u) { u[0] = get_global_id(0); u[99] = 0; }", "f", NULL, &kernel));
  OK(oclrt_kernel_run(rt, kernel, &(oclrt_box){.hi = {2, 1, 1}}, NULL, (oclrt_argument[]){oclrt_updates(u)}, 1));
  OK(oclrt_destroy(rt));
}

int main(int count, char **arguments) {
  REQUIRE(count >= 2, "usage: cases NAME [PARAMETERS]");
  parameters = arguments[2];
#define CASE(name) if (!strcmp(arguments[1], #name)) return name(), 0
  CASE(outside_mpi);
  CASE(wrong_communicators);
  CASE(another_mpi);
  CASE(rehearsals);
  CASE(two_transports);
  CASE(dying_rank);
  CASE(silent_rank);
  CASE(funneled);
  CASE(serialized);
  CASE(threads);
  CASE(exit_handler);
  CASE(vectors);
  CASE(meshes_wait);
  CASE(write_maps);
  CASE(no_doubles);
  CASE(flaky_builds);
  CASE(unfit_devices);
  CASE(faulty_kernel);
  REQUIRE(false, "there is no case %s", arguments[1]);
}

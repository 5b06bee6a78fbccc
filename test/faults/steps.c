#include "steps.h"
#include "OpenCLRunTime.h"
#include <CL/cl.h>
#include <mpi.h>

#define TRY(call) \
  do { const int status = (call); if (status) return status; } while (0)
#define EACH_POINT(box) \
  for (int z = (box).lo[2]; z < (box).hi[2]; ++z) \
    for (int y = (box).lo[1]; y < (box).hi[1]; ++y) \
      for (int x = (box).lo[0], at; at = point(x, y, z), x < (box).hi[0]; ++x)

static const oclrt_box whole = {{0}, {NX + 2, NY + 2, NZ + 2}};
static const oclrt_box owned = {{1, 1, 1}, {NX + 1, NY + 1, NZ + 1}};
static const oclrt_box slab = {{3, 2, 1}, {9, NY, NZ}};
static const oclrt_array arrays[ARRAYS] = {{0}, {.timelevel = 1}, {.timelevel = 2}, {.variable = 1}};
static const int zeros[] = {0, 0, 0}, timelevels[] = {0, 1, 2};

static int point(int x, int y, int z) { return x + (NX + 2) * (y + (NY + 2) * z); }

static bool is_ghost(int x, int y, int z) { return !(x % (NX + 1) && y % (NY + 1) && z % (NZ + 1)); }

static int wrapped(int index, int cells) { return (index - 1 + cells) % cells + 1; }

static void model_copy(struct run *run, int from, int to) {
  memcpy(run->model[to], run->model[from], sizeof run->model[to]);
}

static int view(struct run *run, int array, int side, int intent, const oclrt_box *part, oclrt_view *view) {
  return oclrt_get_view(run->runtime, arrays[array], side, intent, part, view);
}

int on_host(struct run *run, int array, int intent, double **values) {
  oclrt_view host = {0};
  const int status = view(run, array, OCLRT_HOST, intent, NULL, &host);
  *values = host.host;
  return status;
}

static int create(struct run *run) {
  const int world = MPI_Comm_c2f(MPI_COMM_WORLD);
  return oclrt_create(&(oclrt_options){.parameters = run->parameters, .communicator = &world}, &run->runtime);
}

static int decompose(struct run *run) {
  const oclrt_domain domain = {.size = {NX * run->ranks, NY, NZ}, .ghost = {{1, 1}, {1, 1}, {1, 1}},
                               .periodic = {1, 1, 1}, .ranks = {run->ranks, 1, 1}};
  return oclrt_decompose(run->runtime, 0, &domain);
}

// Every rank has the same values, so that its model of a periodic exchange needs no other's.
static int allocate(struct run *run) {
  int number;
  OK(oclrt_add_variable(run->runtime, &(oclrt_variable){.name = "u", .timelevels = 3}, &number));
  OK(oclrt_add_variable(run->runtime, &(oclrt_variable){.name = "v"}, &number));
  for (int array = 0; array < ARRAYS; ++array) {
    double *values;
    OK(oclrt_allocate(run->runtime, arrays[array], (void **)&values));
    EACH_POINT(whole) values[at] = run->model[array][at] = at + array * POINTS;
  }
  run->has_arrays = true;
  return OCLRT_OK;
}

static int compile(struct run *run) {
  return oclrt_kernel_create(run->runtime,
                             "__kernel void add(__global double *to, __global const double *from) {\n"
                             "  long at = get_global_id(0) + ROW * (get_global_id(1) + ROWS * get_global_id(2));\n"
                             "  to[at] += from[at - 1] + 1;\n"
                             "}\n",
                             "add", "-DROW=34 -DROWS=26", &run->kernel);
}

static int add(struct run *run, int from, int to) {
  EACH_POINT(owned) run->model[to][at] += run->model[from][at - 1] + 1;
  const oclrt_argument arguments[] = {oclrt_updates(arrays[to]), oclrt_reads(arrays[from])};
  return oclrt_kernel_run(run->runtime, run->kernel, &owned, NULL, arguments, 2);
}

static int advance(struct run *run) { return add(run, U1, U0); }

static int call_kernel(struct run *run) {
  static const char *const sources[] = {
      "",
      "LC_LOOP3(all, i, j, k, imin[0], imin[1], imin[2], imax[0], imax[1], imax[2], 0, 0, 0) {\n"
      "  const ptrdiff_t at = CCTK_GFINDEX3D(cctkGH, i, j, k);\n"
      "  v[at] = u[at + 1];\n"
      "} LC_ENDLOOP3(all);",
      NULL};
  static struct OpenCLKernel *compiled;
  EACH_POINT(owned) run->model[V][at] = run->model[U0][at + 1];
  return OpenCLRunTime_CallKernel(run->runtime, "Faults", "shift", sources, NULL, (int[]){0, 1}, zeros,
                                  (const char *[]){"u", "v"}, 2, (int[]){1, 1, 1},
                                  (int[]){NX + 1, NY + 1, NZ + 1}, &compiled);
}

static int reduce(struct run *run) {
  double expected = 0, sum;
  EACH_POINT(owned) expected += run->ranks * run->model[U0][at];
  TRY(oclrt_reduce(run->runtime, arrays[U0], OCLRT_ALL_COMPONENTS, OCLRT_SUM, 1, &sum));
  REQUIRE(sum == expected, "the sum is %g, not %g", sum, expected);
  return OCLRT_OK;
}

// Too long for one launch.
static int combine(struct run *run) {
  enum { TERMS = 9 };
  oclrt_array sources[TERMS];
  double factors[TERMS];
  for (int term = 0; term < TERMS; ++term) sources[term] = arrays[U0], factors[term] = 1;
  EACH_POINT(whole) run->model[U1][at] = 2 * run->model[U1][at] + TERMS * run->model[U0][at];
  return oclrt_combine(run->runtime, arrays[U1], 2, sources, factors, TERMS);
}

static int upload(struct run *run) {
  return OpenCLRunTime_CopyToDevice(run->runtime, zeros, zeros, timelevels, 3, &(int){0});
}

static int download(struct run *run) {
  return OpenCLRunTime_CopyToHost(run->runtime, zeros, zeros, timelevels, 3, &(int){0});
}

static void model_exchange(struct run *run) {
  double *u = run->model[U0];
  EACH_POINT(whole) u[at] = u[point(wrapped(x, NX), wrapped(y, NY), wrapped(z, NZ))];
}

static int sync_on_host(struct run *run) {
  model_exchange(run);
  oclrt_view host;
  TRY(OpenCLRunTime_CopyPreSync(run->runtime, zeros, zeros, zeros, 1));
  TRY(view(run, U0, OCLRT_HOST, OCLRT_READ, &(oclrt_box){0}, &host));
  double *u = host.host;
  EACH_POINT(whole)
    if (is_ghost(x, y, z)) u[at] = u[point(wrapped(x, NX), wrapped(y, NY), wrapped(z, NZ))];
  return OpenCLRunTime_CopyPostSync(run->runtime, zeros, zeros, zeros, 1);
}

static int change_slab(struct run *run) {
  EACH_POINT(slab) run->model[U0][at] += 5;
  oclrt_view host;
  TRY(view(run, U0, OCLRT_HOST, OCLRT_UPDATE, &slab, &host));
  EACH_POINT(slab) ((double *)host.host)[at] += 5;
  return OCLRT_OK;
}

static int plan_exchange(struct run *run) {
  return oclrt_exchange_create(run->runtime, NULL, &(oclrt_field){0}, 1, &run->exchange);
}

static int exchange(struct run *run) {
  model_exchange(run);
  return oclrt_exchange_run(run->runtime, run->exchange);
}

static int exchange_beside_kernel(struct run *run) {
  model_exchange(run);
  TRY(oclrt_exchange_start(run->runtime, run->exchange));
  const int launched = add(run, U1, V) ?: oclrt_exchange_test(run->runtime, run->exchange, &(int){0});
  return oclrt_exchange_wait(run->runtime, run->exchange) ?: launched;
}

static int copy_cycle(struct run *run) {
  model_copy(run, U1, U2), model_copy(run, U0, U1);
  return OpenCLRunTime_CopyCycle(run->runtime, zeros, zeros, timelevels + 1, 2);
}

static int copy_from_past(struct run *run) {
  model_copy(run, U2, U1);
  return OpenCLRunTime_CopyFromPast(run->runtime, zeros, zeros, timelevels + 1, 1);
}

static int swap(struct run *run) {
  EACH_POINT(whole) {
    const double v = run->model[V][at];
    run->model[V][at] = run->model[U1][at], run->model[U1][at] = v;
  }
  return oclrt_swap(run->runtime, arrays[V], arrays[U1]);
}

static double *mesh(const struct run *run) {
  static double *points;
  return points = points ?: malloc(sizeof(double) * NX * NY * NZ * run->ranks);
}

static int gather(struct run *run) {
  const int row = NX * run->ranks;
  const double old = -0.125;
  for (int at = 0; at < row * NY * NZ; ++at) mesh(run)[at] = old;
  const int status = oclrt_gather(run->runtime, arrays[U0], 0, mesh(run), sizeof(double) * row * NY * NZ);
  for (int rank = 0; run->rank == 0 && rank < run->ranks; ++rank)
    EACH_POINT(owned) {
      const double value = mesh(run)[rank * NX + x - 1 + row * (y - 1 + NY * (z - 1))];
      REQUIRE(value == run->model[U0][at] || (status && value == old), "the gathered mesh holds %g", value);
    }
  return status;
}

static int distribute(struct run *run) {
  EACH_POINT(owned) run->model[U2][at] = run->model[U0][at];
  return oclrt_distribute(run->runtime, arrays[U2], 0, mesh(run), sizeof(double) * NX * NY * NZ * run->ranks);
}

static int shift_in_place(struct run *run) {
  static double before[POINTS];
  memcpy(before, run->model[V], sizeof before);
  EACH_POINT(slab) run->model[V][at + 1] = before[at];
  oclrt_view v;
  TRY(view(run, V, OCLRT_DEVICE, OCLRT_UPDATE, NULL, &v));
  return oclrt_copy(run->runtime, &v, &slab, &v, (int64_t[]){slab.lo[0] + 1, slab.lo[1], slab.lo[2], 0});
}

static int copy_in_background(struct run *run) {
  EACH_POINT(slab) run->model[U0][at] = run->model[V][at];
  oclrt_view v, u;
  TRY(view(run, V, OCLRT_DEVICE, OCLRT_READ, NULL, &v));
  TRY(view(run, U0, OCLRT_HOST, OCLRT_UPDATE, &slab, &u));
  TRY(oclrt_copy_start(run->runtime, &v, &slab, &u, NULL));
  return oclrt_finish(run->runtime);
}

static int pass_event(struct run *run) {
  void *event;
  TRY(oclrt_record_event(run->runtime, &event));
  const int status = oclrt_wait_for_event(run->runtime, event);
  __typeof__(clReleaseEvent) *release = dlsym(dlopen(getenv("OPENCL_DYLIB_PATH"), RTLD_NOW), "clReleaseEvent");
  release(event);
  return status;
}

static int rebind(struct run *run) {
  // Two, since a rank repeats this step if it has failed on another.
  static double rooms[2][POINTS];
  static int turn;
  const oclrt_storage storage = {.host = rooms[turn], .stays_allocated = 1};
  TRY(oclrt_rebind(run->runtime, arrays[U0], &storage, OCLRT_KEEP_VALUES));
  turn = !turn;
  return OCLRT_OK;
}

#define LOCAL(name) {#name, name, false}
#define AGREED(name) {#name, name, true}

const struct step steps[] = {
    AGREED(create), AGREED(decompose), LOCAL(allocate), LOCAL(compile), LOCAL(upload),
    LOCAL(advance), LOCAL(sync_on_host), LOCAL(advance), LOCAL(change_slab), LOCAL(advance),
    LOCAL(download), LOCAL(copy_cycle), LOCAL(advance), AGREED(plan_exchange), LOCAL(exchange),
    LOCAL(advance), LOCAL(exchange_beside_kernel), LOCAL(swap), LOCAL(copy_cycle), LOCAL(advance),
    AGREED(gather), AGREED(distribute), LOCAL(copy_from_past), LOCAL(shift_in_place),
    LOCAL(copy_in_background), LOCAL(pass_event), LOCAL(advance), LOCAL(rebind), LOCAL(advance),
    LOCAL(call_kernel), AGREED(reduce), LOCAL(combine),
    {0},
};

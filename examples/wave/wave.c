// Solves u_tt = laplacian(u) on the periodic unit cube: [mpirun -np N] wave FILE.par

#include "../example.h"
#include "host_exchange.h"
#include <math.h>
#include <strings.h>

static const char source[] =
#include "wave.cl.inc" // wave.cl as a string
    ;

static int64_t n[3], ghost;
static double dt;
static int u, leapfrog;
static int blocks; // on this rank: 1, or 0 if the grid is too small for all ranks
static oclrt_block block;
static double *values[3]; // by timelevel: next, now, past

static oclrt_array u_at(int timelevel) { return (oclrt_array){.variable = u, .timelevel = timelevel}; }

// The exact solution at an element of this rank's arrays.
static double exact(int64_t at, double t) {
  double x[3];
  for (int axis = 0; axis < 3; at /= block.size[axis++])
    x[axis] = (double)(block.offset[axis] + at % block.size[axis]) / n[axis];
  return sin(2 * M_PI * (x[0] + 2 * x[1] + 3 * x[2] - sqrt(14) * t));
}

static void set_up_grid(void) {
  const oclrt_domain domain = {.size = {n[0], n[1], n[2]},
                               .ghost = {{ghost, ghost}, {ghost, ghost}, {ghost, ghost}},
                               .periodic = {1, 1, 1}};
  check(oclrt_decompose(runtime, 0, &domain));
  check(oclrt_add_variable(runtime, &(oclrt_variable){.name = "u", .timelevels = 3}, &u));
  check(oclrt_get_block_count(runtime, 0, &blocks));
  if (!blocks) return;
  check(oclrt_get_block(runtime, 0, 0, &block));
  for (int timelevel = 0; timelevel < 3; timelevel++) {
    void *host;
    check(oclrt_allocate(runtime, u_at(timelevel), &host));
    values[timelevel] = host;
  }
  // The first cycle makes these two `now` and `past`.
  for (int64_t at = 0; at < block.size[0] * block.size[1] * block.size[2]; at++) {
    values[0][at] = exact(at, 0);
    values[1][at] = exact(at, -dt);
  }
}

static void cycle(void) {
  double *oldest = values[2];
  values[2] = values[1], values[1] = values[0], values[0] = oldest;
  check(oclrt_cycle(runtime, u, 0));
}

static oclrt_box owned_points(void) {
  return (oclrt_box){{ghost, ghost, ghost},
                     {block.size[0] - ghost, block.size[1] - ghost, block.size[2] - ghost}};
}

static void advance(oclrt_box range) {
  const double c[3] = {dt * n[0], dt * n[1], dt * n[2]};
  const oclrt_argument arguments[] = {
      oclrt_writes(u_at(0)),        oclrt_reads(u_at(1)),
      oclrt_reads(u_at(2)),         oclrt_integer(block.size[0]),
      oclrt_integer(block.size[0] * block.size[1]),
      oclrt_real(c[0] * c[0]),      oclrt_real(c[1] * c[1]),
      oclrt_real(c[2] * c[2])};
  check(oclrt_kernel_run(runtime, leapfrog, &range, NULL, arguments, 8));
}

// The library's exchange: the inner box is computed while the ghosts travel.
static void step_with_device_exchange(int exchange) {
  oclrt_box inner, rim[OCLRT_MAX_RIM_BOXES];
  int rim_count = 0;
  check(oclrt_exchange_start(runtime, exchange));
  if (blocks) {
    // The start has filled the ghosts on an axis that this rank has whole, so that needs no rim.
    int64_t widths[3][2];
    for (int axis = 0; axis < 3; axis++)
      widths[axis][0] = widths[axis][1] = block.size[axis] - 2 * ghost < n[axis] ? ghost : 0;
    check(oclrt_get_inner_and_rim(runtime, u_at(0), widths[0], &inner, rim, &rim_count));
    advance(inner);
  }
  check(oclrt_exchange_wait(runtime, exchange));
  for (int i = 0; i < rim_count; i++) advance(rim[i]);
}

// A code's own exchange, as Carpet does it: only the faces cross to the host and back.
static void step_with_host_exchange(int neighbours[3][2]) {
  if (!blocks) return;
  const int level = 0, timelevel = 1;
  check(OpenCLRunTime_CopyPreSync(runtime, &u, &level, &timelevel, 1));
  exchange_on_host(values[timelevel], &block, neighbours);
  check(OpenCLRunTime_CopyPostSync(runtime, &u, &level, &timelevel, 1));
  advance(owned_points());
}

// The largest error, on rank 0.
static double error_at(double t) {
  const oclrt_box owned = owned_points();
  double mine = 0, error = 0;
  if (blocks) check(oclrt_access(runtime, u_at(0), OCLRT_HOST, OCLRT_READ, &owned));
  for (int64_t k = owned.lo[2]; k < owned.hi[2]; k++)
    for (int64_t j = owned.lo[1]; j < owned.hi[1]; j++)
      for (int64_t i = owned.lo[0]; i < owned.hi[0]; i++) {
        const int64_t at = i + block.size[0] * (j + block.size[1] * k);
        mine = isnan(values[0][at]) ? INFINITY : fmax(mine, fabs(values[0][at] - exact(at, t)));
      }
  MPI_Reduce(&mine, &error, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
  return error;
}

int main(int argc, char **argv) {
  start(argc, argv);
  check(oclrt_check_parameters(runtime, "Wave", "nx ny nz order steps exchange dump"));
  n[0] = integer_parameter("Wave::nx", 64);
  n[1] = integer_parameter("Wave::ny", 64);
  n[2] = integer_parameter("Wave::nz", 64);
  const int64_t order = integer_parameter("Wave::order", 4);
  const int64_t steps = integer_parameter("Wave::steps", 100);
  char method[64] = "device", path[4096] = "", options[32];
  check(oclrt_get_parameter_string(runtime, "Wave::exchange", method, sizeof method));
  check(oclrt_get_parameter_string(runtime, "Wave::dump", path, sizeof path));
  const int on_host = !strcasecmp(method, "host");
  require(on_host || !strcasecmp(method, "device"), "Wave::exchange must be \"host\" or \"device\"");
  require(n[0] > 0 && n[1] > 0 && n[2] > 0, "Wave::nx, Wave::ny and Wave::nz must be at least 1");
  require(order == 2 || order == 4 || order == 6, "Wave::order must be 2, 4 or 6");
  require(steps >= 0, "Wave::steps must not be negative");

  ghost = order / 2;
  dt = 0.25 / fmax(n[0], fmax(n[1], n[2]));
  set_up_grid();
  snprintf(options, sizeof options, "-DORDER=%d", (int)order);
  check(oclrt_kernel_create(runtime, source, "leapfrog", options, &leapfrog));
  int neighbours[3][2], exchange = 0;
  if (on_host)
    find_neighbours(&block, n, neighbours);
  else
    check(oclrt_exchange_create(runtime, &(oclrt_stencil){.reach = OCLRT_FACES},
                                &(oclrt_field){.variable = u, .timelevel = 1}, 1, &exchange));

  // The first step compiles and uploads, so the clock starts after it if there are more.
  double started = MPI_Wtime();
  for (int64_t step = 1; step <= steps; step++) {
    cycle();
    if (on_host)
      step_with_host_exchange(neighbours);
    else
      step_with_device_exchange(exchange);
    if (step == 1 || step == steps) check(oclrt_finish(runtime));
    if (step == 1 && steps > 1) started = MPI_Wtime();
    show_progress(step, steps);
  }
  const double seconds = (MPI_Wtime() - started) / fmax(steps - 1, 1);

  const double error = error_at(steps * dt);
  if (rank == 0) printf("max error: %.6e\nseconds per step: %.3e\n", error, seconds);
  dump(u_at(0), n[0] * n[1] * n[2], path);
  stop();
}

// A D3Q19 lattice-Boltzmann flow on many blocks: [mpirun -np N] lattice-boltzmann FILE.par
// Of the 19 populations, 5 cross each face of a block and 1 each edge. Only those are sent.

#include "../example.h"
#include <math.h>

#define VELOCITIES                                                                                 \
  {0, 0, 0}, {1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}, {1, 1, 0},       \
      {-1, -1, 0}, {1, -1, 0}, {-1, 1, 0}, {1, 0, 1}, {-1, 0, -1}, {1, 0, -1}, {-1, 0, 1},         \
      {0, 1, 1}, {0, -1, -1}, {0, 1, -1}, {0, -1, 1}
#define QUOTED(...) #__VA_ARGS__
#define TEXT_OF(macro) QUOTED(macro)

static const int c[19][3] = {VELOCITIES};
static const char source[] = "#define VELOCITIES " TEXT_OF(VELOCITIES) "\n"
#include "lattice_boltzmann.cl.inc" // lattice_boltzmann.cl as a string
    ;

// So slow that the vortex keeps its shape, and only viscosity wears it down.
static const double speed = 1e-3;

static int f, block_count;

typedef struct {
  oclrt_array f[2]; // by timelevel
  oclrt_box owned;
  int64_t offset[3], sy, sz, sq;
} block;

static block block_at(int number) {
  oclrt_block b;
  check(oclrt_get_block(runtime, 0, number, &b));
  return (block){.f = {{f, 0, number, 0}, {f, 1, number, 0}},
                 .owned = {{1, 1, 1}, {b.size[0] - 1, b.size[1] - 1, b.size[2] - 1}},
                 .offset = {b.offset[0], b.offset[1], b.offset[2]},
                 .sy = b.size[0],
                 .sz = b.size[0] * b.size[1],
                 .sq = b.size[0] * b.size[1] * b.size[2]};
}

static void set_up_grid(int64_t n, int64_t block_size) {
  const oclrt_domain domain = {.size = {n, n, n},
                               .ghost = {{1, 1}, {1, 1}, {1, 1}},
                               .periodic = {1, 1, 1},
                               .max_block_size = {block_size, block_size, block_size}};
  const oclrt_variable populations = {.name = "f", .timelevels = 2, .components = 19};
  check(oclrt_decompose(runtime, 0, &domain));
  check(oclrt_add_variable(runtime, &populations, &f));
  check(oclrt_get_block_count(runtime, 0, &block_count));
  for (int number = 0; number < block_count; number++)
    for (int timelevel = 0; timelevel < 2; timelevel++)
      check(oclrt_allocate(runtime, block_at(number).f[timelevel], NULL));
}

// A ghost needs the populations that move from it into its block.
static int make_exchange(void) {
  uint64_t masks[27] = {0};
  for (int zone = 0; zone < 27; zone++)
    for (int q = 0; q < 19; q++) {
      const int side[3] = {zone % 3 - 1, zone / 3 % 3 - 1, zone / 9 - 1};
      int enters = 1;
      for (int axis = 0; axis < 3; axis++) enters &= !side[axis] || c[q][axis] == -side[axis];
      masks[zone] |= (uint64_t)enters << q;
    }
  const oclrt_field field = {.variable = f, .timelevel = 1, .component_masks = masks};
  int exchange;
  check(oclrt_exchange_create(runtime, &(oclrt_stencil){.reach = OCLRT_EDGES}, &field, 1, &exchange));
  return exchange;
}

static void start_vortex(double k) {
  int kernel;
  check(oclrt_kernel_create(runtime, source, "start_vortex", NULL, &kernel));
  for (int number = 0; number < block_count; number++) {
    const block b = block_at(number);
    const oclrt_argument arguments[] = {
        oclrt_writes(b.f[0]),       oclrt_integer(b.sy),        oclrt_integer(b.sz),
        oclrt_integer(b.sq),        oclrt_integer(b.offset[0]), oclrt_integer(b.offset[1]),
        oclrt_integer(b.offset[2]), oclrt_real(k),              oclrt_real(speed)};
    check(oclrt_kernel_run(runtime, kernel, &b.owned, NULL, arguments, 9));
  }
}

static void step(int kernel, int exchange, double omega) {
  check(oclrt_cycle(runtime, f, 0));
  check(oclrt_exchange_run(runtime, exchange));
  for (int number = 0; number < block_count; number++) {
    const block b = block_at(number);
    const oclrt_argument arguments[] = {oclrt_writes(b.f[0]), oclrt_reads(b.f[1]),
                                        oclrt_integer(b.sy),  oclrt_integer(b.sz),
                                        oclrt_integer(b.sq),  oclrt_real(omega)};
    check(oclrt_kernel_run(runtime, kernel, &b.owned, NULL, arguments, 6));
  }
}

static double cell_energy(const double *populations, int64_t sq) {
  double density = 0, p[3] = {0};
  for (int q = 0; q < 19; q++) {
    density += populations[q * sq];
    for (int axis = 0; axis < 3; axis++) p[axis] += populations[q * sq] * c[q][axis];
  }
  return (p[0] * p[0] + p[1] * p[1] + p[2] * p[2]) / (2 * density);
}

// A diagnostic on the host: asking for a view brings the populations there.
static double kinetic_energy(void) {
  double energy = 0;
  for (int number = 0; number < block_count; number++) {
    const block b = block_at(number);
    oclrt_view view;
    check(oclrt_get_view(runtime, b.f[0], OCLRT_HOST, OCLRT_READ, &b.owned, &view));
    for (int64_t k = 1; k < b.owned.hi[2]; k++)
      for (int64_t j = 1; j < b.owned.hi[1]; j++)
        for (int64_t i = 1; i < b.owned.hi[0]; i++)
          energy += cell_energy((const double *)view.host + i + b.sy * j + b.sz * k, b.sq);
  }
  MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return energy;
}

int main(int argc, char **argv) {
  start(argc, argv);
  check(oclrt_check_parameters(runtime, "LatticeBoltzmann", "n block_size viscosity steps dump"));
  const int64_t n = integer_parameter("LatticeBoltzmann::n", 48);
  const int64_t block_size = integer_parameter("LatticeBoltzmann::block_size", 16);
  const int64_t steps = integer_parameter("LatticeBoltzmann::steps", 100);
  double viscosity = 0.1;
  char path[4096] = "";
  check(oclrt_get_parameter_real(runtime, "LatticeBoltzmann::viscosity", &viscosity));
  check(oclrt_get_parameter_string(runtime, "LatticeBoltzmann::dump", path, sizeof path));
  require(n >= 3, "LatticeBoltzmann::n must be at least 3");
  require(block_size >= 0, "LatticeBoltzmann::block_size must not be negative");
  require(viscosity > 0, "LatticeBoltzmann::viscosity must be positive");
  require(steps >= 2, "LatticeBoltzmann::steps must be at least 2");

  const double k = 2 * M_PI / n;
  set_up_grid(n, block_size);
  start_vortex(k);
  const int exchange = make_exchange();
  int kernel;
  check(oclrt_kernel_create(runtime, source, "stream_and_collide", NULL, &kernel));

  // The decay is measured over the second half, when the viscous stress has built up.
  double halfway = 0;
  for (int64_t done = 1; done <= steps; done++) {
    step(kernel, exchange, 1 / (3 * viscosity + 0.5));
    if (done == steps / 2) halfway = kinetic_energy();
    show_progress(done, steps);
  }
  const double rate = log(halfway / kinetic_energy()) / (steps - steps / 2);
  if (rank == 0) printf("energy decay rate: %.6e (theory: %.6e)\n", rate, 6 * viscosity * k * k);
  dump((oclrt_array){.variable = f}, 19 * n * n * n, path);
  stop();
}

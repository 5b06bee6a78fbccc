// Usage: soak STEPS LAYOUTS PARAMETERS
// Steps a field whose blocks keep changing, among LAYOUTS different ones. The second half of the
// run may take no more memory and no more objects than the first.
#include "steps.h"
#include <malloc.h>
#include <mpi.h>

enum { STEPS_PER_LAYOUT = 25 };
enum { HEAP, RESIDENT, DEVICE, OPENCL_OBJECTS, MPI_OBJECTS, MEASURES };
static const char *const names[] = {"heap bytes", "resident bytes", "buffer bytes", "OpenCL objects", "MPI objects"};
// What depends on timing: which method wins a trial, and what the driver has yet to free.
static const long slack[] = {256 << 10, 4 << 20, 256 << 10, 8, 0};

static oclrt_runtime *rt;
static const oclrt_array newest, older = {.timelevel = 1};
static int kernel, exchange;
static unsigned seed;

static int between(int least, int most) { return least + rand_r(&seed) % (most - least + 1); }

static oclrt_array on_block(oclrt_array array, int block) { return array.block = block, array; }

static void change_layout(int layout) {
  seed = layout;
  const int ghost = between(1, 2);
  const oclrt_domain domain = {.size = {between(8, 40), between(4, 24), between(4, 24)},
                               .ghost = {{ghost, ghost}, {1, 1}, {1, 1}}, .periodic = {1, 1, 1},
                               .max_block_size = {between(10, 40), between(12, 24)}};
  OK(oclrt_decompose(rt, 0, &domain));
  int blocks;
  OK(oclrt_get_block_count(rt, 0, &blocks));
  for (int block = 0; block < blocks; ++block) {
    OK(oclrt_allocate(rt, on_block(newest, block), NULL));
    OK(oclrt_allocate(rt, on_block(older, block), NULL));
  }
  if (exchange && layout % 2) return;
  if (exchange) OK(oclrt_exchange_destroy(rt, exchange));
  OK(oclrt_exchange_create(rt, NULL, &(oclrt_field){.timelevel = 1}, 1, &exchange));
}

// Each point becomes its lower neighbour plus 1, so all hold the steps since the last change.
static void step(int age) {
  int blocks;
  OK(oclrt_get_block_count(rt, 0, &blocks));
  OK(oclrt_cycle(rt, 0, 0));
  OK(oclrt_exchange_run(rt, exchange));
  for (int number = 0; number < blocks; ++number) {
    oclrt_block block;
    OK(oclrt_get_block(rt, 0, number, &block));
    const int64_t *size = block.size, ghost = block.ghost[0][0];
    oclrt_box box = {{ghost, 1, 1}, {size[0] - ghost, size[1] - 1, size[2] - 1}};
    const oclrt_argument arguments[] = {oclrt_writes(on_block(newest, number)), oclrt_reads(on_block(older, number)),
                                        oclrt_integer(size[0]), oclrt_integer(size[1])};
    OK(oclrt_kernel_run(rt, kernel, &box, (size_t[]){8, 4, 1}, arguments, COUNT(arguments)));
    if (age % 5) continue;
    box.hi[1] = between(2, box.hi[1]);
    oclrt_view host;
    OK(oclrt_get_view(rt, on_block(newest, number), OCLRT_HOST, OCLRT_UPDATE, &box, &host));
    const double first = ((double *)host.host)[ghost + size[0] * (1 + size[1])];
    REQUIRE(first == age, "after %d steps a point holds %g", age, first);
  }
}

static void note_peaks(const struct shim *shim, long *peaks) {
  OK(oclrt_finish(rt));
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  REQUIRE(file && fscanf(file, "%*d %ld", &pages) == 1, "cannot read /proc/self/statm");
  fclose(file);
  const struct mallinfo2 heap = mallinfo2();
  const long now[] = {heap.uordblks + heap.hblkhd, pages * getpagesize(), shim->buffer_bytes, shim->objects, mpi_objects};
  for (int n = 0; n < MEASURES; ++n) peaks[n] = now[n] > peaks[n] ? now[n] : peaks[n];
}

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  REQUIRE(count == 4, "usage: soak STEPS LAYOUTS PARAMETERS");
  const int steps = atoi(arguments[1]), layouts = atoi(arguments[2]), world = MPI_Comm_c2f(MPI_COMM_WORLD);
  const struct shim *shim = find_shim();
  OK(oclrt_create(&(oclrt_options){.parameters = arguments[3], .communicator = &world}, &rt));
  OK(oclrt_add_variable(rt, &(oclrt_variable){.name = "u", .timelevels = 2}, &(int){0}));
  OK(oclrt_kernel_create(rt,
                         "__kernel void step(__global double *u, __global const double *old, long row, long rows) {\n"
                         "  long at = get_global_id(0) + row * (get_global_id(1) + rows * get_global_id(2));\n"
                         "  u[at] = old[at - 1 - row - row * rows] + 1;\n"
                         "}\n",
                         "step", NULL, &kernel));
  long peaks[2][MEASURES] = {{0}};
  for (int n = 0; n < steps; ++n) {
    if (n % STEPS_PER_LAYOUT == 0) change_layout(n / STEPS_PER_LAYOUT % layouts);
    step(n % STEPS_PER_LAYOUT + 1);
    if ((n + 1) % STEPS_PER_LAYOUT == 0) note_peaks(shim, peaks[n >= steps / 2]);
  }
  for (int n = 0; n < MEASURES; ++n) {
    printf("%s: %ld, then %ld\n", names[n], peaks[0][n], peaks[1][n]);
    REQUIRE(peaks[1][n] <= peaks[0][n] + peaks[0][n] / 50 + slack[n], "%s grew from %ld to %ld", names[n], peaks[0][n], peaks[1][n]);
  }
  OK(oclrt_destroy(rt));
  REQUIRE(!shim->objects && !mpi_objects, "%ld OpenCL and %ld MPI objects are left", shim->objects, mpi_objects);
  return MPI_Finalize();
}

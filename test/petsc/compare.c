// Gives the library the owned values of each recorded layout, and requires DMDA's ghosts of it.

#include "recording.h"
#include <oclrt.h>
#include <string.h>

// Its context serves every group, since a GPU is slow to make one.
static oclrt_device device;
static long filled_ghosts;

static void check(int status) {
  if (status != OCLRT_OK) require(0, oclrt_last_error());
}

static void decompose(oclrt_runtime *runtime, const struct layout *layout, int ranks) {
  oclrt_owned_box blocks[RANKS];
  oclrt_domain domain = {.blocks = blocks, .block_count = ranks};
  for (int axis = 0; axis < 3; axis++) {
    domain.size[axis] = layout->size[axis];
    domain.ghost[axis][0] = domain.ghost[axis][1] = layout->ghost[axis];
    domain.periodic[axis] = layout->periodic[axis];
    for (int owner = 0; owner < ranks; owner++) {
      blocks[owner].owner = owner;
      blocks[owner].lo[axis] = layout->blocks[owner].first[axis];
      blocks[owner].hi[axis] = blocks[owner].lo[axis] + layout->blocks[owner].count[axis];
    }
  }
  check(oclrt_decompose(runtime, 0, &domain));
}

static int is_ghost(const struct layout *layout, size_t at) {
  size_t point = at / layout->components;
  for (int axis = 0; axis < 3; axis++) {
    const size_t ghost = layout->ghost[axis], count = layout->blocks[rank].count[axis];
    const size_t index = point % (count + 2 * ghost);
    if (index < ghost || index >= ghost + count) return 1;
    point /= count + 2 * ghost;
  }
  return 0;
}

static void compare(oclrt_runtime *runtime, const struct layout *layout, const char *name,
                    const double *recorded) {
  const oclrt_variable variable = {
      .name = name, .components = layout->components, .order = OCLRT_COMPONENTS_FIRST};
  oclrt_array array = {0};
  void *memory;
  check(oclrt_add_variable(runtime, &variable, &array.variable));
  check(oclrt_allocate(runtime, array, &memory));
  double *values = memory;
  for (size_t at = 0; at < array_length(layout); at++) {
    values[at] = is_ghost(layout, at) ? UNFILLED : recorded[at];
    filled_ghosts += values[at] != recorded[at];
  }
  const oclrt_stencil stencil = {.reach = layout->has_corners ? OCLRT_CORNERS : OCLRT_FACES};
  int exchange;
  check(oclrt_exchange_create(runtime, &stencil, &(oclrt_field){.variable = array.variable}, 1,
                              &exchange));
  check(oclrt_exchange_run(runtime, exchange));
  check(oclrt_access(runtime, array, OCLRT_HOST, OCLRT_READ, NULL));
  require(memcmp(values, recorded, array_length(layout) * sizeof *values) == 0, name);
  check(oclrt_exchange_destroy(runtime, exchange));
}

static void compare_group(MPI_Comm group, int ranks, FILE *file) {
  const int handle = MPI_Comm_c2f(group);
  oclrt_runtime *runtime;
  check(oclrt_create(&(oclrt_options){.communicator = &handle, .context = device.context}, &runtime));
  for (int number = 0; number < CASES_PER_GROUP; number++) {
    struct layout layout;
    require(fread(&layout, sizeof layout, 1, file), "the recording ends early");
    double recorded[array_length(&layout)];
    require(fread(recorded, sizeof recorded, 1, file), "the recording ends early");
    char name[64];
    snprintf(name, sizeof name, "the ghosts of case %d on %d ranks", number, ranks);
    decompose(runtime, &layout, ranks);
    compare(runtime, &layout, name, recorded);
  }
  check(oclrt_destroy(runtime));
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  oclrt_runtime *first;
  check(oclrt_create(NULL, &first));
  check(oclrt_get_device(first, &device));
  for_each_group(argc, argv, "rb", compare_group);
  check(oclrt_destroy(first));
  MPI_Allreduce(MPI_IN_PLACE, &filled_ghosts, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("ghosts as DMDA fills them: %ld\n", filled_ghosts);
  return MPI_Finalize();
}

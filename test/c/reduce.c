/* oclrt_reduce and oclrt_combine on any number of ranks. The argument is a parameter file's text. */
#include "require.h"
#include <mpi.h>

static oclrt_runtime *runtime;

static double reduce(int variable, int component, int operation, int global) {
  double result;
  const oclrt_array array = {.variable = variable, .block = OCLRT_ALL_BLOCKS};
  REQUIRE(!oclrt_reduce(runtime, array, component, operation, global, &result));
  return result;
}

/* A variable of two components whose points, `count` in each, hold 1, 2, 3... and -1, -2, -3... */
static int counting(const char *name, int vertices, int count) {
  int variable, blocks;
  const oclrt_variable described = {.name = name, .components = 2, .vertex_centred = {vertices, vertices}};
  REQUIRE(!oclrt_add_variable(runtime, &described, &variable));
  REQUIRE(!oclrt_get_block_count(runtime, 0, &blocks));
  for (int block = 0; block < blocks; ++block)
    REQUIRE(!oclrt_allocate(runtime, (oclrt_array){.variable = variable, .block = block}, NULL));
  double mesh[2 * count];
  for (int n = 0; n < count; ++n) mesh[n] = n + 1, mesh[count + n] = -(n + 1);
  REQUIRE(!oclrt_distribute(runtime, (oclrt_array){.variable = variable}, 0, mesh, sizeof mesh));
  return variable;
}

static void check_decomposed(int rank, int ranks) {
  enum { CELLS = 9 * 4 * 3, VERTICES = 9 * 5 * 3 };
  const oclrt_domain domain = {.size = {9, 4, 3}, .ghost = {{1, 1}, {2, 2}}, .periodic = {1}, .max_block_size = {2, 3}};
  REQUIRE(!oclrt_decompose(runtime, 0, &domain));
  const int u = counting("u", 0, CELLS), v = counting("v", 0, CELLS), w = counting("w", 1, VERTICES);
  REQUIRE(reduce(u, 0, OCLRT_SUM, 1) == CELLS * (CELLS + 1) / 2);
  REQUIRE(reduce(w, 0, OCLRT_SUM, 1) == VERTICES * (VERTICES + 1) / 2);
  REQUIRE(reduce(u, 0, OCLRT_MIN, 1) == 1 && reduce(u, 1, OCLRT_MAX, 1) == -1);
  REQUIRE(reduce(u, 1, OCLRT_MAX_ABS, 1) == CELLS && reduce(u, OCLRT_ALL_COMPONENTS, OCLRT_MIN, 1) == -CELLS);
  REQUIRE((reduce(u, 0, OCLRT_SUM, 0) == CELLS * (CELLS + 1) / 2) == (ranks == 1));

  const oclrt_array all_u = {u, 0, OCLRT_ALL_BLOCKS, 0}, all_v = {v, 0, OCLRT_ALL_BLOCKS, 0}, all_w = {w, 0, OCLRT_ALL_BLOCKS, 0};
  REQUIRE(!oclrt_combine(runtime, all_u, 2, (oclrt_array[]){all_v, all_u}, (double[]){0.5, 1}, 2));
  REFUSED(oclrt_combine(runtime, all_u, 2, &all_w, (double[]){1}, 1), "one type and layout");
  REFUSED(oclrt_combine(runtime, all_u, 2, &all_v, NULL, 1), "factors");
  REQUIRE(reduce(u, 0, OCLRT_SUM, 1) == 3.5 * CELLS * (CELLS + 1) / 2);

  double result = 7;
  const int is_last = rank == ranks - 1;
  REFUSED(oclrt_reduce(runtime, all_u, is_last ? 2 : 0, OCLRT_SUM, 1, &result), "no component 2");
  REFUSED(oclrt_reduce(runtime, all_u, 0, is_last ? 9 : OCLRT_SUM, 1, &result), "9 is not");
  REFUSED(oclrt_reduce(runtime, all_u, 0, OCLRT_SUM, 1, is_last ? NULL : &result), "result");
  if (ranks > 1) REFUSED(oclrt_reduce(runtime, all_u, 0, is_last ? OCLRT_MIN : OCLRT_SUM, 1, &result), "Min");
  REQUIRE(result == 7);
}

/* Of seven vertices, two are ghosts and the last of the rest is the upper neighbour's. */
static void check_own_block(void) {
  int variable;
  double values[] = {1, 2, 4, 8, 16, 32, 64}, sum;
  const oclrt_block block = {.size = {6, 1, 1}, .ghost = {{1, 1}}, .open = {{0, 1}}};
  REQUIRE(!oclrt_add_block(runtime, 1, &block, NULL));
  REQUIRE(!oclrt_add_variable(runtime, &(oclrt_variable){.name = "own", .vertex_centred = {1}}, &variable));
  const oclrt_array array = {.variable = variable, .level = 1};
  REQUIRE(!oclrt_register(runtime, array, &(oclrt_storage){.host = values}));
  REQUIRE(!oclrt_reduce(runtime, array, 0, OCLRT_SUM, 0, &sum) && sum == 30);
  REQUIRE(!oclrt_unregister(runtime, array));
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int world = MPI_Comm_c2f(MPI_COMM_WORLD);
  REQUIRE(argc == 2 && !oclrt_create(&(oclrt_options){.parameters = argv[1], .communicator = &world}, &runtime));
  check_decomposed(rank, ranks);
  check_own_block();
  REQUIRE(!oclrt_destroy(runtime));
  return MPI_Finalize();
}

// Starting, stopping and failing, for the examples in C.

#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <mpi.h>
#include <oclrt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static oclrt_runtime *runtime;
static int rank, ranks;

static void require(int condition, const char *message) {
  if (condition) return;
  fprintf(stderr, "error on rank %d: %s\n", rank, message);
  usleep(300000); // MPICH's launcher drops output that it has not yet read at an abort.
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void check(int status) {
  if (status != OCLRT_OK) require(0, oclrt_last_error());
}

static void start(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  require(argc == 2, "give one argument, the parameter file");
  const int world = MPI_Comm_c2f(MPI_COMM_WORLD);
  check(oclrt_create(&(oclrt_options){.parameter_file = argv[1], .communicator = &world}, &runtime));
}

static void stop(void) {
  const char *report;
  check(oclrt_get_report(runtime, &report));
  if (rank == 0) printf("\n%s\n", report);
  check(oclrt_destroy(runtime));
  MPI_Finalize();
}

static int64_t integer_parameter(const char *name, int64_t otherwise) {
  check(oclrt_get_parameter_integer(runtime, name, &otherwise));
  return otherwise;
}

// Prints a line after each tenth of the steps.
static void show_progress(int64_t step, int64_t steps) {
  if (rank != 0 || 10 * step / steps == 10 * (step - 1) / steps) return;
  printf("step %ld of %ld\n", (long)step, (long)steps);
  fflush(stdout);
}

// Writes the global array, which has `count` doubles, to a file. An empty path writes nothing.
static void dump(oclrt_array array, size_t count, const char *path) {
  if (!*path) return;
  double *mesh = rank == 0 ? calloc(count, sizeof *mesh) : NULL;
  require(rank != 0 || mesh, "the dump does not fit in memory");
  check(oclrt_gather(runtime, array, 0, mesh, count * sizeof *mesh));
  if (rank != 0) return;
  FILE *file = fopen(path, "wb");
  const int written = file && fwrite(mesh, sizeof *mesh, count, file) == count && !fclose(file);
  if (!written) perror(path);
  require(written, "cannot write the dump");
  free(mesh);
}

#endif

// The files through which record.c tells compare.c what PETSc's DMDA has put into its ghosts.
// Each rank has its own. For every case that it takes part in, the file holds a `struct layout`
// and then the doubles of the rank's array, components first.

#ifndef RECORDING_H
#define RECORDING_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANKS = 8, CASES_PER_GROUP = 12 };

// What the ghosts hold before an exchange.
static const double UNFILLED = -1;

struct layout {
  int size[3], ghost[3], periodic[3], components, has_corners;
  // The cells of each rank.
  struct cells {
    int first[3], count[3];
  } blocks[RANKS];
};

static int rank;

static void require(int condition, const char *message) {
  if (condition) return;
  fprintf(stderr, "error on rank %d: %s\n", rank, message);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static size_t array_length(const struct layout *layout) {
  size_t length = layout->components;
  for (int axis = 0; axis < 3; axis++)
    length *= layout->blocks[rank].count[axis] + 2 * layout->ghost[axis];
  return length;
}

// Opens this rank's file in the folder that the one argument names, and calls `visit` on the
// first rank, on the first two, and so on.
static void for_each_group(int argc, char **argv, const char *mode,
                           void (*visit)(MPI_Comm group, int ranks, FILE *file)) {
  int ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  require(argc == 2 && ranks == RANKS, "start 8 ranks, with the recording's folder as argument");
  char path[4096];
  snprintf(path, sizeof path, "%s/rank-%d", argv[1], rank);
  FILE *file = fopen(path, mode);
  require(file != NULL, "cannot open the recording");
  for (ranks = 1; ranks <= RANKS; ranks++) {
    MPI_Comm group;
    MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &group);
    if (group == MPI_COMM_NULL) continue;
    visit(group, ranks, file);
    MPI_Comm_free(&group);
  }
  require(fclose(file) == 0, "cannot close the recording");
}

#endif

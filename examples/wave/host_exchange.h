// A plain MPI ghost exchange on the host, such as a code has before it meets this library.
// Each rank has at most one block of a periodic Cartesian decomposition.

#ifndef HOST_EXCHANGE_H
#define HOST_EXCHANGE_H

#include "../example.h"

// Finds the ranks below and above on each axis. Collective; `block` is zero on a rank without one.
static void find_neighbours(const oclrt_block *block, const int64_t n[3], int neighbours[3][2]) {
  oclrt_block *all = malloc(ranks * sizeof *all);
  require(all != NULL, "out of memory");
  MPI_Allgather(block, sizeof *all, MPI_BYTE, all, sizeof *all, MPI_BYTE, MPI_COMM_WORLD);
  for (int other = 0; other < ranks; other++)
    for (int axis = 0; axis < 3 && all[other].size[0] > 0; axis++) {
      const int64_t *mine = block->offset, *its = all[other].offset;
      const int a = (axis + 1) % 3, b = (axis + 2) % 3;
      if (its[a] != mine[a] || its[b] != mine[b]) continue;
      const int64_t gap = its[axis] - mine[axis], ghosts = 2 * block->ghost[axis][0];
      if ((gap + all[other].size[axis] - ghosts) % n[axis] == 0) neighbours[axis][0] = other;
      if ((gap - block->size[axis] + ghosts) % n[axis] == 0) neighbours[axis][1] = other;
    }
  free(all);
}

// Shifts one plane at a time, so that a block thinner than the ghosts passes on what it has received.
static void exchange_on_host(double *u, const oclrt_block *block, int neighbours[3][2]) {
  const int64_t *size = block->size;
  const int64_t strides[4] = {1, size[0], size[0] * size[1], size[0] * size[1] * size[2]};
  for (int axis = 0; axis < 3; axis++) {
    const int64_t stride = strides[axis], ghost = block->ghost[axis][0], end = size[axis] - ghost;
    MPI_Datatype plane;
    MPI_Type_vector(strides[3] / strides[axis + 1], stride, strides[axis + 1], MPI_DOUBLE, &plane);
    MPI_Type_commit(&plane);
    for (int64_t depth = 0; depth < ghost; depth++) {
      const int64_t sent[2] = {ghost + depth, end - 1 - depth};
      const int64_t received[2] = {end + depth, ghost - 1 - depth};
      for (int side = 0; side < 2; side++)
        MPI_Sendrecv(u + stride * sent[side], 1, plane, neighbours[axis][side], 0,
                     u + stride * received[side], 1, plane, neighbours[axis][1 - side], 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Type_free(&plane);
  }
}

#endif

// Has PETSc's DMDA fill the ghosts of seeded random layouts, and records them.

#include "recording.h"
#include <petscdmda.h>

#define PETSC(call) PetscCallAbort(MPI_COMM_WORLD, call)

// A DMDA takes only blocks that are at least as wide as their ghosts.
static DM random_dmda(MPI_Comm group, int ranks, int dimensions, struct layout *layout) {
  const int width = 1 + lrand48() % 3, turn = lrand48() % dimensions;
  int grid[3] = {0}, parts[3] = {1, 1, 1};
  DMBoundaryType ends[3] = {DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE};
  MPI_Dims_create(ranks, dimensions, grid);
  *layout = (struct layout){.size = {1, 1, 1}};
  layout->components = 1 + lrand48() % 3;
  layout->has_corners = lrand48() % 2;
  for (int axis = 0; axis < dimensions; axis++) {
    parts[axis] = grid[(axis + turn) % dimensions];
    layout->size[axis] = parts[axis] * width + lrand48() % 8;
    layout->ghost[axis] = width;
    layout->periodic[axis] = lrand48() % 2;
    ends[axis] = layout->periodic[axis] ? DM_BOUNDARY_PERIODIC : DM_BOUNDARY_GHOSTED;
  }
  DM dmda;
  PETSC(DMDACreate(group, &dmda));
  PETSC(DMSetDimension(dmda, dimensions));
  PETSC(DMDASetSizes(dmda, layout->size[0], layout->size[1], layout->size[2]));
  PETSC(DMDASetNumProcs(dmda, parts[0], parts[1], parts[2]));
  PETSC(DMDASetBoundaryType(dmda, ends[0], ends[1], ends[2]));
  PETSC(DMDASetDof(dmda, layout->components));
  PETSC(DMDASetStencilType(dmda, layout->has_corners ? DMDA_STENCIL_BOX : DMDA_STENCIL_STAR));
  PETSC(DMDASetStencilWidth(dmda, width));
  PETSC(DMSetUp(dmda));
  struct cells own;
  PETSC(DMDAGetCorners(dmda, own.first, own.first + 1, own.first + 2, own.count, own.count + 1,
                       own.count + 2));
  PETSC(MPI_Allgather(&own, sizeof own, MPI_BYTE, layout->blocks, sizeof own, MPI_BYTE, group));
  return dmda;
}

// Every owned value is its own place in the global vector.
static void record(DM dmda, const struct layout *layout, FILE *file) {
  Vec global, local;
  PetscInt first, end, length;
  PetscScalar *values;
  PETSC(DMCreateGlobalVector(dmda, &global));
  PETSC(VecGetOwnershipRange(global, &first, &end));
  PETSC(VecGetArray(global, &values));
  for (PetscInt at = first; at < end; at++) values[at - first] = at;
  PETSC(VecRestoreArray(global, &values));

  PETSC(DMCreateLocalVector(dmda, &local));
  PETSC(VecSet(local, UNFILLED));
  PETSC(DMGlobalToLocal(dmda, global, INSERT_VALUES, local));

  PETSC(VecGetLocalSize(local, &length));
  require((size_t)length == array_length(layout), "the local vector has another shape");
  PETSC(VecGetArray(local, &values));
  require(fwrite(layout, sizeof *layout, 1, file) && fwrite(values, length * sizeof(double), 1, file),
          "cannot write the recording");
  PETSC(VecRestoreArray(local, &values));
  PETSC(VecDestroy(&local));
  PETSC(VecDestroy(&global));
}

static void record_group(MPI_Comm group, int ranks, FILE *file) {
  srand48(ranks);
  for (int number = 0; number < CASES_PER_GROUP; number++) {
    struct layout layout;
    DM dmda = random_dmda(group, ranks, (int[]){1, 2, 3, 3}[number % 4], &layout);
    record(dmda, &layout, file);
    PETSC(DMDestroy(&dmda));
  }
}

int main(int argc, char **argv) {
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  for_each_group(argc, argv, "wb", record_group);
  return PetscFinalize();
}

// A small run that uses every kind of call, as steps that can each be tried again, beside a plain
// model of what the arrays should hold.
#ifndef STEPS_H
#define STEPS_H

#include "check.h"

// Each rank has one block of these cells, with one ghost all round; the blocks lie along x.
// An array is large enough to be pinned, and for `mixed` to leave it to the driver.
enum { NX = 32, NY = 24, NZ = 20, POINTS = (NX + 2) * (NY + 2) * (NZ + 2) };
// The three timelevels of u, and v.
enum { U0, U1, U2, V, ARRAYS };

struct run {
  const char *parameters;
  int rank, ranks;
  oclrt_runtime *runtime;
  int kernel, exchange;
  bool has_arrays;
  // A step writes here what the arrays hold once it has succeeded.
  double model[ARRAYS][POINTS];
};

struct step {
  const char *name;
  int (*take)(struct run *run);
  // It fails on every rank or on none.
  bool is_agreed;
};

// Ends with an entry without a name.
extern const struct step steps[];

// Declares a use of a whole array on the host, and gives its address.
int on_host(struct run *run, int array, int intent, double **values);

// Unless 0, the number of MPI set-up calls up to the one that fails.
extern long mpi_countdown;
extern const char *mpi_failed;
extern long mpi_objects, mpi_windows_made;

#endif

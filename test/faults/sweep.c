// Usage: sweep KIND PARAMETERS [RANK]
// Repeats the run of steps.c, and makes one call after another fail on RANK, by default the last.
//   none    no call
//   once    an OpenCL call, once; of a series of queries or kernel arguments only the first
//   every   as `once`, and no call is left out
//   lost    an OpenCL call and all after it
//   mpi     an MPI set-up call
#include "steps.h"
#include <CL/cl.h>
#include <mpi.h>
#include <signal.h>

static struct shim *shim;
static struct run run;
static double before[ARRAYS][POINTS];
static char doing[256];

static void report_hang(int signal) {
  (void)signal;
  REQUIRE(false, "%s: rank %d hangs, after a failure of %s", doing, run.rank, shim->failed ?: mpi_failed ?: "nothing");
}

static int ranks_with(bool condition) {
  int mine = condition, all;
  MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return all;
}

// Each point holds its value from before the step or from after it, unless the step was to write
// the array and reading it is now refused. The array is then as it was before.
static void check_and_undo(int array) {
  const bool is_written = memcmp(before[array], run.model[array], sizeof before[array]);
  double *values;
  const int status = on_host(&run, array, OCLRT_READ, &values);
  REQUIRE(!status || (is_written && status == OCLRT_ERROR_UNDEFINED), "%s: %s", doing, oclrt_last_error());
  for (int at = 0; !status && at < POINTS; ++at)
    REQUIRE(values[at] == before[array][at] || values[at] == run.model[array][at],
            "%s: after a failure of %s, point %d of array %d is %g, not %g or %g", doing,
            shim->failed ?: mpi_failed ?: "nothing", at, array, values[at], before[array][at], run.model[array][at]);
  if (!is_written) return;
  OK(on_host(&run, array, OCLRT_WRITE, &values));
  memcpy(values, before[array], sizeof before[array]);
  memcpy(run.model[array], before[array], sizeof before[array]);
}

// Whether the step has succeeded on all ranks.
static bool try_step(const struct step *step) {
  memcpy(before, run.model, sizeof before);
  const int status = step->take(&run), failures = ranks_with(status);
  const bool is_injected = shim->failed || mpi_failed;
  REQUIRE(ranks_with(is_injected) || !status, "%s: %s", doing, oclrt_last_error());
  REQUIRE(!step->is_agreed || failures % run.ranks == 0, "%s: only some ranks failed", doing);
  if (status && is_injected) {
    const char *cause = mpi_failed ?: shim->failure == CL_OUT_OF_RESOURCES ? "CL_OUT_OF_RESOURCES" : "CL_OUT_OF_HOST_MEMORY";
    REQUIRE(status != OCLRT_ERROR_INTERNAL && strstr(oclrt_last_error(), cause),
            "%s: the message lacks %s: %s", doing, cause, oclrt_last_error());
  }
  return failures == 0;
}

// Returns whether the run saw an error.
static bool run_steps(long trial) {
  bool saw_error = false;
  for (const struct step *step = steps; step->name; ++step) {
    snprintf(doing, sizeof doing, "trial %ld, step %d (%s)", trial, (int)(step - steps), step->name);
    if (try_step(step)) continue;
    if (shim->stays_broken) return true;
    saw_error = true;
    for (int array = 0; run.has_arrays && array < ARRAYS; ++array) check_and_undo(array);
    REQUIRE(try_step(step), "%s: fails again: %s", doing, oclrt_last_error());
  }
  if (shim->stays_broken && shim->failed) return saw_error;
  const long countdown = shim->countdown;
  shim->countdown = 0;
  memcpy(before, run.model, sizeof before);
  for (int array = 0; array < ARRAYS; ++array) check_and_undo(array);
  shim->countdown = countdown;
  return saw_error;
}

static void destroy(long trial) {
  snprintf(doing, sizeof doing, "trial %ld, destroying", trial);
  OK(oclrt_destroy(run.runtime));
  REQUIRE(shim->objects == 0, "%s: %ld OpenCL objects are left after a failure of %s", doing, shim->objects, shim->failed);
  // Freeing a window is collective, so one that a rank never got stays with the others.
  const bool lacks_window = ranks_with(mpi_failed && strstr(mpi_failed, "MPI_Win_") && !strstr(mpi_failed, "query"));
  REQUIRE(mpi_objects <= lacks_window, "%s: %ld MPI objects are left", doing, mpi_objects);
  run.runtime = NULL, run.has_arrays = false, mpi_objects = 0;
}

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  REQUIRE(count >= 3, "usage: sweep none|once|every|lost|mpi PARAMETERS [RANK]");
  PMPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &run.ranks);
  const char *kind = arguments[1];
  run.parameters = arguments[2];
  const bool is_victim = run.rank == (count > 3 ? atoi(arguments[3]) : run.ranks - 1);
  oclrt_set_log_callback(drop_message, NULL);
  signal(SIGALRM, report_hang);
  shim = find_shim();
  shim->reuse = true;
  shim->skips_repeats = strcmp(kind, "every");
  shim->stays_broken = !strcmp(kind, "lost");

  // The first run compiles the kernels, and has no failure.
  long trial = 0, errors = 0;
  for (bool goes_on = true; goes_on; ++trial) {
    alarm(trial ? 60 : 0);
    shim->failed = mpi_failed = NULL;
    shim->failure = trial % 2 ? CL_OUT_OF_RESOURCES : CL_OUT_OF_HOST_MEMORY;
    *(strcmp(kind, "mpi") ? &shim->countdown : &mpi_countdown) = is_victim ? trial : 0;
    errors += run_steps(trial);
    destroy(trial);
    goes_on = trial ? ranks_with(shim->failed || mpi_failed) : strcmp(kind, "none");
  }
  if (run.rank == 0) printf("runs: %ld\nerrors: %ld\nwindows: %ld\n", trial, errors, mpi_windows_made);
  return MPI_Finalize();
}

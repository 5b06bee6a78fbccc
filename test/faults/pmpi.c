// Counts the library's MPI objects, and makes its set-up calls fail. A collective call still takes
// place, as when an error arises on one rank alone; what it made there is never handed over.
#include "steps.h"
#include <mpi.h>

long mpi_countdown, mpi_objects, mpi_windows_made;
const char *mpi_failed;

static bool fails(const char *function) {
  if (mpi_countdown == 0 || --mpi_countdown > 0) return false;
  mpi_failed = function;
  return true;
}

#define LOCAL_IF(may_fail, name, made, parameters, arguments) \
  int name parameters { \
    return (may_fail) && fails(#name) ? MPI_ERR_OTHER : (mpi_objects += made, P##name arguments); \
  }
#define LOCAL(...) LOCAL_IF(true, __VA_ARGS__)
#define COLLECTIVE(name, parameters, arguments, on_failure) \
  int name parameters { \
    const int status = P##name arguments; \
    return fails(#name) ? (on_failure, MPI_ERR_NO_MEM) : (++mpi_objects, status); \
  }
#define FREE(name, type) \
  int name(type *object) { return --mpi_objects, P##name(object); }

COLLECTIVE(MPI_Comm_dup, (MPI_Comm comm, MPI_Comm *made), (comm, made), PMPI_Comm_free(made))
COLLECTIVE(MPI_Comm_split_type, (MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *made),
           (comm, type, key, info, made), PMPI_Comm_free(made))
COLLECTIVE(MPI_Win_allocate_shared,
           (MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *start, MPI_Win *made),
           (size, unit, info, comm, start, (++mpi_windows_made, made)), *made = MPI_WIN_NULL)
LOCAL(MPI_Comm_set_errhandler, 0, (MPI_Comm comm, MPI_Errhandler handler), (comm, handler))
// On the program's own communicator, MPI's error handler ends the job.
LOCAL_IF(comm != MPI_COMM_WORLD, MPI_Comm_rank, 0, (MPI_Comm comm, int *rank), (comm, rank))
LOCAL_IF(comm != MPI_COMM_WORLD, MPI_Comm_size, 0, (MPI_Comm comm, int *size), (comm, size))
LOCAL(MPI_Topo_test, 0, (MPI_Comm comm, int *kind), (comm, kind))
LOCAL(MPI_Win_set_errhandler, 0, (MPI_Win window, MPI_Errhandler handler), (window, handler))
LOCAL(MPI_Win_lock_all, 0, (int mode, MPI_Win window), (mode, window))
LOCAL(MPI_Win_shared_query, 0, (MPI_Win window, int rank, MPI_Aint *size, int *unit, void *start),
      (window, rank, size, unit, start))
// Tag 0 carries a mesh at once, which is no set-up.
LOCAL_IF(tag, MPI_Send_init, 1,
      (const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *made),
      (data, count, type, peer, tag, comm, made))
LOCAL_IF(tag, MPI_Recv_init, 1,
      (void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *made),
      (data, count, type, peer, tag, comm, made))
FREE(MPI_Comm_free, MPI_Comm)
FREE(MPI_Win_free, MPI_Win)
FREE(MPI_Request_free, MPI_Request)

// OpenCLRunTime for C and C++ codes. `make header` writes this file from src/ffi.
//
// These rules hold for every function. See also docs/guarantees.md.
//
// Errors. A function that returns int returns OCLRT_OK, or a negative status with a message in
// oclrt_last_error(). A call that is refused leaves the data as it was; if the driver fails, only
// the points that the call was to write are in doubt.
//
// Ownership. Pointers may be NULL only where that is said. What they point to stays the caller's,
// and is not used after the call, unless the function says otherwise.
//
// Waiting. A function that "waits" returns once the device, and any other ranks that it needs,
// have done its work. One that "does not wait" leaves work in the runtime's queue, and blocks only
// to take device memory or to upload what that work needs. One that says neither only reads or
// changes this rank's tables.
//
// Ranks and threads. A function is local unless it is called collective. All ranks make collective
// calls in the same order, from a thread that may call MPI. Calls on one runtime from several
// threads take turns.

#ifndef OCLRT_H
#define OCLRT_H

#include <stddef.h>
#include <stdint.h>

#define OCLRT_OK 0

// An argument is wrong, or the call comes at the wrong time.
#define OCLRT_ERROR_INVALID -1

// A parameter file or setting is wrong.
#define OCLRT_ERROR_PARAMETER -2

// The data asked for is current on neither side.
#define OCLRT_ERROR_UNDEFINED -3

// There is no device, or it cannot do what was asked.
#define OCLRT_ERROR_UNSUPPORTED -4

#define OCLRT_ERROR_OUT_OF_MEMORY -5

// A kernel does not compile.
#define OCLRT_ERROR_COMPILE -6

#define OCLRT_ERROR_OPENCL -7

#define OCLRT_ERROR_MPI -8

// A fault in the library. The runtime can only be destroyed.
#define OCLRT_ERROR_INTERNAL -9

#define OCLRT_DEVICE 0

#define OCLRT_HOST 1

#define OCLRT_READ 1

// Every point is overwritten, so none need be fetched.
#define OCLRT_WRITE 2

// Some points may be read, and some written.
#define OCLRT_UPDATE 3

// One whole grid per component: `q[f][z][y][x]` in C.
#define OCLRT_COMPONENTS_LAST 0

// A point's components side by side: `q[z][y][x][f]` in C.
#define OCLRT_COMPONENTS_FIRST 1

// In place of a block's number, where a function allows it.
#define OCLRT_ALL_BLOCKS -1

// The most boxes that a rim has.
#define OCLRT_MAX_RIM_BOXES 64

#define OCLRT_F64 0

#define OCLRT_F32 1

#define OCLRT_I64 2

#define OCLRT_I32 3

#define OCLRT_I16 4

#define OCLRT_I8 5

#define OCLRT_U64 6

#define OCLRT_U32 7

#define OCLRT_U16 8

#define OCLRT_U8 9

// Elements of `element_size` bytes, such as structs or complex numbers.
#define OCLRT_OPAQUE 10

// The variable holds what is in its new array.
#define OCLRT_NEW_VALUES 0

// The variable's values move to its new array. The old one must still be alive.
#define OCLRT_KEEP_VALUES 1

// This and the next two are the kinds of argument that are no array.
#define OCLRT_INTEGER 4

#define OCLRT_REAL 5

#define OCLRT_BUFFER 6

#define OCLRT_MIN 0

#define OCLRT_MAX 1

// The largest magnitude.
#define OCLRT_MAX_ABS 2

#define OCLRT_SUM 3

#define OCLRT_ALL_COMPONENTS -1

// Faces, edges and corners: all 26 neighbours.
#define OCLRT_CORNERS 0

// Faces and edges.
#define OCLRT_EDGES 1

#define OCLRT_FACES 2

// The two faces of one axis; likewise the next two.
#define OCLRT_X 3

#define OCLRT_Y 4

#define OCLRT_Z 5

// As `OCLRT_Y`, and passes on the ghosts in x.
#define OCLRT_Y_AFTER_X 6

// As `OCLRT_Z`, and passes on the ghosts in x and y, so that the three in turn fill the corners.
#define OCLRT_Z_AFTER_XY 7

#define OCLRT_LOG_WARNING 1

#define OCLRT_LOG_INFO 2

#define OCLRT_LOG_DEBUG 3

// One rank's grid, arrays, kernels and exchanges, on one device.
typedef struct oclrt_runtime oclrt_runtime;

// How to start. Whatever is left zero or NULL takes its default.
typedef struct {
  // A file in Cactus's syntax.
  const char *parameter_file;
  // Settings in the same syntax, which override the file's.
  const char *parameters;
  // Points to `MPI_Comm_c2f(comm)`. The library duplicates the communicator. With NULL it
  // works on this process alone, and never calls MPI.
  const int *communicator;
  // A `cl_context` to work in. The library retains it, like the next two.
  void *context;
  // The `cl_device_id` to use in that context.
  void *device;
  // An in-order `cl_command_queue` in that context, for all work on arrays.
  void *queue;
} oclrt_options;

// The arrays of one block. An axis that is not used has size 1.
typedef struct {
  // Points in x, y and z, ghosts included.
  int64_t size[3];
  // The ghost width on each axis, below and above.
  int64_t ghost[3][2];
  // Nonzero where a neighbour fills that face's ghosts.
  int open[3][2];
  // The global index of the array's first point, which may be a ghost.
  int64_t offset[3];
} oclrt_block;

// Some global cells, from `lo` up to but without `hi`, and the rank that holds them.
typedef struct {
  int64_t lo[3];
  int64_t hi[3];
  int owner;
} oclrt_owned_box;

// A global grid, and how to cut it into blocks.
typedef struct {
  // Cells in x, y and z; 1 on an axis that is not used.
  int64_t size[3];
  // The ghost width on each axis, below and above.
  int64_t ghost[3][2];
  int periodic[3];
  // Ranks along each axis, chosen for the caller where 0. If all are 0 and the communicator
  // is Cartesian, its first, second and third dimension are x, y and z.
  int ranks[3];
  // Cuts each rank's box into blocks of at most this many cells; 0 for no limit.
  int64_t max_block_size[3];
  // Unless NULL, replaces the two above: all blocks of all ranks, the same list on each.
  const oclrt_owned_box *blocks;
  int block_count;
} oclrt_domain;

// Names one array. All four count from 0, so `(oclrt_array){u}` often does.
typedef struct {
  int variable;
  int timelevel;
  // Among this rank's blocks on the level.
  int block;
  int level;
} oclrt_array;

// The points from `lo` up to but without `hi`, in x, y, z and component, counted from the
// array's first point, ghosts included. An axis that is not used runs from 0 to 1. Components
// from 0 to 0 stand for all.
typedef struct {
  int64_t lo[4];
  int64_t hi[4];
} oclrt_box;

// Where a level's points lie, for `OpenCLRunTime_CallKernel`.
typedef struct {
  int64_t global_size[3];
  double origin[3];
  double spacing[3];
} oclrt_coordinates;

// Whatever is left zero takes its default: doubles, one component, one timelevel, cell-centred.
typedef struct {
  const char *name;
  // `OCLRT_F64`, `OCLRT_F32` and so on.
  int element;
  int timelevels;
  int components;
  // `OCLRT_COMPONENTS_LAST` or `OCLRT_COMPONENTS_FIRST`.
  int order;
  // Nonzero on each axis where the variable lives on vertices, and has one point more than
  // its block. The upper one belongs to the block above, if there is one.
  int vertex_centred[3];
  // For `OCLRT_OPAQUE`.
  int element_size;
} oclrt_variable;

// Memory of the caller's for one array: on the host, or a buffer on the device.
typedef struct {
  void *host;
  // Nonzero promises that `host` stays allocated until the array is unregistered or rebound,
  // or the runtime destroyed. The library may then pin or map it, which is faster. The models
  // `map` and `always-mapped` take that promise for granted.
  int stays_allocated;
  // The extents in x, y, z and component of a padded array; 0 where it has no padding.
  int64_t allocated[4];
  // A `cl_mem` in the runtime's context, in place of `host`. The library retains it.
  void *buffer;
  // Where in `buffer` the array starts, in bytes.
  uint64_t offset;
} oclrt_storage;

// One argument of a kernel. `oclrt_reads` and the five functions after it make each kind.
typedef struct {
  // `OCLRT_READ`, `OCLRT_WRITE` or `OCLRT_UPDATE` for an array; else `OCLRT_INTEGER`,
  // `OCLRT_REAL` or `OCLRT_BUFFER`.
  int kind;
  oclrt_array array;
  // Unless NULL, the points of the array that the kernel touches.
  const oclrt_box *part;
  int64_t integer;
  double real;
  void *buffer;
} oclrt_argument;

// Which ghosts an exchange fills. Whatever is left zero or NULL takes its default.
typedef struct {
  int level;
  // `OCLRT_CORNERS`, `OCLRT_FACES` and so on.
  int reach;
  // Six widths, for each axis below and above, or NULL for all the ghosts that arrays have.
  const int64_t *widths;
  // `OCLRT_DEVICE`, or `OCLRT_HOST` to exchange the host's arrays.
  int side;
} oclrt_stencil;

// One variable's part in an exchange. The lists here have 27 entries: one for the ghosts that
// lie at (dx, dy, dz) from their block, each -1, 0 or 1, at index (dx+1) + 3(dy+1) + 9(dz+1).
typedef struct {
  int variable;
  int timelevel;
  // Unless NULL, bit f of an entry is set if those ghosts get component f.
  const uint64_t *component_masks;
  // Unless 0, a kernel of the caller's that packs one box. It runs over the box, and takes the
  // array, the box's bytes in the message, the array's four strides in elements, dx, dy and dz.
  int pack;
  // The kernel that unpacks such a box; it takes the same.
  int unpack;
  // How many bytes those kernels use for a point; 0 sends nothing.
  const uint32_t *bytes_per_point;
} oclrt_field;

// A strided 4D array, on the host or in a device buffer.
typedef struct {
  // Its first point on the host, or NULL.
  void *host;
  // Its `cl_mem`, or NULL. The buffer of a registered array may hold others too.
  void *buffer;
  // Where in `buffer` it starts, in bytes.
  uint64_t offset;
  size_t element_size;
  // Points in x, y, z and component.
  int64_t extent[4];
  // Bytes from one point to the next on each axis. If all are 0, the array has no gaps.
  int64_t strides[4];
  // For an array without gaps: `OCLRT_COMPONENTS_LAST` or `OCLRT_COMPONENTS_FIRST`.
  int order;
} oclrt_view;

// The OpenCL objects that a runtime uses. It keeps owning them.
typedef struct {
  void *context;
  void *device;
  // In-order. What the caller enqueues here is ordered with the library's work.
  void *queue;
  char name[256];
} oclrt_device;

// Takes one message, which lives only during the call. It must not call the library.
typedef void (*oclrt_log_callback)(int level, const char *message, void *context);

// What has crossed between host and device on this rank.
typedef struct {
  uint64_t bytes_to_device;
  uint64_t bytes_to_host;
  // Spent waiting for those bytes.
  double seconds;
} oclrt_traffic;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of this thread's last failed call. The library owns it, until the next failure.
const char *oclrt_last_error(void);

// Reads the parameters, chooses a device and makes a runtime, which the caller gives back to
// `oclrt_destroy`; `options` may be NULL. Waits. Collective.
int oclrt_create(const oclrt_options *options, oclrt_runtime **runtime);

// Frees the runtime and all that it owns, the arrays of `oclrt_allocate` included; values that
// only the device holds are dropped. Ignores NULL. Waits. Collective, and comes before
// `MPI_Finalize`.
int oclrt_destroy(oclrt_runtime *runtime);

// Waits for all kernels and copies, also those that were only started.
int oclrt_finish(oclrt_runtime *runtime);

// Adds a block of a decomposition that is the caller's own, and gives its number unless
// `number` is NULL.
int oclrt_add_block(oclrt_runtime *runtime, int level, const oclrt_block *block, int *number);

// Has the library make the level's blocks, so that it can exchange their ghosts. The arrays of
// the level's earlier blocks are unregistered; its exchanges stay. Waits. Collective.
int oclrt_decompose(oclrt_runtime *runtime, int level, const oclrt_domain *domain);

// Gives the number of this rank's blocks on a level. Listed blocks keep the list's order.
int oclrt_get_block_count(oclrt_runtime *runtime, int level, int *count);

// Gives the shape of one of this rank's blocks.
int oclrt_get_block(oclrt_runtime *runtime, int level, int number, oclrt_block *block);

// Gives the part of an array beyond a face of the domain, on a level that the library decomposed:
// `axis` is 0 to 2, and `upper` 0 or 1. The box is empty, with `lo` equal to `hi`, where there is
// none.
int oclrt_get_boundary(oclrt_runtime *runtime,
                       oclrt_array array,
                       int axis,
                       int upper,
                       oclrt_box *boundary);

// Splits an array's owned points into `inner`, where a stencil reads no ghost and which may be
// empty, and `rim_count` boxes in `rim`, which has room for `OCLRT_MAX_RIM_BOXES`. `widths` has
// the stencil's reach on each axis, below and above, or is NULL for the ghost widths.
int oclrt_get_inner_and_rim(oclrt_runtime *runtime,
                            oclrt_array array,
                            const int64_t *widths,
                            oclrt_box *inner,
                            oclrt_box *rim,
                            int *rim_count);

// Limits the `OpenCLRunTime_*` functions to one block of a level, as Carpet's local mode does,
// or with `OCLRT_ALL_BLOCKS` lifts the limit, as at the start.
int oclrt_select_block(oclrt_runtime *runtime, int level, int block);

// Sets what `OpenCLRunTime_CallKernel` tells its kernels of a level's points, until the level is
// decomposed again.
int oclrt_set_coordinates(oclrt_runtime *runtime, int level, const oclrt_coordinates *coordinates);

// Sets what `OpenCLRunTime_CallKernel` tells its kernels of the time.
int oclrt_set_time(oclrt_runtime *runtime, int64_t iteration, double time, double step);

// Gives the variable's number; they count from 0 in the order of these calls.
int oclrt_add_variable(oclrt_runtime *runtime, const oclrt_variable *variable, int *number);

// Gives an array its memory, which stays the caller's and holds the current values. The library
// keeps the address, or retains the buffer, until the array is unregistered or rebound.
int oclrt_register(oclrt_runtime *runtime, oclrt_array array, const oclrt_storage *storage);

// Gives an array zeroed host memory without padding, which the library owns, pins where that
// helps, and frees when the array is unregistered or rebound. Gives its address unless `host` is
// NULL, as it must be with `OCLRT_ALL_BLOCKS`.
int oclrt_allocate(oclrt_runtime *runtime, oclrt_array array, void **host);

// Gives an array other memory. `values` is `OCLRT_NEW_VALUES` or `OCLRT_KEEP_VALUES`. Waits as
// far as the old memory is in use, so that the caller may then free it.
int oclrt_rebind(oclrt_runtime *runtime,
                 oclrt_array array,
                 const oclrt_storage *storage,
                 int values);

// Forgets an array; takes `OCLRT_ALL_BLOCKS`. Values that only the device holds are dropped, so
// declare a read on the host first if they are still wanted. Waits as far as its memory is in
// use, so that the caller may then free it.
int oclrt_unregister(oclrt_runtime *runtime, oclrt_array array);

// Two arrays of one type and shape trade names, on host and device, as when the caller swaps two
// pointers; takes `OCLRT_ALL_BLOCKS` in both. No data moves. Does not wait.
int oclrt_swap(oclrt_runtime *runtime, oclrt_array a, oclrt_array b);

// On every block of a level, each array of a variable becomes one timelevel older, and the oldest
// becomes timelevel 0, as when the caller rotates its pointers. No data moves. Does not wait.
int oclrt_cycle(oclrt_runtime *runtime, int variable, int level);

// Declares that `side` is about to use `part` of an array, or with NULL all of it, and moves
// there what it lacks; takes `OCLRT_ALL_BLOCKS`. `intent` is `OCLRT_READ`, `OCLRT_WRITE` or
// `OCLRT_UPDATE`. The declaration holds until the other side next uses the array. For
// `OCLRT_HOST` it waits until the host may go on. For `OCLRT_DEVICE` it does not wait: the array
// is ready in the order of the runtime's queue.
int oclrt_access(oclrt_runtime *runtime,
                 oclrt_array array,
                 int side,
                 int intent,
                 const oclrt_box *part);

// An array that the kernel may read anywhere.
oclrt_argument oclrt_reads(oclrt_array array);

// An array of which the kernel overwrites exactly the points of its range, in all components.
oclrt_argument oclrt_writes(oclrt_array array);

// An array that the kernel may read and write anywhere.
oclrt_argument oclrt_updates(oclrt_array array);

// A number, converted to the type of the kernel's parameter.
oclrt_argument oclrt_integer(int64_t integer);

// A number, converted to the type of the kernel's parameter.
oclrt_argument oclrt_real(double real);

// A `cl_mem` of the caller's, which the library does not track.
oclrt_argument oclrt_buffer(void *buffer);

// Compiles the `__kernel` called `name` in `source`; `options` for the compiler may be NULL. The
// runtime owns the kernel, until either is destroyed. Waits.
int oclrt_kernel_create(oclrt_runtime *runtime,
                        const char *source,
                        const char *name,
                        const char *options,
                        int *kernel);

// Moves to the device what the kernel reads, and enqueues one work-item for each point of
// `range` in x, y and z, whose global id is that point. `group` has the three sides of a
// work-group, or is NULL for a fast shape. Does not wait: declare an access before the host
// touches the arrays again.
int oclrt_kernel_run(oclrt_runtime *runtime,
                     int kernel,
                     const oclrt_box *range,
                     const size_t *group,
                     const oclrt_argument *arguments,
                     int count);

// Frees a kernel, once the launches and exchanges that use it are done with it. Does not wait.
int oclrt_kernel_destroy(oclrt_runtime *runtime, int kernel);

// Reduces the owned points, without ghosts, of one block or of `OCLRT_ALL_BLOCKS`, on the device.
// `component` may be `OCLRT_ALL_COMPONENTS`, and `operation` is `OCLRT_MIN` or one of the three
// after it. A NaN anywhere gives NaN. Waits. With `global` nonzero it is collective, and all ranks
// get the same result for all their points.
int oclrt_reduce(oclrt_runtime *runtime,
                 oclrt_array array,
                 int component,
                 int operation,
                 int global,
                 double *result);

// Sets `target`, ghosts included, to `scale` times itself plus each of the `count` sources times
// its factor, on the device. All have one layout, of floats or doubles; a source may be the
// target, and one whose factor is 0 is not read. `OCLRT_ALL_BLOCKS` in a source stands for the
// target's block. Does not wait.
int oclrt_combine(oclrt_runtime *runtime,
                  oclrt_array target,
                  double scale,
                  const oclrt_array *sources,
                  const double *factors,
                  int count);

// Makes an exchange of `count` fields on a level that the library decomposed; `stencil` may be
// NULL. It follows the arrays when they are swapped or cycled, and the blocks when they change.
// The runtime owns it, until either is destroyed. Waits. Collective.
int oclrt_exchange_create(oclrt_runtime *runtime,
                          const oclrt_stencil *stencil,
                          const oclrt_field *fields,
                          int count,
                          int *exchange);

// Adds a field to an exchange that is not in flight. Waits. Collective.
int oclrt_exchange_add(oclrt_runtime *runtime, int exchange, const oclrt_field *field);

// Reads the owned points, which may be written again at once, and starts to fill the ghosts. Does
// not wait, but for the first start after the fields or blocks have changed. Collective.
int oclrt_exchange_start(oclrt_runtime *runtime, int exchange);

// Moves the messages on while the host has work of its own, and sets `done` to whether
// `oclrt_exchange_wait` would return at once. Does not wait.
int oclrt_exchange_test(oclrt_runtime *runtime, int exchange, int *done);

// Moves the messages while kernels that were enqueued since the start run, and waits until all
// have arrived. Later kernels and accesses see the new ghosts. Collective.
int oclrt_exchange_wait(oclrt_runtime *runtime, int exchange);

// A start and its wait. Collective.
int oclrt_exchange_run(oclrt_runtime *runtime, int exchange);

// Frees an exchange that is not in flight. Waits. Collective.
int oclrt_exchange_destroy(oclrt_runtime *runtime, int exchange);

// Gives all blocks of all ranks their owned points of `mesh`, which has `bytes` bytes and which
// `root` alone passes: the whole domain without ghosts, in the variable's order. A periodic
// axis has as many vertices as cells. The block in `array` is ignored. Waits. Collective.
int oclrt_distribute(oclrt_runtime *runtime,
                     oclrt_array array,
                     int root,
                     const void *mesh,
                     size_t bytes);

// The reverse of `oclrt_distribute`. Waits. Collective.
int oclrt_gather(oclrt_runtime *runtime, oclrt_array array, int root, void *mesh, size_t bytes);

// Declares an access and waits as `oclrt_access` does, and says where the array lies on that
// side. The library keeps owning the buffer. The view holds until the array is unregistered,
// rebound, swapped or cycled, but each later use of it needs a declaration of its own.
int oclrt_get_view(oclrt_runtime *runtime,
                   oclrt_array array,
                   int side,
                   int intent,
                   const oclrt_box *part,
                   oclrt_view *view);

// Copies `part` of `from`, or with NULL all of it, to the box of `to` that starts at the four
// coordinates of `corner`, or with NULL at the same point. The two may differ in layout, and may
// overlap. It declares nothing: `oclrt_get_view` does that for a registered array. Waits.
int oclrt_copy(oclrt_runtime *runtime,
               const oclrt_view *from,
               const oclrt_box *part,
               const oclrt_view *to,
               const int64_t *corner);

// As `oclrt_copy`, but waits only where host memory is not pinned. The caller leaves its host
// memory alone until `oclrt_finish`.
int oclrt_copy_start(oclrt_runtime *runtime,
                     const oclrt_view *from,
                     const oclrt_box *part,
                     const oclrt_view *to,
                     const int64_t *corner);

// Gives the OpenCL objects that the runtime uses, and the name of its device.
int oclrt_get_device(oclrt_runtime *runtime, oclrt_device *device);

// Holds the library's later work on the device back until a `cl_event` of the caller's, whose
// queue the caller has flushed. Does not wait.
int oclrt_wait_for_event(oclrt_runtime *runtime, void *event);

// Gives a `cl_event` for the library's work on the device so far. The caller releases it. Does
// not wait.
int oclrt_record_event(oclrt_runtime *runtime, void **event);

// Takes device memory for each entry now, which otherwise happens at its first use there.
//
// In all seven functions `cctk_gh` is Cactus's `cctkGH` or an `oclrt_runtime`, and entry n is
// variable `vars[n]` on refinement level `rls[n]` at timelevel `tls[n]`. When they return, no
// transfer is using host memory.
int OpenCLRunTime_CreateVariables(const void *cctk_gh,
                                  const int *vars,
                                  const int *rls,
                                  const int *tls,
                                  int nvars);

// On the device, each entry gets what the next newer timelevel held before the call. Does not
// wait under `copy`.
int OpenCLRunTime_CopyCycle(const void *cctk_gh,
                            const int *vars,
                            const int *rls,
                            const int *tls,
                            int nvars);

// On the device, each entry gets what the next older timelevel holds. Does not wait under `copy`.
int OpenCLRunTime_CopyFromPast(const void *cctk_gh,
                               const int *vars,
                               const int *rls,
                               const int *tls,
                               int nvars);

// Uploads whole arrays. `moved` is 1 if the host has thereby lost them, as under `map`. Waits
// until their host memory has been read.
int OpenCLRunTime_CopyToDevice(const void *cctk_gh,
                               const int *vars,
                               const int *rls,
                               const int *tls,
                               int nvars,
                               int *moved);

// Downloads whole arrays, but for points declared as written on the host since. Waits.
// `moved` is 1 if the device has thereby lost them, as under `map`.
int OpenCLRunTime_CopyToHost(const void *cctk_gh,
                             const int *vars,
                             const int *rls,
                             const int *tls,
                             int nvars,
                             int *moved);

// Downloads the points that neighbours need, as `OpenCLRunTime_CopyToHost` would. Waits.
int OpenCLRunTime_CopyPreSync(const void *cctk_gh,
                              const int *vars,
                              const int *rls,
                              const int *tls,
                              int nvars);

// Uploads the ghosts of the open faces. Waits until their host memory has been read.
int OpenCLRunTime_CopyPostSync(const void *cctk_gh,
                               const int *vars,
                               const int *rls,
                               const int *tls,
                               int nvars);

// Sends the notes and warnings of all runtimes to `callback`, or with NULL to standard error, as
// at the start. The library keeps both pointers until the next such call.
void oclrt_set_log_callback(oclrt_log_callback callback, void *context);

// Reads a parameter of the caller's own, such as `"Wave::nx"`. If it is not set, `value` keeps
// the default that the caller has put there.
int oclrt_get_parameter_integer(oclrt_runtime *runtime, const char *name, int64_t *value);

// As `oclrt_get_parameter_integer`, for any number.
int oclrt_get_parameter_real(oclrt_runtime *runtime, const char *name, double *value);

// As `oclrt_get_parameter_integer`, and gives 1 or 0.
int oclrt_get_parameter_boolean(oclrt_runtime *runtime, const char *name, int *value);

// As `oclrt_get_parameter_integer`; `value` has room for `size` bytes.
int oclrt_get_parameter_string(oclrt_runtime *runtime, const char *name, char *value, size_t size);

// Refuses a setting `thorn::name` whose name is not among `names`, which spaces separate.
int oclrt_check_parameters(oclrt_runtime *runtime, const char *thorn, const char *names);

// Gives the totals since the runtime's creation.
int oclrt_get_traffic(oclrt_runtime *runtime, oclrt_traffic *traffic);

// Gives this rank's transfers and kernels as a table. The library owns the text, until this
// thread asks again.
int oclrt_get_report(oclrt_runtime *runtime, const char **report);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* OCLRT_H */

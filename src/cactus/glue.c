/* The only code that reads Cactus's structures, whose layouts differ between releases.
 * It answers the library's questions and passes on Carpet's calls; it decides nothing. */

#include "glue.h"

#include <cctk.h>
#include <cctk_Arguments.h>
#include <cctk_IOMethods.h>
#include <cctk_Parameter.h>
#include <cctk_Schedule.h>
#include <util_Table.h>

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#if CCTK_REAL_PRECISION != 8 || CCTK_INTEGER_PRECISION != 4
#error "OpenCLRunTime needs REAL_PRECISION = 8 and INTEGER_PRECISION = 4"
#endif

/* Answers */

static void say(int is_warning, const char *message) {
  if (is_warning)
    CCTK_WARN(CCTK_WARN_ALERT, message);
  else
    CCTK_INFO(message);
}

static void stop(const char *message) { CCTK_ERROR(message); }

static const char *keep(char **slot, char *text) {
  free(*slot);
  return *slot = text;
}

static const char *parameter(const char *thorn, const char *name) {
  static char *text;
  const int exists = CCTK_IsThornActive(thorn) && CCTK_ParameterData(name, thorn);
  return exists ? keep(&text, CCTK_ParameterValString(name, thorn)) : NULL;
}

/* The name's letter case counts, since it is a word of a kernel's source. */
static enum glue_kind constant(const char *thorn, const char *name, double *value) {
  const cParamData *data = CCTK_IsThornActive(thorn) ? CCTK_ParameterData(name, thorn) : NULL;
  if (!data || strcmp(data->name, name) != 0)
    return GLUE_NONE;
  if (data->array_size > 0 && data->array_index < 0)
    return *value = data->array_size, GLUE_ARRAY;
  const void *stored = CCTK_ParameterGet(name, thorn, NULL);
  if (data->type == PARAMETER_REAL)
    return *value = *(const CCTK_REAL *)stored, GLUE_REAL;
  if (data->type == PARAMETER_INT || data->type == PARAMETER_BOOLEAN)
    return *value = *(const CCTK_INT *)stored, GLUE_INTEGER;
  return GLUE_TEXT;
}

static int has_function(const char *name) { return CCTK_IsFunctionAliased(name); }

static int maps(const void *gh) { return GetMaps(gh); }

static int integrator_substeps(void) { return MoLNumIntegratorSubsteps(); }

static int has_tag(int group, const char *tag, const char *value) {
  char text[64];
  return Util_TableGetString(CCTK_GroupTagsTableI(group), sizeof text, text, tag) >= 0 &&
         CCTK_Equals(text, value);
}

static int variable(int index, struct glue_variable *out) {
  static char *name, *group_name;
  if (index >= CCTK_NumVars())
    return 0;
  const int group = CCTK_GroupIndexFromVarI(index), type = CCTK_VarTypeI(index);
  *out = (struct glue_variable){
      .name = keep(&name, CCTK_FullName(index)),
      .group_name = keep(&group_name, CCTK_GroupName(group)),
      .group = group,
      .is_grid_function = CCTK_GroupTypeI(group) == CCTK_GF,
      .element_size = CCTK_VarTypeSize(type),
      .reals_per_element = type == CCTK_VARIABLE_REAL || type == CCTK_VARIABLE_REAL8 ? 1
                           : type == CCTK_VARIABLE_COMPLEX                           ? 2
                                                                                     : 0,
      .is_transported = !has_tag(group, "Prolongation", "none") && !has_tag(group, "Prolongation", "sync"),
      .is_persistent = !has_tag(group, "Persistent", "no"),
  };
  return 1;
}

static void position(const void *gh, struct glue_position *out) {
  const int level = GetRefinementLevel(gh);
  *out = (struct glue_position){
      .level = level,
      .component = level >= 0 && GetMap(gh) >= 0 ? GetLocalComponent(gh) : -1,
      .levels = GetRefinementLevels(gh),
      .iteration = ((const cGH *)gh)->cctk_iteration,
      .regrid_epoch = GetRegriddingEpoch(gh),
      .is_prolongating = QueryProlongating(),
  };
}

static void block(const void *gh, struct glue_block *out) {
  const cGH *cctkGH = gh;
  CCTK_INT width[6] = {0}, is_symmetric[6] = {0}, unused[3][6];
  if (CCTK_IsFunctionAliased("GetBoundarySpecification"))
    GetBoundarySpecification(6, width, unused[0], unused[1], unused[2]);
  if (CCTK_IsFunctionAliased("GetSymmetryBoundaries"))
    GetSymmetryBoundaries(gh, 6, is_symmetric);
  for (int face = 0; face < 6; ++face) {
    out->is_outer[face / 2][face % 2] = cctkGH->cctk_bbox[face];
    out->is_symmetric[face / 2][face % 2] = is_symmetric[face];
    out->boundary_width[face / 2][face % 2] = width[face];
  }
  for (int d = 0; d < 3; ++d) {
    out->gsh[d] = cctkGH->cctk_gsh[d];
    out->lbnd[d] = cctkGH->cctk_lbnd[d];
    out->lsh[d] = cctkGH->cctk_lsh[d];
    out->ash[d] = cctkGH->cctk_ash[d];
    out->ghosts[d] = cctkGH->cctk_nghostzones[d];
    out->origin_space[d] = cctkGH->cctk_origin_space[d];
    out->delta_space[d] = cctkGH->cctk_delta_space[d];
    out->level_delta_space[d] = out->delta_space[d] / cctkGH->cctk_levfac[d];
    out->level_origin_space[d] =
        out->origin_space[d] + out->level_delta_space[d] * cctkGH->cctk_levoff[d] / cctkGH->cctk_levoffdenom[d];
  }
  out->time = cctkGH->cctk_time;
  out->delta_time = cctkGH->cctk_delta_time;
  out->level_delta_time = cctkGH->cctk_delta_time / cctkGH->cctk_timefac;
}

static int timelevels(const void *gh, int group) { return CCTK_ActiveTimeLevelsGI(gh, group); }

static void *data(const void *gh, int index, int timelevel, size_t *elements) {
  const int group = CCTK_GroupIndexFromVarI(index);
  cGroupDynamicData shape;
  if (timelevel >= CCTK_MaxActiveTimeLevelsGI(gh, group) || CCTK_GroupDynamicData(gh, group, &shape))
    return NULL;
  *elements = 1;
  for (int d = 0; d < shape.dim; ++d)
    *elements *= (size_t)shape.ash[d];
  return ((const cGH *)gh)->data[index][timelevel];
}

static int selection(const void *gh, const char *condition, int room, struct glue_selection *out) {
  CCTK_INT variables[room + 1], widths[room + 1], tables[room + 1];
  const int count = Boundary_SelectedGVs(gh, room, variables, NULL, widths, tables, condition);
  for (int n = 0; n < count && n < room; ++n) {
    CCTK_INT by_face[6] = {0};
    if (widths[n] < 0)
      Util_TableGetIntArray(tables[n], 6, by_face, "BOUNDARY_WIDTH");
    out[n] = (struct glue_selection){variables[n], widths[n]};
    for (int face = 0; face < 6; ++face)
      if (by_face[face] > out[n].width)
        out[n].width = by_face[face];
  }
  return count;
}

static const struct glue_table table = {
    say,      stop,  parameter,  constant, has_function, maps, integrator_substeps, variable,
    position, block, timelevels, data,     selection,
};

/* Carpet has no hook for what follows, so these stand in front of the flesh's pointers. */

static struct {
  int (*decrease)(const cGH *, int, const int *, const int *, int *);
  int (*disable)(const cGH *, const char *);
  int (*query)(const cGH *, int, const char *);
  int (*sync)(const cGH *, int, const int *, const int *);
  int (*output)(const cGH *);
} driver;

static int decrease(const cGH *gh, int count, const int *groups, const int *kept, int *status) {
  for (int n = 0; n < count; ++n)
    oclrt_cactus_storage_shrinks(groups[n], kept[n] == -1 ? CCTK_DeclaredTimeLevelsGI(groups[n]) : kept[n]);
  return driver.decrease(gh, count, groups, kept, status);
}

static int disable(const cGH *gh, const char *group) {
  oclrt_cactus_storage_shrinks(CCTK_GroupIndex(group), 0);
  return driver.disable(gh, group);
}

static int query(const cGH *gh, int group, const char *name) {
  oclrt_cactus_storage_queried(name ? CCTK_GroupIndex(name) : group);
  return driver.query(gh, group, name);
}

static int sync_groups(const cGH *gh, int count, const int *groups, const int *directions) {
  oclrt_cactus_sync_ahead(groups, count);
  const int status = driver.sync(gh, count, groups, directions);
  oclrt_cactus_post_sync();
  return status;
}

static int output(const cGH *gh) {
  oclrt_cactus_output(1);
  for (int method = 0; method < CCTK_NumIOMethods(); ++method)
    oclrt_cactus_output_method(CCTK_IOMethodImplementation(method), -1);
  const int status = driver.output(gh);
  oclrt_cactus_output(0);
  return status;
}

/* A trigger is not told which method it belongs to, so each method needs its own function. */
#define EIGHT_METHODS(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL_METHODS(each) EIGHT_METHODS(each, 00) EIGHT_METHODS(each, 01) EIGHT_METHODS(each, 02) EIGHT_METHODS(each, 03)
enum { MAX_METHODS = 040 };
static int (*method_triggers[MAX_METHODS])(const cGH *, int);

#define DEFINE_TRIGGER(method)                                                                                 \
  static int trigger_##method(const cGH *gh, int index) {                                                      \
    oclrt_cactus_output_method(CCTK_IOMethodImplementation(method), index);                                    \
    return method_triggers[method](gh, index);                                                                 \
  }
ALL_METHODS(DEFINE_TRIGGER)
#define NAME_TRIGGER(method) trigger_##method,
static int (*const triggers[MAX_METHODS])(const cGH *, int) = {ALL_METHODS(NAME_TRIGGER)};

#define WRAP(pointer, saved, wrapper) (saved = pointer, pointer = wrapper)

/* Scheduled routines */

void OpenCLRunTime_Setup(CCTK_ARGUMENTS) {
  const MPI_Comm *world = GetMPICommWorld(cctkGH);
  oclrt_cactus_start(&table, sizeof table, cctkGH, MPI_Comm_c2f(*world));
  WRAP(CCTK_GroupStorageDecrease, driver.decrease, decrease);
  WRAP(CCTK_DisableGroupStorage, driver.disable, disable);
  WRAP(CCTK_QueryGroupStorageB, driver.query, query);
  WRAP(CCTK_SyncGroupsByDirI, driver.sync, sync_groups);
  WRAP(CCTK_OutputGH, driver.output, output);
  if (CCTK_NumIOMethods() > MAX_METHODS)
    CCTK_VERROR("%d output methods are active, and at most %d can be followed", CCTK_NumIOMethods(), MAX_METHODS);
  for (int method = 0; method < CCTK_NumIOMethods(); ++method)
    if ((method_triggers[method] = CCTK_IOMethod(method)->TriggerOutput))
      CCTK_RegisterIOMethodTriggerOutput(method, triggers[method]);
}

void OpenCLRunTime_BeginStep(CCTK_ARGUMENTS) { oclrt_cactus_step(1); }

void OpenCLRunTime_EndStep(CCTK_ARGUMENTS) { oclrt_cactus_step(0); }

void OpenCLRunTime_PreRegrid(CCTK_ARGUMENTS) { oclrt_cactus_regrid_ahead(); }

int OpenCLRunTime_Statistics(void) {
  oclrt_cactus_stop();
  return 0;
}

/* Aliased functions */

CCTK_INT OpenCLRunTime_GetDevice(CCTK_POINTER_TO_CONST gh) { return 0; }

CCTK_INT OpenCLRunTime_Combine(CCTK_POINTER_TO_CONST gh, CCTK_INT index, CCTK_INT level, CCTK_INT timelevel,
                               CCTK_REAL scale, const CCTK_INT *sources, const CCTK_INT *source_timelevels,
                               const CCTK_REAL *factors, CCTK_INT count) {
  oclrt_cactus_combine(index, timelevel, scale, sources, source_timelevels, factors, count);
  return 0;
}

CCTK_INT AcceleratorThorn_PreCallFunction(CCTK_POINTER_TO_CONST gh, CCTK_POINTER_TO_CONST attribute) {
  const cFunctionData *function = attribute;
  CCTK_INT device;
  const int is_tagged = function->tags >= 0 && Util_TableGetInt(function->tags, &device, "Device") > 0;
  const struct glue_routine routine = {
      .identity = function,
      .thorn = function->thorn,
      .name = function->routine,
      .device_tag = is_tagged ? device != 0 : -1,
      .spans_levels = function->meta || function->meta_early || function->meta_late || function->global ||
                      function->global_early || function->global_late,
      .reads = function->ReadsClauses,
      .writes = function->WritesClauses,
      .synced_groups = function->SyncGroups,
      .read_count = function->n_ReadsClauses,
      .write_count = function->n_WritesClauses,
      .synced_count = function->n_SyncGroups,
  };
  oclrt_cactus_enter(&routine);
  return 0;
}

CCTK_INT AcceleratorThorn_PostCallFunction(CCTK_POINTER_TO_CONST gh, CCTK_POINTER_TO_CONST attribute) {
  oclrt_cactus_leave();
  return 0;
}

CCTK_INT AcceleratorThorn_Cycle(CCTK_POINTER_TO_CONST gh) {
  oclrt_cactus_cycled();
  return 0;
}

CCTK_INT AcceleratorThorn_CopyFromPast(CCTK_POINTER_TO_CONST gh, const CCTK_INT *variables, CCTK_INT count) {
  oclrt_cactus_copy_from_past(variables, count);
  return 0;
}

CCTK_INT AcceleratorThorn_PreSync(CCTK_POINTER_TO_CONST gh, const CCTK_INT *groups, CCTK_INT count) {
  oclrt_cactus_pre_sync(groups, count);
  return 0;
}

CCTK_INT AcceleratorThorn_PostSync(CCTK_POINTER_TO_CONST gh, const CCTK_INT *groups, CCTK_INT count) {
  oclrt_cactus_post_sync();
  return 0;
}

CCTK_INT AcceleratorThorn_RequireInvalidData(CCTK_POINTER_TO_CONST gh, const CCTK_INT *variables,
                                             const CCTK_INT *levels, const CCTK_INT *tls, CCTK_INT count,
                                             CCTK_INT on_device) {
  oclrt_cactus_overwritten(variables, levels, tls, count, on_device);
  return 0;
}

CCTK_INT AcceleratorThorn_NotifyDataModified(CCTK_POINTER_TO_CONST gh, const CCTK_INT *variables,
                                             const CCTK_INT *levels, const CCTK_INT *tls, CCTK_INT count,
                                             CCTK_INT on_device) {
  oclrt_cactus_overwritten(variables, levels, tls, count, on_device);
  return 0;
}

/* What passes between glue.c and the library. table.rs mirrors these structures. */
#ifndef OCLRT_CACTUS_GLUE_H
#define OCLRT_CACTUS_GLUE_H

#include <stddef.h>

struct glue_variable {
  const char *name, *group_name; /* valid until the next callback */
  int group, is_grid_function, element_size;
  int reals_per_element; /* 1 for CCTK_REAL, 2 for CCTK_COMPLEX, otherwise 0 */
  int is_transported, is_persistent;
};

struct glue_position {
  int level, component; /* -1 outside level mode and local mode */
  int levels, iteration, regrid_epoch, is_prolongating;
};

struct glue_block {
  int gsh[3], lbnd[3], lsh[3], ash[3], ghosts[3];
  int is_outer[3][2], is_symmetric[3][2], boundary_width[3][2];
  double time, delta_time, origin_space[3], delta_space[3];
  double level_delta_time, level_origin_space[3], level_delta_space[3];
};

struct glue_selection {
  int variable, width;
};

struct glue_routine {
  const void *identity;
  const char *thorn, *name;
  int device_tag; /* -1 where there is none */
  int spans_levels;
  const char *const *reads, *const *writes;
  const int *synced_groups;
  int read_count, write_count, synced_count;
};

/* The value of an array is its length. */
enum glue_kind { GLUE_NONE, GLUE_INTEGER, GLUE_REAL, GLUE_TEXT, GLUE_ARRAY };

struct glue_table {
  void (*say)(int is_warning, const char *message);
  void (*stop)(const char *message);
  const char *(*parameter)(const char *thorn, const char *name);
  enum glue_kind (*constant)(const char *thorn, const char *name, double *value);
  int (*has_function)(const char *name);
  int (*maps)(const void *gh);
  int (*integrator_substeps)(void);
  int (*variable)(int index, struct glue_variable *variable);
  void (*position)(const void *gh, struct glue_position *position);
  void (*block)(const void *gh, struct glue_block *block);
  int (*timelevels)(const void *gh, int group);
  void *(*data)(const void *gh, int variable, int timelevel, size_t *elements);
  int (*selection)(const void *gh, const char *condition, int room, struct glue_selection *selected);
};

void oclrt_cactus_start(const struct glue_table *table, size_t table_size, const void *gh, int communicator);
void oclrt_cactus_stop(void);
void oclrt_cactus_enter(const struct glue_routine *routine);
void oclrt_cactus_leave(void);
void oclrt_cactus_step(int is_beginning);
void oclrt_cactus_cycled(void);
void oclrt_cactus_regrid_ahead(void);
void oclrt_cactus_sync_ahead(const int *groups, int count);
void oclrt_cactus_pre_sync(const int *groups, int count);
void oclrt_cactus_post_sync(void);
void oclrt_cactus_storage_shrinks(int group, int timelevels);
void oclrt_cactus_storage_queried(int group);
void oclrt_cactus_output(int is_beginning);
void oclrt_cactus_output_method(const char *implementation, int variable);
void oclrt_cactus_overwritten(const int *variables, const int *levels, const int *timelevels, int count,
                            int on_device);
void oclrt_cactus_copy_from_past(const int *variables, int count);
void oclrt_cactus_combine(int variable, int timelevel, double scale, const int *sources,
                          const int *timelevels, const double *factors, int count);

#endif

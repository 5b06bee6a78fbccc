// Runs the C and OpenCL fragments of the manual. They ignore statuses, so any failure shows as a
// message left in oclrt_last_error().
#include "../c/require.h"
#include <OpenCLRunTime.h>

static oclrt_runtime *runtime;

static void start(void) {
  const char *parameters = "OpenCLRunTime::memory_model = copy\nWave::damping = 0.5";
  oclrt_create(&(oclrt_options){.parameters = parameters}, &runtime);
}

static void finish(void) {
  oclrt_destroy(runtime);
  REQUIRE(!*oclrt_last_error());
}

static double *values_of(oclrt_array array, int intent) {
  oclrt_view view;
  REQUIRE(!oclrt_get_view(runtime, array, OCLRT_HOST, intent, NULL, &view));
  return view.host;
}

static void plan(void) {
  enum { SIDE = 68 };
  int u, v, exchange;
  start();
#include "exchange-plan.inc"
  const int ghost = SIDE * (2 + SIDE * 2);
  values_of((oclrt_array){.variable = u}, OCLRT_UPDATE)[ghost + 64] = 7;
  oclrt_exchange_run(runtime, exchange);
  REQUIRE(values_of((oclrt_array){.variable = u}, OCLRT_READ)[ghost] == 7);
  finish();
}

enum { NX = 6, NY = 5, ROW = NX + 2, PLANE = ROW * (NY + 2) };

// A new variable on a periodic plane, whose values are their places in the array plus a third.
static oclrt_array add_variable(oclrt_variable variable) {
  oclrt_array array = {0};
  oclrt_add_variable(runtime, &variable, &array.variable);
  for (array.timelevel = variable.timelevels; array.timelevel--;) {
    oclrt_allocate(runtime, array, NULL);
    double *values = values_of(array, OCLRT_WRITE);
    for (int at = 0; at < PLANE * variable.components; at++) values[at] = at + 1.0 / 3;
  }
  return (oclrt_array){.variable = array.variable};
}

static oclrt_array start_on_plane(int components, int timelevels) {
  start();
  oclrt_decompose(runtime, 0, &(oclrt_domain){.size = {NX, NY, 1}, .ghost = {{1, 1}, {1, 1}}, .periodic = {1, 1}});
  return add_variable((oclrt_variable){.name = "u", .components = components, .timelevels = timelevels});
}

static void pack_kernels(void) {
  const char *source =
#include "exchange-pack.cl.inc"
      ;
  const oclrt_array u = start_on_plane(1, 1);
  uint32_t sizes[27];
  for (int direction = 0; direction < 27; direction++) sizes[direction] = sizeof(float);
  oclrt_field field = {.bytes_per_point = sizes};
  int exchange;
  oclrt_kernel_create(runtime, source, "pack", NULL, &field.pack);
  oclrt_kernel_create(runtime, source, "unpack", NULL, &field.unpack);
  oclrt_exchange_create(runtime, NULL, &field, 1, &exchange);
  oclrt_exchange_run(runtime, exchange);
  const double *values = values_of(u, OCLRT_READ);
  for (int j = 1; j <= NY; j++) REQUIRE(values[ROW * j] == (float)(ROW * j + NX + 1.0 / 3));
  finish();
}

static void overlap(void) {
  const char *source =
#include "kernels-step.cl.inc"
      ;
  const oclrt_array array = start_on_plane(1, 1);
  const oclrt_array v = add_variable((oclrt_variable){.name = "v", .components = 1, .timelevels = 1});
  const oclrt_argument arguments[] = {oclrt_reads(array), oclrt_updates(v), oclrt_real(1), oclrt_integer(ROW)};
  int step, exchange, count = 4;
  oclrt_kernel_create(runtime, source, "step", NULL, &step);
  oclrt_exchange_create(runtime, NULL, &(oclrt_field){0}, 1, &exchange);
#include "exchange-overlap.inc"
  const double *values = values_of(v, OCLRT_READ);
  for (int at = 0; at < PLANE; at++) {
    const int is_owned = at % ROW % (NX + 1) && at / ROW % (NY + 1);
    REQUIRE(values[at] == (1 + is_owned) * (at + 1.0 / 3));
  }
  finish();
}

static void slice_of_components(void) {
  const oclrt_array array = start_on_plane(19, 1);
  const int nx = NX, ny = NY, k = 0;
  static double slice[NY][NX][19];
#include "exchange-slice.inc"
  REQUIRE(slice[3][2][18] == 18 * PLANE + 4 * ROW + 3 + 1.0 / 3);
  finish();
}

static void grid_kernel(void) {
  const oclrt_array u = start_on_plane(1, 2);
  const void *cctkGH = runtime;
  const int imin[] = {1, 0, 0}, imax[] = {2, 1, 1};
#include "kernels-call.inc"
  const double *values = values_of(u, OCLRT_READ);
  REQUIRE(values[1] == 0.5 * (1 + 1.0 / 3) && values[2] == 2 + 1.0 / 3);
  finish();
}

int main(void) {
  plan();
  pack_kernels();
  overlap();
  slice_of_components();
  grid_kernel();
}

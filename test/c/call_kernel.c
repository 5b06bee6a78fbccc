/* OpenCLRunTime_CallKernel on the built-in host. The argument is a parameter file's text. */
#include "require.h"
#include <OpenCLRunTime.h>

enum { NX = 7, PADDED = 9, NY = 4, NZ = 3, BLOCKS = 2 };
typedef double Array[NZ][NY][PADDED];

static const int imin[] = {1, 0, 1}, imax[] = {NX - 1, NY, NZ};
static const char *const groups[] = {"Wave::u", NULL};
static const char *const sources[] = {
    "#define X(i) (CCTK_ORIGIN_SPACE(0) + CCTK_DELTA_SPACE(0) * (cctk_lbnd[0] + (i)))",
    "LC_LOOP3(all, i, j, k, imin[0], imin[1], imin[2], imax[0], imax[1], imax[2], 0, 0, 0) {\n"
    "  const ptrdiff_t at = CCTK_GFINDEX3D(cctkGH, i, j, k);\n"
    "  u[at] = speed * u_p[at - reach] + X(i) + cctk_time + cctk_iteration + cctk_bbox[0];\n"
    "} LC_ENDLOOP3(all);",
    NULL};

static oclrt_runtime *with_blocks(const char *parameters, Array u[BLOCKS][2]) {
  oclrt_runtime *runtime;
  int variable;
  REQUIRE(!oclrt_create(&(oclrt_options){.parameters = parameters}, &runtime));
  REQUIRE(!oclrt_add_variable(runtime, &(oclrt_variable){.name = "u", .timelevels = 2}, &variable));
  for (int block = 0; block < BLOCKS; ++block) {
    const oclrt_block shape = {.size = {NX, NY, NZ}, .open = {{block}}, .offset = {5 * block}};
    REQUIRE(!oclrt_add_block(runtime, 0, &shape, NULL));
    for (int level = 0; level < 2; ++level) {
      for (int n = 0; n < NZ * NY * PADDED; ++n)
        u[block][level][n / PADDED / NY][n / PADDED % NY][n % PADDED] = n + 1000 * level + block;
      const oclrt_storage storage = {.host = u[block][level], .allocated = {PADDED}};
      REQUIRE(!oclrt_register(runtime, (oclrt_array){variable, level, block, 0}, &storage));
    }
  }
  REQUIRE(!oclrt_set_coordinates(runtime, 0, &(oclrt_coordinates){{12, NY, NZ}, {-1}, {0.25}}));
  REQUIRE(!oclrt_set_time(runtime, 3, 0.5, 0.125));
  return runtime;
}

static void check_result(oclrt_runtime *runtime, int block, int level, Array result) {
  REQUIRE(!oclrt_access(runtime, (oclrt_array){0, level, block, 0}, OCLRT_HOST, OCLRT_READ, NULL));
  for (int n = 0; n < NZ * NY * PADDED; ++n) {
    const int i = n % PADDED, j = n / PADDED % NY, k = n / PADDED / NY;
    const double source = n - 1 + 1000 * (1 - level) + block, x = -1 + 0.25 * (5 * block + i);
    const int is_inside = i >= imin[0] && i < imax[0] && k >= imin[2];
    REQUIRE(result[k][j][i] == (is_inside ? 1.5 * source + x + 3.5 + !block : n + 1000 * level + block));
  }
}

static int call(void *runtime, const char *const texts[], const char *const names[], struct OpenCLKernel **kernel) {
  return OpenCLRunTime_CallKernel(runtime, "Wave", "step", texts, names, NULL, NULL, NULL, -1, imin, imax, kernel);
}

static int call_listed(void *runtime, int past, const char *alias, int count, struct OpenCLKernel **kernel) {
  return OpenCLRunTime_CallKernel(runtime, "Wave", "step", sources, NULL, (int[]){0, 0}, (int[]){1, past},
                                  (const char *[]){"u", alias}, count, imin, imax, kernel);
}

static void check_refusals(oclrt_runtime *runtime) {
  struct OpenCLKernel *fresh = NULL, *wild = (void *)&fresh;
  REFUSED(call(runtime, sources, groups, &fresh), "none is selected");
  REQUIRE(!oclrt_select_block(runtime, 0, 0));
  REFUSED(call(NULL, sources, groups, &fresh), "null");
  REFUSED(call(runtime, NULL, groups, &fresh), "sources");
  REFUSED(call(runtime, sources + 1, groups, &fresh), "1 sources");
  REFUSED(call(runtime, sources, NULL, &fresh), "groups");
  REFUSED(call(runtime, sources, groups, NULL), "pkernel");
  REFUSED(call(runtime, sources, groups, &wild), "*pkernel");
  REFUSED(call(runtime, sources, (const char *[]){"Wave::v", NULL}, &fresh), "Wave::v");
  REFUSED(call(runtime, (const char *[]){"", "\nu[0] = v;", NULL}, groups, &fresh), "Wave::step:2:");
  REFUSED(call_listed(runtime, 2, "u_p", 2, &fresh), "timelevel 2");
  REFUSED(call_listed(runtime, 0, NULL, 2, &fresh), "alias");
  REFUSED(call_listed(runtime, 0, "u_p", -2, &fresh), "-2");
  REQUIRE(fresh == NULL);
}

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  static Array u[BLOCKS][2];
  /* As in a thorn, the handle is static, and here it outlives a runtime. */
  static struct OpenCLKernel *kernel;
  for (int run = 0; run < 2; ++run) {
    oclrt_runtime *runtime = with_blocks(argv[1], u);
    check_refusals(runtime);
    REQUIRE(!call(runtime, sources, groups, &kernel) && kernel);
    REQUIRE(!oclrt_select_block(runtime, 0, 1));
    REQUIRE(!call_listed(runtime, 0, "u_p", 2, &kernel));
    check_result(runtime, 0, 0, u[0][0]);
    check_result(runtime, 1, 1, u[1][1]);
    REQUIRE(!oclrt_destroy(runtime));
  }
  return 0;
}

#include <cctk.h>
#include <cctk_Arguments.h>
#include <cctk_Parameters.h>

#include <OpenCLRunTime.h>

/* Cactus makes these from the .cl files. */
extern const char *const OpenCL_source_OpenCLWave_initial, *const OpenCL_source_OpenCLWave_rhs;

enum { STENCIL_RADIUS = 2 };

/* Declares imin and imax: the component without `margin` points on each face. */
#define DECLARE_BOX(margin)                                                                                    \
  const int imin[3] = {margin, margin, margin},                                                                \
            imax[3] = {cctk_lsh[0] - margin, cctk_lsh[1] - margin, cctk_lsh[2] - margin}

void OpenCLWave_Register(CCTK_ARGUMENTS) {
  MoLRegisterEvolvedGroup(CCTK_GroupIndex("OpenCLWave::state"), CCTK_GroupIndex("OpenCLWave::rhs"));
}

void OpenCLWave_InitialKernel(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  DECLARE_BOX(0);
  static struct OpenCLKernel *kernel;
  const char *const sources[] = {"", OpenCL_source_OpenCLWave_initial, NULL};
  const char *const groups[] = {"OpenCLWave::state", "grid::coordinates", NULL};
  OpenCLRunTime_CallKernel(cctkGH, CCTK_THORNSTRING, "initial", sources, groups, NULL, NULL, NULL, -1, imin, imax,
                           &kernel);
}

void OpenCLWave_RHSKernel(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  DECLARE_BOX(STENCIL_RADIUS);
  static struct OpenCLKernel *kernel;
  const char *const sources[] = {"", OpenCL_source_OpenCLWave_rhs, NULL};
  const char *const groups[] = {"OpenCLWave::state", "OpenCLWave::rhs", NULL};
  OpenCLRunTime_CallKernel(cctkGH, CCTK_THORNSTRING, "rhs", sources, groups, NULL, NULL, NULL, -1, imin, imax,
                           &kernel);
}

void OpenCLWave_Initial(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  DECLARE_CCTK_PARAMETERS;
  DECLARE_BOX(0);
#pragma omp parallel
  {
#include "initial.cl"
  }
}

void OpenCLWave_RHS(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  DECLARE_BOX(STENCIL_RADIUS);
#pragma omp parallel
  {
#include "rhs.cl"
  }
}

void OpenCLWave_SelectBoundaries(CCTK_ARGUMENTS) {
  DECLARE_CCTK_PARAMETERS;
  if (Boundary_SelectGroupForBC(cctkGH, CCTK_ALL_FACES, STENCIL_RADIUS, -1, "OpenCLWave::state", boundary) < 0)
    CCTK_VERROR("Cannot select the boundary condition \"%s\"", boundary);
}

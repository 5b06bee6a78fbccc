/* Routines that run a kernel, or its host twin. */

#include <cctk.h>
#include <cctk_Arguments.h>
#include <cctk_Parameters.h>

#include <OpenCLRunTime.h>

extern const char *const OpenCL_source_OpenCLWaveTest_energy, *const OpenCL_source_OpenCLWaveTest_trail;

/* Uses the explicit form of the call. */
void OpenCLWaveTest_Energy(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  DECLARE_CCTK_PARAMETERS;
  const int imin[3] = {0, 0, 0}, *const imax = cctk_lsh;
  if (use_device) {
    static struct OpenCLKernel *kernel;
    const char *const sources[] = {"", OpenCL_source_OpenCLWaveTest_energy, NULL};
    const char *const aliases[] = {"energy", "u", "v"};
    const int variables[] = {CCTK_VarIndex("OpenCLWaveTest::energy"), CCTK_VarIndex("OpenCLWave::u"),
                             CCTK_VarIndex("OpenCLWave::v")};
    const int timelevels[] = {0, 0, 0};
    OpenCLRunTime_CallKernel(cctkGH, CCTK_THORNSTRING, "density", sources, NULL, variables, timelevels, aliases, 3,
                             imin, imax, &kernel);
  } else {
#include "energy.cl"
  }
}

void OpenCLWaveTest_Trail(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  DECLARE_CCTK_PARAMETERS;
  const int imin[3] = {2, 2, 2}, imax[3] = {cctk_lsh[0] - 2, cctk_lsh[1] - 2, cctk_lsh[2] - 2};
  if (use_device) {
    static struct OpenCLKernel *kernel;
    const char *const sources[] = {"", OpenCL_source_OpenCLWaveTest_trail, NULL};
    const char *const groups[] = {"OpenCLWaveTest::trail", "OpenCLWave::state", NULL};
    OpenCLRunTime_CallKernel(cctkGH, CCTK_THORNSTRING, "fade", sources, groups, NULL, NULL, NULL, -1, imin, imax,
                             &kernel);
  } else {
#include "trail.cl"
  }
}

void OpenCLWaveTest_TrailAndHalve(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  OpenCLWaveTest_Trail(cctkGH);
  CCTK_LOOP3_ALL(halve, cctkGH, i, j, k) { trail[CCTK_GFINDEX3D(cctkGH, i, j, k)] /= 2; }
  CCTK_ENDLOOP3_ALL(halve);
}

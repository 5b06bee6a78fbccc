/* Routines that use the host's arrays, as the thorns of a production run do. */

#include <cctk.h>
#include <cctk_Arguments.h>
#include <cctk_Parameters.h>
#include <util_Table.h>

void OpenCLWaveTest_Damp(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  CCTK_LOOP3_ALL(damp, cctkGH, i, j, k) {
    const ptrdiff_t at = CCTK_GFINDEX3D(cctkGH, i, j, k);
    v_rhs[at] -= 0.5 * v[at];
  }
  CCTK_ENDLOOP3_ALL(damp);
}

void OpenCLWaveTest_DampBoundary(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  CCTK_LOOP3_INTBND(edge, cctkGH, i, j, k, ni, nj, nk) {
    const ptrdiff_t at = CCTK_GFINDEX3D(cctkGH, i, j, k);
    u_rhs[at] -= 0.5 * u_p[at];
  }
  CCTK_ENDLOOP3_INTBND(edge);
}

/* For one refinement level. */
void OpenCLWaveTest_DampByHand(CCTK_ARGUMENTS) {
  DECLARE_CCTK_PARAMETERS;
  const CCTK_INT variables[] = {CCTK_VarIndex("OpenCLWave::v_rhs"), CCTK_VarIndex("OpenCLWave::v")};
  const CCTK_INT zeros[] = {0, 0};
  CCTK_INT moved;
  if (use_device)
    Device_CopyToHost(cctkGH, variables, zeros, zeros, 2, &moved);
  OpenCLWaveTest_Damp(cctkGH);
  if (use_device)
    Device_CopyToDevice(cctkGH, variables, zeros, zeros, 1, &moved);
}

void OpenCLWaveTest_ClearProbes(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  *summed_norms = *summed_samples = 0;
}

void OpenCLWaveTest_Probe(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  const CCTK_INT variable = CCTK_VarIndex("OpenCLWave::u"), type = CCTK_VARIABLE_REAL;
  const CCTK_REAL point[3] = {0.11, -0.07, 0.23};
  const void *const coordinates[] = {&point[0], &point[1], &point[2]};
  CCTK_REAL norm, sample;
  void *const results[] = {&sample};
  const int options = Util_TableCreateFromString("order=2");
  if (CCTK_Reduce(cctkGH, -1, CCTK_ReductionHandle("norm2"), 1, type, &norm, 1, variable) < 0 ||
      CCTK_InterpGridArrays(cctkGH, 3, CCTK_InterpHandle("uniform cartesian"), options,
                            CCTK_CoordSystemHandle("cart3d"), 1, type, coordinates, 1, &variable, 1, &type,
                            results) < 0)
    CCTK_ERROR("Cannot reduce or interpolate u");
  Util_TableDestroy(options);
  *summed_norms += norm;
  *summed_samples += sample;
}

void OpenCLWaveTest_ClearTrail(CCTK_ARGUMENTS) {
  DECLARE_CCTK_ARGUMENTS;
  CCTK_LOOP3_ALL(clear, cctkGH, i, j, k) { trail[CCTK_GFINDEX3D(cctkGH, i, j, k)] = 1; }
  CCTK_ENDLOOP3_ALL(clear);
}

void OpenCLWaveTest_SyncTrail(CCTK_ARGUMENTS) { CCTK_SyncGroup(cctkGH, "OpenCLWaveTest::trail"); }

void OpenCLWaveTest_MoveBox(CCTK_ARGUMENTS) {
  DECLARE_CCTK_PARAMETERS;
  CCTK_REAL *position_x = CCTK_VarDataPtr(cctkGH, 0, "CarpetRegrid2::position_x[0]");
  *position_x = box_speed * cctkGH->cctk_time;
}

/* Fourth-order differences, which need two ghost zones. */
const ptrdiff_t strides[3] = {1, cctk_ash[0], cctk_ash[0] * cctk_ash[1]};
CCTK_LOOP3(rhs, i, j, k, imin[0], imin[1], imin[2], imax[0], imax[1], imax[2],
           cctk_ash[0], cctk_ash[1], cctk_ash[2]) {
  const ptrdiff_t at = CCTK_GFINDEX3D(cctkGH, i, j, k);
  CCTK_REAL laplacian = 0;
  for (int d = 0; d < 3; ++d) {
    const ptrdiff_t s = strides[d];
    const CCTK_REAL h = CCTK_DELTA_SPACE(d);
    laplacian += (16 * (u[at - s] + u[at + s]) - (u[at - 2 * s] + u[at + 2 * s]) - 30 * u[at]) / (12 * h * h);
  }
  u_rhs[at] = v[at];
  v_rhs[at] = laplacian;
}
CCTK_ENDLOOP3(rhs);

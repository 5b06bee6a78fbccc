/* The outer boundary is never written, so it keeps what the oldest timelevel had. */
CCTK_LOOP3(fade, i, j, k, imin[0], imin[1], imin[2], imax[0], imax[1], imax[2],
           cctk_ash[0], cctk_ash[1], cctk_ash[2]) {
  const ptrdiff_t at = CCTK_GFINDEX3D(cctkGH, i, j, k);
  const CCTK_REAL corners = trail_p[CCTK_GFINDEX3D(cctkGH, i - 2, j + 2, k - 2)] +
                            trail_p[CCTK_GFINDEX3D(cctkGH, i + 2, j - 2, k + 2)];
  trail[at] = CCTK_DELTA_TIME * u[at] + 0.3 * corners + 0.2 * trail_p_p[at];
}
CCTK_ENDLOOP3(fade);

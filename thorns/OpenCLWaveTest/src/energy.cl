CCTK_LOOP3(density, i, j, k, imin[0], imin[1], imin[2], imax[0], imax[1], imax[2],
           cctk_ash[0], cctk_ash[1], cctk_ash[2]) {
  const ptrdiff_t at = CCTK_GFINDEX3D(cctkGH, i, j, k);
  energy[at] = u[at] * u[at] + v[at] * v[at] + cctk_time +
               CCTK_ORIGIN_SPACE(0) + (cctk_lbnd[0] + i) * CCTK_DELTA_SPACE(0);
}
CCTK_ENDLOOP3(density);

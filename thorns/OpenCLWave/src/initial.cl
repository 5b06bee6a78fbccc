/* A polynomial pulse, off centre, so that host and device agree bit for bit. */
CCTK_LOOP3(initial, i, j, k, imin[0], imin[1], imin[2], imax[0], imax[1], imax[2],
           cctk_ash[0], cctk_ash[1], cctk_ash[2]) {
  const ptrdiff_t at = CCTK_GFINDEX3D(cctkGH, i, j, k);
  const CCTK_REAL a = x[at] - 0.3, b = y[at] + 0.2, c = z[at] - 0.1;
  const CCTK_REAL spread = 1 + (a * a + b * b + c * c) / (radius * radius);
  u[at] = 1 / (spread * spread);
  v[at] = a * u[at];
}
CCTK_ENDLOOP3(initial);

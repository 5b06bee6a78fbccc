// The names that a grid kernel can use. The build settings are defined ahead of this text.

#define CCTK_REAL double
#define CCTK_INT int
#define CCTK_LONG long
#define CCTK_ATTRIBUTE_UNUSED __attribute__((unused))
#define CCTK_ATTRIBUTE_NOINLINE
#define CCTK_UNROLL
#define CCTK_BUILTIN_EXPECT(value, expected) (value)
#define CCTK_BUILTIN_UNREACHABLE() ((void)0)
#define DECLARE_CCTK_ARGUMENTS
#define DECLARE_CCTK_PARAMETERS
#define VECTOR_SIZE_J 1
#define VECTOR_SIZE_K 1
#define UNROLL_SIZE_I 1
#define UNROLL_SIZE_J 1
#define UNROLL_SIZE_K 1
#define VECTORISE_ALIGNED_ARRAYS 0
#define CCTK_REAL_VEC_SIZE VECTOR_SIZE_I

// Not macros, so that a thorn's own variables can have these names.
enum { dim = 3 };
__constant double Pi = M_PI;

// Grid

typedef struct {
  double cctk_time, cctk_delta_time, cctk_origin_space[3], cctk_delta_space[3];
  double oclrt_delta_time, oclrt_origin_space[3], oclrt_delta_space[3];
  int cctk_iteration, cctk_gsh[3], cctk_lbnd[3], cctk_lsh[3], cctk_ash[3];
  int cctk_nghostzones[3], cctk_bbox[6], imin[3], imax[3];
} cGH;

#define CCTK_DELTA_TIME (cctkGH->oclrt_delta_time)
#define CCTK_DELTA_SPACE(axis) (cctkGH->oclrt_delta_space[axis])
#define CCTK_ORIGIN_SPACE(axis) (cctkGH->oclrt_origin_space[axis])
#define CCTK_GFINDEX3D(gh, i, j, k) \
  ((i) + (ptrdiff_t)(gh)->cctk_ash[0] * ((j) + (ptrdiff_t)(gh)->cctk_ash[1] * (k)))

#define OCLRT_TRIPLE(type, name) \
  const type name[3] CCTK_ATTRIBUTE_UNUSED = {cctkGH->name[0], cctkGH->name[1], cctkGH->name[2]};
#define OCLRT_SINGLE(type, name) const type name CCTK_ATTRIBUTE_UNUSED = cctkGH->name;
#define OCLRT_GRID_LOCALS                                                              \
  OCLRT_SINGLE(double, cctk_time) OCLRT_SINGLE(double, cctk_delta_time)                \
  OCLRT_TRIPLE(double, cctk_origin_space) OCLRT_TRIPLE(double, cctk_delta_space)       \
  OCLRT_SINGLE(ptrdiff_t, cctk_iteration) OCLRT_TRIPLE(ptrdiff_t, cctk_nghostzones)    \
  OCLRT_TRIPLE(ptrdiff_t, cctk_gsh) OCLRT_TRIPLE(ptrdiff_t, cctk_lbnd)                 \
  OCLRT_TRIPLE(ptrdiff_t, cctk_lsh) OCLRT_TRIPLE(ptrdiff_t, cctk_ash)                  \
  OCLRT_TRIPLE(ptrdiff_t, imin) OCLRT_TRIPLE(ptrdiff_t, imax)                          \
  __constant int *const cctk_bbox CCTK_ATTRIBUTE_UNUSED = cctkGH->cctk_bbox;

// Loops. Each visits all of its own bounds, whatever box the launch was sized for.

// For the usual loop, over imin..imax, the compiler can see that this holds and drop the loop.
#define OCLRT_IS_ONE_PASS(axis, tile, lo, hi) \
  ((tile) == 1 && (hi) - (lo) <= cctkGH->imax[axis] - cctkGH->imin[axis])

// Along y and z, a work-item's points are neighbours.
#define OCLRT_FOR_TILE(n, axis, tile, lo, hi)                                 \
  for (ptrdiff_t n = (lo) + (ptrdiff_t)get_global_id(axis) * (tile); n < (hi); \
       n = OCLRT_IS_ONE_PASS(axis, tile, lo, hi) ? (hi)                       \
           : n + 1 + ((n + 1 - (lo)) % (tile) ? 0 : ((ptrdiff_t)get_global_size(axis) - 1) * (tile)))

// Along x, a work-item takes a whole row, or else neighbouring work-items take neighbouring points.
#if OCLRT_WHOLE_ROWS
#define OCLRT_FOR_ROW(n, lo, hi) \
  for (ptrdiff_t n = (lo) & -VECTOR_SIZE_I; n < (hi); n += VECTOR_SIZE_I)
#else
#define OCLRT_FOR_ROW(n, lo, hi)                                                                \
  for (ptrdiff_t n = ((lo) & -VECTOR_SIZE_I) + (ptrdiff_t)get_global_id(0) * VECTOR_SIZE_I;      \
       n < (hi); n = OCLRT_IS_ONE_PASS(0, TILE_SIZE_I * VECTOR_SIZE_I, lo, hi) ? (hi)           \
                     : n + (ptrdiff_t)get_global_size(0) * VECTOR_SIZE_I)
#endif

#define OCLRT_LOOP(i, j, k, ilo, jlo, klo, ihi, jhi, khi)                                       \
  do {                                                                                          \
    const int oclrt_ilo = (ilo), oclrt_jlo = (jlo), oclrt_klo = (klo);                          \
    const int oclrt_ihi = (ihi), oclrt_jhi = (jhi), oclrt_khi = (khi);                          \
    const ptrdiff_t lc_imin CCTK_ATTRIBUTE_UNUSED = oclrt_ilo;                                  \
    const ptrdiff_t lc_imax CCTK_ATTRIBUTE_UNUSED = oclrt_ihi;                                  \
    if (oclrt_ilo < oclrt_ihi)                                                                  \
      OCLRT_FOR_TILE(k, 2, TILE_SIZE_K, oclrt_klo, oclrt_khi)                                   \
        OCLRT_FOR_TILE(j, 1, TILE_SIZE_J, oclrt_jlo, oclrt_jhi)                                 \
          OCLRT_FOR_ROW(i, oclrt_ilo, oclrt_ihi) {                                              \
            OCLRT_LANES_INSIDE(i)
#define OCLRT_ENDLOOP } } while (0)

#define LC_LOOP3(name, i, j, k, ilo, jlo, klo, ihi, jhi, khi, ni, nj, nk) \
  OCLRT_LOOP(i, j, k, ilo, jlo, klo, ihi, jhi, khi)
#define LC_LOOP3VEC(name, i, j, k, ilo, jlo, klo, ihi, jhi, khi, ni, nj, nk, width) \
  OCLRT_LOOP(i, j, k, ilo, jlo, klo, ihi, jhi, khi)
#define CCTK_LOOP3STR(name, i, j, k, ilo, jlo, klo, ihi, jhi, khi, ni, nj, nk, first, end, width) \
  OCLRT_LOOP(i, j, k, ilo, jlo, klo, ihi, jhi, khi)                                               \
  const int first CCTK_ATTRIBUTE_UNUSED = oclrt_ilo, end CCTK_ATTRIBUTE_UNUSED = oclrt_ihi;
#define CCTK_LOOP3 LC_LOOP3
#define LC_ENDLOOP3(name) OCLRT_ENDLOOP
#define LC_ENDLOOP3VEC(name) OCLRT_ENDLOOP
#define CCTK_ENDLOOP3(name) OCLRT_ENDLOOP
#define CCTK_ENDLOOP3STR(name) OCLRT_ENDLOOP

// Vectors

#if VECTOR_SIZE_I == 1

#define CCTK_REAL_VEC double
#define CCTK_LONG_VEC long
#define convert_real_vec convert_double
#define oclrt_convert_long_vec convert_long
#define vec_index 0.0
#define OCLRT_LANES_INSIDE(i)
#define vec_load(point) (point)
#define vec_store_nta_partial(point, value) ((point) = (value))

#else

#define OCLRT_JOIN(word, width) word##width
#define OCLRT_JOIN_EXPANDED(word, width) OCLRT_JOIN(word, width)
#define OCLRT_WIDE(word) OCLRT_JOIN_EXPANDED(word, VECTOR_SIZE_I)
#define CCTK_REAL_VEC OCLRT_WIDE(double)
#define CCTK_LONG_VEC OCLRT_WIDE(long)
#define convert_real_vec OCLRT_WIDE(convert_double)
#define oclrt_convert_long_vec OCLRT_WIDE(convert_long)

#define OCLRT_EACH2(f, x, n) f(x, n), f(x, n + 1)
#define OCLRT_EACH4(f, x, n) OCLRT_EACH2(f, x, n), OCLRT_EACH2(f, x, n + 2)
#define OCLRT_EACH8(f, x, n) OCLRT_EACH4(f, x, n), OCLRT_EACH4(f, x, n + 4)
#define OCLRT_EACH16(f, x, n) OCLRT_EACH8(f, x, n), OCLRT_EACH8(f, x, n + 8)
#define OCLRT_LANE_NUMBER(unused, n) (double)(n)
#define vec_index ((CCTK_REAL_VEC)(OCLRT_WIDE(OCLRT_EACH)(OCLRT_LANE_NUMBER, 0, 0)))

// A lane outside the loop's bounds touches no memory: it repeats the nearest lane inside.
#define OCLRT_LANE_INSIDE(i, n) clamp((ptrdiff_t)(n), lc_imin - i, lc_imax - 1 - i)
#define OCLRT_LANES_INSIDE(i)                                                      \
  const ptrdiff_t oclrt_lanes[] = {OCLRT_WIDE(OCLRT_EACH)(OCLRT_LANE_INSIDE, i, 0)}; \
  const bool oclrt_is_whole CCTK_ATTRIBUTE_UNUSED = lc_imin <= i && i + VECTOR_SIZE_I <= lc_imax;
#define OCLRT_LANE_AT(start, n) (start)[oclrt_lanes[n]]
// A branch to a whole load would take minutes to compile in a large kernel.
#define vec_load(point) ((CCTK_REAL_VEC)(OCLRT_WIDE(OCLRT_EACH)(OCLRT_LANE_AT, &(point), 0)))
#define vec_store_nta_partial(point, value)                                                  \
  do {                                                                                       \
    const CCTK_REAL_VEC oclrt_value = (value);                                               \
    if (oclrt_is_whole) {                                                                    \
      OCLRT_WIDE(vstore)(oclrt_value, 0, &(point));                                          \
    } else {                                                                                 \
      double oclrt_values[VECTOR_SIZE_I];                                                    \
      OCLRT_WIDE(vstore)(oclrt_value, 0, oclrt_values);                                      \
      for (ptrdiff_t oclrt_n = oclrt_lanes[0]; oclrt_n <= oclrt_lanes[VECTOR_SIZE_I - 1]; ++oclrt_n) \
        (&(point))[oclrt_n] = oclrt_values[oclrt_n];                                         \
    }                                                                                        \
  } while (0)

#endif

#define ToReal(x) ((CCTK_REAL_VEC)(x))
#define vec_loada vec_load
#define vec_loadu vec_load
#define vec_loadu_maybe3(di, dj, dk, point) vec_load(point)
#define vec_store_partial_prepare(i, lo, hi) ((void)0)
// Rows are not padded, so a store past the loop's bounds would land in the next row.
#define vec_store_nta vec_store_nta_partial
#define vec_storea vec_store_nta_partial
#define vec_storeu vec_store_nta_partial
#define KRANC_GFOFFSET3D(u, i, j, k) vec_load((u)[di * (i) + dj * (j) + dk * (k)])

// Arithmetic, rounded as on the host

#define kneg(x) (-(x))
#define kadd(x, y) ((x) + (y))
#define ksub(x, y) ((x) - (y))
#define kmul(x, y) ((x) * (y))
#define kdiv(x, y) ((x) / (y))
#define kmadd(x, y, z) ((x) * (y) + (z))
#define kmsub(x, y, z) ((x) * (y) - (z))
#define knmadd(x, y, z) (-(x) * (y) - (z))
#define knmsub(x, y, z) (-(x) * (y) + (z))

#define kacos(x) acos(ToReal(x))
#define kacosh(x) acosh(ToReal(x))
#define kasin(x) asin(ToReal(x))
#define kasinh(x) asinh(ToReal(x))
#define katan(x) atan(ToReal(x))
#define katan2(y, x) atan2(ToReal(y), ToReal(x))
#define katanh(x) atanh(ToReal(x))
#define kcopysign(x, y) copysign(ToReal(x), ToReal(y))
#define kcos(x) cos(ToReal(x))
#define kcosh(x) cosh(ToReal(x))
#define kexp(x) exp(ToReal(x))
#define kfabs(x) fabs(ToReal(x))
#define kfmax(x, y) fmax(ToReal(x), ToReal(y))
#define kfmin(x, y) fmin(ToReal(x), ToReal(y))
#define kfnabs(x) (-kfabs(x))
#define klog(x) log(ToReal(x))
#define ksin(x) sin(ToReal(x))
#define ksinh(x) sinh(ToReal(x))
#define ksqrt(x) sqrt(ToReal(x))
#define ktan(x) tan(ToReal(x))
#define ktanh(x) tanh(ToReal(x))
#define kisgn(x) oclrt_convert_long_vec(ksgn(x))

#define kifthen(condition, yes, no) ((condition) != 0 ? ToReal(yes) : ToReal(no))
#define IfThen(condition, yes, no) ((condition) ? (yes) : (no))
#define INV(x) (1.0 / ToReal(x))
#define ScalarINV(x) (1.0 / (x))
#define SQR(x) kpow(x, 2)
#define ScalarSQR(x) oclrt_small_power(x, 2)

CCTK_REAL_VEC ksgn(const CCTK_REAL_VEC x) { return kifthen(x == 0.0, 0.0, kcopysign(1.0, x)); }

CCTK_REAL_VEC kpow(const CCTK_REAL_VEC x, const double n) {
  return n == 1 ? x : n == 2 ? x * x : n == -1 ? 1.0 / x : pow(x, ToReal(n));
}

// Stands in for pow(x, n) where n is 2, -1 or -2. Kranc inverts its spacings so in every
// work-item, which would cost more than most stencils, and round otherwise than the host.
double oclrt_small_power(const double x, const int n) {
  const double square = x * x, inverse = 1.0 / (n == -1 ? x : square);
  const double residual = fma(-square, inverse, 1.0) - fma(x, x, -square) * inverse;
  return n == 2 ? square : n == -1 || !isfinite(residual) ? inverse : fma(inverse, residual, inverse);
}

// Kranc's multi-patch code, which must compile but is refused where it would run

int oclrt_zero(void) { return 0; } // A literal would draw warnings about constant conditions.
#define jacobian_identity_map 0
#define CCTK_IsFunctionAliased(name) oclrt_zero()
#define MultiPatch_GetMap(gh) oclrt_zero()
#define strlen(text) oclrt_zero()
#define jacobian_group ""
#define jacobian_derivative_group ""
#define jacobian_determinant_group ""
#define jacobian_inverse_group ""
#define CCTK_WARN(level, message) ((void)0)
#define GroupDataPointers(gh, group, count, pointers) ((void)0)
#define GenericFD_GroupDataPointers GroupDataPointers

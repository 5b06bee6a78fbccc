// Executes any number of box copies in one launch. Each work-group takes one tile of one copy.
// The host defines BUFFERS, GROUP_SIZE, TILE_UNITS and, for a CPU, ROW_BY_ROW.

// As in descriptor.rs. Axis 0 runs along a run, in units. At each of `jumps_at` the run goes on
// elsewhere, so that neighbouring work-items can fill one cache line from several sources.
typedef struct __attribute__((aligned(16))) {
  long from, to;
  int from_strides[4], to_strides[4];
  uint counts[4], multipliers[4];
  int jumps[2][2];
  uint jumps_at[2], units;
  uchar shifts[4];
  uint unit_size, from_buffer, to_buffer, follows_target;
} Descriptor;

#define FIRST_2(X) X(0) X(1)
#define FIRST_4(X) FIRST_2(X) X(2) X(3)
#define FIRST_8(X) FIRST_4(X) X(4) X(5) X(6) X(7)
#define FIRST_16(X) FIRST_8(X) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define JOINED(a, b) a##b
#define FIRST(count) JOINED(FIRST_, count)
#define FOR_EACH_BUFFER(X) FIRST(BUFFERS)(X)

// Finds the byte offsets of a unit at both ends, and returns its indices. The sums may wrap on
// the way, but each offset fits an int.
inline uint4 locate(const Descriptor *d, uint unit, uint size, int *from, int *to) {
  uint index[5];
#pragma unroll
  for (int axis = 0; axis < 4; ++axis) {
    const uint quotient = (mul_hi(unit, d->multipliers[axis]) + unit) >> d->shifts[axis];
    index[axis] = unit - quotient * d->counts[axis];
    unit = quotient;
  }
  index[4] = unit;
  uint2 at = index[0] * size;
#pragma unroll
  for (int jump = 0; jump < 2; ++jump)
    if (index[0] >= d->jumps_at[jump]) at += (uint2)(d->jumps[jump][0], d->jumps[jump][1]);
#pragma unroll
  for (int axis = 0; axis < 4; ++axis)
    at += index[axis + 1] * (uint2)(d->from_strides[axis], d->to_strides[axis]);
  *from = as_int(at.s0), *to = as_int(at.s1);
  return (uint4)(index[0], index[1], index[2], index[3]);
}

#ifdef ROW_BY_ROW
// Each run of a face costs a cache miss that the hardware does not foresee. OpenCL's own `prefetch`
// does nothing on PoCL.
#if defined __clang__ && (defined __x86_64__ || defined __aarch64__)
#define FETCH(address) __builtin_prefetch((void *)(address))
#else
#define FETCH(address) (void)(address)
#endif
#define SHORT_RUNS_AHEAD 64
#define FETCHED_UNITS 32u

// One work-item walks the tile in order. It locates only the first run of each slab, which is all
// of axes 1 and 2, since a pair of faces or a few components make axis 1 very short.
#define COPY_SLAB(T, LENGTH)                                                           \
  for (uint plane = 0; plane < planes; ++plane)                                        \
    for (uint row = 0; row < rows; ++row) {                                            \
      const __global T *restrict source = (const __global T *)(from + from_at +        \
          (long)plane * d.from_strides[1] + (long)row * d.from_strides[0]);            \
      __global T *restrict target = (__global T *)(to + to_at +                        \
          (long)plane * d.to_strides[1] + (long)row * d.to_strides[0]);                \
      for (uint n = 0; n < min((uint)LENGTH, FETCHED_UNITS); n += 64 / sizeof(T)) {    \
        const long ahead = LENGTH <= 3 ? SHORT_RUNS_AHEAD : 1;                         \
        FETCH((size_t)(source + n) + ahead * from_step);                               \
        FETCH((size_t)(target + n) + ahead * to_step);                                 \
      }                                                                                \
      for (uint n = 0; n < LENGTH; ++n) target[n] = source[n];                         \
    }
#define COPY_TILE(T)                                                                   \
  const int long_axis = d.counts[1] <= 4 && d.counts[2] > 1;                           \
  const long from_step = d.from_strides[long_axis], to_step = d.to_strides[long_axis]; \
  for (uint unit = first, end = min(first + TILE_UNITS, d.units); unit < end;) {       \
    int from_at, to_at;                                                                \
    const uint4 at = locate(&d, unit, sizeof(T), &from_at, &to_at);                    \
    const uint length = min(d.counts[0] - at.s0, end - unit), runs = (end - unit) / length; \
    const uint rows = at.s0 ? 1 : min(d.counts[1] - at.s1, runs);                      \
    const uint planes = at.s0 || at.s1 ? 1 : min(d.counts[2] - at.s2, runs / rows);    \
    /* A ghost layer's short runs are over before a general loop has begun. */         \
    switch (length) {                                                                  \
      case 1: COPY_SLAB(T, 1) break;                                                   \
      case 2: COPY_SLAB(T, 2) break;                                                   \
      case 3: COPY_SLAB(T, 3) break;                                                   \
      default: COPY_SLAB(T, length)                                                    \
    }                                                                                  \
    unit += planes * rows * length;                                                    \
  }
#else
// All of a work-item's loads are issued before its first store, so that their latencies overlap.
// Only the loads and stores themselves are conditional, which keeps branches from between them.
#define PER_ITEM (TILE_UNITS / GROUP_SIZE)
#define COPY_TILE(T)                                                                   \
  {                                                                                    \
    T values[PER_ITEM];                                                                \
    int to_at[PER_ITEM];                                                               \
    const uint own = first + get_local_id(0);                                          \
    _Pragma("unroll") for (uint n = 0; n < PER_ITEM; ++n) {                            \
      int from_at;                                                                     \
      locate(&d, own + n * GROUP_SIZE, sizeof(T), &from_at, &to_at[n]);                \
      if (own + n * GROUP_SIZE < d.units) values[n] = *(const __global T *)(from + from_at); \
    }                                                                                  \
    _Pragma("unroll") for (uint n = 0; n < PER_ITEM; ++n)                              \
      if (own + n * GROUP_SIZE < d.units) *(__global T *)(to + to_at[n]) = values[n];  \
  }
#endif

#define PARAMETER(n) , __global uchar *buffer##n
#define CHOOSE(n)                             \
  if (d.from_buffer == n) from = buffer##n;   \
  if (d.to_buffer == n) to = buffer##n;

// Each tile is the index of its descriptor and its first unit.
__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
void copy_boxes(const __global Descriptor *restrict descriptors,
                const __global uint2 *restrict tiles FOR_EACH_BUFFER(PARAMETER)) {
  const uint2 tile = tiles[get_group_id(0)];
  const Descriptor d = descriptors[tile.x];
  const uint first = tile.y;
  __global uchar *from = buffer0, *to = buffer0;
  FOR_EACH_BUFFER(CHOOSE)
  from += d.from;
  to += d.to;
  switch (d.unit_size) {
    case 16: { COPY_TILE(uint4) } break;
    case 8: { COPY_TILE(ulong) } break;
    case 4: { COPY_TILE(uint) } break;
    case 2: { COPY_TILE(ushort) } break;
    default: { COPY_TILE(uchar) }
  }
}

// Executes any number of box copies in one launch. Each work-group takes one tile of one copy.
// The host defines GROUP_SIZE, TILE_UNITS and, for a CPU, ROW_BY_ROW.

// As `Descriptor` in fused.rs. Axis 0 runs along a contiguous run, in units.
typedef struct {
  long from, to;
  int from_strides[4], to_strides[4];
  uint counts[4], multipliers[4], shifts[4];
  uint units, unit_size, from_buffer, to_buffer;
} Descriptor;

#define FOR_EACH_BUFFER(X) \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

// Finds the byte offsets of a unit at both ends, and returns its indices.
inline uint4 locate(const Descriptor *d, uint unit, uint size, long *from, long *to) {
  uint index[5];
#pragma unroll
  for (int axis = 0; axis < 4; ++axis) {
    const uint quotient = (mul_hi(unit, d->multipliers[axis]) + unit) >> d->shifts[axis];
    index[axis] = unit - quotient * d->counts[axis];
    unit = quotient;
  }
  index[4] = unit;
  *from = *to = index[0] * size;
#pragma unroll
  for (int axis = 0; axis < 4; ++axis) {
    *from += (long)(int)index[axis + 1] * d->from_strides[axis];
    *to += (long)(int)index[axis + 1] * d->to_strides[axis];
  }
  return (uint4)(index[0], index[1], index[2], index[3]);
}

#ifdef ROW_BY_ROW
// One work-item walks the tile in order. It locates only the first run of each slab, which is all
// of axes 1 and 2, since a pair of faces or a few components make axis 1 very short.
#define COPY_SLAB(T, LENGTH)                                                           \
  for (uint plane = 0; plane < planes; ++plane)                                        \
    for (uint row = 0; row < rows; ++row) {                                            \
      const __global T *restrict source = (const __global T *)(from + from_at +        \
          (long)plane * d.from_strides[1] + (long)row * d.from_strides[0]);            \
      __global T *restrict target = (__global T *)(to + to_at +                        \
          (long)plane * d.to_strides[1] + (long)row * d.to_strides[0]);                \
      for (uint n = 0; n < LENGTH; ++n) target[n] = source[n];                         \
    }
#define COPY_TILE(T)                                                                   \
  for (uint unit = first, end = min(first + TILE_UNITS, d.units); unit < end;) {       \
    long from_at, to_at;                                                               \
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
#define PER_ITEM (TILE_UNITS / GROUP_SIZE)
#define COPY_TILE(T)                                                                   \
  {                                                                                    \
    T values[PER_ITEM];                                                                \
    long to_at[PER_ITEM];                                                              \
    const uint own = first + get_local_id(0);                                          \
    _Pragma("unroll") for (uint n = 0; n < PER_ITEM; ++n)                              \
      if (own + n * GROUP_SIZE < d.units) {                                            \
        long from_at;                                                                  \
        locate(&d, own + n * GROUP_SIZE, sizeof(T), &from_at, &to_at[n]);              \
        values[n] = *(const __global T *)(from + from_at);                             \
      }                                                                                \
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
    case 16: COPY_TILE(uint4) break;
    case 8: COPY_TILE(ulong) break;
    case 4: COPY_TILE(uint) break;
    case 2: COPY_TILE(ushort) break;
    default: COPY_TILE(uchar)
  }
}

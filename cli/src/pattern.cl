// The device's half of pattern.rs. REAL is float or double.

// Paints the array, or with `wrong` counts the points that differ. The w of `size` counts
// components, that of `origin` is the first one's number, that of `period` the ghost width, and that
// of `salts` says whether components come first.
__kernel void visit(__global uchar *buffer, ulong offset, int4 size, int4 origin, int4 period,
                    uint4 salts, __global uint *wrong) {
  const int in_plane = get_global_id(0), component = get_global_id(2);
  if (in_plane >= size.x * size.y) return;
  const int3 point = (int3)(in_plane % size.x, in_plane / size.x, get_global_id(1));
  const int3 depths = min(point, size.xyz - 1 - point);
  const int depth = min(depths.x, min(depths.y, depths.z));
  const uint salt = depth < period.w ? salts.x : depth < 2 * period.w ? salts.y : salts.z;
  if (salt == 0) return;

  const uint3 cell = convert_uint3((origin.xyz + point) % period.xyz);
  uint hash = (((uint)(origin.w + component) * period.z + cell.z) * period.y + cell.y) * period.x;
  hash = (hash + cell.x + salt * 0x9E3779B9u) * 0x85EBCA6Bu;
  const REAL value = ((hash ^ hash >> 15) * 0xC2B2AE35u) >> 12;

  __global REAL *array = (__global REAL *)(buffer + offset);
  const long plane = size.x * size.y, in_grid = point.z * plane + in_plane;
  const long at = salts.w ? in_grid * size.w + component : component * plane * size.z + in_grid;
  if (!wrong) array[at] = value;
  else if (array[at] != value) atomic_inc(wrong);
}

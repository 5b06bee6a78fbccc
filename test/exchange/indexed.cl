// Each array is a block of a periodic domain of nx by ny by nz cells, with w by h points in a
// plane and its first point at the global index (ox, oy, oz).

#define GRID long w, long h, long ox, long oy, long oz, long nx, long ny, long nz, long round
#define PLACE (get_global_id(0) + w * (get_global_id(1) + h * get_global_id(2)))
#define WRAPPED(axis, offset, size) (((long)get_global_id(axis) + offset + size) % size)
#define VALUE (WRAPPED(0, ox, nx) + nx * (WRAPPED(1, oy, ny) + ny * (WRAPPED(2, oz, nz) + nz * round)))

__kernel void fill(__global long *u, GRID) { u[PLACE] = VALUE; }

__kernel void count_wrong(__global const long *u, GRID, __global int *wrong) {
  if (u[PLACE] != VALUE) atomic_inc(wrong);
}

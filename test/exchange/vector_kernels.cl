// Follows pack.cl. These take the array as a pointer to T, and spoil what they move unless it is
// aligned for that.

__kernel void pack_as(__global const T *array, __global long *message,
                      long sx, long sy, long sz, long sf, int dx, int dy, int dz) {
  long value = ((__global const long *)array)[element(sx, sy, sz, sf, dx, dy, dz)];
  message[place_in_box()] = value ^ (size_t)array % sizeof(T);
}

__kernel void unpack_as(__global T *array, __global const long *message,
                        long sx, long sy, long sz, long sf, int dx, int dy, int dz) {
  long value = message[place_in_box()] ^ (size_t)array % sizeof(T);
  ((__global long *)array)[element(sx, sy, sz, sf, dx, dy, dz)] = value;
}

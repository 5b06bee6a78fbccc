// Sends one of the first two components, chosen by the direction, with its bits inverted.

long element(long sx, long sy, long sz, long sf, int dx, int dy, int dz) {
  int direction = (dx + 1) + 3 * (dy + 1) + 9 * (dz + 1);
  return get_global_id(0) * sx + get_global_id(1) * sy + get_global_id(2) * sz + direction % 2 * sf;
}

size_t place_in_box(void) {
  size_t place = 0;
  for (int axis = 2; axis >= 0; axis--)
    place = place * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
  return place;
}

__kernel void pack(__global const uint *array, __global uint *message,
                   long sx, long sy, long sz, long sf, int dx, int dy, int dz) {
  message[place_in_box()] = ~array[element(sx, sy, sz, sf, dx, dy, dz)];
}

__kernel void unpack(__global uint *array, __global const uint *message,
                     long sx, long sy, long sz, long sf, int dx, int dy, int dz) {
  array[element(sx, sy, sz, sf, dx, dy, dz)] = ~message[place_in_box()];
}

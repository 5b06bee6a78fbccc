// Moves one box of an array, in all components, to or from its place in a message.
// The w of `box` is the number of its points.

inline long place_in_array(uint point, uint4 size, uint4 corner, uint4 box) {
  const uint row = point / box.x, plane = row / box.y, component = plane / box.z;
  const uint x = corner.x + point - row * box.x, y = corner.y + row - plane * box.y;
  const uint z = corner.z + plane - component * box.z;
  return (((long)component * size.z + z) * size.y + y) * size.x + x;
}

__kernel void pack(__global const REAL *array, __global REAL *message, ulong start, uint4 size,
                   uint4 corner, uint4 box) {
  const uint point = get_global_id(0);
  if (point < box.w) message[start + point] = array[place_in_array(point, size, corner, box)];
}

__kernel void unpack(__global REAL *array, __global const REAL *message, ulong start, uint4 size,
                     uint4 corner, uint4 box) {
  const uint point = get_global_id(0);
  if (point < box.w) array[place_in_array(point, size, corner, box)] = message[start + point];
}

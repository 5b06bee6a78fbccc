// D3Q19 with the BGK collision. The host defines VELOCITIES, the resting one first.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__constant int c[19][3] = {VELOCITIES};

double equilibrium(int q, double density, double3 u) {
  int nonzero = abs(c[q][0]) + abs(c[q][1]) + abs(c[q][2]);
  double weight = nonzero == 0 ? 1.0 / 3 : nonzero == 1 ? 1.0 / 18 : 1.0 / 36;
  double cu = c[q][0] * u.x + c[q][1] * u.y + c[q][2] * u.z;
  double uu = u.x * u.x + u.y * u.y + u.z * u.z;
  return weight * density * (1 + 3 * cu + 4.5 * cu * cu - 1.5 * uu);
}

// sy, sz and sq are the strides of y, z and the populations.
long here(long sy, long sz) {
  return get_global_id(0) + sy * get_global_id(1) + sz * get_global_id(2);
}

// A Taylor-Green vortex of wave number k. The array starts at the global point (x0, y0, z0).
__kernel void start_vortex(__global double *f, long sy, long sz, long sq, long x0, long y0,
                           long z0, double k, double speed) {
  double x = k * (x0 + (long)get_global_id(0));
  double y = k * (y0 + (long)get_global_id(1));
  double z = k * (z0 + (long)get_global_id(2));
  double3 u = speed * cos(z) * (double3)(sin(x) * cos(y), -cos(x) * sin(y), 0);
  double pressure = speed * speed / 16 * (cos(2 * x) + cos(2 * y)) * (cos(2 * z) + 2);
  for (int q = 0; q < 19; q++) f[here(sy, sz) + q * sq] = equilibrium(q, 1 + 3 * pressure, u);
}

// Pulls each population from the cell that it comes from, and relaxes it at the rate omega.
__kernel void stream_and_collide(__global double *restrict next,
                                 __global const double *restrict now, long sy, long sz, long sq,
                                 double omega) {
  long at = here(sy, sz);
  double f[19], density = 0;
  double3 momentum = 0;
#pragma unroll
  for (int q = 0; q < 19; q++) {
    f[q] = now[at - (c[q][0] + sy * c[q][1] + sz * c[q][2]) + q * sq];
    density += f[q];
    momentum += f[q] * (double3)(c[q][0], c[q][1], c[q][2]);
  }
#pragma unroll
  for (int q = 0; q < 19; q++)
    next[at + q * sq] = f[q] + omega * (equilibrium(q, density, momentum / density) - f[q]);
}

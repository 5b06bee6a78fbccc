// One leapfrog step of u_tt = laplacian(u). The host defines ORDER as 2, 4 or 6.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

double second_difference(__global const double *u, long s) {
#if ORDER == 2
  return (u[-s] + u[s]) - 2 * u[0];
#elif ORDER == 4
  return 4.0 / 3 * (u[-s] + u[s]) - 1.0 / 12 * (u[-2 * s] + u[2 * s]) -
         5.0 / 2 * u[0];
#else
  return 3.0 / 2 * (u[-s] + u[s]) - 3.0 / 20 * (u[-2 * s] + u[2 * s]) +
         1.0 / 90 * (u[-3 * s] + u[3 * s]) - 49.0 / 18 * u[0];
#endif
}

// sy and sz are the strides of y and z; cx is (dt / dx)^2, likewise cy and cz.
__kernel void leapfrog(__global double *restrict next,
                       __global const double *restrict now,
                       __global const double *restrict past, long sy, long sz,
                       double cx, double cy, double cz) {
  long at = get_global_id(0) + sy * get_global_id(1) + sz * get_global_id(2);
  double change = cx * second_difference(now + at, 1) +
                  cy * second_difference(now + at, sy) +
                  cz * second_difference(now + at, sz);
  next[at] = (2 * now[at] - past[at]) + change;
}

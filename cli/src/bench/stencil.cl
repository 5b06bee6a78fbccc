// Reads as much as a wave step does, but gives a result that is easy to check: the value of
// the next point along the diagonal.
__kernel void advance(__global const double *in, __global double *out, long row, long plane) {
  const long at = get_global_id(0) + get_global_id(1) * row + get_global_id(2) * plane;
  const double around = in[at - 1] + in[at + 1] + in[at - row] + in[at + row] + in[at - plane] +
                        in[at + plane];
  out[at] = in[at + 1 + row + plane] + (around - around);
}

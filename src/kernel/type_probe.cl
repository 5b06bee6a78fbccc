// Appended to a user's source, to learn what the typedef OCLRT_PROBED stands for.
// It compiles only for a scalar type.
__kernel void oclrt_probe(__global uchar *facts) {
  facts[0] = sizeof(OCLRT_PROBED);
  facts[1] = (OCLRT_PROBED)0.5f != 0;
  facts[2] = (OCLRT_PROBED)-1 < 0;
}

// Appended to a user's source, to learn what the type OCLRT_PROBED is.
// With OCLRT_SCALAR it compiles only for a scalar type.
__kernel void oclrt_probe(__global uint *facts) {
  facts[0] = __alignof__(OCLRT_PROBED);
#ifdef OCLRT_SCALAR
  facts[1] = sizeof(OCLRT_PROBED);
  facts[2] = (OCLRT_PROBED)0.5f != 0;
  facts[3] = (OCLRT_PROBED)-1 < 0;
#endif
}

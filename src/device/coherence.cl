__kernel void increment(__global uchar *bytes) {
  bytes[get_global_id(0)] += 1;
}

// Each work-group reduces one piece of a box to one number, in an order that never varies.
// The options give ELEMENT, GROUP (a power of two), and one of MIN, MAX, MAX_ABS and SUM.

// Strides count bytes. `first` and `end` count the box's points, fastest axis first.
typedef struct {
  ulong buffer, result, offset, first, end, counts[3], strides[4];
} Piece;

double combine(const double a, const double b) {
#if defined SUM
  return a + b;
#elif defined MIN
  return isnan(a) || a < b || (a == b && signbit(a)) ? a : b;
#else
  return isnan(a) || a > b || (a == b && signbit(b)) ? a : b;
#endif
}

ulong4 position(ulong point, const Piece *piece) {
  ulong4 at;
  at.x = point % piece->counts[0], point /= piece->counts[0];
  at.y = point % piece->counts[1], point /= piece->counts[1];
  at.z = point % piece->counts[2], at.w = point / piece->counts[2];
  return at;
}

ulong distance_to(const ulong4 at, const Piece *piece) {
  return at.x * piece->strides[0] + at.y * piece->strides[1] + at.z * piece->strides[2] +
         at.w * piece->strides[3];
}

// No piece has this many points, so it never reaches an end that is further away.
int capped(const ulong points) { return points < 1 << 30 ? (int)points : 1 << 30; }

// A work-item issues this many loads before it uses one, so that their latencies overlap.
#define LOADS 4

#define FOUR(f, n) f(n##0) f(n##1) f(n##2) f(n##3)
#define BUFFERS(f) FOUR(f, 0) FOUR(f, 1) FOUR(f, 2) FOUR(f, 3) FOUR(f, 4) FOUR(f, 5) FOUR(f, 6) FOUR(f, 7)
#define PARAMETER(n) , __global const char *buffer##n
#define CHOOSE(n) if (piece.buffer == slot++) start = buffer##n;

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void reduce(__global const Piece *pieces, const ulong first_piece, const double identity,
            __global double *results BUFFERS(PARAMETER)) {
  __local double shared[GROUP];
  const Piece piece = pieces[first_piece + get_group_id(0)];
  const uint item = get_local_id(0);
  __global const char *start = 0;
  uint slot = 0;
  BUFFERS(CHOOSE)
  start += piece.offset;

  // Stepping with carries keeps divisions and multiplications out of the loop, and counting down
  // to each axis's end keeps it in 32 bits, which halves a GPU's work.
  const ulong4 step = position(GROUP, &piece), at = position(piece.first + item, &piece);
  const ulong step_bytes = distance_to(step, &piece);
  ulong offset = distance_to(at, &piece), carry_bytes[3];
  for (int axis = 0; axis < 3; ++axis)
    carry_bytes[axis] = piece.strides[axis + 1] - piece.counts[axis] * piece.strides[axis];
  const int nx = capped(piece.counts[0]), ny = capped(piece.counts[1]), nz = capped(piece.counts[2]);
  int x = capped(piece.counts[0] - at.x), y = capped(piece.counts[1] - at.y), z = capped(piece.counts[2] - at.z);
  double result = identity;
  for (int ahead = (int)(piece.end - piece.first) - (int)item; ahead > 0; ahead -= LOADS * GROUP) {
    double values[LOADS];
#pragma unroll
    for (int n = 0; n < LOADS; ++n) {
      values[n] = identity;
      if (n * GROUP < ahead) values[n] = *(__global const ELEMENT *)(start + offset);
      x -= (int)step.x, y -= (int)step.y, z -= (int)step.z, offset += step_bytes;
      // One branch for all three, which a CPU predicts.
      if (x > 0 && y > 0 && z > 0) continue;
      if (x <= 0) x += nx, y -= 1, offset += carry_bytes[0];
      if (y <= 0) y += ny, z -= 1, offset += carry_bytes[1];
      if (z <= 0) z += nz, offset += carry_bytes[2];
    }
#pragma unroll
    for (int n = 0; n < LOADS; ++n) {
#ifdef MAX_ABS
      values[n] = fabs(values[n]);
#endif
      result = combine(result, values[n]);
    }
  }

  shared[item] = result;
  for (uint left = GROUP / 2; left > 0; left /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < left) shared[item] = combine(shared[item], shared[item + left]);
  }
  if (item == 0) results[piece.result] = shared[0];
}

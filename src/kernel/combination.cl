// combineN: target = start + factor0 * source0 + ..., added from the left. REAL is an option.
// Nothing is restrict, since any source may be the target.

#define AT(buffer, offset, x) ((__global REAL *)(buffer + offset + row))[x]

#define TERMS0(f, x)
#define TERMS1(f, x) f(0, x)
#define TERMS2(f, x) TERMS1(f, x) f(1, x)
#define TERMS3(f, x) TERMS2(f, x) f(2, x)
#define TERMS4(f, x) TERMS3(f, x) f(3, x)
#define TERMS5(f, x) TERMS4(f, x) f(4, x)
#define TERMS6(f, x) TERMS5(f, x) f(5, x)
#define TERMS7(f, x) TERMS6(f, x) f(6, x)
#define TERMS8(f, x) TERMS7(f, x) f(7, x)
#define PARAMETERS(n, x) , __global char *source##n, ulong offset##n, REAL factor##n
#define PLUS(n, x) + factor##n * AT(source##n, offset##n, x)

// A work-item takes four points, a launch's width apart, and has all their loads in flight at once.
#define COMBINE(count)                                                                       \
  __kernel void combine##count(ulong4 size, ulong2 pitch, REAL start, __global char *target, \
                               ulong offset TERMS##count(PARAMETERS, 0)) {                   \
    if (get_global_id(1) >= size.y || get_global_id(2) >= size.z) return;                    \
    const ulong row = get_global_id(1) * pitch.x + get_global_id(2) * pitch.y;               \
    const ulong width = get_global_size(0), x0 = get_global_id(0);                           \
    const ulong x1 = x0 + width, x2 = x1 + width, x3 = x2 + width;                           \
    if (x3 < size.x) {                                                                       \
      const REAL sum0 = start TERMS##count(PLUS, x0), sum1 = start TERMS##count(PLUS, x1);   \
      const REAL sum2 = start TERMS##count(PLUS, x2), sum3 = start TERMS##count(PLUS, x3);   \
      AT(target, offset, x0) = sum0;                                                         \
      AT(target, offset, x1) = sum1;                                                         \
      AT(target, offset, x2) = sum2;                                                         \
      AT(target, offset, x3) = sum3;                                                         \
    } else {                                                                                 \
      if (x0 < size.x) AT(target, offset, x0) = start TERMS##count(PLUS, x0);                \
      if (x1 < size.x) AT(target, offset, x1) = start TERMS##count(PLUS, x1);                \
      if (x2 < size.x) AT(target, offset, x2) = start TERMS##count(PLUS, x2);                \
    }                                                                                        \
  }

COMBINE(0) COMBINE(1) COMBINE(2) COMBINE(3) COMBINE(4) COMBINE(5) COMBINE(6) COMBINE(7) COMBINE(8)

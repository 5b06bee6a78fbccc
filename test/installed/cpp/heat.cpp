// The tutorial's problem along the diagonal of its grid, which takes one dimension.

#include <OpenCLRunTime.h>
#include <oclrt.h>

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <vector>

static void check(int status) {
  if (status != OCLRT_OK) throw std::runtime_error(oclrt_last_error());
}

int main() {
  const int n = 32;
  std::vector<double> mesh;
  for (int i = 0; i < n; i++) mesh.push_back(std::cos(2 * M_PI * i / n));

  oclrt_runtime *runtime;
  check(oclrt_create(nullptr, &runtime));
  const oclrt_domain domain{{n, 1, 1}, {{1, 1}}, {1}, {}, {}, nullptr, 0};
  check(oclrt_decompose(runtime, 0, &domain));
  oclrt_variable variable{};
  variable.name = "u";
  variable.timelevels = 2;
  oclrt_field field{};
  check(oclrt_add_variable(runtime, &variable, &field.variable));
  const oclrt_array now{field.variable, 0, 0, 0}, before{field.variable, 1, 0, 0};
  for (auto array : {now, before}) check(oclrt_allocate(runtime, array, nullptr));
  check(oclrt_distribute(runtime, now, 0, mesh.data(), n * sizeof(double)));

  const char *source = R"(__kernel void diffuse(__global double *next, __global const double *u) {
    long i = get_global_id(0);
    next[i] = u[i] + 0.3 * (u[i - 1] + u[i + 1] - 2 * u[i]);
  })";
  int kernel, exchange;
  check(oclrt_kernel_create(runtime, source, "diffuse", nullptr, &kernel));
  check(oclrt_exchange_create(runtime, nullptr, &field, 1, &exchange));
  const oclrt_box owned{{1, 0, 0, 0}, {n + 1, 1, 1, 0}};
  const oclrt_argument arguments[] = {oclrt_writes(now), oclrt_reads(before)};
  for (int step = 0; step < 100; step++) {
    check(oclrt_exchange_run(runtime, exchange));
    check(oclrt_cycle(runtime, field.variable, 0));
    check(oclrt_kernel_run(runtime, kernel, &owned, nullptr, arguments, 2));
  }

  check(oclrt_gather(runtime, now, 0, mesh.data(), n * sizeof(double)));
  std::printf("amplitude: %.9f\n", mesh[0]);
  check(oclrt_destroy(runtime));
}

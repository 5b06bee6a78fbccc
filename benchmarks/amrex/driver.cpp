// Times AMReX's FillBoundary on the six exchange cases of `oclrt bench`, in the same way: periodic,
// all 26 neighbours, the median of the slowest rank's time, and every point checked. Prints the
// same JSON lines. Arguments are AMReX's own, as in `amrex.use_gpu_aware_mpi=1`.

#include <AMReX.H>
#include <AMReX_MultiFab.H>
#include <AMReX_ParmParse.H>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

using amrex::Box;
using amrex::IntVect;
using amrex::MultiFab;
namespace parallel = amrex::ParallelDescriptor;

// One rank's cube.
struct Case {
  int side, ghost, variables, block_side;

  std::string name() const {
    using std::to_string;
    return to_string(side) + "^3 g" + to_string(ghost) + " v" + to_string(variables) +
           (block_side < side ? " b" + to_string(block_side) : "");
  }
};

const Case cases[] = {{16, 1, 1, 16},    {32, 3, 25, 32},   {64, 3, 25, 64},
                      {128, 1, 19, 128}, {128, 3, 25, 128}, {96, 1, 19, 16}};

IntVect rank_arrangement() {
#ifdef AMREX_USE_MPI
  int counts[3] = {0, 0, 0};
  MPI_Dims_create(parallel::NProcs(), 3, counts);
  return IntVect(counts);
#else
  return IntVect(1);
#endif
}

MultiFab make_field(const Case &shape, const IntVect &ranks) {
  amrex::BoxList blocks;
  amrex::Vector<int> owners;
  for (int rank = 0; rank < parallel::NProcs(); ++rank) {
    const IntVect first = Box(IntVect(0), ranks - 1).atOffset(rank) * shape.side;
    amrex::BoxList share(Box(first, first + (shape.side - 1)));
    share.maxSize(shape.block_side);
    blocks.join(share);
    owners.resize(blocks.size(), rank);
  }
  return MultiFab(amrex::BoxArray(blocks), amrex::DistributionMapping(owners), shape.variables,
                  shape.ghost);
}

// The number of the global cell that a point stands for.
AMREX_GPU_HOST_DEVICE inline amrex::Real cell_number(IntVect point, int variable, IntVect period) {
  amrex::Long number = variable;
  for (int axis = 0; axis < 3; ++axis)
    number = number * period[axis] + (point[axis] + period[axis]) % period[axis];
  return amrex::Real(number);
}

// Adds `sign` times its cell's number to each point, as far out as `ghost`.
void add_cell_numbers(MultiFab &field, int ghost, IntVect period, amrex::Real sign) {
  const auto arrays = field.arrays();
  amrex::ParallelFor(field, IntVect(ghost), field.nComp(),
                     [=] AMREX_GPU_DEVICE(int block, int x, int y, int z, int variable) {
                       arrays[block](x, y, z, variable) +=
                           sign * (1 + cell_number(IntVect(x, y, z), variable, period));
                     });
  amrex::Gpu::streamSynchronize();
}

double timed_exchange(MultiFab &field, const amrex::Periodicity &periodicity) {
  parallel::Barrier();
  const double start = amrex::second();
  field.FillBoundary(periodicity);
  amrex::Gpu::streamSynchronize();
  double seconds = amrex::second() - start;
  parallel::ReduceRealMax(seconds);
  return seconds;
}

double median_seconds(const Case &shape) {
  const IntVect ranks = rank_arrangement(), period = ranks * shape.side;
  const amrex::Periodicity periodicity(period);
  MultiFab field = make_field(shape, ranks);
  field.setVal(0);
  for (int call = 0; call < 5; ++call) timed_exchange(field, periodicity);
  std::vector<double> times;
  for (double spent = 0; times.size() < 5 || (times.size() < 201 && spent < 0.1);) {
    times.push_back(timed_exchange(field, periodicity));
    spent += times.back();
  }

  add_cell_numbers(field, 0, period, 1);
  timed_exchange(field, periodicity);
  add_cell_numbers(field, shape.ghost, period, -1);
  if (field.norminf(0, shape.variables, IntVect(shape.ghost)) != 0)
    amrex::Abort("wrong values after the exchange of " + shape.name());
  std::sort(times.begin(), times.end());
  return times[(times.size() - 1) / 2];
}

std::string device_name() {
#ifdef AMREX_USE_GPU
  return amrex::Gpu::Device::deviceName();
#else
  return "CPU, " + std::to_string(amrex::OpenMP::get_max_threads()) + " threads";
#endif
}

// By default each rank would reserve most of a GPU, print a banner, and in some builds profile.
void set_defaults() {
  amrex::ParmParse settings;
  for (const char *name : {"amrex.the_arena_init_size", "amrex.verbose", "tiny_profiler.enabled"})
    if (!settings.contains(name)) settings.add(name, 0);
}

int main(int argc, char **argv) {
  using namespace amrex; // for its MPI_COMM_WORLD, where it has no MPI
  Initialize(argc, argv, true, MPI_COMM_WORLD, set_defaults);
  for (const Case &shape : cases) {
    const double seconds = median_seconds(shape);
    if (parallel::IOProcessor())
      std::printf("{\"operation\":\"exchange\",\"case\":\"%s\",\"device\":\"%s, AMReX %s\","
                  "\"ranks\":%d,\"seconds\":%.9g,\"baselines\":{}}\n",
                  shape.name().c_str(), device_name().c_str(), amrex::Version().c_str(),
                  parallel::NProcs(), seconds);
    std::fflush(stdout);
  }
  amrex::Finalize();
}

! Runs the fragments of docs/fortran.md in the folder that is its argument, which holds run.par.
program fragments
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  implicit none
  integer, parameter :: nx = 4, ny = 3, nz = 2, g = 2
  real(real64), parameter :: dt = 0.5_real64
  character(*), parameter :: source = &
    '__kernel void relax(__global double *q, double dt) {'// &
    '  for (int f = 0; f < 5; f++)'// &
    '    q[get_global_id(0) + 8 * (get_global_id(1) + 7 * (get_global_id(2) + 6 * f))] += f + dt;'// &
    '}'
  character(4096) :: folder
  integer :: n(3), v, exchange, kernel
  real(real64) :: fastest

  call get_command_argument(1, folder)
  call chdir(folder)
  call MPI_Init()
  call step()
  call point()
  call MPI_Finalize()

contains

  subroutine step()
    include 'fortran-step.inc'
    if (abs(fastest - 2.5) > 0 .or. any(abs(q(1:nx, 1, 1:nz, 1) - 1.5) > 0)) error stop 'wrong values'
    if (any(abs(q(1:nx, 2, 1:nz, 1) - 1) > 0)) error stop 'more than the plane came back'
  end subroutine

  subroutine point()
    use oclrt
    type(oclrt_runtime) :: runtime
    call oclrt_create(runtime)
    call oclrt_decompose(runtime, [nx, ny, nz], ghost=g)
    call oclrt_add_variable(runtime, 'u', v)
    block
      include 'fortran-pointer.inc'
      if (any(lbound(u) /= 1 - g) .or. any(ubound(u) /= [nx, ny, nz] + g)) error stop 'wrong bounds'
    end block
    call oclrt_destroy(runtime)
  end subroutine

end program

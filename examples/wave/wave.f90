! Solves u_tt = laplacian(u) on the periodic unit cube: [mpirun -np N] wave-fortran FILE.par
program wave
  use, intrinsic :: iso_fortran_env, only: dp => real64, int64, output_unit
  use mpi_f08
  use oclrt
  implicit none

  type(oclrt_runtime) :: runtime
  type(oclrt_block) :: block
  integer :: n(3) = 64, order = 4, steps = 100
  character(4096) :: parameter_file, method = 'device', dump_file = ''
  character(:), allocatable :: report
  integer :: rank, blocks, u, leapfrog, exchange, neighbours(2, 3), step
  logical :: on_host
  real(dp) :: dt, started, seconds, error

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (command_argument_count() /= 1) error stop 'give one argument, the parameter file'
  call get_command_argument(1, parameter_file)
  call oclrt_create(runtime, MPI_COMM_WORLD, parameter_file)
  call read_parameters()
  dt = 0.25_dp/maxval(n)
  call set_up_grid()
  call compile_kernel()
  if (on_host) then
    call find_neighbours()
  else
    call oclrt_exchange_create(runtime, [oclrt_field(u, timelevel=1)], exchange, reach=OCLRT_FACES)
  end if

  ! The first step compiles and uploads, so the clock starts after it if there are more.
  started = MPI_Wtime()
  do step = 1, steps
    call oclrt_cycle(runtime, u)
    if (on_host) then
      call step_with_host_exchange()
    else
      call step_with_device_exchange()
    end if
    if (step == 1 .or. step == steps) call oclrt_finish(runtime)
    if (step == 1 .and. steps > 1) started = MPI_Wtime()
    if (rank == 0 .and. 10_int64*step/steps > 10_int64*(step - 1)/steps) then
      print '("step ", i0, " of ", i0)', step, steps
      flush (output_unit)
    end if
  end do
  seconds = (MPI_Wtime() - started)/max(steps - 1, 1)

  error = error_at(steps*dt)
  if (rank == 0) print '("max error:", es13.6, /, "seconds per step:", es10.3)', error, seconds
  if (dump_file /= '') call dump()
  call oclrt_get_report(runtime, report)
  if (rank == 0) print '(/, a)', report
  call oclrt_destroy(runtime)
  call MPI_Finalize()

contains

  subroutine read_parameters()
    integer :: i
    call oclrt_check_parameters(runtime, 'Wave', 'nx ny nz order steps exchange dump')
    call oclrt_get_parameter(runtime, 'Wave::nx', n(1))
    call oclrt_get_parameter(runtime, 'Wave::ny', n(2))
    call oclrt_get_parameter(runtime, 'Wave::nz', n(3))
    call oclrt_get_parameter(runtime, 'Wave::order', order)
    call oclrt_get_parameter(runtime, 'Wave::steps', steps)
    call oclrt_get_parameter(runtime, 'Wave::exchange', method)
    call oclrt_get_parameter(runtime, 'Wave::dump', dump_file)
    do i = 1, len_trim(method)
      if ('A' <= method(i:i) .and. method(i:i) <= 'Z') method(i:i) = achar(iachar(method(i:i)) + 32)
    end do
    on_host = method == 'host'
    if (.not. on_host .and. method /= 'device') error stop 'Wave::exchange must be "host" or "device"'
    if (any(n < 1)) error stop 'Wave::nx, Wave::ny and Wave::nz must be at least 1'
    if (all(order /= [2, 4, 6])) error stop 'Wave::order must be 2, 4 or 6'
    if (steps < 0) error stop 'Wave::steps must not be negative'
  end subroutine

  real(dp) function exact(i, j, k, t)
    integer, intent(in) :: i, j, k
    real(dp), intent(in) :: t
    real(dp), parameter :: pi = acos(-1.0_dp)
    real(dp) :: x(3)
    x = real([i, j, k] + block%offset - 1, dp)/n
    exact = sin((2*pi)*(((x(1) + 2*x(2)) + 3*x(3)) - sqrt(14.0_dp)*t))
  end function

  subroutine set_up_grid()
    real(dp), pointer :: q(:, :, :)
    integer :: timelevel, i, j, k
    call oclrt_decompose(runtime, n, ghost=order/2, periodic=[.true., .true., .true.])
    call oclrt_add_variable(runtime, 'u', u, timelevels=3)
    ! One block, or none if the grid is too small for all ranks.
    call oclrt_get_block_count(runtime, blocks)
    if (blocks == 0) return
    call oclrt_get_block(runtime, block)
    do timelevel = 0, 2
      call oclrt_allocate(runtime, oclrt_array(u, timelevel))
      if (timelevel == 2) exit
      call oclrt_get_pointer(runtime, oclrt_array(u, timelevel), OCLRT_WRITE, q)
      do k = lbound(q, 3), ubound(q, 3)
        do j = lbound(q, 2), ubound(q, 2)
          do i = lbound(q, 1), ubound(q, 1)
            q(i, j, k) = exact(i, j, k, -timelevel*dt)
          end do
        end do
      end do
    end do
  end subroutine

  subroutine compile_kernel()
    character(:), allocatable :: source
    character(16) :: options
    source = ''
    include 'wave.cl.fi' ! appends the text of wave.cl
    write (options, '("-DORDER=", i0)') order
    call oclrt_kernel_create(runtime, source, 'leapfrog', leapfrog, options)
  end subroutine

  subroutine advance(range)
    type(oclrt_box), intent(in) :: range
    integer(int64) :: extent(3)
    real(dp) :: c(3)
    extent = block%upper - block%lower + 1
    c = (dt*n)*(dt*n)
    call oclrt_kernel_run(runtime, leapfrog, range, [ &
      oclrt_writes(oclrt_array(u, 0)), oclrt_reads(oclrt_array(u, 1)), oclrt_reads(oclrt_array(u, 2)), &
      oclrt_integer(extent(1)), oclrt_integer(extent(1)*extent(2)), &
      oclrt_real(c(1)), oclrt_real(c(2)), oclrt_real(c(3))])
  end subroutine

  ! The library's exchange: the inner box is computed while the ghosts travel.
  subroutine step_with_device_exchange()
    type(oclrt_box) :: inner
    type(oclrt_box), allocatable :: rim(:)
    integer :: r
    allocate (rim(0))
    call oclrt_exchange_start(runtime, exchange)
    if (blocks > 0) then
      ! The start has filled the ghosts on an axis that this rank has whole, so that needs no rim.
      call oclrt_get_inner_and_rim(runtime, oclrt_array(u), inner, rim, &
                                   widths=merge(order/2, 0, block%upper - block%lower + 1 - order < n))
      call advance(inner)
    end if
    call oclrt_exchange_wait(runtime, exchange)
    do r = 1, size(rim)
      call advance(rim(r))
    end do
  end subroutine

  ! A code's own exchange, as Carpet does it: only the faces cross to the host and back.
  subroutine step_with_host_exchange()
    real(dp), pointer :: now(:, :, :)
    if (blocks == 0) return
    call OpenCLRunTime_CopyPreSync(runtime, [u], rls=[0], tls=[1])
    ! The box is empty, since PreSync and PostSync declare what the host touches.
    call oclrt_get_pointer(runtime, oclrt_array(u, 1), OCLRT_READ, now, part=oclrt_box())
    call exchange_on_host(now)
    call OpenCLRunTime_CopyPostSync(runtime, [u], rls=[0], tls=[1])
    call advance(block%owned)
  end subroutine

  include 'host_exchange.inc'

  ! The largest error on any rank.
  real(dp) function error_at(t)
    use, intrinsic :: ieee_arithmetic, only: ieee_is_nan, ieee_value, ieee_positive_inf
    real(dp), intent(in) :: t
    real(dp), pointer :: q(:, :, :)
    real(dp) :: mine
    integer :: i, j, k
    mine = 0
    if (blocks > 0) call oclrt_get_pointer(runtime, oclrt_array(u), OCLRT_READ, q, block%owned)
    do k = block%owned%lo(3), block%owned%hi(3)
      do j = block%owned%lo(2), block%owned%hi(2)
        do i = block%owned%lo(1), block%owned%hi(1)
          mine = max(mine, abs(q(i, j, k) - exact(i, j, k, t)))
          if (ieee_is_nan(q(i, j, k))) mine = ieee_value(mine, ieee_positive_inf)
        end do
      end do
    end do
    call MPI_Allreduce(mine, error_at, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
  end function

  subroutine dump()
    real(dp), allocatable, target :: mesh(:, :, :)
    integer :: file
    allocate (mesh(n(1), n(2), merge(n(3), 0, rank == 0)))
    call oclrt_gather(runtime, oclrt_array(u), oclrt_view(mesh))
    if (rank /= 0) return
    open (newunit=file, file=dump_file, access='stream', status='replace', action='write')
    write (file) mesh
    close (file)
  end subroutine

end program

! Shallow water in a channel that is periodic in x and has walls in y, with a CFL step, against a
! serial model. Both do the same operations in the same order, so they agree bit for bit.
include 'checks.fi'

program channel
  use checks
  use mpi_f08
  implicit none
  integer, parameter :: n(2) = [13, 9], steps = 25, velocity(2) = [2, 3]
  character(*), parameter :: source = doubles// &
    '#define AT (get_global_id(0) + sy * get_global_id(1))'//new_line('')// &
    '__kernel void wall(__global double *q, long sy, long sf, long inward) {'// &
    '  for (int f = 0; f < 3; f++) q[AT + f * sf] = (f == 2 ? -1 : 1) * q[AT + f * sf + inward * sy]; }'// &
    '__kernel void advance(__global double *next, __global const double *q, long sy, long sf, double dt) {'// &
    '  __global const double *h = q + AT, *u = h + sf, *v = u + sf;'// &
    '  double change[3] = {(u[1] - u[-1]) + (v[sy] - v[-sy]), h[1] - h[-1], h[sy] - h[-sy]};'// &
    '  for (int f = 0; f < 3; f++, h += sf)'// &
    '    next[AT + f * sf] = 0.25 * ((h[1] + h[-1]) + (h[sy] + h[-sy])) - dt * change[f]; }'
  type grid
    real(dp), allocatable :: q(:, :, :, :)
  end type
  type(grid), allocatable, target :: own(:)
  type(oclrt_block), allocatable :: blocks(:)
  real(dp), target :: mesh(n(1), n(2), 3)
  real(dp) :: model(0:n(1) + 1, 0:n(2) + 1, 3), dt, fastest(2), first_dt = 0
  integer :: rank, q, wall, advance, exchange, step, b, i, j, f

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call oclrt_create(runtime, MPI_COMM_WORLD, parameters=settings())
  mesh = reshape([(((modulo(7*i*f + 3*j*j, 11)/4.0_dp - f, i=1, n(1)), j=1, n(2)), f=1, 3)], shape(mesh))
  model(1:n(1), 1:n(2), :) = mesh
  call set_up()
  do step = 1, steps
    do f = 1, 2
      call oclrt_reduce(runtime, oclrt_array(q, block=OCLRT_ALL_BLOCKS), OCLRT_MAX_ABS, fastest(f), component=velocity(f))
    end do
    dt = 0.25_dp/(1 + maxval(fastest))
    call check(same(dt, 0.25_dp/(1 + maxval(abs(model(1:n(1), 1:n(2), velocity))))), 'the CFL step')
    if (step == 1) first_dt = dt
    call step_on_device()
    call step_model()
  end do
  call check(dt > 1.1_dp*first_dt, 'the step has followed the flow')
  call oclrt_gather(runtime, oclrt_array(q), oclrt_view(mesh))
  if (rank == 0) call check(all(same(mesh, model(1:n(1), 1:n(2), :))), 'the final state')
  call oclrt_destroy(runtime)
  if (rank == 0) print '(a)', 'passed'
  call MPI_Finalize()

contains

  subroutine set_up()
    integer :: count, t
    call oclrt_decompose(runtime, n, 1, periodic=[.true., .false.], max_block_size=[0, 4])
    call oclrt_add_variable(runtime, 'q', q, timelevels=2, components=3)
    call oclrt_get_block_count(runtime, count)
    allocate (blocks(0:count - 1), own(0:count - 1))
    do b = 0, count - 1
      call oclrt_get_block(runtime, blocks(b), b)
      allocate (own(b)%q(0:blocks(b)%upper(1), 0:blocks(b)%upper(2), 3, 0:1), source=huge(dt))
      do t = 0, 1
        call oclrt_register(runtime, oclrt_array(q, t, b), oclrt_view(own(b)%q(:, :, :, t), [0, 0, 1]), stays_allocated=.true.)
      end do
    end do
    call oclrt_distribute(runtime, oclrt_array(q), oclrt_view(mesh))
    call oclrt_kernel_create(runtime, source, 'wall', wall)
    call oclrt_kernel_create(runtime, source, 'advance', advance)
    call oclrt_exchange_create(runtime, [oclrt_field(q, 1)], exchange, OCLRT_FACES)
  end subroutine

  subroutine step_on_device()
    type(oclrt_argument) :: strides(2)
    type(oclrt_box) :: boundary
    integer :: side
    call oclrt_cycle(runtime, q)
    call oclrt_exchange_run(runtime, exchange)
    do b = 0, size(blocks) - 1
      strides = [oclrt_integer(size(own(b)%q, 1)), oclrt_integer(size(own(b)%q(:, :, 1, 0)))]
      do side = 1, 2
        call oclrt_get_boundary(runtime, oclrt_array(q, 1, b), 2, side, boundary)
        call oclrt_kernel_run(runtime, wall, boundary, [oclrt_updates(oclrt_array(q, 1, b)), strides, oclrt_integer(3 - 2*side)])
      end do
      call oclrt_kernel_run(runtime, advance, blocks(b)%owned, &
                            [oclrt_writes(oclrt_array(q, 0, b)), oclrt_reads(oclrt_array(q, 1, b)), strides, oclrt_real(dt)])
    end do
  end subroutine

  subroutine step_model()
    real(dp) :: old(0:n(1) + 1, 0:n(2) + 1, 3), change(3)
    old(1:n(1), 1:n(2), :) = model(1:n(1), 1:n(2), :)
    old([0, n(1) + 1], 1:n(2), :) = model([n(1), 1], 1:n(2), :)
    old(1:n(1), [0, n(2) + 1], :2) = model(1:n(1), [1, n(2)], :2)
    old(1:n(1), [0, n(2) + 1], 3) = -model(1:n(1), [1, n(2)], 3)
    do j = 1, n(2)
      do i = 1, n(1)
        change = [(old(i + 1, j, 2) - old(i - 1, j, 2)) + (old(i, j + 1, 3) - old(i, j - 1, 3)), &
                  old(i + 1, j, 1) - old(i - 1, j, 1), old(i, j + 1, 1) - old(i, j - 1, 1)]
        model(i, j, :) = 0.25_dp*((old(i + 1, j, :) + old(i - 1, j, :)) + (old(i, j + 1, :) + old(i, j - 1, :))) - dt*change
      end do
    end do
  end subroutine

end program

! Communicators, decompositions and exchanges. Every cell holds its global number.
include 'checks.fi'

program exchanges
  use checks
  use mpi_f08
  implicit none
  integer, parameter :: n(2) = [7, 5], untouched = -1
  integer, target :: mesh(n(1), n(2), 2)
  integer :: rank, ranks, v, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  mesh = reshape([(i, i=1, size(mesh))], shape(mesh))

  call oclrt_create(runtime, MPI_COMM_WORLD, parameters=settings())
  call oclrt_add_variable(runtime, 'v', v, OCLRT_I32, components=2)
  call oclrt_decompose(runtime, n, reshape([2, 1, 1, 1], [2, 2]), [.true., .true.], max_block_size=[4, 3])
  call all_ghosts_are_filled()
  call one_rank_is_wrong()
  call oclrt_destroy(runtime)

  call oclrt_create(runtime, MPI_COMM_WORLD%MPI_VAL, parameters=settings())
  call oclrt_add_variable(runtime, 'v', v, OCLRT_I32, components=2)
  call oclrt_decompose(runtime, n, 2, [.true., .true.], blocks=[oclrt_box([1, 1], [3, 5]), oclrt_box([4, 1], [7, 5])], &
                       owners=[ranks - 1, 0])
  call chosen_ghosts_are_filled()
  call pack_kernels_are_used()
  call oclrt_destroy(runtime)
  if (rank == 0) print '(a)', 'passed'
  call MPI_Finalize()

contains

  ! Numbers every block's arrays globally, and fills their owned cells from the last rank's mesh.
  subroutine distribute()
    integer, pointer :: q(:, :, :)
    type(oclrt_block) :: block
    integer :: blocks, b
    call oclrt_get_block_count(runtime, blocks)
    do b = 0, blocks - 1
      call oclrt_get_block(runtime, block, b)
      call check(all(block%owned%lo == 1), 'owned cells start at 1')
      call oclrt_set_bounds(runtime, block%lower + block%offset, b)
      call oclrt_allocate(runtime, oclrt_array(v, block=b))
      call oclrt_get_pointer(runtime, oclrt_array(v, block=b), OCLRT_WRITE, q)
      q = untouched
    end do
    if (rank == ranks - 1) call oclrt_distribute(runtime, oclrt_array(v), oclrt_view(mesh), root=ranks - 1)
    if (rank /= ranks - 1) call oclrt_distribute(runtime, oclrt_array(v), oclrt_view(), root=ranks - 1)
  end subroutine

  ! With `only_lower_x`, no ghosts are expected but one layer of the second component below in x.
  subroutine check_blocks(only_lower_x)
    logical, intent(in) :: only_lower_x
    integer, pointer :: q(:, :, :)
    type(oclrt_block) :: block
    integer :: blocks, b, j, f, lo(2), hi(2), expected
    call oclrt_get_block_count(runtime, blocks)
    do b = 0, blocks - 1
      call oclrt_get_block(runtime, block, b)
      call check(all(block%offset == 0), 'global bounds need no offset')
      call oclrt_get_pointer(runtime, oclrt_array(v, block=b), OCLRT_READ, q)
      do f = 1, 2
        lo = block%owned%lo(:2) - [f - 1, 0]
        hi = block%owned%hi(:2)
        do j = lbound(q, 2), ubound(q, 2)
          do i = lbound(q, 1), ubound(q, 1)
            expected = mesh(modulo(i - 1, n(1)) + 1, modulo(j - 1, n(2)) + 1, f)
            if (only_lower_x .and. any([i, j] < lo .or. [i, j] > hi)) expected = untouched
            call check(q(i, j, f) == expected, 'a cell or a ghost')
          end do
        end do
      end do
    end do
  end subroutine

  subroutine all_ghosts_are_filled()
    integer, target :: gathered(n(1), n(2), 2)
    integer :: exchange
    logical :: done
    call distribute()
    call oclrt_exchange_create(runtime, [oclrt_field(v)], exchange)
    call oclrt_exchange_start(runtime, exchange)
    done = .false.
    do while (.not. done)
      call oclrt_exchange_test(runtime, exchange, done)
    end do
    call oclrt_exchange_wait(runtime, exchange)
    call oclrt_exchange_destroy(runtime, exchange)
    call check_blocks(only_lower_x=.false.)
    call oclrt_gather(runtime, oclrt_array(v), oclrt_view(gathered))
    if (rank == 0) call check(all(gathered == mesh), 'the gathered mesh')
  end subroutine

  subroutine chosen_ghosts_are_filled()
    type(oclrt_field) :: field, none(0)
    integer :: exchange
    call distribute()
    field = oclrt_field(v, component_masks=0)
    field%component_masks(-1, 0, 0) = 2
    call oclrt_exchange_create(runtime, none, exchange, OCLRT_FACES, widths=[1, 1])
    call oclrt_exchange_add(runtime, exchange, field)
    call oclrt_exchange_run(runtime, exchange)
    call check_blocks(only_lower_x=.true.)
  end subroutine

  ! The kernels carry both components of a cell as one number.
  subroutine pack_kernels_are_used()
    character(*), parameter :: lf = new_line(''), source = &
      '#define REST long sx, long sy, long sz, long sf, int dx, int dy, int dz'//lf// &
      '#define AT(d) (get_global_id(d) - get_global_offset(d))'//lf// &
      '#define SLOT m[AT(0) + get_global_size(0) * AT(1)]'//lf// &
      '#define CELL(f) q[sx * get_global_id(0) + sy * get_global_id(1) + f * sf]'//lf// &
      '__kernel void pack(__global const int *q, __global int *m, REST) { SLOT = CELL(0) + 1000 * CELL(1); }'// &
      '__kernel void unpack(__global int *q, __global const int *m, REST) { CELL(0) = SLOT % 1000; CELL(1) = SLOT / 1000; }'
    type(oclrt_field) :: field
    integer :: exchange
    field = oclrt_field(v, bytes_per_point=4)
    call oclrt_kernel_create(runtime, source, 'pack', field%pack)
    call oclrt_kernel_create(runtime, source, 'unpack', field%unpack)
    call oclrt_exchange_create(runtime, [field], exchange)
    call oclrt_exchange_run(runtime, exchange)
    call check_blocks(only_lower_x=.false.)
  end subroutine

  ! Every rank gets the error, and none hangs.
  subroutine one_rank_is_wrong()
    integer, target :: transposed(n(2), n(1), 2)
    integer :: exchange
    real(dp) :: least
    call oclrt_reduce(runtime, oclrt_array(v, block=OCLRT_ALL_BLOCKS), OCLRT_MIN, least, merge(0, 2, rank == 0), stat=stat)
    if (rank == 0) call refused('has no component 0: it has 1 to 2')
    if (rank /= 0) call refused('rank 0')
    call oclrt_reduce(runtime, oclrt_array(v, block=OCLRT_ALL_BLOCKS), OCLRT_MIN, least, component=2)
    call check(nint(least) == mesh(1, 1, 2), 'the least of all ranks')
    call oclrt_gather(runtime, oclrt_array(v), oclrt_view(transposed), stat=stat)
    call refused('needs the bounds (1:7, 1:5, 1:2), but the array has (1:5, 1:7, 1:2)')
    call oclrt_decompose(runtime, n, [(1, i=1, merge(3, 2, rank == ranks - 1))], stat=stat)
    call refused('`ghost` must have size 2, not 3')
    call oclrt_exchange_create(runtime, [oclrt_field(v)], exchange, widths=[(1, i=1, merge(4, 2, rank == 0))], stat=stat)
    call refused('`widths` needs one to three entries')
  end subroutine

end program

! Arrays of each type, rank and order, their bounds, and copies. MPI is never started.
include 'checks.fi'

program arrays
  use checks
  implicit none
  logical, parameter :: all_open(2, 3) = .true.
  integer :: i, bump

  call oclrt_create(runtime, parameters=settings())
  call oclrt_kernel_create(runtime, doubles//'__kernel void bump(__global double *q, long sx, long sy, long sz, long at) {'// &
                           'q[at + sx * get_global_id(0) + sy * get_global_id(1) + sz * get_global_id(2)] += 1000; }', 'bump', bump)
  call oclrt_add_block(runtime, [-1, 0, 1], [7, 5, 3], ghost=[2, 1, 0], open=all_open)
  call oclrt_add_block(runtime, [10, 0], [14, 3], ghost=1, open=all_open(:, :2), offset=[-9, 20], level=1)
  call blocks_keep_their_bounds()
  call padded_components_last()
  call components_first_in_two_dimensions()
  call tensors_and_sections()
  call each_element_type()
  call allocated_arrays_follow_a_cycle()
  call rebinding()
  call copies()
  call callers_buffer()
  call oclrt_destroy(runtime)
  print '(a)', 'passed'

contains

  subroutine run_bump(array, range, strides, at)
    type(oclrt_array), intent(in) :: array
    type(oclrt_box), intent(in) :: range
    integer, intent(in) :: strides(3), at
    call oclrt_kernel_run(runtime, bump, range, [oclrt_updates(array), (oclrt_integer(strides(i)), i=1, 3), oclrt_integer(at)])
  end subroutine

  subroutine blocks_keep_their_bounds()
    type(oclrt_block) :: block
    integer :: table(0:1, -3:-1), number
    call oclrt_get_block(runtime, block, level=1)
    call check(all(block%lower == [10, 0, 1] .and. block%upper == [14, 3, 1]), 'the bounds')
    call check(all(block%owned%lo == [11, 1, 1] .and. block%owned%hi == [13, 2, 1]), 'the owned box')
    call check(all(block%offset == [-9, 20, 0]), 'the offset')
    call check(all(block%ghost == reshape([1, 1, 1, 1, 0, 0], [2, 3])), 'the ghost widths')
    call check(all(block%open(:, :2)) .and. .not. any(block%open(:, 3)), 'the open faces')
    ! Lists that are expressions, or that have odd bounds.
    table = reshape([0, 1, 2, 3, 4, 5], [2, 3])
    call oclrt_add_block(runtime, [1, 1, 1], [20, 20, 20], table + 1, table > 2, level=2)
    call oclrt_add_block(runtime, [1, 1, 1], [20, 20, 20], table(0, :) + 1, table == 0, level=2)
    call oclrt_add_block(runtime, [1, 1, 1], [20, 20, 20], table, all_open, level=2, number=number)
    call oclrt_get_block(runtime, block, 0, level=2)
    call check(all(block%ghost == table + 1 .and. (block%open .eqv. table > 2)), 'widths by side and axis')
    call oclrt_get_block(runtime, block, 1, level=2)
    call check(all(block%ghost == spread([1, 3, 5], 1, 2)), 'widths by axis')
    call oclrt_get_block(runtime, block, number, level=2)
    call check(all(block%ghost == table), 'widths from an array with other bounds')
  end subroutine

  subroutine padded_components_last()
    real(dp), target, save :: q(-1:10, 0:6, 3, 5)
    real(dp) :: expected(-1:10, 0:6, 3, 5)
    real(dp), pointer :: p(:, :, :, :)
    integer(int64) :: before
    integer :: v
    q = reshape([(i, i=1, size(q))], shape(q))
    expected = q
    call oclrt_add_variable(runtime, 'padded', v, components=5)
    call oclrt_register(runtime, oclrt_array(v), oclrt_view(q), stays_allocated=.true.)
    call run_bump(oclrt_array(v), oclrt_box([0, 1, 2], [5, 4, 3]), [1, 12, 84], 3*252)
    before = bytes_moved()
    call oclrt_access(runtime, oclrt_array(v), OCLRT_HOST, OCLRT_READ, oclrt_box([1, 1, 2], [2, 3, 2], components=[4, 4]))
    if (index(settings(), 'copy') > 0) then
      expected(1:2, 1:3, 2, 4) = expected(1:2, 1:3, 2, 4) + 1000
      call check(all(same(q, expected)), 'the box comes back')
      call check(bytes_moved() - before == 6*8, 'nothing else comes back')
      expected(1:2, 1:3, 2, 4) = expected(1:2, 1:3, 2, 4) - 1000
    end if
    call oclrt_get_pointer(runtime, oclrt_array(v), OCLRT_READ, p)
    expected(0:5, 1:4, 2:3, 4) = expected(0:5, 1:4, 2:3, 4) + 1000
    call check(all(same(q, expected)), "the kernel's range is in the array's bounds")
    call check(associated(p, q) .and. all(lbound(p) == lbound(q)), 'a pointer to a padded array')
  end subroutine

  subroutine components_first_in_two_dimensions()
    real(dp), target, save :: f(0:8, 10:14, 0:3) = 0
    type(oclrt_box) :: bounds
    integer :: v
    call oclrt_add_variable(runtime, 'f', v, components=9, first_component=0, order=OCLRT_COMPONENTS_FIRST)
    call oclrt_get_bounds(runtime, oclrt_array(v, level=1), bounds)
    call check(all(bounds%lo == [10, 0, 1] .and. bounds%hi == [14, 3, 1]) .and. all(bounds%components == [0, 8]), 'bounds')
    call oclrt_register(runtime, oclrt_array(v, level=1), oclrt_view(f))
    call run_bump(oclrt_array(v, level=1), oclrt_box([12, 3], [13, 3]), [9, 45, 0], 0)
    call oclrt_access(runtime, oclrt_array(v, level=1), OCLRT_HOST, OCLRT_READ, oclrt_box([10, 0], [14, 3], [0, 0]))
    call check(all(same(f(0, 12:13, 3), 1000.0_dp)) .and. same(sum(f), 2000.0_dp), 'component 0 is the first')
  end subroutine

  subroutine tensors_and_sections()
    real(dp), target, save :: t(-1:7, 0:5, 3, 0:2, 0:1) = 0, levels(10:14, 0:3, 2) = 0
    integer :: v
    call oclrt_add_variable(runtime, 'tensor', v, components=6)
    call oclrt_register(runtime, oclrt_array(v), oclrt_view(t))
    call run_bump(oclrt_array(v), oclrt_box([7, 5, 3], [7, 5, 3]), [1, 9, 54], 4*162)
    call oclrt_access(runtime, oclrt_array(v), OCLRT_HOST, OCLRT_READ, oclrt_box([7, 5, 3], [7, 5, 3], [5, 5]))
    call check(same(t(7, 5, 3, 1, 1), 1000.0_dp), 'rank 5')
    call oclrt_add_variable(runtime, 'section', v)
    call oclrt_register(runtime, oclrt_array(v, level=1), oclrt_view(levels(:, :, 2), lower=[10, 0]))
    call run_bump(oclrt_array(v, level=1), oclrt_box([11, 2], [11, 2]), [1, 5, 0], 0)
    call oclrt_access(runtime, oclrt_array(v, level=1), OCLRT_HOST, OCLRT_READ)
    call check(same(levels(11, 2, 2), 1000.0_dp) .and. same(sum(levels), 1000.0_dp), 'a contiguous section')
  end subroutine

  ! Each array's values go through the device into an allocated array of the same type.
  subroutine each_element_type()
    integer, parameter :: values(10:14, 0:3) = reshape([(i, i=-9, 10)], [5, 4])
    real(real32), target, save :: f32(10:14, 0:3) = values
    integer(int64), target, save :: i64(10:14, 0:3) = values
    integer(int32), target, save :: i32(10:14, 0:3) = values
    integer(int16), target, save :: i16(10:14, 0:3) = int(values, int16)
    integer(int8), target, save :: i8(10:14, 0:3) = int(values, int8)
    complex(dp), target, save :: z(10:14, 0:3) = values
    real(real32), pointer :: pf32(:, :)
    integer(int64), pointer :: pi64(:, :)
    integer(int32), pointer :: pi32(:, :, :)
    integer(int16), pointer :: pi16(:, :, :, :)
    integer(int8), pointer :: pi8(:, :)
    complex(dp), pointer :: pz(:, :)
    type(oclrt_view) :: view
    call oclrt_get_pointer(runtime, copy_of(oclrt_view(f32), OCLRT_F32), OCLRT_READ, pf32)
    call oclrt_get_pointer(runtime, copy_of(oclrt_view(i64), OCLRT_I64), OCLRT_READ, pi64)
    call oclrt_get_pointer(runtime, copy_of(oclrt_view(i32), OCLRT_I32), OCLRT_READ, pi32)
    call oclrt_get_pointer(runtime, copy_of(oclrt_view(i16), OCLRT_I16), OCLRT_READ, pi16)
    call oclrt_get_pointer(runtime, copy_of(oclrt_view(i8), OCLRT_U8), OCLRT_READ, pi8)
    call check(all(nint(pf32) == values .and. pi64 == values .and. pi32(:, :, 1) == values), 'wide types')
    call check(all(pi16(:, :, 1, 1) == values .and. pi8 == values), 'narrow types')
    call check(all(lbound(pi16) == [10, 0, 1, 1]) .and. all(ubound(pi8) == [14, 3]), "the pointers' bounds")
    view = oclrt_view(c_loc(z), OCLRT_HOST, OCLRT_OPAQUE, lbound(z), ubound(z), element_size=16)
    call oclrt_get_view(runtime, copy_of(view, OCLRT_OPAQUE), OCLRT_HOST, OCLRT_READ, view)
    call c_f_pointer(view%host, pz, [5, 4])
    call check(all(same(real(pz), real(values, dp))), 'opaque elements')
  end subroutine

  type(oclrt_array) function copy_of(view, element)
    type(oclrt_view), value :: view
    integer, intent(in) :: element
    type(oclrt_view) :: from, to
    integer :: v
    call oclrt_add_variable(runtime, 'type '//achar(65 + element), v, element, timelevels=2, element_size=view%element_size)
    copy_of = oclrt_array(v, 1, level=1)
    call oclrt_register(runtime, oclrt_array(v, level=1), view)
    call oclrt_allocate(runtime, copy_of)
    call oclrt_get_view(runtime, oclrt_array(v, level=1), OCLRT_DEVICE, OCLRT_READ, from)
    call oclrt_get_view(runtime, copy_of, OCLRT_DEVICE, OCLRT_WRITE, to)
    call oclrt_copy(runtime, from, to)
  end function

  subroutine allocated_arrays_follow_a_cycle()
    real(dp), pointer :: p(:, :, :)
    integer :: v, t
    call oclrt_add_variable(runtime, 'cycled', v, timelevels=3, vertex_centred=[.false., .true.])
    do t = 0, 2
      call oclrt_allocate(runtime, oclrt_array(v, t))
      call oclrt_get_pointer(runtime, oclrt_array(v, t), OCLRT_UPDATE, p)
      call check(all(lbound(p) == [-1, 0, 1] .and. ubound(p) == [7, 6, 3]) .and. all(same(p, 0.0_dp)), 'a new array')
      p = t
    end do
    call oclrt_cycle(runtime, v)
    call oclrt_swap(runtime, oclrt_array(v, 0), oclrt_array(v, 1))
    do t = 0, 2
      call oclrt_get_pointer(runtime, oclrt_array(v, t), OCLRT_READ, p)
      call check(all(nint(p) == modulo(-t, 3)), 'a cycle and a swap')
    end do
  end subroutine

  subroutine rebinding()
    real(dp), allocatable, target :: old(:, :), new(:, :)
    type(oclrt_array) :: array
    array = oclrt_array(0, level=1)
    allocate (old(10:14, 0:3), new(10:14, 0:3), source=1.0_dp)
    call oclrt_add_variable(runtime, 'rebound', array%variable)
    call oclrt_register(runtime, array, oclrt_view(old))
    call run_bump(array, oclrt_box([14, 0], [14, 0]), [1, 5, 0], 0)
    call oclrt_rebind(runtime, array, oclrt_view(new), OCLRT_KEEP_VALUES)
    call oclrt_access(runtime, array, OCLRT_HOST, OCLRT_READ)
    call check(same(new(14, 0), 1001.0_dp) .and. same(sum(new), 1020.0_dp), 'kept values')
    call oclrt_unregister(runtime, array)
  end subroutine

  subroutine copies()
    real(dp), target :: fzyx(0:3, -2:0, 2, 3), zyxf(3, 0:3, -2:0, 2), small(2, 2), back(-1:7, 0:5, 3)
    type(oclrt_view) :: device
    integer :: v
    fzyx = reshape([(i, i=1, size(fzyx))], shape(fzyx))
    call oclrt_copy(runtime, oclrt_view(fzyx), oclrt_view(zyxf, order=OCLRT_COMPONENTS_FIRST))
    call check(all([(same(zyxf(i, :, :, :), fzyx(:, :, :, i)), i=1, 3)]), 'a change of order')
    call oclrt_copy(runtime, oclrt_view(fzyx), oclrt_view(small), oclrt_box([2, -1, 2], [3, 0, 2], [3, 3]), &
                    into=oclrt_box([1, 1], [2, 2]))
    call check(all(same(small, fzyx(2:3, -1:0, 2, 3))), 'a box into another')
    call oclrt_add_variable(runtime, 'copied', v)
    call oclrt_allocate(runtime, oclrt_array(v))
    call oclrt_get_view(runtime, oclrt_array(v), OCLRT_DEVICE, OCLRT_UPDATE, device)
    call check(all(device%strides(:3) == [8, 72, 432] .and. device%lower(:3) == [-1, 0, 1]), "the device's view")
    call oclrt_copy_start(runtime, oclrt_view(small), device)
    call oclrt_finish(runtime)
    device = oclrt_view(device%buffer, OCLRT_DEVICE, OCLRT_F64, lbound(back), ubound(back), device%offset)
    call oclrt_copy(runtime, device, oclrt_view(back))
    call check(all(same(back(1:2, 1:2, 1), small)) .and. same(sum(back), sum(small)), 'the same indices on both sides')
  end subroutine

  ! A second runtime in the same context stands for the caller's OpenCL code.
  subroutine callers_buffer()
    real(dp), target :: back(10:14, 0:3)
    type(oclrt_runtime) :: owner
    type(oclrt_view) :: view
    type(c_ptr) :: context, device, queue
    integer :: v
    call oclrt_get_device(runtime, context=context, device=device, queue=queue)
    call oclrt_create(owner, parameters='OpenCLRunTime::memory_model = copy', context=context, device=device, queue=queue)
    call oclrt_decompose(owner, [20], 0)
    call oclrt_add_variable(owner, 'memory', v)
    call oclrt_allocate(owner, oclrt_array(v))
    call oclrt_get_view(owner, oclrt_array(v), OCLRT_DEVICE, OCLRT_UPDATE, view)
    view = oclrt_view(view%buffer, OCLRT_DEVICE, OCLRT_F64, lbound(back), ubound(back), view%offset)
    call oclrt_add_variable(runtime, 'borrowed', v)
    call oclrt_register(runtime, oclrt_array(v, level=1), view)
    call run_bump(oclrt_array(v, level=1), oclrt_box([11, 3], [11, 3]), [1, 5, 0], 0)
    call oclrt_kernel_run(runtime, bump, oclrt_box([1], [2]), &
                          [oclrt_buffer(view%buffer), (oclrt_integer(1), i=1, 3), oclrt_integer(view%offset/8)])
    call oclrt_copy(runtime, view, oclrt_view(back))
    call check(all(same([back(10:11, 0), back(11, 3)], 1000.0_dp)) .and. same(sum(back), 3000.0_dp), "the caller's buffer")
    call oclrt_unregister(runtime, oclrt_array(v, level=1))
    call oclrt_destroy(owner)
  end subroutine

end program

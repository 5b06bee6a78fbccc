! Each mistake that the module can see gets a status and a message. MPI is never started.
include 'checks.fi'

program refusals
  use checks
  implicit none
  type pair
    real(dp) :: a, b
  end type
  real(dp), target :: q(0:5, 0:4, 2) = 7, wide(0:11, 0:4, 2), thin(0:4, 0:4, 2), from_one(6, 5, 2), flat(60), deep(1, 1, 1, 1, 1)
  real(real32), target :: single(0:5, 0:4, 2)
  type(pair), target :: pairs(0:5, 0:4, 2)
  complex(dp), target :: waves(0:5, 0:4, 2)
  real(dp), pointer :: p(:, :, :) => null(), line(:) => null()
  integer, pointer :: integers(:, :, :)
  type(oclrt_array) :: u = oclrt_array(0)
  type(oclrt_view) :: view
  type(oclrt_box) :: box
  integer :: number, kernel

  call oclrt_finish(runtime, stat)
  call refused('null pointer')
  call oclrt_create(runtime, parameters='OpenCLRunTime::memory_modle = "copy"', stat=stat)
  call refused('memory_model', OCLRT_ERROR_PARAMETER)
  call oclrt_create(runtime, parameters=settings())
  call grids()
  call oclrt_add_variable(runtime, 'u', u%variable, components=2)
  call arrays()
  call oclrt_register(runtime, u, oclrt_view(q))
  call boxes_and_pointers()
  call copies_and_kernels()
  call oclrt_access(runtime, u, OCLRT_HOST, OCLRT_READ)
  call check(all(same(q, 7.0_dp)), 'no refused call has changed the data')
  call oclrt_destroy(runtime)
  print '(a)', 'passed'
  flush (output_unit)
  ! Without `stat`, this stops the program.
  call oclrt_finish(runtime)

contains

  subroutine grids()
    call oclrt_decompose(runtime, [4, 3, 2, 1], 1, stat=stat)
    call refused('`cells` needs one to three entries')
    call oclrt_decompose(runtime, [4, 3], [1, 1, 1], stat=stat)
    call refused('`ghost` must have size 2, not 3')
    call oclrt_decompose(runtime, [4, 3], reshape([1, 1], [1, 2]), stat=stat)
    call refused('`ghost` needs the shape (2, axes)')
    call oclrt_decompose(runtime, [4, 3], reshape([1], [1, 1, 1]), stat=stat)
    call refused('`ghost` must have rank 0, 1 or 2')
    call oclrt_decompose(runtime, [4, 3], 1, periodic=[.true.], stat=stat)
    call refused('`periodic` must have size 2, not 1')
    call oclrt_decompose(runtime, [4, 3], 1, owners=[0], stat=stat)
    call refused('`blocks` and `owners` come together')
    call oclrt_decompose(runtime, [4, 3], 1, blocks=[oclrt_box([1, 1], [4, 3])], owners=[0, 0], stat=stat)
    call refused('`owners` must have size 1, not 2')
    call oclrt_decompose(runtime, [4, 3], 1, blocks=[oclrt_box([1, 1], [4])], owners=[0], stat=stat)
    call refused('malformed box')
    call oclrt_add_block(runtime, [0, 0], [5], 1, reshape([.true., .true.], [2, 1]), stat=stat)
    call refused('`upper` must have size 2, not 1')
    call oclrt_decompose(runtime, [4, 3], 1)
    call oclrt_set_bounds(runtime, [1, 1], block=1, stat=stat)
    call refused('unknown block 1')
    call oclrt_set_coordinates(runtime, [4, 3], [0.0_dp], [1.0_dp, 1.0_dp], stat=stat)
    call refused('`origin` must have size 2')
  end subroutine

  subroutine arrays()
    call register(oclrt_view(wide(::2, :, :), lower=[0, 0, 1]), 'variable "u": the array is a section that is not contiguous')
    call register(oclrt_view(wide(:5, :, :), lower=[0, 0, 1]), 'not contiguous')
    call register(oclrt_view(q(:, :, 2:1:-1), lower=[0, 0, 1]), 'not contiguous')
    call register(oclrt_view(pairs%b, lower=[0, 0, 1]), 'not contiguous')
    call register(oclrt_view(waves%re, lower=[0, 0, 1]), 'not contiguous')
    call register(oclrt_view(p), 'not allocated')
    call register(oclrt_view(single), "its elements are of type F64, but the array's are F32")
    call register(oclrt_view(thin), 'it needs the bounds (0:5, 0:4, 1:2), but the array has (0:4, 0:4, 1:2)')
    call register(oclrt_view(from_one), 'but the array has (1:6, 1:5, 1:2). A section starts at 1')
    call register(oclrt_view(flat), 'need rank 3 or more, but the array has rank 1')
    call register(oclrt_view(q, lower=[0, 0]), 'an array of rank 3 cannot have 2 lower bounds')
    call register(oclrt_view(c_loc(q), OCLRT_HOST, OCLRT_F64, lbound(q), ubound(q), 8_int64), 'only a buffer takes an offset')
    call oclrt_get_pointer(runtime, u, OCLRT_READ, p, stat=stat)
    call refused('has no array')
  end subroutine

  subroutine register(view, message)
    type(oclrt_view), intent(in) :: view
    character(*), intent(in) :: message
    call oclrt_register(runtime, u, view, stat=stat)
    call refused(message)
  end subroutine

  subroutine boxes_and_pointers()
    call oclrt_access(runtime, u, OCLRT_DEVICE, OCLRT_WRITE, oclrt_box([-1, 0], [5, 4]), stat)
    call refused("the box (-1:5, 0:4, 1:1, 1:2) does not lie within the array's bounds (0:5, 0:4, 1:1, 1:2)")
    call oclrt_access(runtime, u, OCLRT_DEVICE, OCLRT_WRITE, oclrt_box([0, 0], [5, 4], [0, 0]), stat)
    call refused('the box (0:5, 0:4, 1:1, 0:0) does not lie within')
    call oclrt_access(runtime, u, OCLRT_DEVICE, OCLRT_WRITE, oclrt_box([0, 0], [5]), stat)
    call refused('as many lower as upper bounds')
    ! As in a DO loop, this is no mistake but nothing.
    call oclrt_access(runtime, u, OCLRT_DEVICE, OCLRT_WRITE, oclrt_box([0, 9], [5, 2]))
    call oclrt_get_boundary(runtime, u, 0, 1, box, stat)
    call refused('an axis is 1, 2 or 3')
    call oclrt_get_pointer(runtime, u, OCLRT_READ, integers, stat=stat)
    call refused("the array's are I32")
    call oclrt_get_pointer(runtime, u, OCLRT_READ, line, stat=stat)
    call refused('need rank 3 or more')
    call check(.not. associated(line), 'a refused pointer is left alone')
    call oclrt_gather(runtime, u, oclrt_view(q), stat=stat)
    call refused('as a mesh, it needs the bounds (1:4, 1:3, 1:2)')
    call OpenCLRunTime_CopyToDevice(runtime, [0, 0], [0, 0], [0], stat=stat)
    call refused('`tls` must have size 2, not 1')
    call oclrt_decompose(runtime, [4], 1, max_block_size=[2], level=1)
    call oclrt_set_bounds(runtime, [2], block=1, level=1)
    call oclrt_access(runtime, oclrt_array(0, 0, OCLRT_ALL_BLOCKS, 1), OCLRT_HOST, OCLRT_READ, oclrt_box([2], [2]), stat)
    call refused('one box cannot serve all blocks')
  end subroutine

  subroutine copies_and_kernels()
    call oclrt_copy(runtime, oclrt_view(single), oclrt_view(q), stat=stat)
    call refused('cannot convert')
    call oclrt_copy(runtime, oclrt_view(wide), oclrt_view(q), stat=stat)
    call refused('does not lie within')
    call oclrt_copy(runtime, oclrt_view(thin), oclrt_view(q), into=oclrt_box([0], [1]), stat=stat)
    call refused('differ in shape')
    call oclrt_copy(runtime, oclrt_view(deep), oclrt_view(q), stat=stat)
    call refused('up to rank 4')
    call oclrt_copy(runtime, oclrt_view(thin), oclrt_view(q(:4, :, :)), stat=stat)
    call refused('not contiguous')
    call oclrt_get_view(runtime, u, OCLRT_HOST, OCLRT_READ, view)
    call oclrt_rebind(runtime, u, view, OCLRT_NEW_VALUES, stat=stat)
    call refused('serves only for copies')
    call oclrt_kernel_create(runtime, '__kernel void k() { nonsense; }', 'k', number, stat=stat)
    call refused('nonsense', OCLRT_ERROR_COMPILE)
    call oclrt_kernel_create(runtime, doubles//'__kernel void k(__global double *q) { q[0] = 0; }', 'k', kernel)
    call oclrt_kernel_run(runtime, kernel, oclrt_box([0, 0], [6, 4]), [oclrt_updates(u)], stat=stat)
    call refused('the box (0:6, 0:4, 1:1, 1:2) does not lie within')
    call oclrt_kernel_run(runtime, kernel, oclrt_box([0], [1]), [oclrt_updates(u)], group=[-1], stat=stat)
    call refused('at least 1')
    call oclrt_kernel_destroy(runtime, kernel)
    call oclrt_kernel_run(runtime, kernel, oclrt_box([0], [1]), [oclrt_updates(u)], stat=stat)
    call refused('was destroyed')
  end subroutine

end program

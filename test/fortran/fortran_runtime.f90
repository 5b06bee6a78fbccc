! Parameters, messages, the device, kernel arguments and the OpenCLRunTime_* procedures. MPI is never started.
include 'checks.fi'

module messages
  implicit none
  character(:), allocatable :: heard
contains
  subroutine listen(level, message)
    integer, intent(in) :: level
    character(*), intent(in) :: message
    heard = heard//achar(48 + level)//':'//message
  end subroutine
end module

program runtimes
  use checks
  use messages
  implicit none
  real(dp), target :: now(0:5, 0:4), past(0:5, 0:4)
  character(:), allocatable :: text
  logical :: is_copy
  integer :: u, i

  heard = ''
  call oclrt_set_log_callback(listen)
  call oclrt_create(runtime, parameters=settings()//new_line('')// &
                    'My::n = 12 My::big = 5000000000 My::x = 0.25 My::on = yes My::word = "two words"')
  call oclrt_set_log_callback()
  call oclrt_get_device(runtime, name=text)
  call check(len(text) > 0 .and. index(heard, text) > 0 .and. index(heard, '2:') > 0, 'the callback hears of the device')
  is_copy = index(settings(), 'copy') > 0
  call parameters()
  call shared_context()

  call oclrt_add_block(runtime, [0, 0], [5, 4], 1, reshape([.true., .false., .false., .false.], [2, 2]))
  call oclrt_add_variable(runtime, 'u', u, timelevels=2)
  now = reshape([(i, i=1, size(now))], shape(now))
  past = -now
  call oclrt_register(runtime, oclrt_array(u, 0), oclrt_view(now))
  call oclrt_register(runtime, oclrt_array(u, 1), oclrt_view(past))
  call kernel_arguments()
  call entry_points()
  call grid_kernels()
  call arithmetic()
  call oclrt_get_report(runtime, text)
  call check(index(text, 'Test::listed') > 0, 'the report names the kernels')
  call oclrt_destroy(runtime)
  print '(a)', 'passed'

contains

  subroutine parameters()
    integer :: n = 0, unset = 3
    integer(int64) :: big = 0
    real(dp) :: x = 0
    logical :: on = .false.
    character(9) :: word = 'default', kept = 'default'
    call oclrt_get_parameter(runtime, 'My::n   ', n)
    call oclrt_get_parameter(runtime, 'My::unset', unset)
    call oclrt_get_parameter(runtime, 'My::big', big)
    call oclrt_get_parameter(runtime, 'My::x', x)
    call oclrt_get_parameter(runtime, 'My::on', on)
    call oclrt_get_parameter(runtime, 'My::word', word)
    call oclrt_get_parameter(runtime, 'My::unset', kept)
    call oclrt_get_parameter(runtime, 'My::big', n, stat)
    call refused('My::big is 5000000000, which does not fit')
    call oclrt_get_parameter(runtime, 'My::word', kept(:8), stat)
    call refused('My::word: the text needs 10 bytes')
    call check(n == 12 .and. unset == 3 .and. big == 5000000000_int64 .and. same(x, 0.25_dp) .and. on, 'numbers')
    call check(word == 'two words' .and. kept == 'default', 'strings')
    call oclrt_check_parameters(runtime, 'My', 'n big x on', stat)
    call refused('word', OCLRT_ERROR_PARAMETER)
  end subroutine

  subroutine shared_context()
    type(oclrt_runtime) :: second
    type(c_ptr) :: context, device, queue, its_queue, event
    call oclrt_get_device(runtime, context=context, device=device, queue=queue)
    call oclrt_create(second, context=context, device=device, queue=queue)
    call oclrt_get_device(second, queue=its_queue)
    call check(c_associated(queue, its_queue), "the caller's queue")
    call oclrt_record_event(runtime, event)
    call oclrt_wait_for_event(second, event)
    call oclrt_destroy(second)
  end subroutine

  subroutine kernel_arguments()
    real(dp) :: expected(0:5, 0:4)
    type(oclrt_box) :: range
    integer :: kernel
    range = oclrt_box([1, 2], [4, 3])
    call oclrt_kernel_create(runtime, doubles//'__kernel void k(__global const double *p, __global double *q, '// &
                             'int a, long b, float c, double d) { long at = get_global_id(0) + 6 * get_global_id(1);'// &
                             'q[at] = p[at] + a + (b >> 32) + c + d + EXTRA * get_local_size(0); }', 'k', kernel, '-DEXTRA=50')
    expected = now
    expected(1:4, 2:3) = past(1:4, 2:3) + 103.75_dp
    call oclrt_kernel_run(runtime, kernel, range, [oclrt_reads(oclrt_array(u, 1), range), oclrt_writes(oclrt_array(u)), &
      oclrt_integer(1), oclrt_integer(2_int64**33), oclrt_real(0.5), oclrt_real(0.25_dp)], group=[2])
    if (is_copy) call check(bytes_moved() == 8*8, 'only the part that is read is uploaded')
    call oclrt_access(runtime, oclrt_array(u), OCLRT_HOST, OCLRT_READ)
    call check(all(same(now, expected)), 'each kind of argument')
  end subroutine

  subroutine entry_points()
    real(dp) :: expected(0:5, 0:4)
    integer(int64) :: before
    logical :: moved
    expected = now
    call OpenCLRunTime_CreateVariables(runtime, [u, u], [0, 0], [0, 1])
    call OpenCLRunTime_CopyToDevice(runtime, [u, u], [0, 0], [0, 1], moved)
    call check(moved .neqv. is_copy, '`moved`')
    call OpenCLRunTime_CopyCycle(runtime, [u], [0], [1])
    before = bytes_moved()
    call OpenCLRunTime_CopyPreSync(runtime, [u], [0], [1])
    if (is_copy) call check(bytes_moved() - before == 5*8, 'one column is sent')
    call check(all(same(past(1, :), expected(1, :))), 'the column next to the open face')
    past(0, :) = 0.5_dp
    expected(0, :) = 0.5_dp
    call OpenCLRunTime_CopyPostSync(runtime, [u], [0], [1])
    call OpenCLRunTime_CopyFromPast(runtime, [u], [0], [0])
    call OpenCLRunTime_CopyToHost(runtime, [u, u], [0, 0], [0, 1])
    call check(all(same(now, expected) .and. same(past, expected)), 'the ghosts arrive')
  end subroutine

  subroutine grid_kernels()
    type(c_ptr) :: listed = c_null_ptr, grouped = c_null_ptr
    character(*), parameter :: at = '[CCTK_GFINDEX3D(cctkGH, i, j, k)]', first = 'LC_LOOP3VEC(l, i, j, k, '// &
      'imin[0], imin[1], imin[2], imax[0], imax[1], imax[2], cctk_ash[0], cctk_ash[1], cctk_ash[2], 1) {', &
      last = '} LC_ENDLOOP3VEC(l);'
    real(dp) :: expected(0:5, 0:4)
    expected = now
    expected(1:2, 3) = past(1:2, 3) + 7 + 0.5_dp
    expected(5, 4) = 2*past(5, 4)
    call oclrt_select_block(runtime, 0)
    call oclrt_set_coordinates(runtime, [4, 3], [0.0_dp, 0.0_dp], [1.0_dp, 0.5_dp])
    call oclrt_set_time(runtime, 1, 7.0_dp, 0.1_dp)
    call OpenCLRunTime_CallKernel(runtime, 'Test', 'listed', '', first//'a'//at//'= older'//at// &
                                  '+ cctk_time + CCTK_DELTA_SPACE(1);'//last, oclrt_box([1, 3], [2, 3]), listed, &
                                  vars=[u, u], tls=[0, 1], aliases=['a    ', 'older'])
    call OpenCLRunTime_CallKernel(runtime, 'Test', 'grouped', '#define TWO 2', first//'u'//at//'= TWO * u_p'//at//';'//last, &
                                  oclrt_box([5, 4], [5, 4]), grouped, groups=['u'])
    call oclrt_access(runtime, oclrt_array(u), OCLRT_HOST, OCLRT_READ)
    call check(all(same(now, expected)), 'kernels written for Cactus')
    call OpenCLRunTime_CallKernel(runtime, 'Test', 'listed', '', '', oclrt_box([1], [1]), listed, vars=[u], stat=stat)
    call refused('give either `groups`, or')
  end subroutine

  subroutine arithmetic()
    real(dp) :: expected(0:5, 0:4), total
    expected = 2*now + 0.5_dp*past
    call oclrt_combine(runtime, oclrt_array(u), 2.0_dp, [oclrt_array(u, 1)], [0.5_dp])
    call oclrt_reduce(runtime, oclrt_array(u), OCLRT_SUM, total)
    call oclrt_access(runtime, oclrt_array(u), OCLRT_HOST, OCLRT_READ)
    call check(all(same(now, expected)) .and. same(total, sum(expected(1:4, 1:3))), 'a combination and its sum')
    call oclrt_combine(runtime, oclrt_array(u), 2.0_dp, [oclrt_array(u, 1)], [0.5_dp, 1.0_dp], stat)
    call refused('`factors` must have size 1, not 2')
  end subroutine

end program

! Ordinary OpenCL kernels, reductions and linear combinations on registered arrays.

type(oclrt_argument) function oclrt_reads(array, part)
  type(oclrt_array), intent(in) :: array
  type(oclrt_box), intent(in), optional :: part
  oclrt_reads = limited(c_reads(array), part)
end function

type(oclrt_argument) function oclrt_writes(array, part)
  type(oclrt_array), intent(in) :: array
  type(oclrt_box), intent(in), optional :: part
  oclrt_writes = limited(c_writes(array), part)
end function

type(oclrt_argument) function oclrt_updates(array, part)
  type(oclrt_array), intent(in) :: array
  type(oclrt_box), intent(in), optional :: part
  oclrt_updates = limited(c_updates(array), part)
end function

pure type(oclrt_argument) function limited(raw, part)
  type(raw_argument), intent(in) :: raw
  type(oclrt_box), intent(in), optional :: part
  limited%raw = raw
  limited%has_part = present(part)
  if (present(part)) limited%part = part
end function

type(oclrt_argument) function argument_i32(number)
  integer(c_int32_t), intent(in) :: number
  argument_i32%raw = c_integer(int(number, c_int64_t))
end function

type(oclrt_argument) function argument_i64(number)
  integer(c_int64_t), intent(in) :: number
  argument_i64%raw = c_integer(number)
end function

type(oclrt_argument) function argument_f32(number)
  real(c_float), intent(in) :: number
  argument_f32%raw = c_real(real(number, c_double))
end function

type(oclrt_argument) function argument_f64(number)
  real(c_double), intent(in) :: number
  argument_f64%raw = c_real(number)
end function

type(oclrt_argument) function oclrt_buffer(buffer)
  type(c_ptr), intent(in) :: buffer
  oclrt_buffer%raw = c_buffer(buffer)
end function

subroutine oclrt_kernel_create(runtime, source, name, kernel, options, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(*), intent(in) :: source, name
  integer, intent(out) :: kernel
  character(*), intent(in), optional :: options
  integer, intent(out), optional :: stat
  character(:, c_char), allocatable :: flags
  flags = to_c('')
  if (present(options)) flags = to_c(options)
  call conclude(c_kernel_create(runtime%handle, to_c(source), to_c(name), flags, kernel), stat)
end subroutine

! `range` is in the bounds of the first array that the kernel overwrites, or else of its first
! array, or else counts from 1. In the kernel, that array's first point has the global id 0.
subroutine oclrt_kernel_run(runtime, kernel, range, arguments, group, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: kernel
  type(oclrt_box), intent(in) :: range
  type(oclrt_argument), intent(in) :: arguments(:)
  integer, intent(in), optional :: group(:)
  integer, intent(out), optional :: stat
  type(raw_argument) :: raw(size(arguments))
  type(raw_box), target :: parts(size(arguments)), box
  integer(c_size_t), allocatable :: group_shape(:)
  integer(c_int64_t) :: sides(3)
  type(oclrt_box) :: bounds
  integer :: status, a
  status = OCLRT_OK
  raw = arguments%raw
  bounds = box_between([1, 1, 1], [huge(1), huge(1), huge(1)], [1, 1])
  a = findloc(raw%kind, OCLRT_WRITE, 1)
  if (a == 0) a = findloc(raw%kind == OCLRT_READ .or. raw%kind == OCLRT_UPDATE, .true., 1)
  if (a > 0) status = c_fortran_get_bounds(runtime%handle, raw(a)%array, bounds)
  if (status == OCLRT_OK) status = c_fortran_part(bounds, range, box)
  do a = 1, size(arguments)
    if (.not. arguments(a)%has_part) cycle
    if (status == OCLRT_OK) status = c_fortran_get_bounds(runtime%handle, raw(a)%array, bounds)
    if (status == OCLRT_OK) status = c_fortran_part(bounds, arguments(a)%part, parts(a))
    raw(a)%part = c_loc(parts(a))
  end do
  if (present(group)) then
    sides = 1
    call per_axis('group', group, size(group), sides, status)
    call require(all(sides > 0), "a work-group's sides must be at least 1", status)
    allocate (group_shape(3), source=int(sides, c_size_t))
  end if
  if (status == OCLRT_OK) status = c_kernel_run(runtime%handle, kernel, box, group_shape, raw, size(raw))
  call conclude(status, stat)
end subroutine

subroutine oclrt_kernel_destroy(runtime, kernel, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: kernel
  integer, intent(out), optional :: stat
  call conclude(c_kernel_destroy(runtime%handle, kernel), stat)
end subroutine

! Over all components, and collectively over all ranks, unless the caller says otherwise.
subroutine oclrt_reduce(runtime, array, operation, result, component, global, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  integer, intent(in) :: operation
  real(c_double), intent(out) :: result
  integer, intent(in), optional :: component
  logical, intent(in), optional :: global
  integer, intent(out), optional :: stat
  integer :: status, counted, flag
  flag = 1
  if (present(global)) flag = merge(1, 0, global)
  counted = OCLRT_ALL_COMPONENTS
  status = OCLRT_OK
  if (present(component)) status = c_fortran_component(runtime%handle, array%variable, component, counted)
  if (status == OCLRT_OK) then
    status = c_reduce(runtime%handle, array, counted, operation, flag, result)
  else
    ! Fails with the other ranks, which are waiting, and then brings back the better message.
    status = c_reduce(runtime%handle, array, huge(counted), operation, flag, result)
    status = c_fortran_component(runtime%handle, array%variable, component, counted)
  end if
  call conclude(status, stat)
end subroutine

subroutine oclrt_combine(runtime, target, scale, sources, factors, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: target, sources(:)
  real(c_double), intent(in) :: scale, factors(:)
  integer, intent(out), optional :: stat
  integer :: status
  status = OCLRT_OK
  call require_size('factors', size(factors), size(sources), status)
  if (status == OCLRT_OK) status = c_combine(runtime%handle, target, scale, sources, factors, size(sources))
  call conclude(status, stat)
end subroutine

! The OpenCLRunTime_* functions. Entry n is variable vars(n) on level rls(n) at timelevel tls(n).

subroutine OpenCLRunTime_CreateVariables(runtime, vars, rls, tls, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: vars(:), rls(:), tls(:)
  integer, intent(out), optional :: stat
  call conclude(listing(c_CreateVariables, runtime, vars, rls, tls), stat)
end subroutine

subroutine OpenCLRunTime_CopyCycle(runtime, vars, rls, tls, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: vars(:), rls(:), tls(:)
  integer, intent(out), optional :: stat
  call conclude(listing(c_CopyCycle, runtime, vars, rls, tls), stat)
end subroutine

subroutine OpenCLRunTime_CopyFromPast(runtime, vars, rls, tls, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: vars(:), rls(:), tls(:)
  integer, intent(out), optional :: stat
  call conclude(listing(c_CopyFromPast, runtime, vars, rls, tls), stat)
end subroutine

subroutine OpenCLRunTime_CopyToDevice(runtime, vars, rls, tls, moved, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: vars(:), rls(:), tls(:)
  logical, intent(out), optional :: moved
  integer, intent(out), optional :: stat
  call conclude(moving(c_CopyToDevice, runtime, vars, rls, tls, moved), stat)
end subroutine

subroutine OpenCLRunTime_CopyToHost(runtime, vars, rls, tls, moved, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: vars(:), rls(:), tls(:)
  logical, intent(out), optional :: moved
  integer, intent(out), optional :: stat
  call conclude(moving(c_CopyToHost, runtime, vars, rls, tls, moved), stat)
end subroutine

subroutine OpenCLRunTime_CopyPreSync(runtime, vars, rls, tls, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: vars(:), rls(:), tls(:)
  integer, intent(out), optional :: stat
  call conclude(listing(c_CopyPreSync, runtime, vars, rls, tls), stat)
end subroutine

subroutine OpenCLRunTime_CopyPostSync(runtime, vars, rls, tls, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: vars(:), rls(:), tls(:)
  integer, intent(out), optional :: stat
  call conclude(listing(c_CopyPostSync, runtime, vars, rls, tls), stat)
end subroutine

! Runs `body` over `range` of the selected block. `kernel` is C_NULL_PTR at first, and is kept
! between calls. The arguments are `groups`, or else vars(n) at tls(n) under the name aliases(n).
subroutine OpenCLRunTime_CallKernel(runtime, thorn, name, file_scope, body, range, kernel, groups, vars, tls, aliases, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(*), intent(in) :: thorn, name, file_scope, body
  type(oclrt_box), intent(in) :: range
  type(c_ptr), intent(inout) :: kernel
  character(*), intent(in), optional :: groups(:), aliases(:)
  integer, intent(in), optional :: vars(:), tls(:)
  integer, intent(out), optional :: stat
  character(:, c_char), allocatable, target :: first, second
  character(kind=c_char), allocatable, target :: letters(:, :)
  type(c_ptr), allocatable :: group_list(:), alias_list(:)
  type(oclrt_box) :: bounds
  type(raw_box) :: box
  integer :: status, count
  status = c_fortran_selected_bounds(runtime%handle, bounds)
  if (status == OCLRT_OK) status = c_fortran_part(bounds, range, box)
  call require(all(present(groups) .neqv. [present(vars), present(tls), present(aliases)]), &
               'give either `groups`, or `vars`, `tls` and `aliases`', status)
  count = -1
  if (status == OCLRT_OK .and. present(groups)) then
    call list_to_c(groups, letters, group_list)
  else if (status == OCLRT_OK) then
    count = size(vars)
    call require_size('tls', size(tls), count, status)
    call require_size('aliases', size(aliases), count, status)
    call list_to_c(aliases, letters, alias_list)
  end if
  first = to_c(file_scope)
  second = to_c(body)
  if (status == OCLRT_OK) status = c_CallKernel(runtime%handle, to_c(thorn), to_c(name), &
    [c_loc(first), c_loc(second), c_null_ptr], group_list, vars, tls, alias_list, count, &
    int(box%lo(:3), c_int), int(box%hi(:3), c_int), kernel)
  call conclude(status, stat)
end subroutine

integer function listing(entry_point, runtime, vars, rls, tls) result(status)
  procedure(list_function) :: entry_point
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: vars(:), rls(:), tls(:)
  status = lengths_checked(vars, rls, tls)
  if (status == OCLRT_OK) status = entry_point(runtime%handle, vars, rls, tls, size(vars))
end function

integer function moving(entry_point, runtime, vars, rls, tls, moved) result(status)
  procedure(move_function) :: entry_point
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: vars(:), rls(:), tls(:)
  logical, intent(out), optional :: moved
  integer(c_int) :: flag
  flag = 0
  status = lengths_checked(vars, rls, tls)
  if (status == OCLRT_OK) status = entry_point(runtime%handle, vars, rls, tls, size(vars), flag)
  if (present(moved)) moved = flag /= 0
end function

integer function lengths_checked(vars, rls, tls) result(status)
  integer, intent(in) :: vars(:), rls(:), tls(:)
  status = OCLRT_OK
  call require_size('rls', size(rls), size(vars), status)
  call require_size('tls', size(tls), size(vars), status)
end function

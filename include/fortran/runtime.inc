! Creating a runtime, and asking it about its device, parameters and transfers.

! Without `comm`, the runtime works on this process alone and never calls MPI.
subroutine create(runtime, comm, parameter_file, parameters, context, device, queue, stat)
  type(oclrt_runtime), intent(out) :: runtime
  integer, intent(in), optional :: comm
  character(*), intent(in), optional :: parameter_file, parameters
  type(c_ptr), intent(in), optional :: context, device, queue
  integer, intent(out), optional :: stat
  character(:, c_char), allocatable, target :: path, settings
  integer(c_int), target :: handle
  type(raw_options) :: options
  if (present(comm)) then
    handle = comm
    options%communicator = c_loc(handle)
  end if
  if (present(parameter_file)) then
    path = to_c(parameter_file)
    options%parameter_file = c_loc(path)
  end if
  if (present(parameters)) then
    settings = to_c(parameters)
    options%parameters = c_loc(settings)
  end if
  if (present(context)) options%context = context
  if (present(device)) options%device = device
  if (present(queue)) options%queue = queue
  call conclude(c_create(options, runtime%handle), stat)
end subroutine

subroutine create_f08(runtime, comm, parameter_file, parameters, context, device, queue, stat)
  type(oclrt_runtime), intent(out) :: runtime
  type(MPI_Comm), intent(in) :: comm
  character(*), intent(in), optional :: parameter_file, parameters
  type(c_ptr), intent(in), optional :: context, device, queue
  integer, intent(out), optional :: stat
  call create(runtime, comm%MPI_VAL, parameter_file, parameters, context, device, queue, stat)
end subroutine

subroutine oclrt_destroy(runtime, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(out), optional :: stat
  call conclude(c_destroy(runtime%handle), stat)
end subroutine

subroutine oclrt_finish(runtime, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(out), optional :: stat
  call conclude(c_finish(runtime%handle), stat)
end subroutine

function oclrt_last_error() result(message)
  character(:), allocatable :: message
  call from_c(c_last_error(), message)
end function

! Without a callback, messages go to standard error again.
subroutine oclrt_set_log_callback(callback)
  procedure(oclrt_log_callback), optional :: callback
  call c_set_log_callback(c_null_funptr, c_null_ptr)
  if (.not. present(callback)) return
  log_callback => callback
  call c_set_log_callback(c_funloc(forward_message), c_null_ptr)
end subroutine

subroutine forward_message(level, message, context) bind(C, name='')
  integer(c_int), value :: level
  type(c_ptr), value :: message, context
  character(:), allocatable :: text
  ! C's signature has a context, which the module leaves NULL.
  if (c_associated(context)) return
  call from_c(message, text)
  call log_callback(level, text)
end subroutine

subroutine oclrt_get_device(runtime, name, context, device, queue, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(:), allocatable, intent(out), optional :: name
  type(c_ptr), intent(out), optional :: context, device, queue
  integer, intent(out), optional :: stat
  type(raw_device), target :: raw
  type(c_ptr) :: text
  call conclude(c_get_device(runtime%handle, raw), stat)
  text = c_loc(raw%name)
  if (present(name)) call from_c(text, name)
  if (present(context)) context = raw%context
  if (present(device)) device = raw%device
  if (present(queue)) queue = raw%queue
end subroutine

subroutine oclrt_wait_for_event(runtime, event, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(c_ptr), intent(in) :: event
  integer, intent(out), optional :: stat
  call conclude(c_wait_for_event(runtime%handle, event), stat)
end subroutine

subroutine oclrt_record_event(runtime, event, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(c_ptr), intent(out) :: event
  integer, intent(out), optional :: stat
  call conclude(c_record_event(runtime%handle, event), stat)
end subroutine

subroutine oclrt_get_traffic(runtime, traffic, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_traffic), intent(out) :: traffic
  integer, intent(out), optional :: stat
  call conclude(c_get_traffic(runtime%handle, traffic), stat)
end subroutine

subroutine oclrt_get_report(runtime, report, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(:), allocatable, intent(out) :: report
  integer, intent(out), optional :: stat
  type(c_ptr) :: text
  integer :: status
  status = c_get_report(runtime%handle, text)
  if (status == OCLRT_OK) call from_c(text, report)
  call conclude(status, stat)
end subroutine

! If a parameter is not set, `value` keeps the default that the caller has put there.
subroutine get_i64(runtime, name, value, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(*), intent(in) :: name
  integer(c_int64_t), intent(inout) :: value
  integer, intent(out), optional :: stat
  call conclude(c_get_parameter_integer(runtime%handle, to_c(name), value), stat)
end subroutine

subroutine get_i32(runtime, name, value, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(*), intent(in) :: name
  integer(c_int32_t), intent(inout) :: value
  integer, intent(out), optional :: stat
  integer(c_int64_t) :: wide
  character(20) :: digits
  integer :: status
  wide = value
  status = c_get_parameter_integer(runtime%handle, to_c(name), wide)
  write (digits, '(i0)') wide
  call require(wide == value .or. (-huge(value) <= wide .and. wide <= huge(value)), &
               trim(name)//' is '//trim(digits)//', which does not fit a 32-bit integer', status)
  if (status == OCLRT_OK) value = int(wide, c_int32_t)
  call conclude(status, stat)
end subroutine

subroutine get_f64(runtime, name, value, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(*), intent(in) :: name
  real(c_double), intent(inout) :: value
  integer, intent(out), optional :: stat
  call conclude(c_get_parameter_real(runtime%handle, to_c(name), value), stat)
end subroutine

subroutine get_logical(runtime, name, value, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(*), intent(in) :: name
  logical, intent(inout) :: value
  integer, intent(out), optional :: stat
  integer(c_int) :: flag
  flag = merge(1, 0, value)
  call conclude(c_get_parameter_boolean(runtime%handle, to_c(name), flag), stat)
  value = flag /= 0
end subroutine

subroutine get_string(runtime, name, value, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(*), intent(in) :: name
  character(*), intent(inout) :: value
  integer, intent(out), optional :: stat
  character(len(value) + 1, c_char) :: text
  text = to_c(value)
  call conclude(c_get_parameter_string(runtime%handle, to_c(name), text, len(text, c_size_t)), stat)
  value = text(:index(text, c_null_char) - 1)
end subroutine

subroutine oclrt_check_parameters(runtime, thorn, names, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(*), intent(in) :: thorn, names
  integer, intent(out), optional :: stat
  call conclude(c_check_parameters(runtime%handle, to_c(thorn), to_c(names)), stat)
end subroutine

! The functions of oclrt.h: c_NAME is oclrt_NAME or OpenCLRunTime_NAME.

abstract interface
  integer(c_int) function copy_function(runtime, from, part, to, corner) bind(C)
    import
    type(c_ptr), value :: runtime
    type(raw_view), intent(in) :: from, to
    type(raw_box), intent(in) :: part
    integer(c_int64_t), intent(in) :: corner(*)
  end function
  integer(c_int) function list_function(runtime, vars, rls, tls, nvars) bind(C)
    import
    type(c_ptr), value :: runtime
    integer(c_int), intent(in) :: vars(*), rls(*), tls(*)
    integer(c_int), value :: nvars
  end function
  integer(c_int) function move_function(runtime, vars, rls, tls, nvars, moved) bind(C)
    import
    type(c_ptr), value :: runtime
    integer(c_int), intent(in) :: vars(*), rls(*), tls(*)
    integer(c_int), value :: nvars
    integer(c_int), intent(inout) :: moved
  end function
  integer(c_int) function exchange_function(runtime, exchange) bind(C)
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: exchange
  end function
  integer(c_int) function mesh_function(runtime, array, root, mesh, bytes) bind(C)
    import
    type(c_ptr), value :: runtime, mesh
    type(oclrt_array), value :: array
    integer(c_int), value :: root
    integer(c_size_t), value :: bytes
  end function
  type(raw_argument) function array_function(array) bind(C)
    import
    type(oclrt_array), value :: array
  end function
end interface

procedure(copy_function), bind(C, name='oclrt_copy') :: c_copy
procedure(copy_function), bind(C, name='oclrt_copy_start') :: c_copy_start
procedure(list_function), bind(C, name='OpenCLRunTime_CreateVariables') :: c_CreateVariables
procedure(list_function), bind(C, name='OpenCLRunTime_CopyCycle') :: c_CopyCycle
procedure(list_function), bind(C, name='OpenCLRunTime_CopyFromPast') :: c_CopyFromPast
procedure(move_function), bind(C, name='OpenCLRunTime_CopyToDevice') :: c_CopyToDevice
procedure(move_function), bind(C, name='OpenCLRunTime_CopyToHost') :: c_CopyToHost
procedure(list_function), bind(C, name='OpenCLRunTime_CopyPreSync') :: c_CopyPreSync
procedure(list_function), bind(C, name='OpenCLRunTime_CopyPostSync') :: c_CopyPostSync
procedure(exchange_function), bind(C, name='oclrt_exchange_start') :: c_exchange_start
procedure(exchange_function), bind(C, name='oclrt_exchange_wait') :: c_exchange_wait
procedure(exchange_function), bind(C, name='oclrt_exchange_run') :: c_exchange_run
procedure(exchange_function), bind(C, name='oclrt_exchange_destroy') :: c_exchange_destroy
procedure(mesh_function), bind(C, name='oclrt_distribute') :: c_distribute
procedure(mesh_function), bind(C, name='oclrt_gather') :: c_gather
procedure(array_function), bind(C, name='oclrt_reads') :: c_reads
procedure(array_function), bind(C, name='oclrt_writes') :: c_writes
procedure(array_function), bind(C, name='oclrt_updates') :: c_updates

interface
  integer(c_int) function c_add_variable(runtime, variable, number) bind(C, name='oclrt_add_variable')
    import
    type(c_ptr), value :: runtime
    type(raw_variable), intent(in) :: variable
    integer(c_int), intent(inout) :: number
  end function
  integer(c_int) function c_register(runtime, array, storage) bind(C, name='oclrt_register')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    type(raw_storage), intent(in) :: storage
  end function
  integer(c_int) function c_allocate(runtime, array, host) bind(C, name='oclrt_allocate')
    import
    type(c_ptr), value :: runtime, host
    type(oclrt_array), value :: array
  end function
  integer(c_int) function c_rebind(runtime, array, storage, values) bind(C, name='oclrt_rebind')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    type(raw_storage), intent(in) :: storage
    integer(c_int), value :: values
  end function
  integer(c_int) function c_unregister(runtime, array) bind(C, name='oclrt_unregister')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
  end function
  integer(c_int) function c_swap(runtime, a, b) bind(C, name='oclrt_swap')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: a, b
  end function
  integer(c_int) function c_cycle(runtime, variable, level) bind(C, name='oclrt_cycle')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: variable, level
  end function
  integer(c_int) function c_access(runtime, array, side, intent, part) bind(C, name='oclrt_access')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    integer(c_int), value :: side, intent
    type(raw_box), intent(in), optional :: part
  end function
  integer(c_int) function c_add_block(runtime, level, block, number) bind(C, name='oclrt_add_block')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: level
    type(raw_block), intent(in) :: block
    integer(c_int), intent(inout) :: number
  end function
  integer(c_int) function c_decompose(runtime, level, domain) bind(C, name='oclrt_decompose')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: level
    type(raw_domain), intent(in) :: domain
  end function
  integer(c_int) function c_get_block_count(runtime, level, count) bind(C, name='oclrt_get_block_count')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: level
    integer(c_int), intent(inout) :: count
  end function
  integer(c_int) function c_get_block(runtime, level, number, block) bind(C, name='oclrt_get_block')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: level, number
    type(raw_block), intent(inout) :: block
  end function
  integer(c_int) function c_get_boundary(runtime, array, axis, side, boundary) bind(C, name='oclrt_get_boundary')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    integer(c_int), value :: axis, side
    type(raw_box), intent(inout) :: boundary
  end function
  integer(c_int) function c_get_inner_and_rim(runtime, array, widths, inner, rim, rim_count) &
    bind(C, name='oclrt_get_inner_and_rim')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    integer(c_int64_t), intent(in), optional :: widths(*)
    type(raw_box), intent(inout) :: inner, rim(*)
    integer(c_int), intent(inout) :: rim_count
  end function
  integer(c_int) function c_select_block(runtime, level, block) bind(C, name='oclrt_select_block')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: level, block
  end function
  integer(c_int) function c_set_coordinates(runtime, level, coordinates) bind(C, name='oclrt_set_coordinates')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: level
    type(raw_coordinates), intent(in) :: coordinates
  end function
  integer(c_int) function c_set_time(runtime, iteration, time, step) bind(C, name='oclrt_set_time')
    import
    type(c_ptr), value :: runtime
    integer(c_int64_t), value :: iteration
    real(c_double), value :: time, step
  end function
  integer(c_int) function c_get_view(runtime, array, side, intent, part, view) bind(C, name='oclrt_get_view')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    integer(c_int), value :: side, intent
    type(raw_box), intent(in), optional :: part
    type(raw_view), intent(inout) :: view
  end function
  integer(c_int) function c_exchange_create(runtime, stencil, fields, count, exchange) &
    bind(C, name='oclrt_exchange_create')
    import
    type(c_ptr), value :: runtime
    type(raw_stencil), intent(in) :: stencil
    type(raw_field), intent(in) :: fields(*)
    integer(c_int), value :: count
    integer(c_int), intent(inout) :: exchange
  end function
  integer(c_int) function c_exchange_add(runtime, exchange, field) bind(C, name='oclrt_exchange_add')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: exchange
    type(raw_field), intent(in) :: field
  end function
  integer(c_int) function c_exchange_test(runtime, exchange, done) bind(C, name='oclrt_exchange_test')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: exchange
    integer(c_int), intent(inout) :: done
  end function
  type(raw_argument) function c_integer(integer) bind(C, name='oclrt_integer')
    import
    integer(c_int64_t), value :: integer
  end function
  type(raw_argument) function c_real(real) bind(C, name='oclrt_real')
    import
    real(c_double), value :: real
  end function
  type(raw_argument) function c_buffer(buffer) bind(C, name='oclrt_buffer')
    import
    type(c_ptr), value :: buffer
  end function
  integer(c_int) function c_kernel_create(runtime, source, name, options, kernel) bind(C, name='oclrt_kernel_create')
    import
    type(c_ptr), value :: runtime
    character(kind=c_char), intent(in) :: source(*), name(*), options(*)
    integer(c_int), intent(inout) :: kernel
  end function
  integer(c_int) function c_kernel_run(runtime, kernel, range, group, arguments, count) bind(C, name='oclrt_kernel_run')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: kernel, count
    type(raw_box), intent(in) :: range
    integer(c_size_t), intent(in), optional :: group(*)
    type(raw_argument), intent(in) :: arguments(*)
  end function
  integer(c_int) function c_kernel_destroy(runtime, kernel) bind(C, name='oclrt_kernel_destroy')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: kernel
  end function
  subroutine c_set_log_callback(callback, context) bind(C, name='oclrt_set_log_callback')
    import
    type(c_funptr), value :: callback
    type(c_ptr), value :: context
  end subroutine
  integer(c_int) function c_create(options, runtime) bind(C, name='oclrt_create')
    import
    type(raw_options), intent(in) :: options
    type(c_ptr), intent(out) :: runtime
  end function
  integer(c_int) function c_destroy(runtime) bind(C, name='oclrt_destroy')
    import
    type(c_ptr), value :: runtime
  end function
  integer(c_int) function c_finish(runtime) bind(C, name='oclrt_finish')
    import
    type(c_ptr), value :: runtime
  end function
  integer(c_int) function c_get_device(runtime, device) bind(C, name='oclrt_get_device')
    import
    type(c_ptr), value :: runtime
    type(raw_device), intent(inout) :: device
  end function
  integer(c_int) function c_wait_for_event(runtime, event) bind(C, name='oclrt_wait_for_event')
    import
    type(c_ptr), value :: runtime, event
  end function
  integer(c_int) function c_record_event(runtime, event) bind(C, name='oclrt_record_event')
    import
    type(c_ptr), value :: runtime
    type(c_ptr), intent(out) :: event
  end function
  integer(c_int) function c_get_traffic(runtime, traffic) bind(C, name='oclrt_get_traffic')
    import
    type(c_ptr), value :: runtime
    type(oclrt_traffic), intent(inout) :: traffic
  end function
  integer(c_int) function c_get_report(runtime, report) bind(C, name='oclrt_get_report')
    import
    type(c_ptr), value :: runtime
    type(c_ptr), intent(out) :: report
  end function
  integer(c_int) function c_reduce(runtime, array, component, operation, global, result) bind(C, name='oclrt_reduce')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    integer(c_int), value :: component, operation, global
    real(c_double), intent(inout) :: result
  end function
  integer(c_int) function c_combine(runtime, target, scale, sources, factors, count) bind(C, name='oclrt_combine')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: target
    real(c_double), value :: scale
    type(oclrt_array), intent(in) :: sources(*)
    real(c_double), intent(in) :: factors(*)
    integer(c_int), value :: count
  end function
  integer(c_int) function c_get_parameter_integer(runtime, name, value) bind(C, name='oclrt_get_parameter_integer')
    import
    type(c_ptr), value :: runtime
    character(kind=c_char), intent(in) :: name(*)
    integer(c_int64_t), intent(inout) :: value
  end function
  integer(c_int) function c_get_parameter_real(runtime, name, value) bind(C, name='oclrt_get_parameter_real')
    import
    type(c_ptr), value :: runtime
    character(kind=c_char), intent(in) :: name(*)
    real(c_double), intent(inout) :: value
  end function
  integer(c_int) function c_get_parameter_boolean(runtime, name, value) bind(C, name='oclrt_get_parameter_boolean')
    import
    type(c_ptr), value :: runtime
    character(kind=c_char), intent(in) :: name(*)
    integer(c_int), intent(inout) :: value
  end function
  integer(c_int) function c_get_parameter_string(runtime, name, value, size) bind(C, name='oclrt_get_parameter_string')
    import
    type(c_ptr), value :: runtime
    character(kind=c_char), intent(in) :: name(*)
    character(kind=c_char), intent(inout) :: value(*)
    integer(c_size_t), value :: size
  end function
  integer(c_int) function c_check_parameters(runtime, thorn, names) bind(C, name='oclrt_check_parameters')
    import
    type(c_ptr), value :: runtime
    character(kind=c_char), intent(in) :: thorn(*), names(*)
  end function
  integer(c_int) function c_CallKernel(runtime, thorn, name, sources, groups, varindices, timelevels, aliases, &
                                       nvars, imin, imax, pkernel) bind(C, name='OpenCLRunTime_CallKernel')
    import
    type(c_ptr), value :: runtime
    character(kind=c_char), intent(in) :: thorn(*), name(*)
    type(c_ptr), intent(in), optional :: sources(*), groups(*), aliases(*)
    integer(c_int), intent(in), optional :: varindices(*), timelevels(*), imin(*), imax(*)
    integer(c_int), value :: nvars
    type(c_ptr), intent(inout) :: pkernel
  end function
  type(c_ptr) function c_last_error() bind(C, name='oclrt_last_error')
    import
  end function
end interface

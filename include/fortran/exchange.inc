! Ghost exchange, distribution and gathering.

subroutine oclrt_exchange_create(runtime, fields, exchange, reach, widths, side, level, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_field), intent(in), target :: fields(:)
  integer, intent(out) :: exchange
  integer, intent(in), optional :: reach, widths(..), side, level
  integer, intent(out), optional :: stat
  integer(c_int64_t), target :: faces(2, 3)
  type(raw_field) :: raw(size(fields))
  type(raw_stencil) :: stencil
  integer :: status, f
  status = OCLRT_OK
  stencil = raw_stencil(given(level, 0), given(reach, OCLRT_CORNERS), c_null_ptr, given(side, OCLRT_DEVICE))
  if (present(widths)) then
    call per_face('widths', widths, faces, status)
    stencil%widths = c_loc(faces)
  end if
  do f = 1, size(fields)
    raw(f) = field_to_c(fields(f))
  end do
  status = c_fortran_agree(runtime%handle, status)
  if (status == OCLRT_OK) status = c_exchange_create(runtime%handle, stencil, raw, size(raw), exchange)
  call conclude(status, stat)
end subroutine

subroutine oclrt_exchange_add(runtime, exchange, field, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: exchange
  type(oclrt_field), intent(in), target :: field
  integer, intent(out), optional :: stat
  call conclude(c_exchange_add(runtime%handle, exchange, field_to_c(field)), stat)
end subroutine

type(raw_field) function field_to_c(field) result(raw)
  type(oclrt_field), intent(in), target :: field
  raw = raw_field(field%variable, field%timelevel, c_null_ptr, field%pack, field%unpack, c_loc(field%bytes_per_point))
  if (any(field%component_masks /= -1)) raw%component_masks = c_loc(field%component_masks)
end function

subroutine oclrt_exchange_test(runtime, exchange, done, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: exchange
  logical, intent(out) :: done
  integer, intent(out), optional :: stat
  integer(c_int) :: flag
  flag = 0
  call conclude(c_exchange_test(runtime%handle, exchange, flag), stat)
  done = flag /= 0
end subroutine

subroutine oclrt_exchange_start(runtime, exchange, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: exchange
  integer, intent(out), optional :: stat
  call conclude(c_exchange_start(runtime%handle, exchange), stat)
end subroutine

subroutine oclrt_exchange_wait(runtime, exchange, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: exchange
  integer, intent(out), optional :: stat
  call conclude(c_exchange_wait(runtime%handle, exchange), stat)
end subroutine

subroutine oclrt_exchange_run(runtime, exchange, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: exchange
  integer, intent(out), optional :: stat
  call conclude(c_exchange_run(runtime%handle, exchange), stat)
end subroutine

subroutine oclrt_exchange_destroy(runtime, exchange, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: exchange
  integer, intent(out), optional :: stat
  call conclude(c_exchange_destroy(runtime%handle, exchange), stat)
end subroutine

subroutine oclrt_distribute(runtime, array, mesh, root, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  type(oclrt_view), intent(in) :: mesh
  integer, intent(in), optional :: root
  integer, intent(out), optional :: stat
  call conclude(relocated(c_distribute, runtime, array, mesh, given(root, 0)), stat)
end subroutine

subroutine oclrt_gather(runtime, array, mesh, root, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  type(oclrt_view), intent(in) :: mesh
  integer, intent(in), optional :: root
  integer, intent(out), optional :: stat
  call conclude(relocated(c_gather, runtime, array, mesh, given(root, 0)), stat)
end subroutine

! The mesh is looked at on the root alone.
integer function relocated(way, runtime, array, mesh, root) result(status)
  procedure(mesh_function) :: way
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  type(oclrt_view), intent(in) :: mesh
  integer, intent(in) :: root
  integer(c_size_t) :: bytes
  bytes = 0
  status = c_fortran_agree(runtime%handle, c_fortran_mesh(runtime%handle, array, root, mesh, bytes))
  if (status == OCLRT_OK) status = way(runtime%handle, array, root, mesh%host, bytes)
end function

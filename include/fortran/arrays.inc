! Variables, their arrays, declared accesses and copies.

subroutine oclrt_add_variable(runtime, name, variable, element, timelevels, components, first_component, order, &
                              vertex_centred, element_size, stat)
  type(oclrt_runtime), intent(in) :: runtime
  character(*), intent(in) :: name
  integer, intent(out) :: variable
  integer, intent(in), optional :: element, timelevels, components, first_component, order, element_size
  logical, intent(in), optional :: vertex_centred(:)
  integer, intent(out), optional :: stat
  character(len_trim(name) + 1, c_char), target :: text
  integer(c_int64_t) :: centring(3)
  type(raw_variable) :: raw
  integer :: status
  status = OCLRT_OK
  text = to_c(name)
  centring = 0
  if (present(vertex_centred)) call per_axis('vertex_centred', merge(1, 0, vertex_centred), size(vertex_centred), centring, status)
  raw = raw_variable(c_loc(text), given(element, OCLRT_F64), given(timelevels, 1), given(components, 1), &
                     given(order, OCLRT_COMPONENTS_LAST), int(centring, c_int), given(element_size, 0))
  if (status == OCLRT_OK) status = c_add_variable(runtime%handle, raw, variable)
  if (status == OCLRT_OK) status = c_fortran_set_first_component(runtime%handle, variable, given(first_component, 1))
  call conclude(status, stat)
end subroutine

! Gives the bounds that an array needs, whether or not it has memory yet.
subroutine oclrt_get_bounds(runtime, array, bounds, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  type(oclrt_box), intent(out) :: bounds
  integer, intent(out), optional :: stat
  call conclude(c_fortran_get_bounds(runtime%handle, array, bounds), stat)
end subroutine

subroutine oclrt_register(runtime, array, view, stays_allocated, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  type(oclrt_view), intent(in) :: view
  logical, intent(in), optional :: stays_allocated
  integer, intent(out), optional :: stat
  type(raw_storage) :: storage
  integer :: status
  if (present(stays_allocated)) storage%stays_allocated = merge(1, 0, stays_allocated)
  status = c_fortran_storage(runtime%handle, array, view, storage)
  if (status == OCLRT_OK) status = c_register(runtime%handle, array, storage)
  call conclude(status, stat)
end subroutine

subroutine oclrt_rebind(runtime, array, view, values, stays_allocated, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  type(oclrt_view), intent(in) :: view
  integer, intent(in) :: values
  logical, intent(in), optional :: stays_allocated
  integer, intent(out), optional :: stat
  type(raw_storage) :: storage
  integer :: status
  if (present(stays_allocated)) storage%stays_allocated = merge(1, 0, stays_allocated)
  status = c_fortran_storage(runtime%handle, array, view, storage)
  if (status == OCLRT_OK) status = c_rebind(runtime%handle, array, storage, values)
  call conclude(status, stat)
end subroutine

! oclrt_get_pointer then gives the memory.
subroutine oclrt_allocate(runtime, array, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  integer, intent(out), optional :: stat
  call conclude(c_allocate(runtime%handle, array, c_null_ptr), stat)
end subroutine

subroutine oclrt_unregister(runtime, array, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  integer, intent(out), optional :: stat
  call conclude(c_unregister(runtime%handle, array), stat)
end subroutine

subroutine oclrt_swap(runtime, a, b, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: a, b
  integer, intent(out), optional :: stat
  call conclude(c_swap(runtime%handle, a, b), stat)
end subroutine

subroutine oclrt_cycle(runtime, variable, level, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: variable
  integer, intent(in), optional :: level
  integer, intent(out), optional :: stat
  call conclude(c_cycle(runtime%handle, variable, given(level, 0)), stat)
end subroutine

subroutine oclrt_access(runtime, array, side, intent, part, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  integer, intent(in) :: side, intent
  type(oclrt_box), intent(in), optional :: part
  integer, intent(out), optional :: stat
  type(raw_box), allocatable :: box
  integer :: status
  call part_to_c(runtime, array, part, box, status)
  if (status == OCLRT_OK) status = c_access(runtime%handle, array, side, intent, box)
  call conclude(status, stat)
end subroutine

! The view has rank 4: x, y, z and component, whatever the variable's order.
subroutine oclrt_get_view(runtime, array, side, intent, view, part, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  integer, intent(in) :: side, intent
  type(oclrt_view), intent(out) :: view
  type(oclrt_box), intent(in), optional :: part
  integer, intent(out), optional :: stat
  type(raw_box), allocatable :: box
  type(oclrt_box) :: bounds
  type(raw_view) :: raw
  integer :: status
  call part_to_c(runtime, array, part, box, status)
  if (status == OCLRT_OK) status = c_fortran_get_bounds(runtime%handle, array, bounds)
  if (status == OCLRT_OK) status = c_get_view(runtime%handle, array, side, intent, box, raw)
  if (status == OCLRT_OK) then
    view = shaped(OCLRT_OPAQUE, [bounds%lo, bounds%components(1)], raw%extent)
    view%host = raw%host
    view%buffer = raw%buffer
    view%offset = raw%offset
    view%element_size = int(raw%element_size)
    view%strides = raw%strides
  end if
  call conclude(status, stat)
end subroutine

! Copies `part` of `from` to the same indices of `to`, or to the box `into`.
subroutine oclrt_copy(runtime, from, to, part, into, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_view), intent(in) :: from, to
  type(oclrt_box), intent(in), optional :: part, into
  integer, intent(out), optional :: stat
  call conclude(copied(c_copy, runtime, from, to, part, into), stat)
end subroutine

subroutine oclrt_copy_start(runtime, from, to, part, into, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_view), intent(in) :: from, to
  type(oclrt_box), intent(in), optional :: part, into
  integer, intent(out), optional :: stat
  call conclude(copied(c_copy_start, runtime, from, to, part, into), stat)
end subroutine

integer function copied(copier, runtime, from, to, part, into) result(status)
  procedure(copy_function) :: copier
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_view), intent(in) :: from, to
  type(oclrt_box), intent(in), optional :: part, into
  type(oclrt_box) :: bounds(2), boxes(2)
  type(raw_view) :: views(2)
  type(raw_box) :: raw(2)
  status = c_fortran_view(from, views(1), bounds(1))
  if (status == OCLRT_OK) status = c_fortran_view(to, views(2), bounds(2))
  call require(from%element == to%element .or. any([from%element, to%element] == OCLRT_OPAQUE), &
               'a copy cannot convert between element types', status)
  boxes = bounds(1)
  if (present(part)) boxes = part
  if (present(into)) boxes(2) = into
  if (status == OCLRT_OK) status = c_fortran_part(bounds(1), boxes(1), raw(1))
  if (status == OCLRT_OK) status = c_fortran_part(bounds(2), boxes(2), raw(2))
  call require(all(raw(1)%hi - raw(1)%lo == raw(2)%hi - raw(2)%lo), &
               "a copy's two boxes differ in shape or in their number of components", status)
  if (status == OCLRT_OK) status = copier(runtime%handle, views(1), raw(1), views(2), raw(2)%lo)
end function

! The library's checks and translations for this module, from src/ffi/fortran.

interface
  integer(c_int) function c_fortran_refuse(message) bind(C, name='oclrt_fortran_refuse')
    import
    character(kind=c_char), intent(in) :: message(*)
  end function
  type(c_ptr) function c_fortran_expose(address) bind(C, name='oclrt_fortran_expose')
    import
    type(c_ptr), value :: address
  end function
  integer(c_int) function c_fortran_agree(runtime, checked) bind(C, name='oclrt_fortran_agree')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: checked
  end function
  integer(c_int) function c_fortran_set_lower(runtime, level, block, lower) bind(C, name='oclrt_fortran_set_lower')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: level, block
    integer(c_int64_t), intent(in) :: lower(*)
  end function
  integer(c_int) function c_fortran_get_lower(runtime, level, block, lower) bind(C, name='oclrt_fortran_get_lower')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: level, block
    integer(c_int64_t), intent(inout) :: lower(*)
  end function
  integer(c_int) function c_fortran_set_first_component(runtime, variable, first) &
    bind(C, name='oclrt_fortran_set_first_component')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: variable, first
  end function
  integer(c_int) function c_fortran_component(runtime, variable, component, index) bind(C, name='oclrt_fortran_component')
    import
    type(c_ptr), value :: runtime
    integer(c_int), value :: variable, component
    integer(c_int), intent(inout) :: index
  end function
  integer(c_int) function c_fortran_get_bounds(runtime, array, bounds) bind(C, name='oclrt_fortran_get_bounds')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    type(oclrt_box), intent(inout) :: bounds
  end function
  integer(c_int) function c_fortran_selected_bounds(runtime, bounds) bind(C, name='oclrt_fortran_selected_bounds')
    import
    type(c_ptr), value :: runtime
    type(oclrt_box), intent(inout) :: bounds
  end function
  integer(c_int) function c_fortran_part(bounds, part, translated) bind(C, name='oclrt_fortran_part')
    import
    type(oclrt_box), intent(in) :: bounds, part
    type(raw_box), intent(inout) :: translated
  end function
  integer(c_int) function c_fortran_storage(runtime, array, given, storage) bind(C, name='oclrt_fortran_storage')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    type(oclrt_view), intent(in) :: given
    type(raw_storage), intent(inout) :: storage
  end function
  integer(c_int) function c_fortran_mesh(runtime, array, root, given, bytes) bind(C, name='oclrt_fortran_mesh')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    integer(c_int), value :: root
    type(oclrt_view), intent(in) :: given
    integer(c_size_t), intent(inout) :: bytes
  end function
  integer(c_int) function c_fortran_pointer(runtime, array, pointer) bind(C, name='oclrt_fortran_pointer')
    import
    type(c_ptr), value :: runtime
    type(oclrt_array), value :: array
    type(oclrt_view), intent(inout) :: pointer
  end function
  integer(c_int) function c_fortran_view(given, view, bounds) bind(C, name='oclrt_fortran_view')
    import
    type(oclrt_view), intent(in) :: given
    type(raw_view), intent(inout) :: view
    type(oclrt_box), intent(inout) :: bounds
  end function
  integer(c_size_t) function c_strlen(text) bind(C, name='strlen')
    import
    type(c_ptr), value :: text
  end function
end interface

! Prints the size of the module's type for each struct of oclrt.h.
program sizes
  use, intrinsic :: iso_c_binding
  use oclrt, only: oclrt_array, oclrt_traffic
  implicit none
  include '../../include/fortran/c_types.inc'
  character(*), parameter :: line = '(a, 1x, i0)'
  type(oclrt_array) :: array
  type(oclrt_traffic) :: traffic
  type(raw_options) :: options
  type(raw_device) :: device
  type(raw_box) :: box
  type(raw_block) :: block
  type(raw_owned_box) :: owned_box
  type(raw_domain) :: domain
  type(raw_coordinates) :: coordinates
  type(raw_variable) :: variable
  type(raw_storage) :: storage
  type(raw_view) :: view
  type(raw_stencil) :: stencil
  type(raw_field) :: field
  type(raw_argument) :: argument
  print line, 'oclrt_array', c_sizeof(array)
  print line, 'oclrt_traffic', c_sizeof(traffic)
  print line, 'oclrt_options', c_sizeof(options)
  print line, 'oclrt_device', c_sizeof(device)
  print line, 'oclrt_box', c_sizeof(box)
  print line, 'oclrt_block', c_sizeof(block)
  print line, 'oclrt_owned_box', c_sizeof(owned_box)
  print line, 'oclrt_domain', c_sizeof(domain)
  print line, 'oclrt_coordinates', c_sizeof(coordinates)
  print line, 'oclrt_variable', c_sizeof(variable)
  print line, 'oclrt_storage', c_sizeof(storage)
  print line, 'oclrt_view', c_sizeof(view)
  print line, 'oclrt_stencil', c_sizeof(stencil)
  print line, 'oclrt_field', c_sizeof(field)
  print line, 'oclrt_argument', c_sizeof(argument)
end program

! From Fortran's arrays to views and back. Only these procedures depend on the element type.
!
! The array is a pointer dummy: so it keeps its lower bounds, is never copied on the way in, and
! is refused by the compiler unless it is a target.

impure type(oclrt_view) function view_f64(q, lower, order) result(view)
  real(c_double), pointer, intent(in) :: q(..)
  integer, intent(in), optional :: lower(:), order
  if (associated(q)) view = described(q, lbound(q), has_no_gaps(q), OCLRT_F64, lower, order)
end function

impure type(oclrt_view) function view_f32(q, lower, order) result(view)
  real(c_float), pointer, intent(in) :: q(..)
  integer, intent(in), optional :: lower(:), order
  if (associated(q)) view = described(q, lbound(q), has_no_gaps(q), OCLRT_F32, lower, order)
end function

impure type(oclrt_view) function view_i64(q, lower, order) result(view)
  integer(c_int64_t), pointer, intent(in) :: q(..)
  integer, intent(in), optional :: lower(:), order
  if (associated(q)) view = described(q, lbound(q), has_no_gaps(q), OCLRT_I64, lower, order)
end function

impure type(oclrt_view) function view_i32(q, lower, order) result(view)
  integer(c_int32_t), pointer, intent(in) :: q(..)
  integer, intent(in), optional :: lower(:), order
  if (associated(q)) view = described(q, lbound(q), has_no_gaps(q), OCLRT_I32, lower, order)
end function

impure type(oclrt_view) function view_i16(q, lower, order) result(view)
  integer(c_int16_t), pointer, intent(in) :: q(..)
  integer, intent(in), optional :: lower(:), order
  if (associated(q)) view = described(q, lbound(q), has_no_gaps(q), OCLRT_I16, lower, order)
end function

impure type(oclrt_view) function view_i8(q, lower, order) result(view)
  integer(c_int8_t), pointer, intent(in) :: q(..)
  integer, intent(in), optional :: lower(:), order
  if (associated(q)) view = described(q, lbound(q), has_no_gaps(q), OCLRT_I8, lower, order)
end function

impure type(oclrt_view) function described(q, own_lower, is_dense, element, lower, order) result(view)
  type(*), target, intent(in) :: q(..)
  integer, intent(in) :: own_lower(:), element
  logical(c_bool), intent(in) :: is_dense
  integer, intent(in), optional :: lower(:), order
  view = shaped(element, own_lower, shape(q, c_int64_t), order)
  if (present(lower)) view = shaped(element, lower, shape(q, c_int64_t), order)
  view%is_contiguous = is_dense
  if (is_dense .and. size(q, kind=c_int64_t) > 0) view%host = c_fortran_expose(c_loc(q))
end function

! gfortran 12 takes a section such as points%x for contiguous, unless it comes by a C descriptor
! that is made where its type is known.
logical(c_bool) function has_no_gaps(q) bind(C, name='')
  type(*), target, intent(in) :: q(..)
  has_no_gaps = is_contiguous(q)
end function

! A `cl_mem` on the side OCLRT_DEVICE, or host memory of any type on the side OCLRT_HOST.
impure type(oclrt_view) function view_at(address, side, element, lower, upper, offset, order, element_size) result(view)
  type(c_ptr), value :: address
  integer, intent(in) :: side, element, lower(:), upper(:)
  integer(c_int64_t), intent(in), optional :: offset
  integer, intent(in), optional :: order, element_size
  integer(c_int64_t) :: extent(size(upper))
  extent = upper
  if (size(lower) == size(upper)) extent = extent - lower + 1
  view = shaped(element, lower, extent, order)
  view%element_size = given(element_size, 0)
  if (side == OCLRT_HOST) view%host = c_fortran_expose(address)
  if (side == OCLRT_DEVICE) view%buffer = address
  if (present(offset)) view%offset = offset
end function

pure type(oclrt_view) function shaped(element, lower, extent, order) result(view)
  integer, intent(in) :: element, lower(:)
  integer(c_int64_t), intent(in) :: extent(:)
  integer, intent(in), optional :: order
  view%element = element
  view%order = given(order, OCLRT_COMPONENTS_LAST)
  view%rank = size(extent)
  view%lower_count = size(lower)
  if (size(lower) /= size(extent) .or. size(extent) > max_rank) return
  view%lower(:view%rank) = lower
  view%extent(:view%rank) = extent
end function

subroutine point_f64(runtime, array, intent, q, part, stat)
  integer, parameter :: element = OCLRT_F64
  real(c_double), pointer :: q(..), flat(:)
  include 'fortran/point.inc'
end subroutine

subroutine point_f32(runtime, array, intent, q, part, stat)
  integer, parameter :: element = OCLRT_F32
  real(c_float), pointer :: q(..), flat(:)
  include 'fortran/point.inc'
end subroutine

subroutine point_i64(runtime, array, intent, q, part, stat)
  integer, parameter :: element = OCLRT_I64
  integer(c_int64_t), pointer :: q(..), flat(:)
  include 'fortran/point.inc'
end subroutine

subroutine point_i32(runtime, array, intent, q, part, stat)
  integer, parameter :: element = OCLRT_I32
  integer(c_int32_t), pointer :: q(..), flat(:)
  include 'fortran/point.inc'
end subroutine

subroutine point_i16(runtime, array, intent, q, part, stat)
  integer, parameter :: element = OCLRT_I16
  integer(c_int16_t), pointer :: q(..), flat(:)
  include 'fortran/point.inc'
end subroutine

subroutine point_i8(runtime, array, intent, q, part, stat)
  integer, parameter :: element = OCLRT_I8
  integer(c_int8_t), pointer :: q(..), flat(:)
  include 'fortran/point.inc'
end subroutine

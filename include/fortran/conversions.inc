! Statuses, strings, defaults and lists. A subroutine here that takes `status` does nothing once
! that holds an error, so that the first error is the one reported.

subroutine conclude(status, stat)
  integer, intent(in) :: status
  integer, intent(out), optional :: stat
  character(:), allocatable :: message
  if (present(stat)) then
    stat = status
  else if (status /= OCLRT_OK) then
    message = 'OpenCLRunTime: '//oclrt_last_error()
    error stop message
  end if
end subroutine

subroutine require(condition, message, status)
  logical, intent(in) :: condition
  character(*), intent(in) :: message
  integer, intent(inout) :: status
  if (status == OCLRT_OK .and. .not. condition) status = c_fortran_refuse(to_c(message))
end subroutine

subroutine require_size(name, actual, wanted, status)
  character(*), intent(in) :: name
  integer, intent(in) :: actual, wanted
  integer, intent(inout) :: status
  character(64) :: counts
  if (actual == wanted) return
  write (counts, '(" must have size ", i0, ", not ", i0)') wanted, actual
  call require(.false., '`'//name//'`'//counts, status)
end subroutine

! Drops the blanks that fill a fixed-length string.
pure function to_c(text)
  character(*), intent(in) :: text
  character(len_trim(text) + 1, c_char) :: to_c
  to_c = trim(text)//c_null_char
end function

! `list` points into `letters`, and ends in NULL.
subroutine list_to_c(texts, letters, list)
  character(*), intent(in) :: texts(:)
  character(kind=c_char), allocatable, target, intent(out) :: letters(:, :)
  type(c_ptr), allocatable, intent(out) :: list(:)
  integer :: t
  allocate (letters(len(texts) + 1, size(texts)), list(size(texts) + 1))
  do t = 1, size(texts)
    letters(:len_trim(texts(t)) + 1, t) = transfer(to_c(texts(t)), letters)
    list(t) = c_loc(letters(1, t))
  end do
  list(size(list)) = c_null_ptr
end subroutine

subroutine from_c(address, text)
  type(c_ptr), intent(in) :: address
  character(:), allocatable, intent(out) :: text
  character(kind=c_char), pointer :: letters(:)
  call c_f_pointer(address, letters, [c_strlen(address)])
  allocate (character(size(letters)) :: text)
  if (size(letters) > 0) text = transfer(letters, text)
end subroutine

pure integer function given(number, otherwise)
  integer, intent(in), optional :: number
  integer, intent(in) :: otherwise
  given = otherwise
  if (present(number)) given = number
end function

! Puts a list with one entry for each of the caller's axes at the start of `three`.
subroutine per_axis(name, list, axes, three, status)
  character(*), intent(in) :: name
  integer, intent(in), optional :: list(:)
  integer, intent(in) :: axes
  integer(c_int64_t), intent(inout) :: three(3)
  integer, intent(inout) :: status
  if (.not. present(list)) return
  call require(1 <= axes .and. axes <= 3, '`'//name//'` needs one to three entries', status)
  call require_size(name, size(list), axes, status)
  if (status == OCLRT_OK) three(:axes) = list
end subroutine

! Takes one width for all of the caller's axes, one for each, or one for each side of each.
! Without `axes`, a single width is for all three and a list says how many there are.
subroutine per_face(name, widths, faces, status, axes)
  character(*), intent(in) :: name
  integer, intent(in) :: widths(..)
  integer(c_int64_t), intent(out) :: faces(2, 3)
  integer, intent(inout) :: status
  integer, intent(in), optional :: axes
  faces = 0
  ! No subscripts here: gfortran 12 numbers an expression's elements from 0 inside SELECT RANK.
  select rank (widths)
  rank (0)
    faces(:, :min(given(axes, 3), 3)) = widths
  rank (1)
    call per_axis(name, widths, given(axes, size(widths)), faces(1, :), status)
    faces(2, :) = faces(1, :)
  rank (2)
    call per_side(name, widths, given(axes, size(widths, 2)), faces, status)
  rank default
    call require(.false., '`'//name//'` must have rank 0, 1 or 2', status)
  end select
end subroutine

subroutine per_side(name, table, axes, faces, status)
  character(*), intent(in) :: name
  integer, intent(in) :: table(:, :), axes
  integer(c_int64_t), intent(inout) :: faces(2, 3)
  integer, intent(inout) :: status
  call require(size(table, 1) == 2, '`'//name//'` needs the shape (2, axes)', status)
  if (status /= OCLRT_OK) return
  call per_axis(name, table(1, :), axes, faces(1, :), status)
  call per_axis(name, table(2, :), axes, faces(2, :), status)
end subroutine

! An axis that is left out has the one index 1.
pure type(oclrt_box) function box_between(lo, hi, components) result(box)
  integer, intent(in) :: lo(:), hi(:)
  integer, intent(in), optional :: components(2)
  box%is_malformed = size(lo) /= size(hi) .or. size(lo) > 3
  if (box%is_malformed) return
  box%hi = 1
  box%lo(:size(lo)) = lo
  box%hi(:size(hi)) = hi
  if (present(components)) box%components = components
end function

pure type(oclrt_box) function box_from_c(raw, bounds) result(box)
  type(raw_box), intent(in) :: raw
  type(oclrt_box), intent(in) :: bounds
  box%lo = bounds%lo + int(raw%lo(:3))
  box%hi = bounds%lo + int(raw%hi(:3)) - 1
end function

! Without a part, `raw` stays unallocated, which C sees as NULL.
subroutine part_to_c(runtime, array, part, raw, status)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  type(oclrt_box), intent(in), optional :: part
  type(raw_box), allocatable, intent(out) :: raw
  integer, intent(out) :: status
  type(oclrt_box) :: bounds
  status = OCLRT_OK
  if (.not. present(part)) return
  allocate (raw)
  status = c_fortran_get_bounds(runtime%handle, array, bounds)
  if (status == OCLRT_OK) status = c_fortran_part(bounds, part, raw)
end subroutine

! oclrt_get_pointer, for each element type: declares an access on the host, and points `q` at the
! array with the caller's bounds. After an error, `q` is as it was.
type(oclrt_runtime), intent(in) :: runtime
type(oclrt_array), intent(in) :: array
integer, intent(in) :: intent
type(oclrt_box), intent(in), optional :: part
integer, intent(out), optional :: stat
type(oclrt_view) :: form, view
integer(c_int64_t) :: lo(4), hi(4)
integer :: status
form%element = element
form%rank = rank(q)
status = c_fortran_pointer(runtime%handle, array, form)
if (status == OCLRT_OK) call oclrt_get_view(runtime, array, OCLRT_HOST, intent, view, part, status)
call conclude(status, stat)
if (status /= OCLRT_OK) return
lo = form%lower(:4)
hi = lo + form%extent(:4) - 1
call c_f_pointer(view%host, flat, [product(form%extent)])
select rank (q)
rank (1)
  q(lo(1):hi(1)) => flat
rank (2)
  q(lo(1):hi(1), lo(2):hi(2)) => flat
rank (3)
  q(lo(1):hi(1), lo(2):hi(2), lo(3):hi(3)) => flat
rank (4)
  q(lo(1):hi(1), lo(2):hi(2), lo(3):hi(3), lo(4):hi(4)) => flat
end select

! Blocks and their bounds. Lists have one entry for each axis that the caller uses.

! `lower` and `upper` are the bounds of the block's cell-centred arrays, ghosts included.
subroutine oclrt_add_block(runtime, lower, upper, ghost, open, offset, level, number, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: lower(:), upper(:), ghost(..)
  logical, intent(in) :: open(:, :)
  integer, intent(in), optional :: offset(:), level
  integer, intent(out), optional :: number, stat
  integer(c_int64_t) :: first(3), last(3), flags(2, 3)
  type(raw_block) :: raw
  integer :: status, added
  status = OCLRT_OK
  first = 1
  last = 1
  call per_axis('lower', lower, size(lower), first, status)
  call per_axis('upper', upper, size(lower), last, status)
  call per_axis('offset', offset, size(lower), raw%offset, status)
  call per_face('ghost', ghost, raw%ghost, status, size(lower))
  call per_face('open', merge(1, 0, open), flags, status, size(lower))
  raw = raw_block(last - first + 1, raw%ghost, int(flags, c_int), raw%offset + first - 1)
  if (status == OCLRT_OK) status = c_add_block(runtime%handle, given(level, 0), raw, added)
  if (status == OCLRT_OK) status = c_fortran_set_lower(runtime%handle, given(level, 0), added, first)
  if (status == OCLRT_OK .and. present(number)) number = added
  call conclude(status, stat)
end subroutine

! `blocks`, in global cells from 1, and their `owners` replace `ranks` and `max_block_size`.
subroutine oclrt_decompose(runtime, cells, ghost, periodic, ranks, max_block_size, blocks, owners, level, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: cells(:), ghost(..)
  logical, intent(in), optional :: periodic(:)
  integer, intent(in), optional :: ranks(:), max_block_size(:), owners(:), level
  type(oclrt_box), intent(in), optional :: blocks(:)
  integer, intent(out), optional :: stat
  type(raw_owned_box), allocatable, target :: listed(:)
  integer(c_int64_t) :: wraps(3), grid(3)
  type(raw_domain) :: raw
  integer :: status, b
  status = OCLRT_OK
  wraps = 0
  grid = 0
  call per_axis('cells', cells, size(cells), raw%size, status)
  call per_face('ghost', ghost, raw%ghost, status, size(cells))
  if (present(periodic)) call per_axis('periodic', merge(1, 0, periodic), size(cells), wraps, status)
  call per_axis('ranks', ranks, size(cells), grid, status)
  call per_axis('max_block_size', max_block_size, size(cells), raw%max_block_size, status)
  raw%periodic = int(wraps, c_int)
  raw%ranks = int(grid, c_int)
  call require(present(blocks) .eqv. present(owners), '`blocks` and `owners` come together', status)
  if (status == OCLRT_OK .and. present(blocks)) then
    call require(size(blocks) > 0 .and. .not. any(blocks%is_malformed), '`blocks` is empty or has a malformed box', status)
    call require_size('owners', size(owners), size(blocks), status)
    if (status == OCLRT_OK) then
      listed = [(raw_owned_box(blocks(b)%lo - 1, blocks(b)%hi, owners(b)), b=1, size(blocks))]
      raw%blocks = c_loc(listed)
      raw%block_count = size(listed)
    end if
  end if
  status = c_fortran_agree(runtime%handle, status)
  if (status == OCLRT_OK) status = c_decompose(runtime%handle, given(level, 0), raw)
  call conclude(status, stat)
end subroutine

! Says that the arrays of one block, or of all, start at `lower` and not at 1 - ghost.
subroutine oclrt_set_bounds(runtime, lower, block, level, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: lower(:)
  integer, intent(in), optional :: block, level
  integer, intent(out), optional :: stat
  integer(c_int64_t) :: first(3)
  integer :: status
  status = OCLRT_OK
  first = 1
  call per_axis('lower', lower, size(lower), first, status)
  if (status == OCLRT_OK) status = c_fortran_set_lower(runtime%handle, given(level, 0), given(block, OCLRT_ALL_BLOCKS), first)
  call conclude(status, stat)
end subroutine

subroutine oclrt_get_block_count(runtime, count, level, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(out) :: count
  integer, intent(in), optional :: level
  integer, intent(out), optional :: stat
  call conclude(c_get_block_count(runtime%handle, given(level, 0), count), stat)
end subroutine

subroutine oclrt_get_block(runtime, block, number, level, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_block), intent(out) :: block
  integer, intent(in), optional :: number, level
  integer, intent(out), optional :: stat
  integer(c_int64_t) :: first(3)
  type(raw_block) :: raw
  integer :: status
  status = c_get_block(runtime%handle, given(level, 0), given(number, 0), raw)
  if (status == OCLRT_OK) status = c_fortran_get_lower(runtime%handle, given(level, 0), given(number, 0), first)
  if (status == OCLRT_OK) then
    block%lower = int(first)
    block%upper = int(first + raw%size - 1)
    block%ghost = int(raw%ghost)
    block%open = raw%open /= 0
    block%offset = int(raw%offset + 1 - first)
    block%owned = box_between(block%lower + block%ghost(1, :), block%upper - block%ghost(2, :))
  end if
  call conclude(status, stat)
end subroutine

! `axis` is 1, 2 or 3, and `side` 1 for the lower. Where there is no boundary, the box is empty.
subroutine oclrt_get_boundary(runtime, array, axis, side, boundary, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  integer, intent(in) :: axis, side
  type(oclrt_box), intent(out) :: boundary
  integer, intent(out), optional :: stat
  type(oclrt_box) :: bounds
  type(raw_box) :: raw
  integer :: status
  status = c_fortran_get_bounds(runtime%handle, array, bounds)
  call require(any(axis == [1, 2, 3]) .and. any(side == [1, 2]), 'an axis is 1, 2 or 3, and a side 1 or 2', status)
  if (status == OCLRT_OK) status = c_get_boundary(runtime%handle, array, axis - 1, side - 1, raw)
  if (status == OCLRT_OK) boundary = box_from_c(raw, bounds)
  call conclude(status, stat)
end subroutine

subroutine oclrt_get_inner_and_rim(runtime, array, inner, rim, widths, stat)
  type(oclrt_runtime), intent(in) :: runtime
  type(oclrt_array), intent(in) :: array
  type(oclrt_box), intent(out) :: inner
  type(oclrt_box), allocatable, intent(out) :: rim(:)
  integer, intent(in), optional :: widths(..)
  integer, intent(out), optional :: stat
  integer(c_int64_t), allocatable :: faces(:, :)
  type(raw_box) :: raw_inner, raw_rim(OCLRT_MAX_RIM_BOXES)
  type(oclrt_box) :: bounds
  integer :: status, count, r
  status = c_fortran_get_bounds(runtime%handle, array, bounds)
  if (present(widths)) then
    allocate (faces(2, 3))
    call per_face('widths', widths, faces, status)
  end if
  if (status == OCLRT_OK) status = c_get_inner_and_rim(runtime%handle, array, faces, raw_inner, raw_rim, count)
  if (status == OCLRT_OK) then
    inner = box_from_c(raw_inner, bounds)
    rim = [(box_from_c(raw_rim(r), bounds), r=1, count)]
  end if
  call conclude(status, stat)
end subroutine

subroutine oclrt_select_block(runtime, block, level, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: block
  integer, intent(in), optional :: level
  integer, intent(out), optional :: stat
  call conclude(c_select_block(runtime%handle, given(level, 0), block), stat)
end subroutine

subroutine oclrt_set_coordinates(runtime, global_size, origin, spacing, level, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: global_size(:)
  real(c_double), intent(in) :: origin(:), spacing(:)
  integer, intent(in), optional :: level
  integer, intent(out), optional :: stat
  type(raw_coordinates) :: raw
  integer :: status
  status = OCLRT_OK
  call per_axis('global_size', global_size, size(global_size), raw%global_size, status)
  call require_size('origin', size(origin), size(global_size), status)
  call require_size('spacing', size(spacing), size(global_size), status)
  if (status == OCLRT_OK) then
    raw%origin(:size(origin)) = origin
    raw%spacing(:size(spacing)) = spacing
    status = c_set_coordinates(runtime%handle, given(level, 0), raw)
  end if
  call conclude(status, stat)
end subroutine

subroutine oclrt_set_time(runtime, iteration, time, step, stat)
  type(oclrt_runtime), intent(in) :: runtime
  integer, intent(in) :: iteration
  real(c_double), intent(in) :: time, step
  integer, intent(out), optional :: stat
  call conclude(c_set_time(runtime%handle, int(iteration, c_int64_t), time, step), stat)
end subroutine

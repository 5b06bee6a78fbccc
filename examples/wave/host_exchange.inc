! A plain MPI ghost exchange on the host, such as a code has before it meets this library.
! Each rank has at most one block of a periodic Cartesian decomposition.

! Finds the ranks below and above on each axis. Collective.
subroutine find_neighbours()
  integer, allocatable :: cells(:, :, :) ! by axis, first or last, and rank
  integer :: mine(3, 2), ranks, other, axis
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  allocate (cells(3, 2, 0:ranks - 1))
  mine(:, 1) = block%owned%lo + block%offset
  mine(:, 2) = block%owned%hi + block%offset
  call MPI_Allgather(mine, 6, MPI_INTEGER, cells, 6, MPI_INTEGER, MPI_COMM_WORLD)
  do other = 0, ranks - 1
    if (cells(1, 2, other) < cells(1, 1, other)) cycle
    do axis = 1, 3
      if (any(cells(:, 1, other) /= mine(:, 1) .and. [1, 2, 3] /= axis)) cycle
      if (modulo(cells(axis, 2, other) + 1 - mine(axis, 1), n(axis)) == 0) neighbours(1, axis) = other
      if (modulo(cells(axis, 1, other) - 1 - mine(axis, 2), n(axis)) == 0) neighbours(2, axis) = other
    end do
  end do
end subroutine

! Shifts one plane at a time, so that a block thinner than the ghosts passes on what it has received.
subroutine exchange_on_host(q)
  real(dp), intent(inout) :: q(block%lower(1):, block%lower(2):, block%lower(3):)
  real(dp), allocatable :: plane(:, :, :)
  integer :: axis, depth, side, sent(2), received(2), lo(3), hi(3)
  do axis = 1, 3
    lo = block%lower
    hi = block%upper
    do depth = 1, block%ghost(1, axis)
      sent = [block%owned%lo(axis) + depth - 1, block%owned%hi(axis) - depth + 1]
      received = [block%owned%hi(axis) + depth, block%owned%lo(axis) - depth]
      do side = 1, 2
        lo(axis) = sent(side)
        hi(axis) = sent(side)
        plane = q(lo(1):hi(1), lo(2):hi(2), lo(3):hi(3))
        call MPI_Sendrecv_replace(plane, size(plane), MPI_DOUBLE_PRECISION, neighbours(side, axis), 0, &
                                  neighbours(3 - side, axis), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        lo(axis) = received(side)
        hi(axis) = received(side)
        q(lo(1):hi(1), lo(2):hi(2), lo(3):hi(3)) = plane
      end do
    end do
  end do
end subroutine

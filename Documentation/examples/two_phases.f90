! SPDX-License-Identifier: GPL-2.0
! two_phases.c in Fortran. The module can be copied into any program.
!
!   gfortran -O2 -fopenmp two_phases.f90 && OMP_PROC_BIND=spread ./a.out

module numahome
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: advise, MADV_NEXT_TOUCH, MADV_NO_NEXT_TOUCH, MADV_NODE_COPY, MADV_NO_NODE_COPY

  integer(c_int), parameter :: MADV_NEXT_TOUCH = int(z'4e540001', c_int)
  integer(c_int), parameter :: MADV_NO_NEXT_TOUCH = int(z'4e540002', c_int)
  integer(c_int), parameter :: MADV_NODE_COPY = int(z'4e540003', c_int)
  integer(c_int), parameter :: MADV_NO_NODE_COPY = int(z'4e540004', c_int)

  interface
    integer(c_int) function madvise(start, length, advice) bind(c, name='madvise')
      import :: c_int, c_intptr_t, c_size_t
      integer(c_intptr_t), value :: start
      integer(c_size_t), value :: length
      integer(c_int), value :: advice
    end function
  end interface

contains

  ! Returns 0 or -1. madvise wants the start of a page, which an array seldom is.
  integer function advise(array, bytes, advice)
    type(c_ptr), intent(in) :: array
    integer(c_size_t), intent(in) :: bytes
    integer(c_int), intent(in) :: advice
    integer(c_intptr_t) :: address, offset

    address = transfer(array, address)
    offset = iand(address, 4095_c_intptr_t)
    advise = madvise(address - offset, bytes + offset, advice)
  end function
end module

program two_phases
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  use numahome
  implicit none

  integer, parameter :: n = 4 * 1024 * 1024
  real(c_double), allocatable, target :: a(:)
  real(c_double) :: total
  integer :: i

  allocate (a(n))
  do i = 1, n
    a(i) = mod(i - 1, 4)
  end do

  if (advise(c_loc(a), n * c_sizeof(a(1)), MADV_NEXT_TOUCH) /= 0) then
    write (error_unit, '(a)') 'next-touch is not available'
  end if

  total = 0
  !$omp parallel do schedule(static) reduction(+ : total)
  do i = 1, n
    a(i) = 2 * a(i)
    total = total + a(i)
  end do

  print '(a, i0)', 'sum ', nint(total)
end program

! OpenCLRunTime for Fortran 2018. Compile this file with your code; the folder fortran/ beside it
! holds its parts. docs/fortran.md is the manual, and oclrt.h says what each procedure does.
!
! Every subroutine that can fail takes an optional `stat`, as ALLOCATE does: it gets OCLRT_OK, or a
! negative status with a message in oclrt_last_error(). Without it, an error stops the program.
module oclrt
  use, intrinsic :: iso_c_binding
  implicit none (type, external)
  private

  integer, parameter, public :: OCLRT_OK = 0, OCLRT_ERROR_INVALID = -1, OCLRT_ERROR_PARAMETER = -2, &
    OCLRT_ERROR_UNDEFINED = -3, OCLRT_ERROR_UNSUPPORTED = -4, OCLRT_ERROR_OUT_OF_MEMORY = -5, &
    OCLRT_ERROR_COMPILE = -6, OCLRT_ERROR_OPENCL = -7, OCLRT_ERROR_MPI = -8, OCLRT_ERROR_INTERNAL = -9
  integer, parameter, public :: OCLRT_F64 = 0, OCLRT_F32 = 1, OCLRT_I64 = 2, OCLRT_I32 = 3, OCLRT_I16 = 4, &
    OCLRT_I8 = 5, OCLRT_U64 = 6, OCLRT_U32 = 7, OCLRT_U16 = 8, OCLRT_U8 = 9, OCLRT_OPAQUE = 10
  integer, parameter, public :: OCLRT_COMPONENTS_LAST = 0, OCLRT_COMPONENTS_FIRST = 1
  integer, parameter, public :: OCLRT_NEW_VALUES = 0, OCLRT_KEEP_VALUES = 1
  integer, parameter, public :: OCLRT_DEVICE = 0, OCLRT_HOST = 1
  integer, parameter, public :: OCLRT_READ = 1, OCLRT_WRITE = 2, OCLRT_UPDATE = 3
  integer, parameter, public :: OCLRT_CORNERS = 0, OCLRT_EDGES = 1, OCLRT_FACES = 2, OCLRT_X = 3, OCLRT_Y = 4, &
    OCLRT_Z = 5, OCLRT_Y_AFTER_X = 6, OCLRT_Z_AFTER_XY = 7
  integer, parameter, public :: OCLRT_MIN = 0, OCLRT_MAX = 1, OCLRT_MAX_ABS = 2, OCLRT_SUM = 3
  integer, parameter, public :: OCLRT_LOG_WARNING = 1, OCLRT_LOG_INFO = 2, OCLRT_LOG_DEBUG = 3
  integer, parameter, public :: OCLRT_ALL_BLOCKS = -1, OCLRT_MAX_RIM_BOXES = 64

  ! For C alone: here -1 may be a component, and leaving the argument out means all.
  integer, parameter :: OCLRT_ALL_COMPONENTS = -1
  integer, parameter :: all_components = -huge(0_c_int), max_rank = 15

  type, public :: oclrt_runtime
    ! C's `oclrt_runtime *`.
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! Names one array. All four count from 0, so oclrt_array(u) often does.
  type, public, bind(C) :: oclrt_array
    integer(c_int) :: variable, timelevel = 0, block = 0, level = 0
  end type

  ! The points lo to hi, both included, in the bounds of the caller's arrays.
  type, public, bind(C) :: oclrt_box
    integer(c_int) :: lo(3) = 1, hi(3) = 0, components(2) = all_components
    logical(c_bool), private :: is_malformed = .false.
  end type

  type, public :: oclrt_block
    ! The bounds of a cell-centred array, ghosts included.
    integer :: lower(3) = 1, upper(3) = 0
    type(oclrt_box) :: owned
    ! By side and axis.
    integer :: ghost(2, 3) = 0
    logical :: open(2, 3) = .false.
    ! Add this to an index for the global one, which counts from 1.
    integer :: offset(3) = 0
  end type

  ! Where an array lies, on the host or in a buffer, and its type and bounds. It holds no values.
  type, public, bind(C) :: oclrt_view
    type(c_ptr) :: host = c_null_ptr, buffer = c_null_ptr
    integer(c_int64_t) :: offset = 0
    integer(c_int) :: element = OCLRT_OPAQUE, element_size = 0, order = OCLRT_COMPONENTS_LAST, rank = 0
    integer(c_int64_t) :: lower(max_rank) = 1, extent(max_rank) = 1
    ! From oclrt_get_view: bytes from one point to the next in x, y, z and component.
    integer(c_int64_t) :: strides(4) = 0
    integer(c_int), private :: lower_count = 0
    logical(c_bool), private :: is_contiguous = .true.
  end type

  ! One variable's part in an exchange. The lists go by where the ghosts lie from their block.
  type, public :: oclrt_field
    integer :: variable, timelevel = 0
    ! Bit 0 stands for the first component.
    integer(c_int64_t) :: component_masks(-1:1, -1:1, -1:1) = -1
    integer :: pack = 0, unpack = 0
    integer(c_int32_t) :: bytes_per_point(-1:1, -1:1, -1:1) = 0
  end type

  type, public, bind(C) :: oclrt_traffic
    integer(c_int64_t) :: bytes_to_device = 0, bytes_to_host = 0
    real(c_double) :: seconds = 0
  end type

  ! The MPI standard fixes this definition, and BIND(C) makes it the same type as mpi_f08's.
  type, bind(C) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  include 'fortran/c_types.inc'

  ! One argument of a kernel, from oclrt_reads, oclrt_real and so on.
  type, public :: oclrt_argument
    private
    type(raw_argument) :: raw
    logical :: has_part = .false.
    type(oclrt_box) :: part
  end type

  include 'fortran/c_functions.inc'
  include 'fortran/c_checks.inc'

  abstract interface
    subroutine oclrt_log_callback(level, message)
      integer, intent(in) :: level
      character(*), intent(in) :: message
    end subroutine
  end interface
  procedure(oclrt_log_callback), pointer :: log_callback => null()

  public :: oclrt_create, oclrt_destroy, oclrt_finish, oclrt_last_error, oclrt_log_callback, &
    oclrt_set_log_callback, oclrt_get_device, oclrt_wait_for_event, oclrt_record_event, oclrt_get_traffic, &
    oclrt_get_report, oclrt_get_parameter, oclrt_check_parameters
  public :: oclrt_add_block, oclrt_decompose, oclrt_set_bounds, oclrt_get_block_count, oclrt_get_block, &
    oclrt_get_boundary, oclrt_get_inner_and_rim, oclrt_select_block, oclrt_set_coordinates, oclrt_set_time
  public :: oclrt_add_variable, oclrt_get_bounds, oclrt_register, oclrt_allocate, oclrt_rebind, oclrt_unregister, &
    oclrt_swap, oclrt_cycle, oclrt_access, oclrt_get_pointer, oclrt_get_view, oclrt_copy, oclrt_copy_start
  public :: oclrt_kernel_create, oclrt_kernel_run, oclrt_kernel_destroy, oclrt_reads, oclrt_writes, &
    oclrt_updates, oclrt_integer, oclrt_real, oclrt_buffer, oclrt_reduce, oclrt_combine
  public :: oclrt_exchange_create, oclrt_exchange_add, oclrt_exchange_start, oclrt_exchange_test, &
    oclrt_exchange_wait, oclrt_exchange_run, oclrt_exchange_destroy, oclrt_distribute, oclrt_gather
  public :: OpenCLRunTime_CreateVariables, OpenCLRunTime_CopyCycle, OpenCLRunTime_CopyFromPast, &
    OpenCLRunTime_CopyToDevice, OpenCLRunTime_CopyToHost, OpenCLRunTime_CopyPreSync, OpenCLRunTime_CopyPostSync, &
    OpenCLRunTime_CallKernel

  interface oclrt_create
    module procedure create, create_f08
  end interface
  interface oclrt_get_parameter
    module procedure get_i32, get_i64, get_f64, get_logical, get_string
  end interface
  interface oclrt_box
    module procedure box_between
  end interface
  interface oclrt_view
    module procedure view_f64, view_f32, view_i64, view_i32, view_i16, view_i8, view_at
  end interface
  interface oclrt_get_pointer
    module procedure point_f64, point_f32, point_i64, point_i32, point_i16, point_i8
  end interface
  interface oclrt_integer
    module procedure argument_i32, argument_i64
  end interface
  interface oclrt_real
    module procedure argument_f32, argument_f64
  end interface

contains

  include 'fortran/conversions.inc'
  include 'fortran/runtime.inc'
  include 'fortran/grid.inc'
  include 'fortran/views.inc'
  include 'fortran/arrays.inc'
  include 'fortran/kernels.inc'
  include 'fortran/exchange.inc'
  include 'fortran/entry_points.inc'

end module

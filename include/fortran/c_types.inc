! The structs of oclrt.h: raw_NAME is oclrt_NAME. oclrt_array and oclrt_traffic serve as they are.

type, bind(C) :: raw_options
  type(c_ptr) :: parameter_file = c_null_ptr, parameters = c_null_ptr, communicator = c_null_ptr
  type(c_ptr) :: context = c_null_ptr, device = c_null_ptr, queue = c_null_ptr
end type

type, bind(C) :: raw_device
  type(c_ptr) :: context = c_null_ptr, device = c_null_ptr, queue = c_null_ptr
  character(kind=c_char) :: name(256) = c_null_char
end type

type, bind(C) :: raw_box
  integer(c_int64_t) :: lo(4) = 0, hi(4) = 0
end type

type, bind(C) :: raw_block
  integer(c_int64_t) :: size(3) = 0, ghost(2, 3) = 0
  integer(c_int) :: open(2, 3) = 0
  integer(c_int64_t) :: offset(3) = 0
end type

type, bind(C) :: raw_owned_box
  integer(c_int64_t) :: lo(3), hi(3)
  integer(c_int) :: owner
end type

type, bind(C) :: raw_domain
  integer(c_int64_t) :: size(3) = 1, ghost(2, 3) = 0
  integer(c_int) :: periodic(3) = 0, ranks(3) = 0
  integer(c_int64_t) :: max_block_size(3) = 0
  type(c_ptr) :: blocks = c_null_ptr
  integer(c_int) :: block_count = 0
end type

type, bind(C) :: raw_coordinates
  integer(c_int64_t) :: global_size(3) = 1
  real(c_double) :: origin(3) = 0, spacing(3) = 1
end type

type, bind(C) :: raw_variable
  type(c_ptr) :: name
  integer(c_int) :: element, timelevels, components, order, vertex_centred(3), element_size
end type

type, bind(C) :: raw_storage
  type(c_ptr) :: host = c_null_ptr
  integer(c_int) :: stays_allocated = 0
  integer(c_int64_t) :: allocated(4) = 0
  type(c_ptr) :: buffer = c_null_ptr
  integer(c_int64_t) :: offset = 0
end type

type, bind(C) :: raw_view
  type(c_ptr) :: host = c_null_ptr, buffer = c_null_ptr
  integer(c_int64_t) :: offset = 0
  integer(c_size_t) :: element_size = 0
  integer(c_int64_t) :: extent(4) = 0, strides(4) = 0
  integer(c_int) :: order = 0
end type

type, bind(C) :: raw_stencil
  integer(c_int) :: level, reach
  type(c_ptr) :: widths
  integer(c_int) :: side
end type

type, bind(C) :: raw_field
  integer(c_int) :: variable, timelevel
  type(c_ptr) :: component_masks
  integer(c_int) :: pack, unpack
  type(c_ptr) :: bytes_per_point
end type

type, bind(C) :: raw_argument
  integer(c_int) :: kind = 0
  type(oclrt_array) :: array = oclrt_array(0)
  type(c_ptr) :: part = c_null_ptr
  integer(c_int64_t) :: integer = 0
  real(c_double) :: real = 0
  type(c_ptr) :: buffer = c_null_ptr
end type

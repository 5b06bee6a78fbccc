//! The types that a variable's points can have.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ElementType {
    F64,
    F32,
    I64,
    I32,
    I16,
    I8,
    U64,
    U32,
    U16,
    U8,
    /// Elements of this many bytes that are only ever copied, such as complex numbers.
    Opaque(u32),
}

impl ElementType {
    pub fn size(self) -> usize {
        match self {
            Self::F64 | Self::I64 | Self::U64 => 8,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::I16 | Self::U16 => 2,
            Self::I8 | Self::U8 => 1,
            Self::Opaque(size) => size as usize,
        }
    }

    /// What an element's address must be a multiple of.
    pub fn alignment(self) -> usize {
        1 << (self.size() | 8).trailing_zeros()
    }

    /// The type's name in OpenCL C.
    pub fn opencl_name(self) -> &'static str {
        match self {
            Self::F64 => "double",
            Self::F32 => "float",
            Self::I64 => "long",
            Self::I32 => "int",
            Self::I16 => "short",
            Self::I8 => "char",
            Self::U64 => "ulong",
            Self::U32 => "uint",
            Self::U16 => "ushort",
            Self::U8 => "uchar",
            Self::Opaque(_) => "void",
        }
    }
}

/// A Rust type that a variable can hold.
pub trait Element: bytemuck::Pod {
    const TYPE: ElementType;
}

macro_rules! elements {
    ($($type:ty: $variant:ident),+) => {$(
        impl Element for $type {
            const TYPE: ElementType = ElementType::$variant;
        }
    )+};
}

elements!(f64: F64, f32: F32, i64: I64, i32: I32, i16: I16, i8: I8, u64: U64, u32: U32, u16: U16, u8: U8);

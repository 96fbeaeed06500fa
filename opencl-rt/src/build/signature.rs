//! A kernel's parameters, as the driver and its compiler describe them.

use std::fmt;

use crate::driver::Driver;
use crate::source::lex::is_word;
use crate::sys::api::{KernelArgAccessQualifier as Access, KernelArgAddressQualifier as Address};
use crate::sys::api::{KernelArgTypeQualifier as Qualifier, info};
use crate::sys::{self, api};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    /// Drivers show a typedef, a struct or an enum by its name alone.
    pub(crate) type_name: String,
    pub(crate) address: Address,
    pub(crate) access: Access,
    pub(crate) qualifier: Qualifier,
    /// What such a name stands for, if the compiler has told.
    pub(crate) named_type: Option<NamedType>,
}

/// `None` stands for a parameter that the driver says nothing about.
pub(crate) type Signature = Vec<Option<Parameter>>;

/// How many of a kernel's parameters the user has written. Those that the checks add come last.
pub(crate) fn own_parameters(signature: &[Option<Parameter>]) -> usize {
    let is_added = |parameter: &Option<Parameter>| {
        parameter
            .as_ref()
            .is_some_and(|parameter| parameter.name == "clrt_given_0")
    };
    signature
        .iter()
        .position(is_added)
        .unwrap_or(signature.len())
}

/// The type behind a name: a value's own, or the one that a pointer points to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NamedType {
    pub(crate) kind: TypeKind,
    pub(crate) size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TypeKind {
    Enum,
    /// This scalar or vector, or its atomic type.
    Number(Number),
    Array(Scalar),
    Sampler,
    /// A struct or a union.
    Record,
    Other,
}

impl TypeKind {
    /// Every kind, in the order in which to test for them: an enum also passes for an integer. A
    /// question to the compiler and a cache entry give the position.
    pub(crate) fn all() -> Vec<Self> {
        let mut all = vec![Self::Enum];
        all.extend(Number::all().into_iter().map(Self::Number));
        all.extend(Scalar::ALL.map(Self::Array));
        all.extend([Self::Sampler, Self::Record, Self::Other]);
        all
    }
}

/// A built-in scalar type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scalar {
    pub(crate) name: &'static str,
    pub(crate) size: usize,
}

impl Scalar {
    #[rustfmt::skip]
    pub(super) const ALL: [Self; 11] = [
        Self { name: "char", size: 1 },
        Self { name: "uchar", size: 1 },
        Self { name: "short", size: 2 },
        Self { name: "ushort", size: 2 },
        Self { name: "int", size: 4 },
        Self { name: "uint", size: 4 },
        Self { name: "long", size: 8 },
        Self { name: "ulong", size: 8 },
        Self { name: "half", size: 2 },
        Self { name: "float", size: 4 },
        Self { name: "double", size: 8 },
    ];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.name == name)
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self.name, "half" | "float" | "double")
    }
}

/// A built-in scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Number {
    pub(crate) scalar: Scalar,
    pub(crate) lanes: usize,
}

impl Number {
    pub(crate) fn all() -> Vec<Self> {
        let vectors = |scalar| [1, 2, 3, 4, 8, 16].map(|lanes| Self { scalar, lanes });
        Scalar::ALL.map(vectors).concat()
    }

    pub(crate) fn parse(name: &str) -> Option<Self> {
        let name = name.trim();
        let name = (name.strip_prefix("signed ").unwrap_or(name)).replace("unsigned ", "u");
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes = match &name[stem.len()..] {
            "" => 1,
            lanes @ ("2" | "3" | "4" | "8" | "16") => lanes.parse().ok()?,
            _ => return None,
        };
        let scalar = Scalar::named(stem)?;
        Some(Self { scalar, lanes })
    }

    /// A vector of three takes the room of four.
    pub(crate) fn size(self) -> usize {
        self.scalar.size * self.lanes.next_power_of_two()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => f.write_str(self.scalar.name),
            lanes => write!(f, "{}{lanes}", self.scalar.name),
        }
    }
}

/// What a parameter takes, as far as its qualifiers tell.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Class {
    Value,
    /// A `global` or `constant` pointer.
    Pointer,
    Local,
    Image,
    Pipe,
}

impl Parameter {
    pub(crate) fn class(&self) -> Class {
        let pointer = self.type_name.ends_with('*');
        if self.qualifier.contains(Qualifier::PIPE) {
            Class::Pipe
        } else if self.address == Address::LOCAL {
            Class::Local
        } else if !pointer && self.type_name != "sampler_t" && self.access != Access::NONE {
            Class::Image
        } else if self.type_name != "sampler_t" && (pointer || self.address != Address::PRIVATE) {
            Class::Pointer
        } else {
            Class::Value
        }
    }

    /// The name of the value's type, or of the elements that the parameter points to.
    pub(crate) fn element_name(&self) -> &str {
        let name = self.type_name.trim_end();
        name.strip_suffix('*').unwrap_or(name).trim_end()
    }

    /// Whether [`Self::element_name`] is one that the source has made up, such as a typedef's.
    pub(crate) fn has_named_type(&self) -> bool {
        let name = self.element_name();
        let is_built_in = Number::parse(name).is_some() || matches!(name, "void" | "sampler_t");
        let is_plain =
            name.starts_with(is_word) && name.chars().all(|c| is_word(c) || " []".contains(c));
        is_plain && !is_built_in && self.class() != Class::Image
    }

    /// What [`Self::element_name`] stands for, if that is known.
    pub(crate) fn element(&self) -> Option<NamedType> {
        let built_in = Number::parse(self.element_name()).map(|number| NamedType {
            kind: TypeKind::Number(number),
            size: number.size(),
        });
        built_in.or(self.named_type)
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.class() == Class::Pointer && self.address == Address::CONSTANT
    }

    /// Whether the kernel may write the memory that it gets here.
    pub(crate) fn writes(&self) -> bool {
        match self.class() {
            Class::Image => self.access != Access::READ_ONLY,
            Class::Pointer => {
                self.address != Address::CONSTANT && !self.qualifier.contains(Qualifier::CONST)
            }
            _ => true,
        }
    }

    /// The declaration, for messages.
    pub(crate) fn declaration(&self) -> String {
        let qualifiers = match (self.class(), self.address, self.access) {
            (Class::Pipe, ..) => "pipe ",
            (Class::Local, ..) => "local ",
            (Class::Pointer, Address::CONSTANT, _) => "constant ",
            (Class::Pointer, ..) if !self.writes() => "global const ",
            (Class::Pointer, ..) => "global ",
            (Class::Image, _, Access::WRITE_ONLY) => "write_only ",
            (Class::Image, _, Access::READ_WRITE) => "read_write ",
            _ => "",
        };
        let comment = match self.named_type.map(|named| (named.kind, named.size)) {
            Some((TypeKind::Number(number), _)) => format!(" /* {number} */"),
            Some((TypeKind::Array(scalar), size)) => {
                format!(" /* {}[{}] */", scalar.name, size / scalar.size)
            }
            Some((TypeKind::Sampler, _)) => " /* sampler_t */".into(),
            Some((_, size)) => format!(" /* {size} bytes */"),
            None => String::new(),
        };
        format!("{qualifiers}{} {}{comment}", self.type_name, self.name)
    }
}

pub(crate) fn query(kernel: &api::Kernel) -> api::Result<Signature> {
    let describe = |index| -> api::Result<_> {
        Ok(Parameter {
            name: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_NAME)?,
            type_name: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_TYPE_NAME)?,
            address: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_ADDRESS_QUALIFIER)?,
            access: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_ACCESS_QUALIFIER)?,
            qualifier: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_TYPE_QUALIFIER)?,
            named_type: None,
        })
    };
    let mut signature = Vec::new();
    for index in 0..api::get_kernel_info(kernel, info::KERNEL_NUM_ARGS)? {
        signature.push(match describe(index) {
            Err(error) if error.code() == sys::CL_KERNEL_ARG_INFO_NOT_AVAILABLE => None,
            other => Some(other?),
        });
    }
    Ok(signature)
}

/// The work-group size of a kernel's attribute `reqd_work_group_size`.
pub(crate) fn required_size(
    driver: &Driver,
    kernel: &api::Kernel,
    device: &api::Device,
) -> api::Result<Option<[usize; 3]>> {
    let key = info::KERNEL_COMPILE_WORK_GROUP_SIZE;
    let mut size = api::get_kernel_work_group_info(kernel, Some(device), key)?;
    if size.contains(&0) && driver.policy.enforces_required_group {
        let attributes = api::get_kernel_info(kernel, info::KERNEL_ATTRIBUTES)?;
        let (_, sides) = (attributes.split_once("reqd_work_group_size(")).unwrap_or_default();
        for (side, text) in size.iter_mut().zip(sides.split([',', ')'])) {
            *side = text.trim().parse().unwrap_or(0);
        }
    }
    Ok((!size.contains(&0)).then_some(size))
}

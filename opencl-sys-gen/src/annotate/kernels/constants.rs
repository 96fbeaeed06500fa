//! The Rust form of the numbers that a program names.

use super::types::scalar;
use crate::ir::kernels::{Label, Number, Value};

pub(crate) struct RustConstant {
    pub name: String,
    pub ty: &'static str,
    pub value: String,
    pub comment: String,
}

impl RustConstant {
    pub(super) fn new(name: String, label: &Label, number: Number, value: Value) -> Self {
        let ty = scalar(number);
        let value = match value {
            Value::Integer(integer) => integer.to_string(),
            Value::Float(float) if float.is_nan() => format!("{ty}::NAN"),
            Value::Float(f64::INFINITY) => format!("{ty}::INFINITY"),
            Value::Float(f64::NEG_INFINITY) => format!("{ty}::NEG_INFINITY"),
            Value::Float(float) if ty == "f32" => format!("{:?}", float as f32),
            Value::Float(float) => format!("{float:?}"),
        };
        let comment = label.comment.clone();
        Self {
            name,
            ty,
            value,
            comment,
        }
    }
}

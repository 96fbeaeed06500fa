//! Samplers that the source makes from flags.

use super::reader::{Read, Reader};
use crate::ir::code::{Expression, Kind, Sampling};
use crate::parse::cursor::Cursor;
use crate::parse::kernels::words::{is_word, words_of};

impl Reader<'_> {
    /// The sampler that `cursor` gives, whose flags are `value`.
    pub(super) fn sampler(&mut self, cursor: Cursor<'_>, value: Cursor<'_>) -> Read<Expression> {
        self.pass_flags(value);
        let (text, mut bits, mut modes) = (self.text(self.span(value)), Sampling::UNCLAMPED, 0);
        let mut is_known = text
            .chars()
            .all(|letter| is_word(letter) || letter.is_whitespace() || "|()".contains(letter));
        for flag in words_of(text) {
            modes += usize::from(flag.starts_with("CLK_ADDRESS"));
            match flag {
                "CLK_NORMALIZED_COORDS_FALSE" | "CLK_FILTER_NEAREST" | "CLK_ADDRESS_NONE" => {}
                "CLK_NORMALIZED_COORDS_TRUE" => bits |= Sampling::NORMALIZED,
                "CLK_FILTER_LINEAR" => bits |= Sampling::LINEAR,
                "CLK_ADDRESS_CLAMP" | "CLK_ADDRESS_CLAMP_TO_EDGE" => bits &= !Sampling::UNCLAMPED,
                "CLK_ADDRESS_REPEAT" | "CLK_ADDRESS_MIRRORED_REPEAT" => {
                    bits = bits & !Sampling::UNCLAMPED | Sampling::REPEATS
                }
                _ => is_known = false,
            }
        }
        if bits & (Sampling::REPEATS | Sampling::NORMALIZED) == Sampling::REPEATS {
            return self.refuse(
                value,
                "a sampler repeats coordinates that are not normalized",
            );
        }
        match is_known && modes <= 1 {
            true => self.typed(cursor, Kind::Sampler(Sampling(bits))),
            false => self.refuse(
                value,
                "a sampler is made of something else than `CLK_` flags, one of each kind",
            ),
        }
    }
}

//! The format of a cache entry.
//!
//! An entry is `MAGIC`, its format's version as one byte, the checksum of the rest, the key, the
//! log, the binaries and the signatures. A number is a little-endian `u64`; bytes and lists have
//! their length in front. Format 2 adds to each parameter what its type's name stands for.
//! Format 3 may have no binaries, and then ends with the two texts and the stamp that the source gets.

use super::signature::{NamedType, Parameter, Signature, TypeKind};
use crate::sys::api;

const MAGIC: &[u8; 7] = b"CLRTPRG";
pub(super) const FORMAT: u8 = 3;

#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    pub(super) format: u8,
    /// This and the signatures are what a driver forgets when it loads a binary.
    pub(super) log: String,
    pub(super) code: Code,
    /// Sorted by the kernel's name.
    pub(super) signatures: Vec<(String, Signature)>,
}

/// Where a hit gets the program itself.
#[derive(Debug, PartialEq)]
pub(super) enum Code {
    /// One per device.
    Binaries(Vec<Vec<u8>>),
    /// The source is built again between these texts and with this stamp, as it was the first
    /// time, so that the driver finds it in its own cache.
    Source { texts: [String; 2], stamp: u64 },
}

/// Finds damage and names files, so it can never change. It collides easily, which does no harm: an
/// entry holds its whole key, and only its owner can write it.
pub(super) fn checksum(bytes: &[u8]) -> u64 {
    // Each step is one-to-one, so a change within one word always changes the result.
    let mix = |state: u64, word: u64| {
        (state ^ word)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(29)
    };
    let (words, rest) = bytes.as_chunks();
    let state = words.iter().fold(bytes.len() as u64, |state, &word| {
        mix(state, u64::from_le_bytes(word))
    });
    rest.iter()
        .fold(state, |state, &byte| mix(state, byte.into()))
}

/// From format 3 on it covers the format too, since a damaged one could pass for its neighbour.
fn stored_checksum(format: u8, rest: &[u8]) -> u64 {
    checksum(rest) ^ u64::from(format.saturating_sub(2))
}

#[derive(Default)]
pub(super) struct Writer(pub(super) Vec<u8>);

impl Writer {
    pub(super) fn number(&mut self, number: usize) {
        self.0.extend_from_slice(&(number as u64).to_le_bytes());
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.number(items.len());
        items.iter().for_each(|item| write(self, item));
    }

    fn parameter(&mut self, parameter: &Parameter) {
        self.bytes(parameter.name.as_bytes());
        self.bytes(parameter.type_name.as_bytes());
        self.number(parameter.address.as_raw() as usize);
        self.number(parameter.access.as_raw() as usize);
        self.number(parameter.qualifier.as_raw() as usize);
        self.list(parameter.named_type.as_slice(), |out, named| {
            out.number(TypeKind::all().take_while(|own| *own != named.kind).count());
            out.number(named.size);
        });
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let (number, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        u64::from_le_bytes(*number).try_into().ok()
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.number()?;
        self.0.split_off(..len)
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?.to_vec()).ok()
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number::<usize>()?).map(|_| item(self)).collect()
    }

    fn optional<T>(&mut self, item: impl FnMut(&mut Self) -> Option<T>) -> Option<Option<T>> {
        Some(self.list(item)?.pop())
    }

    fn parameter(&mut self, format: u8) -> Option<Parameter> {
        Some(Parameter {
            name: self.text()?,
            type_name: self.text()?,
            address: api::KernelArgAddressQualifier::from_raw(self.number()?),
            access: api::KernelArgAccessQualifier::from_raw(self.number()?),
            qualifier: api::KernelArgTypeQualifier::from_raw(self.number()?),
            named_type: match format {
                1 => None,
                _ => self.optional(Self::named_type)?,
            },
        })
    }

    fn named_type(&mut self) -> Option<NamedType> {
        Some(NamedType {
            kind: TypeKind::all().nth(self.number()?)?,
            size: self.number()?,
        })
    }
}

impl Entry {
    /// The entry in today's format.
    pub(super) fn encode(&self, key: &[u8]) -> Vec<u8> {
        let binaries = match &self.code {
            Code::Binaries(binaries) => &binaries[..],
            Code::Source { .. } => &[],
        };
        let mut out = Writer::default();
        out.bytes(key);
        out.bytes(self.log.as_bytes());
        out.list(binaries, |out, binary| out.bytes(binary));
        out.list(&self.signatures, |out, (name, signature)| {
            out.bytes(name.as_bytes());
            out.list(signature, |out, own| {
                out.list(own.as_slice(), Writer::parameter)
            });
        });
        if let Code::Source { texts, stamp } = &self.code {
            texts.iter().for_each(|text| out.bytes(text.as_bytes()));
            out.0.extend(stamp.to_le_bytes());
        }
        [
            &MAGIC[..],
            &[FORMAT],
            &stored_checksum(FORMAT, &out.0).to_le_bytes(),
            &out.0,
        ]
        .concat()
    }

    /// Reads an entry of any format so far, if it is whole and has this key.
    pub(super) fn decode(file: &[u8], key: &[u8]) -> Option<Self> {
        let (&format, rest) = file.strip_prefix(MAGIC)?.split_first()?;
        let mut reader = Reader(rest);
        let is_whole = (1..=FORMAT).contains(&format)
            && reader.number::<u64>()? == stored_checksum(format, reader.0);
        if !is_whole || reader.bytes()? != key {
            return None;
        }
        let parameter = |reader: &mut Reader<'_>| reader.optional(|own| own.parameter(format));
        let log = reader.text()?;
        let binaries = reader.list(|reader| reader.bytes().map(<[u8]>::to_vec))?;
        let signatures = reader.list(|reader| Some((reader.text()?, reader.list(parameter)?)))?;
        let code = match binaries.is_empty() {
            true => Code::Source {
                texts: [reader.text()?, reader.text()?],
                stamp: reader.number()?,
            },
            false => Code::Binaries(binaries),
        };
        Some(Self {
            format,
            log,
            code,
            signatures,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(format: u8, code: Code) -> Entry {
        let parameter = Parameter {
            name: "x".into(),
            type_name: "real".into(),
            address: api::KernelArgAddressQualifier::PRIVATE,
            access: api::KernelArgAccessQualifier::NONE,
            qualifier: api::KernelArgTypeQualifier::CONST,
            named_type: TypeKind::all()
                .last()
                .map(|kind| NamedType { kind, size: 8 }),
        };
        Entry {
            format,
            log: "hm".into(),
            code,
            signatures: vec![("k".into(), vec![Some(parameter), None])],
        }
    }

    fn binary() -> Code {
        Code::Binaries(vec![b"binary".to_vec()])
    }

    #[test]
    fn only_the_whole_entry_with_its_own_key_is_read() {
        let (texts, stamp) = (["before".into(), "after".into()], u64::MAX - 1);
        for code in [binary(), Code::Source { texts, stamp }] {
            let entry = entry(FORMAT, code);
            let file = entry.encode(b"key");
            assert_eq!(Entry::decode(&file, b"key"), Some(entry));
            assert_eq!(Entry::decode(&file, b"kez"), None);
            for at in 0..file.len() {
                let mut damaged = file.clone();
                damaged[at] ^= 1 << (at % 8);
                assert_eq!(Entry::decode(&damaged, b"key"), None, "byte {at} changed");
                assert_eq!(Entry::decode(&file[..at], b"key"), None, "cut at {at}");
            }
        }
    }

    /// Format 1 is tested with the release that wrote it.
    #[test]
    fn format_2_is_read() {
        let file = b"CLRTPRG\x02v\xc5\x30\xe4\xafysE\x03\0\0\0\0\0\0\0key\x02\0\0\0\0\0\0\0hm\x01\
            \0\0\0\0\0\0\0\x06\0\0\0\0\0\0\0binary\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0k\
            \x02\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0x\x04\0\0\0\0\0\0\0rea\
            l\x9e\x11\0\0\0\0\0\0\xa3\x11\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\
            \0\x0c\0\0\0\0\0\0\0\x08\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
        assert_eq!(Entry::decode(file, b"key"), Some(entry(2, binary())));
    }
}

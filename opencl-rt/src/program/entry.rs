//! The format of a cache entry.
//!
//! An entry is `MAGIC`, the checksum of the rest, the key, the log, the binaries and the signatures.
//! A number is a little-endian `u64`; bytes and lists have their length in front.

use super::Recalled;
use crate::kernel::signature::Parameter;
use crate::sys::api;

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"CLRTPRG\x01";

/// Finds damage and names files. Nothing rests on it being hard to collide: an entry holds its
/// whole key, and only its owner can write it.
pub(super) fn hash(bytes: &[u8]) -> u64 {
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

    fn parameter(&mut self) -> Option<Parameter> {
        Some(Parameter {
            name: self.text()?,
            type_name: self.text()?,
            address: api::KernelArgAddressQualifier::from_raw(self.number()?),
            access: api::KernelArgAccessQualifier::from_raw(self.number()?),
            qualifier: api::KernelArgTypeQualifier::from_raw(self.number()?),
        })
    }
}

pub(super) fn encode(key: &[u8], binaries: &[Vec<u8>], recalled: &Recalled) -> Vec<u8> {
    let mut out = Writer::default();
    out.bytes(key);
    out.bytes(recalled.log.as_bytes());
    out.number(binaries.len());
    binaries.iter().for_each(|binary| out.bytes(binary));
    out.number(recalled.signatures.len());
    for (name, signature) in &recalled.signatures {
        out.bytes(name.as_bytes());
        out.number(signature.len());
        for parameter in signature {
            out.number(parameter.iter().count());
            if let Some(parameter) = parameter {
                out.bytes(parameter.name.as_bytes());
                out.bytes(parameter.type_name.as_bytes());
                out.number(parameter.address.as_raw() as usize);
                out.number(parameter.access.as_raw() as usize);
                out.number(parameter.qualifier.as_raw() as usize);
            }
        }
    }
    [MAGIC, &hash(&out.0).to_le_bytes(), &out.0[..]].concat()
}

/// The binaries and the rest, if the entry is whole and has this key.
pub(super) fn decode<'a>(entry: &'a [u8], key: &[u8]) -> Option<(Vec<&'a [u8]>, Recalled)> {
    let mut reader = Reader(entry.strip_prefix(MAGIC)?);
    if reader.number::<u64>()? != hash(reader.0) || reader.bytes()? != key {
        return None;
    }
    let log = reader.text()?;
    let binaries = reader.list(Reader::bytes)?;
    let signature =
        |reader: &mut Reader<'_>| reader.list(|reader| Some(reader.list(Reader::parameter)?.pop()));
    let signatures = reader.list(|reader| Some((reader.text()?, signature(reader)?)))?;
    Some((binaries, Recalled { log, signatures }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_entry_with_its_own_key_is_read() {
        let parameter = Parameter {
            name: "x".into(),
            type_name: "float*".into(),
            address: api::KernelArgAddressQualifier::GLOBAL,
            access: api::KernelArgAccessQualifier::NONE,
            qualifier: api::KernelArgTypeQualifier::CONST,
        };
        let recalled = Recalled {
            log: "hm".into(),
            signatures: vec![("k".into(), vec![Some(parameter), None])],
        };
        let entry = encode(b"key", &[b"binary".to_vec()], &recalled);
        assert_eq!(
            decode(&entry, b"key"),
            Some((vec![&b"binary"[..]], recalled))
        );
        assert_eq!(decode(&entry, b"kez"), None);
        for at in 0..entry.len() {
            let mut damaged = entry.clone();
            damaged[at] ^= 1 << (at % 8);
            assert_eq!(decode(&damaged, b"key"), None, "byte {at} changed");
            assert_eq!(decode(&entry[..at], b"key"), None, "cut at {at}");
        }
    }
}

//! The format of a cache entry.
//!
//! An entry is `MAGIC`, the checksum of the rest, the key, and the fields of [`Entry`] in order.
//! A number is a little-endian `u64`; bytes and lists have their length in front.

use std::hash::{DefaultHasher, Hasher};

use crate::build::signature::{NamedType, Parameter, TypeKind};
use crate::build::{Frame, Signatures};
use crate::sys::api;

/// The last byte is the format. An entry of another format is a miss, so change that byte whenever
/// an entry is laid out differently, or its key would now give another program or other signatures.
const MAGIC: &[u8; 8] = b"CLRTPRG\x06";

#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    /// A driver forgets the log and the signatures when it loads a binary.
    pub(super) log: String,
    pub(super) signatures: Signatures,
    /// One per device. With none, a hit builds the source again, and the driver finds it in its own
    /// cache.
    pub(super) binaries: Vec<Vec<u8>>,
    /// What stood around the source in the first build. The driver's cache needs the same text.
    pub(super) frame: Frame,
    /// Stored so that a hit need not survey the source.
    pub(super) may_have_large_arrays: bool,
}

/// Finds damage and names files. A collision does no harm: an entry holds its whole key, and only its
/// owner can write it.
pub(super) fn checksum(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: usize) {
        self.0.extend_from_slice(&(number as u64).to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
    }

    fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.number(items.len());
        items.iter().for_each(|item| write(self, item));
    }

    fn parameter(&mut self, parameter: &Parameter) {
        self.text(&parameter.name);
        self.text(&parameter.type_name);
        self.number(parameter.address.as_raw() as usize);
        self.number(parameter.access.as_raw() as usize);
        self.number(parameter.qualifier.as_raw() as usize);
        self.list(parameter.named_type.as_slice(), |out, named| {
            let kinds = TypeKind::all().into_iter();
            out.number(kinds.take_while(|kind| *kind != named.kind).count());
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

    fn parameter(&mut self) -> Option<Parameter> {
        Some(Parameter {
            name: self.text()?,
            type_name: self.text()?,
            address: api::KernelArgAddressQualifier::from_raw(self.number()?),
            access: api::KernelArgAccessQualifier::from_raw(self.number()?),
            qualifier: api::KernelArgTypeQualifier::from_raw(self.number()?),
            named_type: self.optional(Self::named_type)?,
        })
    }

    fn named_type(&mut self) -> Option<NamedType> {
        Some(NamedType {
            kind: *TypeKind::all().get(self.number::<usize>()?)?,
            size: self.number()?,
        })
    }
}

impl Entry {
    pub(super) fn encode(&self, key: &[u8]) -> Vec<u8> {
        let mut out = Writer::default();
        out.bytes(key);
        out.text(&self.log);
        out.list(&self.signatures, |out, (name, signature)| {
            out.text(name);
            out.list(signature, |out, parameter| {
                out.list(parameter.as_slice(), Writer::parameter)
            });
        });
        out.list(&self.binaries, |out, binary| out.bytes(binary));
        out.text(&self.frame.before);
        out.text(&self.frame.after);
        out.number(self.may_have_large_arrays.into());
        [&MAGIC[..], &checksum(&out.0).to_le_bytes(), &out.0].concat()
    }

    /// Reads an entry, if it is whole and has this format and this key.
    pub(super) fn decode(file: &[u8], key: &[u8]) -> Option<Self> {
        let mut reader = Reader(file.strip_prefix(MAGIC)?);
        if reader.number::<u64>()? != checksum(reader.0) || reader.bytes()? != key {
            return None;
        }
        let parameter = |reader: &mut Reader<'_>| reader.optional(Reader::parameter);
        Some(Self {
            log: reader.text()?,
            signatures: reader.list(|reader| Some((reader.text()?, reader.list(parameter)?)))?,
            binaries: reader.list(|reader| reader.bytes().map(<[u8]>::to_vec))?,
            frame: Frame {
                before: reader.text()?,
                after: reader.text()?,
            },
            may_have_large_arrays: reader.number::<u64>()? != 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_entry_with_its_own_key_is_read() {
        let parameter = Parameter {
            name: "x".into(),
            type_name: "real".into(),
            address: api::KernelArgAddressQualifier::PRIVATE,
            access: api::KernelArgAccessQualifier::NONE,
            qualifier: api::KernelArgTypeQualifier::CONST,
            named_type: Some(NamedType {
                kind: TypeKind::Record,
                size: 8,
            }),
        };
        let [log, before, after] = ["hm", "before", "after"].map(String::from);
        let entry = Entry {
            log,
            signatures: vec![("k".into(), vec![Some(parameter), None])],
            binaries: vec![b"binary".to_vec()],
            frame: Frame { before, after },
            may_have_large_arrays: true,
        };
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

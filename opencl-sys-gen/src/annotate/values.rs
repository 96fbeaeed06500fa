//! The slice form's types and constants: flags, enumerations, handles, structs and info keys.

use std::collections::{HashMap, HashSet};

use super::context::Context;
use super::deps::ItemDeps;
use super::fit::Fit;
use super::handles::{self, Handle};
use super::names;
use super::schema::Newtype;
use crate::error::Result;
use crate::ir::{Constant, Group, Origin, is_identifier};
use crate::rust::{ident, tokens};

pub(crate) struct Value {
    pub name: String,
    /// The C type or constant that the value is made from, and its origin.
    pub c_name: String,
    pub origin: Origin,
    pub kind: Kind,
    pub is_provisional: bool,
    /// The value comes from an overlay or an added header, so the base crate lacks it.
    pub(super) is_added: bool,
    pub(super) deps: ItemDeps,
}

pub(crate) enum Kind {
    Newtype {
        /// `flags` or `enumeration`.
        helper: &'static str,
        /// The annotation's key, which is the C type if the members have one to themselves.
        key: String,
        doc: Option<String>,
        /// The name of each, with its constant.
        members: Vec<(String, Constant)>,
    },
    /// A constant beside this newtype of the base crate, which cannot gain members.
    Member(String),
    Handle(Handle),
    /// A C struct that crosses as it is.
    Struct,
    /// The type of the keys of one info function.
    KeyType,
    Key {
        ty: String,
        /// The function that reads an irregular reply.
        reader: Option<String>,
    },
}

pub(super) struct Values<'a> {
    context: &'a Context<'a>,
    origins: HashMap<&'a str, &'a Origin>,
    pub list: Vec<Value>,
    /// The names whose C type or constant the selection lacks.
    pub absent: Vec<String>,
}

impl<'a> Values<'a> {
    pub fn new(context: &'a Context, fit: &Fit) -> Result<Self> {
        let mut values = Self {
            context,
            origins: context.input.ir.c_names().collect(),
            list: Vec::new(),
            absent: Vec::new(),
        };
        values.add_newtypes()?;
        values.add_keys(fit)?;
        for (c_name, name) in &context.annotations.handles {
            if !name.in_overlay || context.guards.definitions.contains_key(&**name) {
                continue;
            } else if !values.origins.contains_key(&**c_name) {
                values.absent.push(name.to_string());
                continue;
            }
            let handle = handles::declare(c_name, name, context)?;
            let counters = handle.retain.iter().chain([&handle.release]);
            let mut deps = ItemDeps::default();
            (deps.needs).extend(counters.map(|counter| counter.name.clone()));
            values.add_with(deps, name, c_name, Kind::Handle(handle), true);
        }
        Ok(values)
    }

    /// Adds a value that needs `c_name`, unless the selection lacks that.
    pub fn add(&mut self, name: &str, c_name: &str, kind: Kind, is_added: bool) {
        self.add_with(ItemDeps::default(), name, c_name, kind, is_added);
    }

    fn add_with(
        &mut self,
        mut deps: ItemDeps,
        name: &str,
        c_name: &str,
        kind: Kind,
        is_added: bool,
    ) {
        let Some(&origin) = self.origins.get(c_name) else {
            return self.absent.push(name.to_owned());
        };
        deps.defines = (!matches!(kind, Kind::Member(_) | Kind::Struct)).then(|| name.to_owned());
        deps.needs.insert(c_name.to_owned());
        self.list.push(Value {
            name: name.to_owned(),
            c_name: c_name.to_owned(),
            origin: origin.clone(),
            kind,
            is_provisional: false,
            is_added,
            deps,
        });
    }

    fn add_newtypes(&mut self) -> Result<()> {
        let context = self.context;
        let (annotations, constants) = (context.annotations, &context.input.ir.constants);
        let flags = annotations.flags.iter().map(|entry| ("flags", entry));
        let enumerations = (annotations.enumerations.iter()).map(|entry| ("enumeration", entry));
        for (helper, (key, newtype)) in flags.chain(enumerations) {
            let c_type = newtype.c.as_ref().unwrap_or(key);
            if !is_identifier(key) || !is_identifier(c_type) {
                return Err(newtype.error(format!("`{key}` is not the name of a type")));
            }
            let kind = Kind::Newtype {
                helper,
                key: key.clone(),
                doc: newtype.doc.clone(),
                members: members(key, newtype, constants),
            };
            self.add(&context.type_name(key), c_type, kind, newtype.in_overlay);
        }
        for (key, _) in (annotations.newtypes()).filter(|(_, n)| !n.in_overlay && n.c.is_none()) {
            let is_member = |c: &&Constant| c.origin.added && c.ty.name() == Some(key);
            for Constant { name, .. } in constants.iter().filter(is_member) {
                let kind = Kind::Member(context.type_name(key));
                self.add(&names::member(name, "CL_"), name, kind, true);
            }
        }
        Ok(())
    }

    fn add_keys(&mut self, fit: &Fit) -> Result<()> {
        for (c_type, files) in &self.context.annotations.info {
            let is_added = files.iter().all(|queries| queries.in_overlay);
            self.add(
                &self.context.type_name(c_type),
                c_type,
                Kind::KeyType,
                is_added,
            );
        }
        for (c_type, files) in &self.context.annotations.info {
            let kind = self.context.type_name(c_type);
            for (queries, (c_name, reply)) in
                files.iter().flat_map(|q| q.all().map(move |key| (q, key)))
            {
                let (file, reader) = (&queries.file, queries.readers.get(c_name).cloned());
                if queries.in_overlay {
                    fit.reply(&tokens(file, reply)?).map_err(|cause| {
                        queries.error(format!("the reply of `{c_name}` cannot be read: {cause}"))
                    })?;
                }
                let mut name = names::member(c_name, "CL_");
                // The key would hide the constant that it is made from.
                if name == *c_name {
                    name += "_KEY";
                }
                let mut deps = ItemDeps::default();
                for text in reader.iter().chain([reply]) {
                    deps.add(file, tokens(file, text)?);
                }
                deps.needs.insert(kind.clone());
                let ty = format!("{kind}<{reply}>");
                self.add_with(
                    deps,
                    &name,
                    c_name,
                    Kind::Key { ty, reader },
                    queries.in_overlay,
                );
            }
        }
        Ok(())
    }
}

/// A member whose short name is taken keeps that of its constant.
fn members(key: &str, newtype: &Newtype, constants: &[Constant]) -> Vec<(String, Constant)> {
    let belongs = |constant: &&Constant| {
        constant.ty.name() == Some(key)
            || newtype.also.contains(&constant.name)
            || newtype.errors && constant.group == Some(Group::Error)
    };
    let mut taken = HashSet::new();
    let member = |constant: &Constant| {
        let short = names::of_constant(constant, &newtype.prefix);
        let name = Some(short.clone()).filter(|_| taken.insert(short));
        (
            name.unwrap_or(ident(&constant.name).to_string()),
            constant.clone(),
        )
    };
    constants.iter().filter(belongs).map(member).collect()
}

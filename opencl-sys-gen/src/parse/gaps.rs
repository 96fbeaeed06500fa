//! Takes from the pinned release what old headers, and those in vendors' SDKs, do not say.

use std::collections::HashMap;

use super::functions::TABLE;
use crate::ir::{Field, Ir, Origin, Type, TypeKind, keep};

/// For headers without `cl_icd.h`. The table only ever grows at its end, so the pinned one fits any
/// release. The types that only the table needs are in no version's core.
pub(super) fn add_dispatch_table(ir: &mut Ir, pinned: &Ir) {
    // `cl_layer.h` has brought in a table without fields, and its tag.
    ir.types
        .retain(|ty| ty.name.trim_start_matches('_') != TABLE);
    for mut definition in keep(&pinned.types, |_| true) {
        definition.origin = Origin {
            header: definition.origin.header,
            since: ir.versions[0],
            foreign: definition.name != TABLE,
            ..Origin::default()
        };
        if definition.name == TABLE {
            let fields = pinned.slots.iter().map(|slot| Field {
                name: slot.name.clone(),
                ty: Type::Function(slot.signature.clone().into()),
            });
            definition.kind = TypeKind::Record {
                union: false,
                align: None,
                fields: fields.collect(),
            };
        }
        if ir.types.iter().all(|known| known.name != definition.name) {
            ir.types.push(definition);
        }
    }
}

/// For headers without `cl_version.h`, which show every item at every version. The guards must know
/// which functions an older driver lacks.
pub(super) fn add_versions(ir: &mut Ir, pinned: &Ir) {
    let core = pinned.c_names().filter(|(_, origin)| origin.is_core());
    let since = HashMap::<_, _>::from_iter(core.map(|(name, origin)| (name, origin.since)));
    let versions = ir.versions.clone();
    for item in ir.items_mut().filter(|item| item.origin().is_core()) {
        let known = since.get(item.name()).filter(|v| versions.contains(v));
        if let Some(version) = known {
            item.origin_mut().since = *version;
        }
    }
}

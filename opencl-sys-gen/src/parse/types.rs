//! Turns bindgen's view of the types into the IR's: one name per struct, plain vectors, no
//! function types, and no anonymous unions where one field will do.

use std::collections::{HashMap, HashSet};

use super::cursor::Kind;
use super::declarations::Declarations;
use super::survey::Entry;
use crate::ir::{
    Field, Ir, Origin, Signature, Target, Type, TypeDef, TypeKind, Types, check_nesting,
};

/// How bindgen begins the name of a field that has none in C.
const ANONYMOUS: &str = "__bindgen_anon";
/// What bindgen puts into the name of a type that has none in C.
pub(super) const NESTED: &str = "bindgen_ty";

/// The type definitions in header order. `declared`'s functions get the same new spellings.
pub(super) fn collect(
    entries: &[Entry],
    declared: &mut Declarations,
) -> Result<Vec<TypeDef>, String> {
    let functions = entries.iter().filter(|entry| entry.kind == Kind::Function);
    let entries: Vec<&Entry> = entries
        .iter()
        .filter(|entry| entry.kind == Kind::Type)
        .collect();
    let mut types = Vec::new();
    let mut named: HashSet<String> = entries.iter().map(|entry| entry.name.clone()).collect();
    let hidden = restore_pointer_names(declared, &named);
    for entry in &entries {
        if let Some(tag) = hidden.get(&entry.name).and_then(Type::name) {
            push(tag, &entry.origin, declared, &mut named, &mut types);
        }
        push(&entry.name, &entry.origin, declared, &mut named, &mut types);
    }
    // A prototype can declare a tag, and that of `va_list` is the compiler's own.
    for entry in functions {
        let signature = declared.functions.get(&entry.name);
        for name in signature.into_iter().flat_map(Signature::mentions) {
            if named.insert(name.to_owned()) {
                push(name, &entry.origin, declared, &mut named, &mut types);
            }
        }
    }
    check_nesting(&types)?;

    let by_name = Types::new(&types);
    // An added header's record stays as it is: which members it has decides how C passes it.
    let simple = Vec::from_iter(types.iter().map(|definition| match definition.measured {
        Some(_) => definition.kind.clone(),
        None => simplify(&definition.kind, &by_name),
    }));
    let mut spellings = HashMap::new();
    for entry in entries.iter().filter(|entry| entry.is_function_type) {
        spellings.insert(
            entry.name.clone(),
            by_name.resolve(&Type::named(&entry.name)).clone(),
        );
    }
    // `typedef struct _x { .. } x;` becomes the struct `x`.
    let mut tags = HashMap::new();
    for definition in &types {
        if let TypeKind::Alias(Type::Named(tag)) = &definition.kind
            && tag.starts_with('_')
            && !spellings.contains_key(tag)
            && by_name
                .get(tag)
                .is_some_and(|t| matches!(t.kind, TypeKind::Record { .. }))
        {
            spellings.insert(tag.clone(), Type::named(&definition.name));
            tags.insert(definition.name.clone(), tag.clone());
        }
    }
    let kinds: HashMap<String, TypeKind> =
        types.iter().map(|t| t.name.clone()).zip(simple).collect();
    types.retain(|definition| !spellings.contains_key(&definition.name));
    for definition in &mut types {
        definition.tag = tags.get(&definition.name).cloned();
        definition.kind = kinds[definition.tag.as_ref().unwrap_or(&definition.name)].clone();
        if let Some(tag) = &definition.tag {
            definition.measured = declared.layouts.get(tag).cloned();
        }
        respell_kind(&mut definition.kind, &spellings);
    }
    for signature in declared.functions.values_mut() {
        respell_signature(signature, &spellings);
    }
    Ok(types)
}

/// bindgen calls the pointer of `typedef struct x *x;` `x_ptr`. This gives it C's name, and calls the
/// struct `struct_x`. Returns the new spellings.
fn restore_pointer_names(
    declared: &mut Declarations,
    named: &HashSet<String>,
) -> HashMap<String, Type> {
    let mut spellings = HashMap::new();
    for name in named {
        let pointer = format!("{name}_ptr");
        if declared.types.contains_key(&pointer) && !named.contains(pointer.as_str()) {
            spellings.insert(name.to_owned(), Type::Named(format!("struct_{name}")));
            spellings.insert(pointer, Type::named(name));
        }
    }
    let respelled = declared.types.drain().map(|(name, mut kind)| {
        respell_kind(&mut kind, &spellings);
        (spellings.get(&name).map_or(name, Type::to_string), kind)
    });
    declared.types = respelled.collect();
    for signature in declared.functions.values_mut() {
        respell_signature(signature, &spellings);
    }
    spellings
}

/// Adds a type, after those that it uses and that are not yet `named`.
fn push(
    name: &str,
    origin: &Origin,
    declared: &Declarations,
    named: &mut HashSet<String>,
    types: &mut Vec<TypeDef>,
) {
    let Some(kind) = declared.types.get(name) else {
        return;
    };
    for inner in kind.mentions() {
        if named.insert(inner.to_owned()) {
            push(inner, origin, declared, named, types);
        }
    }
    types.push(TypeDef {
        name: name.to_owned(),
        kind: kind.clone(),
        tag: None,
        measured: declared.layouts.get(name).cloned(),
        traits: Default::default(),
        origin: origin.clone(),
    });
}

fn simplify(kind: &TypeKind, types: &Types) -> TypeKind {
    let TypeKind::Record {
        union,
        align,
        fields,
    } = kind
    else {
        return kind.clone();
    };
    if let (
        true,
        Some(Field {
            name,
            ty: Type::Array(element, lanes),
        }),
    ) = (union, fields.first())
        && name == "s"
        && let Some(layout) = types.layout(&fields[0].ty, Target::X86_64)
    {
        // A device aligns a vector to its size, whatever the host's compiler does.
        return TypeKind::Vector {
            element: (**element).clone(),
            lanes: *lanes,
            align: layout.size,
        };
    }
    let fields = fields
        .iter()
        .map(|field| sole_member(field, types).unwrap_or(field).clone());
    TypeKind::Record {
        union: *union,
        align: *align,
        fields: fields.collect(),
    }
}

/// The first member of an anonymous union whose members all have one layout.
fn sole_member<'a>(field: &Field, types: &Types<'a>) -> Option<&'a Field> {
    let inner = types
        .get(field.ty.name()?)
        .filter(|_| field.name.starts_with(ANONYMOUS))?;
    let TypeKind::Record {
        union: true,
        align: None,
        fields,
    } = &inner.kind
    else {
        return None;
    };
    let shape = |member: &Field| {
        Target::ALL.map(|target| types.layout(&member.ty, target).map(|l| (l.size, l.align)))
    };
    let first = fields.first()?;
    fields
        .iter()
        .all(|member| shape(member) == shape(first))
        .then_some(first)
}

fn respell(ty: &mut Type, spellings: &HashMap<String, Type>) {
    if let Some(new) = ty.name().and_then(|name| spellings.get(name)) {
        *ty = new.clone();
    }
    match ty {
        Type::ConstPointer(inner) | Type::MutPointer(inner) | Type::Array(inner, _) => {
            respell(inner, spellings)
        }
        Type::Function(signature) => respell_signature(signature, spellings),
        Type::Void | Type::Primitive(_) | Type::Named(_) => {}
    }
}

fn respell_kind(kind: &mut TypeKind, spellings: &HashMap<String, Type>) {
    match kind {
        TypeKind::Alias(ty) => respell(ty, spellings),
        TypeKind::Record { fields, .. } => fields
            .iter_mut()
            .for_each(|f| respell(&mut f.ty, spellings)),
        _ => {}
    }
}

fn respell_signature(signature: &mut Signature, spellings: &HashMap<String, Type>) {
    let params = signature.params.iter_mut().map(|param| &mut param.ty);
    params
        .chain([&mut signature.returns])
        .for_each(|ty| respell(ty, spellings));
}

/// Drops the system's types and the anonymous ones, unless something uses them.
pub(super) fn prune(ir: &mut Ir) {
    let is_wanted = |t: &&TypeDef| !t.origin.foreign && !t.name.contains(NESTED);
    let mut pending = Vec::from_iter(ir.signatures().flat_map(Signature::mentions));
    pending.extend(ir.types.iter().filter(is_wanted).map(|t| t.name.as_str()));
    pending.extend(ir.constants.iter().flat_map(|constant| constant.ty.name()));
    let used = Types::new(&ir.types).closure(pending);
    ir.types
        .retain(|definition| used.contains(&definition.name));
    name_anonymous(&mut ir.types);
}

/// A nested type without a name in C is named after its field: `parent_field`.
fn name_anonymous(types: &mut [TypeDef]) {
    let mut spellings: HashMap<String, Type> = HashMap::new();
    // A parent stands after its nested types.
    for definition in types.iter_mut().rev() {
        if let Some(new) = spellings.get(&definition.name).and_then(Type::name) {
            definition.name = new.to_owned();
        }
        let TypeKind::Record { fields, .. } = &mut definition.kind else {
            continue;
        };
        for field in fields {
            field.name = field.name.replace(ANONYMOUS, "anon");
            for old in field
                .ty
                .mentions()
                .into_iter()
                .filter(|name| name.contains(NESTED))
            {
                let new = Type::Named(format!("{}_{}", definition.name, field.name));
                spellings.entry(old.to_owned()).or_insert(new);
            }
            respell(&mut field.ty, &spellings);
        }
    }
}

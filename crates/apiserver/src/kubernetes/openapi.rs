//! Extends a version's table by the OpenAPI v3 documents of a user's cluster.
//!
//! Nothing is taken away and no known field changes its type, since defaults and validation rely on them. A table may
//! panic on a malformed line, so every word that comes from a document is checked.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_tree::Value;

use crate::schema::table::{Line, Table};

/// CRDs are in the documents too, under other names.
const PACKAGES: [&str; 4] =
    ["io.k8s.api.", "io.k8s.apimachinery.", "io.k8s.apiextensions-apiserver.", "io.k8s.kube-aggregator."];
const KIND: &str = "x-kubernetes-group-version-kind";
const VERBS: &str = "verbs=create,delete,deletecollection,get,list,patch,update,watch";
/// A table's attributes that say how a field merges, and OpenAPI's names for them.
const MERGING: [(&str, &str); 5] = [
    ("list", "x-kubernetes-list-type"),
    ("keys", "x-kubernetes-list-map-keys"),
    ("map", "x-kubernetes-map-type"),
    ("patch", "x-kubernetes-patch-strategy"),
    ("mergeKey", "x-kubernetes-patch-merge-key"),
];

type Schemas<'a> = BTreeMap<&'a str, &'a Value>;

/// The text of the extended table.
pub(super) fn extend(table: &Table, documents: &[Value]) -> Result<String, String> {
    let all = documents.iter().flat_map(|document| document.at("components.schemas").entries());
    let built_in = all.filter(|(name, _)| PACKAGES.iter().any(|package| name.starts_with(package)));
    let schemas: Schemas = built_in.map(|(name, schema)| (name.as_str(), schema)).collect();
    if !schemas.keys().any(|name| !name.starts_with("io.k8s.apimachinery.")) {
        return Err("no file describes a built-in kind".into());
    }

    let lines = |fields: &'static str| fields.lines().map(|line| (Line(line).word(0), line.to_owned())).collect();
    let mut types: BTreeMap<&str, (bool, BTreeMap<&str, String>)> =
        table.blocks().map(|(heading, fields)| (heading.word(0), (heading.has("atomic"), lines(fields)))).collect();
    for (name, schema) in schemas.iter().filter(|(_, schema)| is_struct(schema)) {
        let (atomic, fields) = types.entry(short(name)?).or_default();
        *atomic = schema["x-kubernetes-map-type"] == "atomic";
        for (field, property) in schema["properties"].entries() {
            let line = field_line(field, property, fields.get(field.as_str()), &schemas);
            fields.insert(field, line.map_err(|problem| format!("{name:?}, field {:?}: {problem}", field.as_str()))?);
        }
    }

    let mut text = vec![format!("version {}", table.version())];
    text.extend(table.resources().map(|line| format!("resource {}", line.0)));
    text.extend(new_resources(table, documents, &schemas)?);
    for (name, (atomic, fields)) in types {
        text.push(format!("type {name}{}", if atomic { " atomic" } else { "" }));
        text.extend(fields.into_values());
    }
    Ok(text.join("\n"))
}

/// Each new kind that stores objects. Conversion takes code, so it gets one version: the first by name.
fn new_resources(table: &Table, documents: &[Value], schemas: &Schemas) -> Result<Vec<String>, String> {
    let paths: Schemas =
        documents.iter().flat_map(|it| it["paths"].entries()).map(|(path, item)| (path.as_str(), item)).collect();
    let mut known: BTreeSet<&str> = table.resources().map(|line| line.word(1)).collect();
    let mut lines = Vec::new();
    for (path, item) in &paths {
        let Some((parent, plural)) = path.strip_suffix("/{name}").and_then(|it| it.rsplit_once('/')) else { continue };
        let identity = &item["put"][KIND];
        let defines = |schema: &Value| is_struct(schema) && schema[KIND].items().contains(identity);
        let Some((name, _)) = schemas.iter().find(|(_, schema)| defines(schema)) else { continue };
        let [group, version, kind] = ["group", "version", "kind"].map(|part| identity[part].str());
        if known.insert(kind) {
            let api_version = format!("{group}/{version}");
            lines.push(format!(
                "resource {} {} {} {}{} {VERBS}{}",
                word(api_version.trim_start_matches('/'))?,
                word(kind)?,
                word(plural)?,
                short(name)?,
                if parent.ends_with("/{namespace}") { " namespaced" } else { "" },
                if paths.contains_key(format!("{path}/status").as_str()) { " subresources=status" } else { "" },
            ));
        }
    }
    Ok(lines)
}

fn field_line(name: &str, property: &Value, known: Option<&String>, schemas: &Schemas) -> Result<String, String> {
    let mut line = match known {
        Some(line) => {
            let is_merging =
                |word: &str| word.split_once('=').is_some_and(|(key, _)| MERGING.iter().any(|it| it.0 == key));
            line.split(' ').filter(|word| !is_merging(word)).collect::<Vec<_>>().join(" ")
        }
        None => {
            let spelling = spell(property, schemas)?;
            format!(" {} {spelling}{}", word(name)?, traits(&spelling, &property["default"]))
        }
    };
    for (attribute, extension) in MERGING {
        let stated = &property[extension];
        let listed: Vec<_> = stated.items().iter().map(Value::str).chain(stated.as_str()).collect();
        if !listed.is_empty() {
            line += &format!(" {attribute}={}", word(&listed.join(","))?);
        }
    }
    Ok(line)
}

/// OpenAPI states a zero default for a field that Go always prints. Of any other, a zero is taken to survive.
fn traits(spelling: &str, default: &Value) -> String {
    let fits = match spelling {
        "string" => default.as_str().is_some_and(|text| !text.contains(char::is_whitespace)),
        "boolean" => matches!(default, Value::Bool(_)),
        "int32" | "int64" => default.as_int().is_some_and(|number| i32::try_from(number).is_ok()),
        _ => false,
    };
    match fits {
        true if default.is_zero() => format!(" always default={default}"),
        true => format!(" pointer default={default}"),
        false if spelling.contains("[]") => String::new(),
        false => " pointer".into(),
    }
}

fn spell(schema: &Value, schemas: &Schemas) -> Result<String, String> {
    let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
    if let Some(name) = reference.and_then(|reference| reference.rsplit('/').next()) {
        let target = schemas.get(name).ok_or_else(|| format!("no file defines {name:?}"))?;
        return Ok(match name.rsplit('.').next() {
            _ if is_struct(target) => short(name)?,
            Some(own @ ("Quantity" | "IntOrString" | "Time" | "MicroTime")) => own,
            _ => "JSON",
        }
        .into());
    }
    Ok(match (schema["type"].str(), schema["format"].str()) {
        ("array", _) => format!("[]{}", spell(&schema["items"], schemas)?),
        ("object", _) if schema["additionalProperties"].is_map() => {
            format!("map[]{}", spell(&schema["additionalProperties"], schemas)?)
        }
        ("object", _) => "JSON".into(),
        ("string", "byte") => "bytes".into(),
        ("integer", format) => if format == "int32" { "int32" } else { "int64" }.into(),
        (plain @ ("string" | "boolean" | "number"), _) => plain.into(),
        _ => return Err("it has no type that OpenAPI knows".into()),
    })
}

fn is_struct(schema: &Value) -> bool {
    !schema["properties"].entries().is_empty()
}

/// `io.k8s.api.core.v1.Pod` is `core.v1.Pod`.
fn short(name: &str) -> Result<&str, String> {
    word(name.rmatch_indices('.').nth(2).map_or(name, |(dot, _)| &name[dot + 1..]))
}

fn word(text: &str) -> Result<&str, String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"$,-./_".contains(&byte));
    if is_plain && !text.is_empty() {
        Ok(text)
    } else {
        Err(format!("{text:?} is not a name that Kubernetes would use"))
    }
}

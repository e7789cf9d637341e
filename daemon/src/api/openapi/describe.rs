//! What a handler's arguments and result say about its route.

use crate::api::error::Reply;
use crate::api::wire::ErrorBody;
use axum::body::Body;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::{Extension, Json};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

/// Replies share named schemas. A request's is written out in place, because a type that is in both
/// differs in which fields it requires.
pub struct Schemas {
    replies: SchemaGenerator,
    requests: SchemaGenerator,
}

/// schemars gives the width of an integer only as a format, which validators do not know.
fn bound_integers(schema: &mut Schema) {
    let (least, most) = match schema.get("format").and_then(Value::as_str) {
        Some("int32") => (json!(i32::MIN), json!(i32::MAX)),
        Some("int64") => (json!(i64::MIN), json!(i64::MAX)),
        Some("uint32") => (json!(0), json!(u32::MAX)),
        Some("uint64") => (json!(0), json!(u64::MAX)),
        _ => return,
    };
    let fields = schema.ensure_object();
    fields.entry("minimum").or_insert(least);
    fields.entry("maximum").or_insert(most);
}

impl Schemas {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            settings.definitions_path = "/components/schemas".into();
            settings.meta_schema = None;
        });
        let requests = settings.clone().with(|settings| settings.inline_subschemas = true);
        Self {
            replies: settings.for_serialize().into_generator(),
            requests: requests.with_transform(RecursiveTransform(bound_integers)).into_generator(),
        }
    }

    pub fn reply<T: JsonSchema>(&mut self) -> Value {
        self.replies.subschema_for::<T>().into()
    }

    fn request<T: JsonSchema>(&mut self) -> Value {
        self.requests.root_schema_for::<T>().into()
    }

    pub fn finish(mut self) -> Value {
        self.replies.take_definitions(true).into()
    }
}

pub struct Operation<'a> {
    path: &'a str,
    schemas: &'a mut Schemas,
    parameters: Vec<Value>,
    fields: Value,
}

impl<'a> Operation<'a> {
    pub fn new(path: &'a str, schemas: &'a mut Schemas) -> Self {
        Self { path, schemas, parameters: Vec::new(), fields: json!({}) }
    }

    pub fn finish(mut self) -> Value {
        let content = Json::<ErrorBody>::content(self.schemas);
        let error = |description| json!({"description": description, "content": content});
        self.fields["responses"]["4XX"] = error(
            "400: malformed. 403: not permitted. 404: no such thing. 410: past the retention. 422: refused.",
        );
        self.fields["responses"]["503"] =
            error("The daemon is busy, stopping, or cannot use its journal.");
        self.fields["parameters"] = self.parameters.into();
        self.fields
    }
}

/// An extractor. One that takes nothing from the client adds nothing.
pub trait Input {
    fn describe(_: &mut Operation) {}
}

impl<T> Input for State<T> {}
impl<T> Input for Extension<T> {}
impl<T> Input for Option<Extension<T>> {}
impl<T> Input for ConnectInfo<T> {}

impl<T: JsonSchema> Input for Path<T> {
    fn describe(operation: &mut Operation) {
        let schema = operation.schemas.request::<T>();
        let names =
            operation.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        for (at, name) in names.enumerate() {
            let schema = schema["prefixItems"].get(at).unwrap_or(&schema);
            operation
                .parameters
                .push(json!({"name": name, "in": "path", "required": true, "schema": schema}));
        }
    }
}

impl<T: JsonSchema> Input for Query<T> {
    fn describe(operation: &mut Operation) {
        let query = operation.schemas.request::<T>();
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let mut schema = schema.clone();
            // A query has no null: a parameter is left out.
            if let Some(kind) = schema["type"].get(0).cloned() {
                schema["type"] = kind;
            }
            if let Some(Value::Array(choices)) = schema.get_mut("enum") {
                choices.retain(|choice| !choice.is_null());
            }
            let required =
                query["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let mut parameter = json!({"name": name, "in": "query", "required": required});
            if let Some(description) =
                schema.as_object_mut().and_then(|it| it.remove("description"))
            {
                parameter["description"] = description;
            }
            parameter["schema"] = schema;
            operation.parameters.push(parameter);
        }
    }
}

impl<T: JsonSchema> Input for Json<T> {
    fn describe(operation: &mut Operation) {
        let content = json!({"application/json": {"schema": operation.schemas.request::<T>()}});
        operation.fields["requestBody"] = json!({"required": true, "content": content});
    }
}

/// What a handler returns.
pub trait Output {
    /// A schema for each media type.
    fn content(schemas: &mut Schemas) -> Value;
}

impl<T: JsonSchema> Output for Json<T> {
    fn content(schemas: &mut Schemas) -> Value {
        json!({"application/json": {"schema": schemas.reply::<T>()}})
    }
}

impl Output for Body {
    fn content(_: &mut Schemas) -> Value {
        json!({"application/octet-stream": {}})
    }
}

impl<T: Output> Output for Reply<T> {
    fn content(schemas: &mut Schemas) -> Value {
        T::content(schemas)
    }
}

#[diagnostic::on_unimplemented(
    note = "each type in a route's `Path`, `Query` and `Json` must derive `schemars::JsonSchema`"
)]
pub trait Described<Inputs> {
    fn describe(operation: &mut Operation);
}

macro_rules! described {
    ($(($($input:ident),+)),*) => {$(
        impl<F, Answer, $($input: Input),+> Described<($($input,)+)> for F
        where
            F: FnOnce($($input),+) -> Answer,
            Answer: Future<Output: Output>,
        {
            fn describe(operation: &mut Operation) {
                $($input::describe(operation);)+
                let content = Answer::Output::content(operation.schemas);
                operation.fields["responses"]["200"] = json!({"description": "Done.", "content": content});
            }
        }
    )*};
}

described!((A), (A, B), (A, B, C), (A, B, C, D), (A, B, C, D, E));

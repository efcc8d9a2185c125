//! Turns each question into its gRPC call, and the response into an answer.

use std::sync::Arc;

use async_trait::async_trait;
use prost::Message;

use super::catalog::Catalog;
use super::connection::Connection;
use super::translate::{self, Codec, diagnostics};
use super::wire;
use crate::base::address::{ProviderSource, ResourceMode};
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::schema::{Schema, Schemas};
use crate::base::value::{Path, Type, Value};
use crate::provider::{
    Answer, ImportKey, Listed, Object, Provider, Query, Question, function_error, stored,
};
use crate::state::RawState;

const CAPABILITIES: Option<wire::ClientCapabilities> =
    Some(wire::ClientCapabilities { write_only_attributes: true });

pub struct Client {
    pub connection: Connection,
    pub catalog: Arc<Catalog>,
    pub core_version: String,
}

#[async_trait]
impl Provider for Client {
    async fn configure(&self, settings: &Value) -> Diagnostics {
        let call = self.call("ConfigureProvider", &self.core_version);
        let schema = self.catalog.provider();
        call.check(&schema, settings).await.map_or_else(|errors| errors, |it| it.diagnostics)
    }

    async fn ask(&self, question: &Question) -> Answer {
        let call = self.call(question.query.call(), &question.name);
        call.answer(&question.query).await.unwrap_or_else(Answer::from)
    }

    fn is_running(&self) -> bool {
        self.connection.is_running()
    }

    async fn stop(&self) {
        self.connection.close().await;
    }
}

impl Client {
    fn call<'a>(&'a self, call: &'static str, name: &'a str) -> Call<'a> {
        Call { catalog: &self.catalog, codec: Codec { connection: &self.connection, call }, name }
    }
}

struct Call<'a> {
    catalog: &'a Catalog,
    codec: Codec<'a>,
    name: &'a str,
}

type Outcome = Result<Answer, Diagnostics>;

impl Call<'_> {
    async fn answer(&self, query: &Query) -> Outcome {
        match query {
            Query::ValidateProvider { config } => self.validate_provider(config).await,
            Query::Validate { mode, config } => self.check(&*self.schema(*mode)?, config).await,
            Query::Upgrade { version, raw } => self.upgrade(*version, raw).await,
            Query::UpgradeIdentity { version, json } => self.upgrade_identity(*version, json).await,
            Query::Move { from_provider, from_type, version, raw, private, identity } => {
                self.moved((from_provider, from_type), (*version, raw), private, identity).await
            }
            Query::Read { current, meta } => self.read(current, meta).await,
            Query::Plan { prior, proposed, config, meta } => {
                self.plan(prior, proposed, config, meta).await
            }
            Query::Import(key) => self.import(key).await,
            Query::ReadData { config, meta } => self.read_data(config, meta).await,
            Query::OpenEphemeral { config } => self.open(config).await,
            Query::CloseEphemeral { private } => self.close(private).await,
            Query::CallFunction { arguments } => self.function(arguments).await,
            Query::List { config, limit } => self.list(config, *limit).await,
        }
    }

    async fn validate_provider(&self, config: &Value) -> Outcome {
        let schema = self.catalog.provider();
        let config = self.codec.encode(config, schema.block.ty())?;
        let response: wire::ValueResponse =
            self.send(wire::ValidateProviderRequest { config }).await?;
        // The settings that come back may hold credentials from the environment. Terraform ignores them too.
        self.begin(response.diagnostics, None)
    }

    /// A call that takes a configuration and gives only diagnostics.
    async fn check(&self, schema: &Schema, config: &Value) -> Outcome {
        let response: wire::Diagnostics = self.send(self.config_request(schema, config)?).await?;
        self.begin(response.diagnostics, None)
    }

    async fn upgrade(&self, version: i64, raw: &RawState) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let raw = translate::raw_state(&stored::for_upgrade(raw, version, &schema));
        let request = wire::UpgradeRequest { type_name: self.name.into(), version, raw };
        let response: wire::ValueResponse = self.send(request).await?;
        let answer = self.begin(response.diagnostics, None)?;
        Ok(answer.with(self.codec.decode(response.value, schema.block.ty())?))
    }

    async fn upgrade_identity(&self, version: i64, json: &Arc<str>) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let ty = self.identity_type(&schema)?;
        let raw = translate::raw_state(&RawState::Json(json.clone()));
        let request = wire::UpgradeRequest { type_name: self.name.into(), version, raw };
        let response: wire::UpgradeIdentityResponse = self.send(request).await?;
        let answer = self.begin(response.diagnostics, None)?;
        Ok(answer.with(self.codec.decode(response.identity.and_then(|it| it.data), ty)?))
    }

    async fn moved(
        &self,
        (from_provider, from_type): (&ProviderSource, &str),
        (version, raw): (i64, &RawState),
        private: &[u8],
        identity: &Option<(i64, Arc<str>)>,
    ) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let (identity_version, identity) = identity.clone().unzip();
        let request = wire::MoveRequest {
            from_provider: from_provider.to_string(),
            from_type: from_type.into(),
            version,
            raw: translate::raw_state(raw),
            type_name: self.name.into(),
            private: private.into(),
            identity: identity.and_then(|json| translate::raw_state(&RawState::Json(json))),
            identity_version: identity_version.unwrap_or_default(),
        };
        let wire::MoveResponse { state, diagnostics, private, identity } =
            self.send(request).await?;
        let answer = self.begin(diagnostics, None)?;
        Ok(answer.with(self.codec.object(&schema, state, private, identity)?))
    }

    async fn read(&self, current: &Object, meta: &Option<Value>) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let request = wire::ReadRequest {
            type_name: self.name.into(),
            state: self.codec.encode(&current.value, schema.block.ty())?,
            private: current.private.to_vec(),
            meta: self.meta(meta)?,
            capabilities: CAPABILITIES,
            identity: self.codec.encode_identity(&schema, current.identity.as_ref())?,
        };
        let wire::ReadResponse { state, diagnostics, private, deferred, identity } =
            self.send(request).await?;
        let answer = self.begin(diagnostics, deferred)?;
        let object = self.codec.object(&schema, state, private, identity)?;
        Ok(answer.with(translate::sharing(object, current)))
    }

    async fn plan(
        &self,
        prior: &Object,
        proposed: &Value,
        config: &Value,
        meta: &Option<Value>,
    ) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        if proposed.is_null() && !self.catalog.capabilities().plan_destroy {
            let private = prior.private.clone();
            return Ok(Answer::default().with(Object { private, ..proposed.clone().into() }));
        }
        let request = wire::PlanRequest {
            type_name: self.name.into(),
            prior: self.codec.encode(&prior.value, schema.block.ty())?,
            proposed: self.codec.encode(proposed, schema.block.ty())?,
            config: self.codec.encode(config, schema.block.ty())?,
            private: prior.private.to_vec(),
            meta: self.meta(meta)?,
            capabilities: CAPABILITIES,
            identity: self.codec.encode_identity(&schema, prior.identity.as_ref())?,
        };
        let response: wire::PlanResponse = self.send(request).await?;
        let mut answer = self.begin(response.diagnostics, response.deferred)?;
        answer.legacy_type_system = response.legacy_type_system;
        answer.requires_replace =
            response.requires_replace.into_iter().map(translate::path).collect::<Vec<Path>>();
        // Providers give these in an order that varies.
        answer.requires_replace.sort();
        answer.requires_replace.dedup();
        let object =
            self.codec.object(&schema, response.planned, response.private, response.identity)?;
        Ok(answer.with(translate::sharing(object, prior)))
    }

    async fn import(&self, key: &ImportKey) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let (id, identity) = match key {
            ImportKey::Id(id) => (id.to_string(), None),
            ImportKey::Identity(identity) => {
                let data = self.codec.encode(identity, self.identity_type(&schema)?)?;
                (String::new(), Some(wire::Identity { data }))
            }
        };
        let type_name = self.name.into();
        let request = wire::ImportRequest { type_name, id, capabilities: CAPABILITIES, identity };
        let response: wire::ImportResponse = self.send(request).await?;
        let mut answer = self.begin(response.diagnostics, response.deferred)?;
        for it in response.imported.into_iter().filter(|it| it.type_name == self.name) {
            answer.objects.push(self.codec.object(&schema, it.state, it.private, it.identity)?);
        }
        Ok(answer)
    }

    async fn read_data(&self, config: &Value, meta: &Option<Value>) -> Outcome {
        let schema = self.schema(ResourceMode::Data)?;
        let request = wire::ReadDataRequest {
            type_name: self.name.into(),
            config: self.codec.encode(config, schema.block.ty())?,
            meta: self.meta(meta)?,
            capabilities: CAPABILITIES,
        };
        let response: wire::ReadDataResponse = self.send(request).await?;
        let answer = self.begin(response.diagnostics, response.deferred)?;
        Ok(answer.with(self.codec.decode(response.state, schema.block.ty())?))
    }

    async fn open(&self, config: &Value) -> Outcome {
        let schema = self.schema(ResourceMode::Ephemeral)?;
        let response: wire::OpenResponse = self.send(self.config_request(&schema, config)?).await?;
        let answer = self.begin(response.diagnostics, response.deferred)?;
        Ok(answer.with(self.codec.object(&schema, response.result, response.private, None)?))
    }

    async fn close(&self, private: &[u8]) -> Outcome {
        let request = wire::CloseRequest { type_name: self.name.into(), private: private.into() };
        let response: wire::Diagnostics = self.send(request).await?;
        self.begin(response.diagnostics, None)
    }

    async fn function(&self, arguments: &[Value]) -> Outcome {
        let function = self.catalog.function(self.name).ok_or_else(|| self.lacks("function"))?;
        let parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
        let mut request = wire::FunctionRequest { name: self.name.into(), arguments: Vec::new() };
        for (argument, parameter) in arguments.iter().zip(parameters) {
            request.arguments.extend(self.codec.encode(argument, &parameter.ty)?);
        }
        let response: wire::FunctionResponse = self.send(request).await?;
        if let Some(wire::FunctionError { text }) = response.error {
            return Err(function_error(text).into());
        }
        Ok(Answer::default().with(self.codec.decode(response.result, &function.returns)?))
    }

    /// Providers may overrun the limit, so it is kept here too.
    async fn list(&self, config: &Value, limit: usize) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let arguments = self.catalog.list(self.name).ok_or_else(|| self.lacks("list of"))?;
        let ty = self.identity_type(&schema)?;
        let request = wire::ListRequest {
            type_name: self.name.into(),
            config: self.codec.encode(config, arguments.block.ty())?,
            limit: limit.try_into().unwrap_or(i64::MAX),
        };
        let (mut found, mut reported) = (Vec::new(), Vec::new());
        let gather = |event: wire::ListEvent| {
            let failed = event.diagnostics.iter().any(|it| it.severity != wire::WARNING);
            reported.extend(event.diagnostics);
            found.extend(event.identity.map(|identity| (event.display_name, identity.data)));
            !failed && found.len() < limit && reported.len() <= limit
        };
        self.codec.connection.stream(self.codec.call, request, gather).await?;
        let mut answer = self.begin(reported, None)?;
        for (display_name, identity) in found.into_iter().take(limit) {
            answer.listed.push(Listed { display_name, identity: self.codec.decode(identity, ty)? });
        }
        Ok(answer)
    }

    async fn send<A: Message + Default + 'static>(
        &self,
        request: impl Message + 'static,
    ) -> Result<A, Diagnostic> {
        // Boxed, or every question's future would be as large as the transport's.
        Box::pin(self.codec.connection.call(self.codec.call, request)).await
    }

    /// An answer that holds the warnings. A value that comes beside an error means nothing.
    fn begin(&self, reported: Vec<wire::Diagnostic>, deferred: Option<wire::Empty>) -> Outcome {
        let mut diagnostics = diagnostics(reported);
        if deferred.is_some() {
            let what = format!("put off {}, which it was not allowed to do", self.codec.call);
            diagnostics.push(self.codec.connection.fault("Provider deferred changes", &what));
        }
        if has_errors(&diagnostics) { Err(diagnostics) } else { Ok(diagnostics.into()) }
    }

    fn config_request(
        &self,
        schema: &Schema,
        config: &Value,
    ) -> Result<wire::ConfigRequest, Diagnostic> {
        let config = self.codec.encode(config, schema.block.ty())?;
        Ok(wire::ConfigRequest { name: self.name.into(), config, capabilities: CAPABILITIES })
    }

    /// A provider with a `provider_meta` schema always gets a value for it, if only null.
    fn meta(&self, meta: &Option<Value>) -> Result<Option<wire::Dynamic>, Diagnostic> {
        let Some(schema) = self.catalog.provider_meta() else { return Ok(None) };
        self.codec.encode(meta.as_ref().unwrap_or(&Value::null(Type::Dynamic)), schema.block.ty())
    }

    fn schema(&self, mode: ResourceMode) -> Result<Arc<Schema>, Diagnostic> {
        self.catalog.resource(mode, self.name).ok_or_else(|| self.lacks("resource type"))
    }

    fn identity_type<'s>(&self, schema: &'s Schema) -> Result<&'s Type, Diagnostic> {
        schema.identity.as_ref().map(|it| it.block.ty()).ok_or_else(|| self.lacks("identity for"))
    }

    fn lacks(&self, what: &str) -> Diagnostic {
        let what = format!("has no {what} {:?}", self.name);
        self.codec.connection.fault("Unsupported by the provider", &what)
    }
}

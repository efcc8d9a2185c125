//! Turns each request into its gRPC call, and the message that comes back into a response.

use std::sync::Arc;

use async_trait::async_trait;
use prost::Message;

use super::catalog::{self, Catalog};
use super::connection::Connection;
use super::translate::{self, Codec, diagnostics};
use super::wire;
use crate::base::address::{ProviderSource, ResourceMode};
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::schema::{Schema, Schemas};
use crate::base::value::{Path, Type, Value};
use crate::provider::{
    ImportKey, Listed, Object, Operation, Provider, Request, Response, function_error, stored,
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

    async fn call(&self, request: &Request) -> Response {
        let call = self.call(request.operation.rpc_name(), &request.name);
        call.response(&request.operation).await.unwrap_or_else(Response::from)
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

type Outcome = Result<Response, Diagnostics>;

impl Call<'_> {
    async fn response(&self, operation: &Operation) -> Outcome {
        match operation {
            Operation::ValidateProvider { config } => self.validate_provider(config).await,
            Operation::Validate { mode, config } => self.check(&*self.schema(*mode)?, config).await,
            Operation::Upgrade { version, raw } => self.upgrade(*version, raw).await,
            Operation::UpgradeIdentity { version, json } => {
                self.upgrade_identity(*version, json).await
            }
            Operation::Move { from_provider, from_type, version, raw, private, identity } => {
                self.moved((from_provider, from_type), (*version, raw), private, identity).await
            }
            Operation::Read { current, meta } => self.read(current, meta).await,
            Operation::Plan { prior, proposed, config, meta } => {
                self.plan(prior, proposed, config, meta).await
            }
            Operation::Import(key) => self.import(key).await,
            Operation::ReadData { config, meta, .. } => self.read_data(config, meta).await,
            Operation::OpenEphemeral { config } => self.open(config).await,
            Operation::CloseEphemeral { private } => self.close(private).await,
            Operation::GetFunctions => self.functions().await,
            Operation::CallFunction { arguments } => self.function(arguments).await,
            Operation::List { config, limit } => self.list(config, *limit).await,
        }
    }

    async fn validate_provider(&self, config: &Value) -> Outcome {
        let schema = self.catalog.provider();
        let config = self.codec.encode(config, schema.block.ty())?;
        let received: wire::ValueResponse =
            self.send(wire::ValidateProviderRequest { config }).await?;
        // The settings that come back may hold credentials from the environment. Terraform ignores them too.
        self.begin(received.diagnostics, None)
    }

    /// A call that takes a configuration and gives only diagnostics.
    async fn check(&self, schema: &Schema, config: &Value) -> Outcome {
        let received: wire::Diagnostics = self.send(self.config_request(schema, config)?).await?;
        self.begin(received.diagnostics, None)
    }

    async fn upgrade(&self, version: i64, raw: &RawState) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let raw = translate::raw_state(&stored::for_upgrade(raw, version, &schema));
        let message = wire::UpgradeRequest { type_name: self.name.into(), version, raw };
        let received: wire::ValueResponse = self.send(message).await?;
        let response = self.begin(received.diagnostics, None)?;
        Ok(response.with(self.codec.decode(received.value, schema.block.ty())?))
    }

    async fn upgrade_identity(&self, version: i64, json: &Arc<str>) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let ty = self.identity_type(&schema)?;
        let raw = translate::raw_state(&RawState::Json(json.clone()));
        let message = wire::UpgradeRequest { type_name: self.name.into(), version, raw };
        let received: wire::UpgradeIdentityResponse = self.send(message).await?;
        let response = self.begin(received.diagnostics, None)?;
        Ok(response.with(self.codec.decode(received.identity.and_then(|it| it.data), ty)?))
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
        let message = wire::MoveRequest {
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
            self.send(message).await?;
        let response = self.begin(diagnostics, None)?;
        Ok(response.with(self.codec.object(&schema, state, private, identity)?))
    }

    async fn read(&self, current: &Object, meta: &Option<Value>) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let message = wire::ReadRequest {
            type_name: self.name.into(),
            state: self.codec.encode(&current.value, schema.block.ty())?,
            private: current.private.to_vec(),
            meta: self.meta(meta)?,
            capabilities: CAPABILITIES,
            identity: self.codec.encode_identity(&schema, current.identity.as_ref())?,
        };
        let wire::ReadResponse { state, diagnostics, private, deferred, identity } =
            self.send(message).await?;
        let response = self.begin(diagnostics, deferred)?;
        let object = self.codec.object(&schema, state, private, identity)?;
        Ok(response.with(translate::sharing(object, current)))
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
            return Ok(Response::default().with(Object { private, ..proposed.clone().into() }));
        }
        let message = wire::PlanRequest {
            type_name: self.name.into(),
            prior: self.codec.encode(&prior.value, schema.block.ty())?,
            proposed: self.codec.encode(proposed, schema.block.ty())?,
            config: self.codec.encode(config, schema.block.ty())?,
            private: prior.private.to_vec(),
            meta: self.meta(meta)?,
            capabilities: CAPABILITIES,
            identity: self.codec.encode_identity(&schema, prior.identity.as_ref())?,
        };
        let received: wire::PlanResponse = self.send(message).await?;
        let mut response = self.begin(received.diagnostics, received.deferred)?;
        response.legacy_type_system = received.legacy_type_system;
        response.requires_replace =
            received.requires_replace.into_iter().map(translate::path).collect::<Vec<Path>>();
        // Providers give these in an order that varies.
        response.requires_replace.sort();
        response.requires_replace.dedup();
        let object =
            self.codec.object(&schema, received.planned, received.private, received.identity)?;
        Ok(response.with(translate::sharing(object, prior)))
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
        let message = wire::ImportRequest { type_name, id, capabilities: CAPABILITIES, identity };
        let received: wire::ImportResponse = self.send(message).await?;
        let mut response = self.begin(received.diagnostics, received.deferred)?;
        for it in received.imported.into_iter().filter(|it| it.type_name == self.name) {
            response.objects.push(self.codec.object(&schema, it.state, it.private, it.identity)?);
        }
        Ok(response)
    }

    async fn read_data(&self, config: &Value, meta: &Option<Value>) -> Outcome {
        let schema = self.schema(ResourceMode::Data)?;
        let message = wire::ReadDataRequest {
            type_name: self.name.into(),
            config: self.codec.encode(config, schema.block.ty())?,
            meta: self.meta(meta)?,
            capabilities: CAPABILITIES,
        };
        let received: wire::ReadDataResponse = self.send(message).await?;
        let response = self.begin(received.diagnostics, received.deferred)?;
        Ok(response.with(self.codec.decode(received.state, schema.block.ty())?))
    }

    async fn open(&self, config: &Value) -> Outcome {
        let schema = self.schema(ResourceMode::Ephemeral)?;
        let received: wire::OpenResponse = self.send(self.config_request(&schema, config)?).await?;
        let response = self.begin(received.diagnostics, received.deferred)?;
        Ok(response.with(self.codec.object(&schema, received.result, received.private, None)?))
    }

    async fn close(&self, private: &[u8]) -> Outcome {
        let message = wire::CloseRequest { type_name: self.name.into(), private: private.into() };
        let received: wire::Diagnostics = self.send(message).await?;
        self.begin(received.diagnostics, None)
    }

    async fn functions(&self) -> Outcome {
        let calling = self.codec.connection.call_if_known("GetFunctions");
        let received: wire::FunctionsResponse = Box::pin(calling).await?;
        let response = self.begin(received.diagnostics, None)?;
        Ok(Response { functions: catalog::functions(received.functions), ..response })
    }

    async fn function(&self, arguments: &[Value]) -> Outcome {
        let function = match self.catalog.function(self.name) {
            Some(function) => Some(function),
            None => self.functions().await?.functions.remove(self.name),
        };
        let function = function.ok_or_else(|| self.lacks("function"))?;
        let parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
        let mut message = wire::FunctionRequest { name: self.name.into(), arguments: Vec::new() };
        for (argument, parameter) in arguments.iter().zip(parameters) {
            message.arguments.extend(self.codec.encode(argument, &parameter.ty)?);
        }
        let received: wire::FunctionResponse = self.send(message).await?;
        if let Some(wire::FunctionError { text }) = received.error {
            return Err(function_error(text).into());
        }
        Ok(Response::default().with(self.codec.decode(received.result, &function.returns)?))
    }

    /// Providers may overrun the limit, so it is kept here too.
    async fn list(&self, config: &Value, limit: usize) -> Outcome {
        let schema = self.schema(ResourceMode::Managed)?;
        let arguments = self.catalog.list(self.name).ok_or_else(|| self.lacks("list of"))?;
        let ty = self.identity_type(&schema)?;
        let message = wire::ListRequest {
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
        self.codec.connection.stream(self.codec.call, message, gather).await?;
        let mut response = self.begin(reported, None)?;
        for (display_name, identity) in found.into_iter().take(limit) {
            response
                .listed
                .push(Listed { display_name, identity: self.codec.decode(identity, ty)? });
        }
        Ok(response)
    }

    async fn send<A: Message + Default + 'static>(
        &self,
        message: impl Message + 'static,
    ) -> Result<A, Diagnostic> {
        // Boxed, or every request's future would be as large as the transport's.
        Box::pin(self.codec.connection.call(self.codec.call, message)).await
    }

    /// Starts a response with the warnings, or gives the errors: a value that comes beside an error must not be used.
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

//! Puts one object's questions to its provider, and notes each call and complaint.

use std::sync::Arc;

use super::Site;
use crate::base::address::ObjectAddress;
use crate::base::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::base::schema::Schema;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::lang::eval::locate;
use crate::lang::syntax::Body;
use crate::planner::plan::conditions::Stopped;
use crate::planner::plan::walk::Job;
use crate::planner::plan::{Call, CallStatus};
use crate::provider::{Answer, Handle, Object, Query, Question};

pub struct Asker<'a> {
    pub job: &'a Job,
    pub handle: &'a Handle,
    pub schema: &'a Schema,
    pub address: &'a ObjectAddress,
    pub meta: &'a Option<Value>,
    pub calls: Vec<Call>,
    pub diagnostics: Diagnostics,
}

impl<'a> Asker<'a> {
    pub fn new(
        site: &Site<'a>,
        handle: &'a Handle,
        schema: &'a Schema,
        address: &'a ObjectAddress,
    ) -> Self {
        let (job, meta) = (&site.walk.job, &site.part.meta);
        Self { job, handle, schema, address, meta, calls: Vec::new(), diagnostics: Vec::new() }
    }

    pub async fn ask(&mut self, query: Query) -> Result<Arc<Answer>, Stopped> {
        let name = query.call();
        // Validation depends on the arguments alone, so instances that are alike share one answer.
        let about = Some(self.address).filter(|_| !matches!(query, Query::Validate { .. }));
        let question = Question { name: self.address.instance.resource.type_name.clone(), query };
        let reply = self.job.ask(self.handle, about, question).await;
        let status = CallStatus::Made { took: reply.took, remembered: reply.remembered };
        self.calls.push(Call { name, status });
        self.diagnostics.extend(reply.answer.diagnostics.iter().cloned());
        if has_errors(&reply.answer.diagnostics) { Err(Stopped) } else { Ok(reply.answer) }
    }

    /// For a question whose answer is one object, which may be null.
    pub async fn object(&mut self, query: Query) -> Result<Object, Stopped> {
        let answer = self.ask(query).await?;
        self.only(&answer)
    }

    pub fn only(&mut self, answer: &Answer) -> Result<Object, Stopped> {
        answer
            .objects
            .first()
            .cloned()
            .ok_or_else(|| self.blame("no object", "Its answer is empty."))
    }

    pub fn skip(&mut self, name: &'static str, why: &'static str) {
        self.calls.push(Call { name, status: CallStatus::Skipped(why) });
    }

    pub fn stop(&mut self, error: Diagnostic) -> Stopped {
        self.diagnostics.push(error);
        Stopped
    }

    /// For an answer that breaks the protocol's rules.
    pub fn blame(&mut self, what: &str, detail: impl Into<String>) -> Stopped {
        let error = Diagnostic::error(format!("Provider produced {what}"), detail);
        let resource = &self.address.instance.resource.type_name;
        self.stop(
            error.hint(format!("This is a fault in the provider of {resource}; report it there.")),
        )
    }
}

/// Puts a provider's complaint at the argument that it blames, or else at the block.
pub fn placed(diagnostic: Diagnostic, body: &Body, schema: &Schema, header: &Span) -> Diagnostic {
    let blamed = diagnostic.path.as_ref().and_then(|path| locate(body, &schema.block, path));
    diagnostic.at(blamed.as_ref().unwrap_or(header))
}

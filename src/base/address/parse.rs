//! Reads addresses from state, flags and plans.

use std::str::FromStr;

use super::{
    InstanceAddress, InstanceKey, ModuleAddress, ModuleStep, Name, ProviderAddress, ProviderSource,
    Resource, ResourceAddress, ResourceMode, ResourcePath, Target,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub String);

impl FromStr for Target {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut reader = Reader(text);
        let (module, more) = reader.module()?;
        if !more {
            return Ok(Self::Module(module));
        }
        let resource = ResourceAddress { module, resource: reader.resource()? };
        let key = reader.key()?;
        reader.end()?;
        Ok(match key {
            InstanceKey::None => Self::Resource(resource),
            key => Self::Instance(resource.instance(key)),
        })
    }
}

impl FromStr for InstanceAddress {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.parse()? {
            Target::Instance(instance) => Ok(instance),
            Target::Resource(resource) => Ok(resource.instance(InstanceKey::None)),
            Target::Module(_) => fail("it names a module, and a resource instance is needed"),
        }
    }
}

/// Accepts an instance address too, and discards its keys.
impl FromStr for ResourcePath {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Ok(text.parse::<InstanceAddress>()?.path())
    }
}

impl FromStr for ModuleAddress {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text.is_empty() {
            return Ok(Self::root());
        }
        match text.parse()? {
            Target::Module(module) => Ok(module),
            _ => fail("it names a resource, and a module is needed"),
        }
    }
}

impl FromStr for ProviderAddress {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut reader = Reader(text);
        let (module, _) = reader.module()?;
        if reader.name("the word provider")? != "provider" {
            return fail("a provider configuration starts with the word provider");
        }
        let InstanceKey::Key(source) = reader.key()? else {
            return fail("the provider's source must follow in brackets and quotes");
        };
        let source = ProviderSource::parse(&source, "registry.terraform.io")?;
        let alias = if reader.eat('.') { Some(reader.name("an alias")?.into()) } else { None };
        let key = reader.key()?;
        reader.end()?;
        Ok(Self { module: module.path(), source, alias, key })
    }
}

impl ProviderSource {
    /// Reads `aws`, `hashicorp/aws` or `host/hashicorp/aws`.
    pub fn parse(text: &str, default_host: &str) -> Result<Self, ParseError> {
        let text = text.to_lowercase();
        let (host, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [name] => (default_host, "hashicorp", name),
            [namespace, name] => (default_host, namespace, name),
            [host, namespace, name] => (host.strip_suffix(":443").unwrap_or(host), namespace, name),
            _ => return fail("a provider source has the form [HOST/][NAMESPACE/]NAME"),
        };
        check_host(host)?;
        // Terraform 0.13 gave the namespace "-" to providers from before there were namespaces.
        if namespace != "-" {
            check_source_part("namespace", namespace)?;
        }
        check_source_part("name", name)?;
        if let Some(rest) = name.strip_prefix("terraform-") {
            let short = rest.strip_prefix("provider-").unwrap_or(rest);
            return fail(format!(
                "a provider's name can't start with \"terraform-\"; try {short:?}"
            ));
        }
        Ok(Self { host: host.into(), namespace: namespace.into(), name: name.into() })
    }
}

fn is_label(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text.chars().all(|c| c.is_alphanumeric() || c == '-')
}

fn check_source_part(what: &str, part: &str) -> Result<(), ParseError> {
    if is_label(part) && !part.contains("--") {
        return Ok(());
    }
    fail(format!("the {what} {part:?} must be letters and digits, with single dashes between them"))
}

fn check_host(host: &str) -> Result<(), ParseError> {
    let (name, port) = host.split_once(':').unwrap_or((host, "443"));
    if name.split('.').all(is_label) && port.parse::<u16>().is_ok() {
        return Ok(());
    }
    fail(format!("{host:?} is not a host name"))
}

fn fail<T>(message: impl Into<String>) -> Result<T, ParseError> {
    Err(ParseError(message.into()))
}

/// The text that is left to read. As in HCL, spaces may stand between the parts.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    /// The leading module steps, and whether something other than a module follows.
    fn module(&mut self) -> Result<(ModuleAddress, bool), ParseError> {
        let mut steps = Vec::new();
        while Reader(self.0).name("") == Ok("module") {
            self.name("")?;
            let name = self.member("a module's name")?;
            steps.push(ModuleStep { name, key: self.key()? });
            if !self.eat('.') {
                self.end()?;
                return Ok((steps.into_iter().collect(), false));
            }
        }
        Ok((steps.into_iter().collect(), true))
    }

    fn resource(&mut self) -> Result<Resource, ParseError> {
        let (mode, type_name) = match self.name("a resource type")? {
            "data" => (ResourceMode::Data, self.member("a data source's type")?),
            "ephemeral" => (ResourceMode::Ephemeral, self.member("a resource type")?),
            "resource" if self.has_two_members() => (ResourceMode::Managed, self.member("")?),
            type_name => (ResourceMode::Managed, type_name.into()),
        };
        Ok(Resource { mode, type_name, name: self.member("the resource's name")? })
    }

    fn has_two_members(&self) -> bool {
        let mut ahead = Reader(self.0);
        ahead.member("").is_ok() && ahead.member("").is_ok()
    }

    fn member(&mut self, what: &str) -> Result<Name, ParseError> {
        if self.eat('.') { Ok(self.name(what)?.into()) } else { self.expected(what) }
    }

    fn name(&mut self, what: &str) -> Result<&'a str, ParseError> {
        self.0 = self.0.trim_start();
        if !self.0.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return self.expected(what);
        }
        Ok(self.take_while(|c| {
            c.is_alphanumeric()
                || matches!(c, '_' | '-')
                || unicode_normalization::char::is_combining_mark(c)
        }))
    }

    fn key(&mut self) -> Result<InstanceKey, ParseError> {
        if !self.eat('[') {
            return Ok(InstanceKey::None);
        }
        let key = if self.eat('"') {
            InstanceKey::Key(self.quoted()?.into())
        } else {
            let Ok(index) = self.take_while(|c| c.is_ascii_digit()).parse() else {
                return fail(
                    "an instance key is a whole number or a quoted string; \
                     a shell drops the quotes unless the address is in single quotes",
                );
            };
            InstanceKey::Index(index)
        };
        if self.eat(']') { Ok(key) } else { self.expected("a closing bracket") }
    }

    /// The rest of a string literal, after its opening quote.
    fn quoted(&mut self) -> Result<String, ParseError> {
        let mut text = String::new();
        loop {
            match self.next() {
                None => return fail("a key has no closing quote"),
                Some('"') => return Ok(text),
                Some('\\') => text.push(self.escape()?),
                Some(sign @ ('$' | '%')) => {
                    if self.0.starts_with('{') {
                        return fail(format!("a key can't be a template; write {sign}{sign}{{"));
                    }
                    if self.0.strip_prefix(sign).is_some_and(|rest| rest.starts_with('{')) {
                        self.next();
                    }
                    text.push(sign);
                }
                Some(c) => text.push(c),
            }
        }
    }

    fn escape(&mut self) -> Result<char, ParseError> {
        let digits = match self.next() {
            Some('n') => return Ok('\n'),
            Some('r') => return Ok('\r'),
            Some('t') => return Ok('\t'),
            Some(c @ ('"' | '\\')) => return Ok(c),
            Some('u') => 4,
            Some('U') => 8,
            _ => return fail("a key holds an unknown escape"),
        };
        if let Some((code, rest)) = self.0.split_at_checked(digits)
            && let Some(character) = u32::from_str_radix(code, 16).ok().and_then(char::from_u32)
        {
            self.0 = rest;
            return Ok(character);
        }
        fail("a key holds an escape that is no character")
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.0.chars();
        let next = chars.next();
        self.0 = chars.as_str();
        next
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(|c| !test(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.0 = self.0.trim_start();
        let Some(rest) = self.0.strip_prefix(wanted) else { return false };
        self.0 = rest;
        true
    }

    fn end(&self) -> Result<(), ParseError> {
        if self.0.trim().is_empty() { Ok(()) } else { self.expected("the end of the address") }
    }

    fn expected<T>(&self, what: &str) -> Result<T, ParseError> {
        match self.0.trim() {
            "" => fail(format!("it ends where {what} should be")),
            rest => fail(format!("{rest:?} stands where {what} should be")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_read_as_terraform_spells_them() {
        for (text, want) in [
            ("a.b", "a.b"),
            (" data.a.b [ 3 ] ", "data.a.b[3]"),
            ("resource.a.b", "a.b"),
            ("resource.a", "resource.a"),
            ("module.m[0].module.n", "module.m[0].module.n"),
            (r#"module.é["a.b]"].a.b-c["\u0041\""]"#, r#"module.é["a.b]"].a.b-c["A\""]"#),
            ("modules.a", "modules.a"),
        ] {
            assert_eq!(text.parse::<Target>().unwrap().to_string(), want);
        }
    }

    #[test]
    fn a_bad_target_names_its_fault() {
        for (text, want) in [
            ("", "a resource type"),
            ("a", "the resource's name"),
            ("module", "a module's name"),
            ("module.m.", "a resource type"),
            ("a.b.c", "the end of the address"),
            ("a.b[key]", "single quotes"),
            ("a.b[-1]", "whole number"),
            ("a.b[99999999999999999999999]", "whole number"),
            ("a.b[0", "closing bracket"),
            ("a.b[\"x", "closing quote"),
            ("a.b[\"${x}\"]", "template"),
            ("a.b[\"\\ud800\"]", "no character"),
        ] {
            let error = text.parse::<Target>().unwrap_err().0;
            assert!(error.contains(want), "{text}: {error}");
        }
    }

    #[test]
    fn any_key_prints_and_parses_back() {
        let alphabet: Vec<char> = "a$%{}\"\\\n\t\0 ]é\u{301}\u{202e}😀\u{e0001}".chars().collect();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let key: String =
                (0..random.usize(..6)).map(|_| *random.choice(&alphabet).unwrap()).collect();
            let key = InstanceKey::Key(key.into());
            let mut address: InstanceAddress = "data.a.b".parse().unwrap();
            address.module = address.module.child(&"m".into(), key.clone());
            address.key = key;
            assert_eq!(address.to_string().parse(), Ok(address));
        }
    }

    #[test]
    fn provider_configurations_print_and_parse_back() {
        for text in [
            r#"provider["terraform.io/builtin/terraform"]"#,
            r#"module.a.module.b.provider["example.com:8443/acme/x"].west"#,
            r#"provider["registry.opentofu.org/hashicorp/aws"].by_region["eu"]"#,
        ] {
            assert_eq!(text.parse::<ProviderAddress>().unwrap().to_string(), text);
        }
        assert!("provider.aws".parse::<ProviderAddress>().is_err());
    }

    #[test]
    fn provider_sources_are_completed_and_checked() {
        for (text, want) in [
            ("aws", Some("r.io/hashicorp/aws")),
            ("DataDog/datadog", Some("r.io/datadog/datadog")),
            ("Example.com:443/a/b-c", Some("example.com/a/b-c")),
            ("a/b/c/d", None),
            ("a//c", None),
            ("../a/b", None),
            ("a/b_c", None),
            ("a/terraform-provider-b", None),
        ] {
            let got = ProviderSource::parse(text, "r.io").ok().map(|it| it.to_string());
            assert_eq!(got.as_deref(), want, "{text}");
        }
    }
}

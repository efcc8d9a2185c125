//! Finds the traffic that a firewall newly lets in from the internet.

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;

use super::judge::{Judge, Verdict};
use super::parts::{Part, checked};
use super::rules::{Kind, Opening, Target};
use super::{Rule, few};
use crate::base::value::Value;
use crate::planner::plan::Instance;

const ALL_PORTS: (u32, u32) = (0, 65_535);

/// What is open, by the firewall's id.
pub type Firewalls = HashMap<String, Vec<Traffic>>;

/// Traffic that may come from anywhere.
#[derive(Clone)]
pub struct Traffic {
    source: Part,
    versions: Versions,
    /// `None` for every protocol.
    protocol: Option<String>,
    ports: (u32, u32),
    is_secret: bool,
}

/// Of the Internet Protocol.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Versions {
    Four,
    Six,
    Both,
}

pub fn judge(
    judge: &Judge<'_>,
    instance: &Instance,
    after: Option<&Value>,
    target: Target,
    opening: &Opening,
) -> Vec<Verdict> {
    let (mut open, unknown) = read(after, target, opening);
    let mut verdicts: Vec<Verdict> =
        unknown.iter().flat_map(|it| Verdict::unknown(instance, it)).take(1).collect();
    if open.is_empty() {
        return verdicts;
    }
    // With `count`, a rule that goes moves every later one to another object. So ask the whole firewall.
    let group = after.and_then(|it| group_of(it, opening)).map(|it| judge.foresight.earlier(it));
    let before = match &group {
        Some(id) => {
            let all = judge.firewalls.get_or_init(|| firewalls(judge));
            all.get(id).cloned().unwrap_or_default()
        }
        None => read(instance.prior.as_ref(), target, opening).0,
    };
    open.retain(|it| !it.is_within(&before));
    let Some(first) = open.first() else { return verdicts };
    let summary = if open.iter().any(|it| it.is_secret) {
        "opens more to the internet".into()
    } else {
        let sources = distinct(open.iter().map(|it| it.source.text()));
        format!("opens {} to {}", few(distinct(open.iter().map(Traffic::to_string))), few(sources))
    };
    verdicts.push(Verdict::risk(Rule::Exposure, instance, &first.source, summary));
    verdicts
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    texts.fold(Vec::new(), |mut all, text| {
        if !all.contains(&text) {
            all.push(text);
        }
        all
    })
}

fn group_of<'v>(object: &'v Value, opening: &Opening) -> Option<&'v str> {
    object.get(opening.group.as_ref()?)?.as_str()
}

fn firewalls(judge: &Judge<'_>) -> Firewalls {
    let mut all = Firewalls::new();
    for instance in judge.plan.instances.iter().filter(|it| it.is_managed()) {
        for &target in judge.targets(instance).iter() {
            if let (Kind::Opening(opening), Some(prior)) = (&target.check.kind, &instance.prior)
                && let Some(id) = group_of(prior, opening)
            {
                all.entry(id.into()).or_default().extend(read(Some(prior), target, opening).0);
            }
        }
    }
    all
}

/// What the object's rules let in from anywhere, and the unknown parts that may let in more.
fn read(object: Option<&Value>, target: Target, opening: &Opening) -> (Vec<Traffic>, Vec<Part>) {
    let (mut open, mut unknown) = (Vec::new(), Vec::new());
    for rule in checked(object, target) {
        for source in rule.at_any(&opening.sources) {
            if !super::foresight::is_certain(&source.value) {
                unknown.push(source);
            } else if let Some(versions) = reach(&source.text()) {
                for block in rule.at(&opening.traffic) {
                    match traffic(&block, opening, &source, versions) {
                        Ok(found) => open.extend(found),
                        Err(part) => unknown.push(*part),
                    }
                }
            }
        }
    }
    (open, unknown)
}

/// The error is a part that is unknown.
fn traffic(
    block: &Part,
    opening: &Opening,
    source: &Part,
    versions: Versions,
) -> Result<Vec<Traffic>, Box<Part>> {
    let named = block.at_any(opening.protocol.as_slice());
    let ends = opening.between.as_ref().map_or(Vec::new(), |it| block.at_any(it));
    let listed = block.at_any(&opening.ports);
    let mut all = named.iter().chain(&ends).chain(&listed);
    let is_secret = source.is_secret() || all.clone().any(Part::is_secret);
    if let Some(unknown) = all.find(|it| !super::foresight::is_certain(&it.value)) {
        return Err(Box::new(unknown.clone()));
    }
    let protocol = named.first().and_then(|it| protocol(&it.text()));
    // AWS takes ports for TCP and UDP only, and otherwise ignores them or reads them as ICMP's type and code.
    let ranges = match (&ends[..], protocol.as_deref()) {
        ([first, last], Some("tcp" | "udp")) => vec![range(&first.text(), &last.text())],
        _ if listed.is_empty() => vec![ALL_PORTS],
        _ => (listed.iter().map(Part::text))
            .map(|it| it.split_once('-').map_or_else(|| range(&it, &it), |(a, b)| range(a, b)))
            .collect(),
    };
    let traffic = |ports| Traffic {
        source: source.clone(),
        versions,
        protocol: protocol.clone(),
        ports,
        is_secret,
    };
    Ok(ranges.into_iter().map(traffic).collect())
}

fn range(first: &str, last: &str) -> (u32, u32) {
    (first.trim().parse().unwrap_or(ALL_PORTS.0), last.trim().parse().unwrap_or(ALL_PORTS.1))
}

fn protocol(text: &str) -> Option<String> {
    match text.to_lowercase().as_str() {
        "-1" | "all" | "*" => None,
        "1" => Some("icmp".into()),
        "6" => Some("tcp".into()),
        "17" => Some("udp".into()),
        name => Some(name.into()),
    }
}

/// `None` unless the source is the internet, or a range larger than any private one.
fn reach(source: &str) -> Option<Versions> {
    if ["*", "any", "internet"].contains(&source.to_lowercase().as_str()) {
        return Some(Versions::Both);
    }
    let (address, prefix) = source.split_once('/')?;
    match (address.parse().ok()?, prefix.parse::<u8>().ok()?) {
        (IpAddr::V4(_), ..8) => Some(Versions::Four),
        (IpAddr::V6(_), ..7) => Some(Versions::Six),
        _ => None,
    }
}

impl Traffic {
    fn is_within(&self, others: &[Self]) -> bool {
        let admits = |other: &&Self| {
            [self.versions, Versions::Both].contains(&other.versions)
                && (other.protocol.is_none() || other.protocol == self.protocol)
        };
        let mut ranges: Vec<_> = others.iter().filter(admits).map(|it| it.ports).collect();
        ranges.sort_unstable();
        let mut first_closed = self.ports.0;
        for (first, last) in ranges {
            if first <= first_closed {
                first_closed = first_closed.max(last.saturating_add(1));
            }
        }
        first_closed > self.ports.1
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.protocol.as_deref(), self.ports) {
            (protocol, ALL_PORTS) => write!(f, "all {}", protocol.unwrap_or("traffic")),
            (protocol, (first, last)) if first == last => {
                write!(f, "{} {first}", protocol.unwrap_or("port"))
            }
            (protocol, (first, last)) => {
                write!(f, "{} {first}-{last}", protocol.unwrap_or("ports"))
            }
        }
    }
}

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;

use super::Result;
use super::arguments::{Arguments, string_list};
use super::error::{at_call, bad_argument, beyond_limit, failure};
use super::signature::{Function, NUMBER, STRING};
use crate::base::host::Flavor;
use crate::base::value::{Type, Value};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("cidrhost", [STRING, NUMBER], Type::String, host),
        Function::new("cidrnetmask", [STRING], Type::String, netmask),
        Function::new("cidrsubnet", [STRING, NUMBER, NUMBER], Type::String, subnet),
        Function::new("cidrsubnets", [STRING], Type::list(Type::String), subnets).variadic(NUMBER),
        Function::new("cidrcontains", [STRING, STRING], Type::Bool, contains)
            .only_in(Flavor::OpenTofu),
    ]
}

#[derive(Clone, Copy)]
struct Network {
    first: u128,
    length: u32,
    /// Bits in an address: 32 or 128.
    width: u32,
}

impl Network {
    fn argument(arguments: &Arguments, index: usize) -> Result<Self> {
        Self::parse(arguments.text(index)).ok_or_else(|| {
            let text = arguments.quote(arguments.text(index));
            failure(format!("{text} is not a network in CIDR notation, like 10.0.0.0/16"))
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        if length.starts_with('+') {
            return None;
        }
        let length = length.parse().ok()?;
        Self::around(parse_address(address)?, length)
    }

    fn around(address: IpAddr, length: u32) -> Option<Self> {
        let (bits, width) = match address {
            IpAddr::V4(address) => (address.to_bits().into(), 32),
            IpAddr::V6(address) => match address.to_ipv4_mapped() {
                Some(mapped) if length >= 96 => return Self::around(mapped.into(), length - 96),
                _ => (address.to_bits(), 128),
            },
        };
        (length <= width).then(|| Self { first: bits & !ones(width - length), length, width })
    }

    /// The host number of the last address in the network.
    fn span(self) -> u128 {
        ones(self.width - self.length)
    }

    fn address(self, bits: u128) -> IpAddr {
        match u32::try_from(bits) {
            Ok(bits) if self.width == 32 => Ipv4Addr::from_bits(bits).into(),
            _ => Ipv6Addr::from_bits(bits).to_canonical(),
        }
    }

    fn extended(self, bits: usize) -> Result<Self> {
        let room = self.width - self.length;
        match u32::try_from(bits) {
            Ok(bits) if bits <= room => Ok(Self { length: self.length + bits, ..self }),
            _ => Err(failure("the prefix has no room for that many more bits")),
        }
    }

    fn text(self) -> String {
        format!("{}/{}", self.address(self.first), self.length)
    }
}

fn ones(count: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - count)
}

/// Parses an IP address. Terraform reads `010` as ten (case `fn-network`), which Rust's parser rejects.
fn parse_address(text: &str) -> Option<IpAddr> {
    let fields = text.split_inclusive(['.', ':']).map(|mut field| {
        while let [b'0', next, ..] = field.as_bytes()
            && next.is_ascii_hexdigit()
        {
            field = &field[1..];
        }
        field
    });
    fields.collect::<String>().parse().ok()
}

fn whole(arguments: &Arguments, index: usize) -> Result<IBig> {
    arguments.number(index)?.to_integer().ok_or_else(|| failure("a whole number is required"))
}

fn host(arguments: &Arguments) -> Result {
    let (network, number) = (Network::argument(arguments, 0)?, whole(arguments, 1)?);
    let number = if number < IBig::ZERO { number + network.span() + 1 } else { number };
    let number = u128::try_from(number).ok().filter(|number| *number <= network.span());
    let number = number.ok_or_else(|| failure("the network has no host with that number"))?;
    Ok(Value::string(network.address(network.first + number).to_string()))
}

fn netmask(arguments: &Arguments) -> Result {
    let network = Network::argument(arguments, 0)?;
    if network.width != 32 {
        return Err(failure("an IPv6 network has no netmask"));
    }
    Ok(Value::string(network.address(ones(32) - network.span()).to_string()))
}

fn subnet(arguments: &Arguments) -> Result {
    let (network, number) = (Network::argument(arguments, 0)?, whole(arguments, 2)?);
    let bits = arguments.integer(1).map_err(at_call)?;
    // For a negative argument Terraform returns an address outside the network, which planscope does not reproduce.
    let (Ok(bits), true) = (usize::try_from(bits), number >= IBig::ZERO) else {
        return Err(beyond_limit("a negative number gives no subnet of this network"));
    };
    let subnet = network.extended(bits)?;
    let number =
        u128::try_from(number).ok().filter(|it| *it <= ones(subnet.length - network.length));
    let number = number.ok_or_else(|| failure("that few bits cannot hold the subnet's number"))?;
    let first = network.first + number.unbounded_shl(subnet.width - subnet.length);
    Ok(Value::string(Network { first, ..subnet }.text()))
}

fn subnets(arguments: &Arguments) -> Result {
    let network = Network::argument(arguments, 0).map_err(|error| error.at_argument(0))?;
    // Terraform treats the address zero as overflow, so a network that starts there has no room (case `fn-edge-cases`).
    let mut free = if network.first == 0 { None } else { Some(network.first) };
    let texts = (1..arguments.values.len()).map(|index| {
        let bits @ 1..=32 = arguments.count(index)? else {
            return Err(bad_argument(index, "a subnet must add from 1 to 32 bits to the prefix"));
        };
        let subnet = network.extended(bits).map_err(|error| error.at_argument(index))?;
        let last =
            free.and_then(|free| free.checked_add(subnet.span())).map(|it| it | subnet.span());
        let last = last.filter(|last| *last <= network.first + network.span());
        let last = last.ok_or_else(|| bad_argument(index, "no room is left for this subnet"))?;
        free = last.checked_add(1);
        Ok(Network { first: last - subnet.span(), ..subnet }.text())
    });
    texts.collect::<Result<Vec<_>>>().map(string_list)
}

fn contains(arguments: &Arguments) -> Result {
    let outer = Network::argument(arguments, 0)?;
    let alone =
        |address: IpAddr| Network::around(address, if address.is_ipv4() { 32 } else { 128 });
    let single = parse_address(arguments.text(1)).and_then(alone);
    let inner = single.map_or_else(|| Network::argument(arguments, 1), Ok)?;
    if inner.width != outer.width {
        return Err(failure("one address is IPv4 and the other IPv6"));
    }
    Ok((inner.length >= outer.length && inner.first & !outer.span() == outer.first).into())
}

#[cfg(test)]
mod tests {
    use crate::base::host::Flavor;
    use crate::lang::eval::functions::testing::{World, check};

    #[test]
    fn addresses() {
        check(
            r#"
            [cidrhost("010.001.0.77/16", 257), cidrhost("10.0.0.0/24", -256)] => ["10.1.1.1", "10.0.0.0"]
            cidrhost("FD00::/32", 18446744073709551616) => "fd00:0:0:1::"
            cidrhost("::/0", -1) => "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
            [cidrnetmask("1.2.3.4/0"), cidrnetmask("1.2.3.4/12")] => ["0.0.0.0", "255.240.0.0"]
            cidrhost("10.0.0.0/24", 256) => ! no host
            cidrhost("10.0.0.0/24", -257) => ! no host
            cidrhost("10.0.0.0/33", 1) => ! CIDR notation
            cidrnetmask("fd00::/8") => ! no netmask
            "#,
        );
    }

    #[test]
    fn subnets() {
        check(
            r#"
            [cidrsubnet("172.16.0.0/12", 4, 2), cidrsubnet("::/0", 0, 0)] => ["172.18.0.0/16", "::/0"]
            cidrsubnet("::/0", 128, 5) => "::5/128"
            cidrsubnets("10.1.0.0/16", 4, 8, 4) => tolist(["10.1.0.0/20", "10.1.16.0/24", "10.1.32.0/20"])
            cidrsubnet("10.0.0.0/16", 2, 4) => ! cannot hold
            cidrsubnet("10.0.0.0/30", 3, 0) => ! no room
            cidrsubnets("ffff::/16", 1, 1, 1) => ! no room is left
            cidrsubnets("10.0.0.0/24", 0) => ! from 1 to 32
            "#,
        );
    }

    #[test]
    fn opentofu_tests_containment() {
        World::of(Flavor::OpenTofu, &[]).check(
            r#"
            [for it in ["10.1.0.0/16", "10.9.9.9", "10.0.0.0/7", "11.0.0.0"] : cidrcontains("10.0.0.0/8", it)] => [true, true, false, false]
            cidrcontains("10.0.0.0/8", "::1") => ! IPv4 and the other IPv6
            "#,
        );
    }
}

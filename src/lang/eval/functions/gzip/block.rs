//! Writes a DEFLATE block in whichever of the three forms is shortest: fixed Huffman codes, dynamic Huffman codes, or
//! stored.

use super::huffman::{Code, Symbol};
use super::{Bits, Token};

const END_OF_BLOCK: usize = 256;
const LENGTH_CODE_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

pub fn write(bits: &mut Bits, tokens: &[Token], raw: Option<&[u8]>) {
    let end = (Symbol::plain(END_OF_BLOCK), None);
    let symbols: Vec<_> = tokens.iter().map(|token| to_symbols(*token)).chain([end]).collect();
    let (mains, distances) = (symbols.iter().map(|it| it.0), symbols.iter().filter_map(|it| it.1));
    let extra_bits = extra_bits(mains.clone().chain(distances.clone()));
    // A block without matches is sized as if it used one distance symbol.
    let distance_counts = tally(distances);
    let counts = [tally(mains), if distance_counts.is_empty() { vec![1] } else { distance_counts }];
    let cost =
        |codes: &[Code; 2]| 3 + codes[0].cost(&counts[0]) + codes[1].cost(&counts[1]) + extra_bits;

    let (fixed, dynamic) =
        (fixed_codes(), counts.each_ref().map(|counts| Code::optimal(counts, 15)));
    let header = DynamicHeader::of(&dynamic);
    let (fixed_cost, dynamic_cost) = (cost(&fixed), cost(&dynamic) + header.cost);
    let is_worth_storing = |raw: &&[u8]| {
        raw.len() <= u16::MAX.into() && (raw.len() + 5) * 8 < fixed_cost.min(dynamic_cost)
    };
    if let Some(raw) = raw.filter(is_worth_storing) {
        return write_stored(bits, raw, false);
    }
    let [main_code, distance_code] = if dynamic_cost < fixed_cost {
        bits.put(0b100, 3);
        header.write(bits, &dynamic);
        dynamic
    } else {
        bits.put(0b010, 3);
        fixed
    };
    for (main, distance) in symbols {
        main_code.write(bits, main);
        if let Some(distance) = distance {
            distance_code.write(bits, distance);
        }
    }
}

pub fn write_stored(bits: &mut Bits, raw: &[u8], is_last: bool) {
    let length = raw.len() as u16;
    bits.put(is_last.into(), 3);
    bits.put_bytes(&[length.to_le_bytes(), (!length).to_le_bytes()].concat());
    bits.put_bytes(raw);
}

fn to_symbols(token: Token) -> (Symbol, Option<Symbol>) {
    // Each doubling of a length has four symbols, and each doubling of a distance two.
    let scaled = |first: usize, amount: usize, precision: u32| {
        let extra_bits = amount.max(1).ilog2().saturating_sub(precision) as usize;
        let number = first + (extra_bits << precision) + (amount >> extra_bits);
        Symbol { number, extra: amount % (1 << extra_bits), extra_bits }
    };
    match token {
        Token::Byte(byte) => (Symbol::plain(byte.into()), None),
        Token::Match { length, distance } => {
            let length =
                if length == 258 { Symbol::plain(285) } else { scaled(257, length - 3, 2) };
            (length, Some(scaled(0, distance - 1, 1)))
        }
    }
}

/// How often each symbol occurs, up to the last that does.
fn tally(symbols: impl Iterator<Item = Symbol>) -> Vec<usize> {
    let mut counts = Vec::new();
    for symbol in symbols {
        counts.resize(counts.len().max(symbol.number + 1), 0);
        counts[symbol.number] += 1;
    }
    counts
}

fn extra_bits(symbols: impl Iterator<Item = Symbol>) -> usize {
    symbols.map(|symbol| symbol.extra_bits).sum()
}

fn fixed_codes() -> [Code; 2] {
    let runs = [(8, 144), (9, 112), (7, 24), (8, 8)];
    let lengths = runs.into_iter().flat_map(|(length, count)| std::iter::repeat_n(length, count));
    [Code::with_lengths(lengths.collect()), Code::with_lengths(vec![5; 30])]
}

/// The header of a dynamic block: the code lengths of its two codes, run-length encoded and compressed with a third
/// code.
struct DynamicHeader {
    runs: Vec<Symbol>,
    code: Code,
    /// The lengths in that code, in the format's order.
    listed: Vec<usize>,
    cost: usize,
}

impl DynamicHeader {
    fn of(codes: &[Code; 2]) -> Self {
        let lengths = [&codes[0].lengths[..], &codes[1].lengths].concat();
        let runs: Vec<_> =
            lengths.chunk_by(|a, b| a == b).flat_map(|it| run(it[0], it.len())).collect();
        let counts = tally(runs.iter().copied());
        let code = Code::optimal(&counts, 7);
        let mut listed =
            LENGTH_CODE_ORDER.map(|it| code.lengths.get(it).copied().unwrap_or(0)).to_vec();
        listed.truncate(listed.iter().rposition(|length| *length > 0).unwrap_or(0).max(3) + 1);
        let cost = 14 + 3 * listed.len() + code.cost(&counts) + extra_bits(runs.iter().copied());
        Self { runs, code, listed, cost }
    }

    fn write(&self, bits: &mut Bits, codes: &[Code; 2]) {
        bits.put(codes[0].lengths.len() - 257, 5);
        bits.put(codes[1].lengths.len() - 1, 5);
        bits.put(self.listed.len() - 4, 4);
        for length in &self.listed {
            bits.put(*length, 3);
        }
        for symbol in &self.runs {
            self.code.write(bits, *symbol);
        }
    }
}

/// Run-length encodes `count` copies of a code length, taking the longest run each time.
fn run(length: usize, count: usize) -> Vec<Symbol> {
    let (mut symbols, mut left) = (Vec::new(), count);
    while left > 0 {
        let (number, fewest, extra_bits) = match (length, left) {
            (0, 11..) => (18, 11, 7),
            (0, 3..) => (17, 3, 3),
            (_, 3..) if left < count => (16, 3, 2),
            _ => (length, 1, 0),
        };
        let extra = (left - fewest).min((1 << extra_bits) - 1);
        symbols.push(Symbol { number, extra, extra_bits });
        left -= fewest + extra;
    }
    symbols
}

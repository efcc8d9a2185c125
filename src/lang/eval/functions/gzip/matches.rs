//! Finds LZ77 matches with hash chains and one step of lazy matching. Changing any constant here changes the output.

use super::Token;

const WINDOW: usize = 1 << 15;
const SHORTEST: usize = 4;
const LONGEST: usize = 258;
/// A match of the minimum length is used only within this distance.
const NEAR: usize = 4096;
/// A match this long is taken without trying the next position.
const GOOD: usize = 16;
/// A match this long ends the search.
const EXCELLENT: usize = 128;
const CANDIDATES: usize = 128;
const HASH_BITS: u32 = 17;
const BLOCK_TOKENS: usize = 1 << 14;

/// Splits the data into blocks. `on_block` gets each block's tokens, and its raw bytes unless they have left the
/// window.
pub fn split(data: &[u8], mut on_block: impl FnMut(&[Token], Option<&[u8]>)) {
    let (latest, earlier) = (vec![0; 1 << HASH_BITS], vec![0; WINDOW]);
    let mut history = History { data, latest, earlier, indexed: 0, floor: 0 };
    let (mut tokens, mut block_start, mut at) = (Vec::new(), 0, 0);
    let mut found = history.match_at(0);
    while at < data.len() {
        let next = if found.length < GOOD { history.match_at(at + 1) } else { Match::NONE };
        if found.length > next.length || (found.length == next.length && found.length > 0) {
            history.reach(at + 1);
            tokens.push(Token::Match { length: found.length, distance: found.distance });
            at += found.length;
            found = Match::NONE;
        } else {
            tokens.push(Token::Byte(data[at]));
            at += 1;
            found = next;
        }
        if tokens.len() == BLOCK_TOKENS || at == data.len() {
            on_block(&tokens, (block_start >= history.floor).then(|| &data[block_start..at]));
            tokens.clear();
            block_start = at;
        }
        if history.indexed <= at {
            found = history.match_at(at);
        }
    }
}

#[derive(Clone, Copy)]
struct Match {
    length: usize,
    distance: usize,
}

impl Match {
    const NONE: Self = Self { length: 0, distance: 0 };
}

struct History<'a> {
    data: &'a [u8],
    /// For each hash, one more than the last position that has it, or zero.
    latest: Vec<usize>,
    /// For each position in the window, one more than the previous position with the same hash, or zero.
    earlier: Vec<usize>,
    /// The positions before this are in the chains.
    indexed: usize,
    /// The oldest position still available. Go's encoder buffers two windows, and drops the older as it nears the end
    /// of the newer.
    floor: usize,
}

impl History<'_> {
    fn reach(&mut self, at: usize) {
        let held = self.floor + 2 * WINDOW;
        if held < self.data.len() && at + SHORTEST + LONGEST > held {
            self.floor += WINDOW;
        }
    }

    fn index_through(&mut self, last: usize) {
        for at in self.indexed..=last {
            let word = self.data.get(at..).and_then(|rest| rest.first_chunk());
            self.earlier[at % WINDOW] = word.map_or(0, |word| {
                let hash = u32::from_be_bytes(*word).wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
                std::mem::replace(&mut self.latest[hash as usize], at + 1)
            });
        }
        self.indexed = last + 1;
    }

    /// The longest match at this position, and the nearest if several tie.
    fn match_at(&mut self, at: usize) -> Match {
        self.reach(at);
        self.index_through(at);
        let ahead = self.data.get(at..self.data.len().min(at + LONGEST)).unwrap_or_default();
        let oldest = at.saturating_sub(WINDOW).max(self.floor);
        let before = |position: usize| {
            let earlier = self.earlier[position % WINDOW].checked_sub(1);
            earlier.filter(|earlier| (oldest..position).contains(earlier))
        };
        let mut best = Match::NONE;
        for start in std::iter::successors(before(at), |it| before(*it)).take(CANDIDATES) {
            if self.data.get(start + best.length) != ahead.get(best.length) {
                continue;
            }
            let length = self.data[start..].iter().zip(ahead).take_while(|(a, b)| a == b).count();
            let distance = at - start;
            if length > best.length && length >= SHORTEST + usize::from(distance > NEAR) {
                best = Match { length, distance };
            }
            if best.length >= EXCELLENT.min(ahead.len()) {
                break;
            }
        }
        best
    }
}

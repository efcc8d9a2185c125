use super::Bits;

/// A canonical Huffman code.
pub struct Code {
    /// Each symbol's code length in bits, or zero if it is unused.
    pub lengths: Vec<usize>,
    /// Each symbol's code word, bit-reversed for writing.
    words: Vec<usize>,
}

impl Code {
    pub fn with_lengths(lengths: Vec<usize>) -> Self {
        let (mut words, mut next) = (vec![0; lengths.len()], 0usize);
        for length in 1..=15 {
            for (word, _) in words.iter_mut().zip(&lengths).filter(|(_, it)| **it == length) {
                *word = next.reverse_bits() >> (usize::BITS as usize - length);
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, words }
    }

    /// The best code with no word longer than this, by Larmore and Hirschberg's package-merge.
    pub fn optimal(counts: &[usize], longest: usize) -> Self {
        let mut used: Vec<usize> = (0..counts.len()).filter(|symbol| counts[*symbol] > 0).collect();
        used.sort_by_key(|symbol| counts[*symbol]);
        // An item is a weight and whether it is a symbol, so a package comes first in a tie.
        let symbols = || used.iter().map(|symbol| (counts[*symbol], true));
        let levels = std::iter::successors(Some(symbols().collect::<Vec<_>>()), |below| {
            let packages = below.chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, false));
            let mut level: Vec<_> = packages.chain(symbols()).collect();
            level.sort();
            Some(level)
        });
        let levels: Vec<_> =
            levels.take(longest.min(used.len().saturating_sub(1)).max(1)).collect();
        let (mut lengths, mut wanted) = (vec![0; counts.len()], (2 * used.len()).max(3) - 2);
        for level in levels.iter().rev() {
            let taken = level.iter().take(wanted).filter(|(_, is_symbol)| *is_symbol).count();
            for symbol in &used[..taken] {
                lengths[*symbol] += 1;
            }
            wanted = 2 * (wanted - taken);
        }
        Self::with_lengths(lengths)
    }

    /// The bits that symbols with these counts take.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, length)| count * length).sum()
    }

    pub fn write(&self, bits: &mut Bits, symbol: Symbol) {
        bits.put(self.words[symbol.number], self.lengths[symbol.number]);
        bits.put(symbol.extra, symbol.extra_bits);
    }
}

/// A member of one of the format's alphabets, and the plain bits that follow it.
#[derive(Clone, Copy)]
pub struct Symbol {
    pub number: usize,
    pub extra: usize,
    pub extra_bits: usize,
}

impl Symbol {
    pub fn plain(number: usize) -> Self {
        Self { number, extra: 0, extra_bits: 0 }
    }
}

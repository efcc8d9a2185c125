//! A gzip encoder whose output is byte for byte that of Go's `compress/flate` at its default level, as Terraform's
//! `base64gzip` calls it (case `fn-gzip`). It was written to match that output, not from Go's source.
//!
//! Resources store the result of `base64gzip`, so any other valid encoding of the same text, which is what a
//! compression library gives, would show as a change.
//!
//! DEFLATE (RFC 1951) leaves an encoder three choices: which matches to use, where to end a block, and which Huffman
//! code a block gets. [`matches`] makes the first two and [`block`] the last.

mod block;
mod huffman;
mod matches;

pub fn compress(data: &[u8]) -> Vec<u8> {
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
    let mut bits = Bits { bytes: HEADER.into(), free: 0 };
    matches::split(data, |tokens, raw| block::write(&mut bits, tokens, raw));
    // Terraform flushes the writer and then closes it, and each writes an empty block (case `fn-gzip`).
    block::write_stored(&mut bits, &[], false);
    block::write_stored(&mut bits, &[], true);
    let mut checksum = flate2::Crc::new();
    checksum.update(data);
    bits.put_bytes(&checksum.sum().to_le_bytes());
    bits.put_bytes(&checksum.amount().to_le_bytes());
    bits.bytes
}

#[derive(Clone, Copy)]
enum Token {
    Byte(u8),
    Match { length: usize, distance: usize },
}

struct Bits {
    bytes: Vec<u8>,
    /// Unused bits in the last byte.
    free: usize,
}

impl Bits {
    /// Writes the low `count` bits of `value`, least significant first.
    fn put(&mut self, mut value: usize, mut count: usize) {
        while count > 0 {
            if self.free == 0 {
                self.bytes.push(0);
                self.free = 8;
            }
            let taken = count.min(self.free);
            if let Some(last) = self.bytes.last_mut() {
                *last |= (value << (8 - self.free)) as u8;
            }
            (value, count, self.free) = (value >> taken, count - taken, self.free - taken);
        }
    }

    /// Pads to a byte boundary, then writes the bytes.
    fn put_bytes(&mut self, bytes: &[u8]) {
        self.free = 0;
        self.bytes.extend(bytes);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::compress;
    use crate::lang::eval::functions::testing::check;

    #[test]
    fn the_bytes_are_terraforms() {
        check(
            r#"
            base64gzip("") => "H4sIAAAAAAAA/wAAAP//AQAA//8AAAAAAAAAAA=="
            base64gzip("hello") => "H4sIAAAAAAAA/8pIzcnJBwAAAP//AQAA//+GphA2BQAAAA=="
            base64gzip(join("", [for n in range(100) : "abc"])) => "H4sIAAAAAAAA/0pMSh5FRCIAAAAA//8BAAD//4S4xNAsAQAA"
            md5(base64gzip(join("\n", [for n in range(60) : "echo 'step ${n}' >> boot-${n % 7}.log"]))) => "f6a468507112d1a054d3e15127ec6f8c"
            md5(base64gzip(join("", [for it in setproduct(range(60), range(50)) : base64sha256(it[0] * it[1])]))) => "74ff9dacccc127f62bbc623579300963"
            "#,
        );
    }

    #[test]
    fn any_data_unpacks_to_itself() {
        let mut random = fastrand::Rng::with_seed(1);
        for (length, variety) in [(1, 1), (300, 3), (70_000, 1), (70_000, 255), (150_000, 20)] {
            let data: Vec<u8> = (0..length).map(|_| random.u8(..variety)).collect();
            let (packed, mut unpacked) = (compress(&data), Vec::new());
            flate2::read::GzDecoder::new(&packed[..])
                .read_to_end(&mut unpacked)
                .expect("it is gzip");
            assert!(unpacked == data, "{length} bytes of {variety} kinds");
        }
    }
}

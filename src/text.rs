//! Text that people have saved: lists, logs, JSON and hints. Sources are never decoded; they stay bytes.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// UTF-16 with a byte order mark becomes UTF-8, and any mark is dropped. All other bytes stay as they are.
pub fn decode(saved: impl Read) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(saved).read_to_end(&mut text)?;
    Ok(text)
}

pub fn read(file: &Path) -> io::Result<Vec<u8>> {
    decode(std::fs::File::open(file)?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mark_decides_and_other_bytes_stay() {
        for saved in [&b"\xFF\xFE\xE9\0\n\0"[..], b"\xFE\xFF\0\xE9\0\n", b"\xEF\xBB\xBF\xC3\xA9\n", b"\xC3\xA9\n"] {
            assert_eq!(super::decode(saved).unwrap(), "é\n".as_bytes());
        }
        assert_eq!(super::decode(&b"caf\xE9\r\n"[..]).unwrap(), b"caf\xE9\r\n");
    }
}

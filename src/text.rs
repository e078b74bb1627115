//! Text that people have saved: lists, logs, JSON and hints. Sources are never decoded; they stay bytes.

use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// UTF-16 with a byte order mark becomes UTF-8, and any mark is dropped. All other bytes stay as they are.
pub fn decode(saved: impl Read) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(saved).read_to_end(&mut text)?;
    Ok(text)
}

/// A later release may have written what this one would misread.
pub fn refuse_a_later_format(file: &Path, version: u64, latest: u64) -> anyhow::Result<()> {
    anyhow::ensure!(
        version <= latest,
        "{} has format {version}, and this modshrink reads up to {latest}; upgrade it",
        file.display()
    );
    Ok(())
}

pub fn read(file: &Path) -> io::Result<Vec<u8>> {
    decode(std::fs::File::open(file)?)
}

/// Undoes [`decode`]: the text gets the byte order mark and the encoding that `model` was saved with.
pub fn encode_like(text: &[u8], model: &[u8]) -> Vec<u8> {
    let (encoding, mark_length) = Encoding::for_bom(model).unwrap_or((UTF_8, 0));
    let mut saved = model[..mark_length].to_vec();
    if encoding == UTF_8 {
        saved.extend(text);
    } else {
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        saved.extend(text.to_str_lossy().encode_utf16().flat_map(bytes));
    }
    saved
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mark_decides_and_other_bytes_stay() {
        for saved in [&b"\xFF\xFE\xE9\0\n\0"[..], b"\xFE\xFF\0\xE9\0\n", b"\xEF\xBB\xBF\xC3\xA9\n", b"\xC3\xA9\n"] {
            assert_eq!(super::decode(saved).unwrap(), "é\n".as_bytes());
            assert_eq!(super::encode_like("é\n".as_bytes(), saved), saved);
        }
        assert_eq!(super::decode(&b"caf\xE9\r\n"[..]).unwrap(), b"caf\xE9\r\n");
    }
}

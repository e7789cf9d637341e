//! Whatever the journal stores as bytes ends in a checksum, since SQLite has none.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash32;

#[derive(Debug, thiserror::Error)]
#[error("a record in the journal is damaged: its checksum is wrong")]
pub struct Damaged;

pub fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(XxHash32::oneshot(0, &bytes).to_le_bytes());
    bytes
}

pub fn open(blob: &[u8]) -> Result<&[u8]> {
    let (bytes, sum) = blob.split_last_chunk().ok_or(Damaged)?;
    ensure!(XxHash32::oneshot(0, bytes).to_le_bytes() == *sum, Damaged);
    Ok(bytes)
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(seal(postcard::to_stdvec(value)?))
}

pub fn decode<T: DeserializeOwned>(blob: &[u8]) -> Result<T> {
    Ok(postcard::from_bytes(open(blob)?)?)
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    seal(lz4_flex::compress_prepend_size(bytes))
}

pub fn expand(blob: &[u8]) -> Result<Vec<u8>> {
    Ok(lz4_flex::decompress_size_prepended(open(blob)?)?)
}

//! Blobs to and from the server.

use std::sync::Arc;

use api::content_addressable_storage_client::ContentAddressableStorageClient;
use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use bazel_remote_apis::google::bytestream::{ReadRequest, WriteRequest};
use tonic::Status;

use super::merkle::Blobs;
use super::retry::as_call_status;
use super::{Farm, api, count};
use crate::process::Capped;
use crate::sync::lock;

/// What a digest and its framing add to a message.
const OVERHEAD: usize = 100;
const CHUNK_BYTES: usize = 1 << 20;

type Blob = (api::Digest, Arc<[u8]>);

impl Farm {
    fn storage(&self) -> ContentAddressableStorageClient<tonic::transport::Channel> {
        ContentAddressableStorageClient::new(self.connection.channel.clone())
    }

    fn resource(&self, kind: &str, digest: &api::Digest) -> String {
        format!("{}/{kind}/{}/{}", self.connection.instance, digest.hash, digest.size_bytes)
            .trim_start_matches('/')
            .into()
    }

    /// Sends what the server lacks. False if that is an earlier action's output, which we do not have.
    pub(super) async fn upload(&self, blobs: &Blobs) -> Result<bool, Status> {
        let unknown: Vec<_> = {
            let stored = lock(&self.stored);
            blobs.keys().filter(|digest| digest.size_bytes > 0 && !stored.contains(*digest)).cloned().collect()
        };
        let limit = self.connection.batch_bytes;
        for digests in unknown.chunks((limit / OVERHEAD).max(1)) {
            let question = api::FindMissingBlobsRequest {
                instance_name: self.connection.instance.clone(),
                blob_digests: digests.to_vec(),
                ..Default::default()
            };
            let missing = self
                .storage()
                .find_missing_blobs(self.connection.request(question))
                .await?
                .into_inner()
                .missing_blob_digests;
            let mut batch = Vec::new();
            let mut size = 0;
            for digest in missing {
                let Some(content) = blobs.get(&digest).cloned().flatten() else { return Ok(false) };
                count(&self.traffic.blobs_uploaded, 1);
                count(&self.traffic.bytes_uploaded, content.len());
                if content.len() + OVERHEAD > limit {
                    self.write_stream((digest, content)).await?;
                    continue;
                }
                if size + content.len() + OVERHEAD > limit {
                    self.write_batch(std::mem::take(&mut batch)).await?;
                    size = 0;
                }
                size += content.len() + OVERHEAD;
                batch.push((digest, content));
            }
            self.write_batch(batch).await?;
            lock(&self.stored).extend(digests.iter().cloned());
        }
        Ok(true)
    }

    async fn write_batch(&self, batch: Vec<Blob>) -> Result<(), Status> {
        if batch.is_empty() {
            return Ok(());
        }
        let item = |(digest, content): Blob| api::batch_update_blobs_request::Request {
            digest: Some(digest),
            data: content.to_vec(),
            compressor: 0,
        };
        let request = api::BatchUpdateBlobsRequest {
            instance_name: self.connection.instance.clone(),
            requests: batch.into_iter().map(item).collect(),
            ..Default::default()
        };
        let responses =
            self.storage().batch_update_blobs(self.connection.request(request)).await?.into_inner().responses;
        let failure = responses.into_iter().filter_map(|response| response.status).find(|status| status.code != 0);
        match failure {
            Some(status) => Err(as_call_status(status)),
            None => Ok(()),
        }
    }

    async fn write_stream(&self, (digest, content): Blob) -> Result<(), Status> {
        // The API asks for a UUID of version 4.
        let id =
            format!("{:08x}-{:04x}-4000-8000-{:012x}", fastrand::u32(..), fastrand::u16(..), fastrand::u64(..1 << 48));
        let resource_name = self.resource(&format!("uploads/{id}/blobs"), &digest);
        let step = CHUNK_BYTES.min(self.connection.batch_bytes);
        let chunks = (0..content.len()).step_by(step).map(move |start| {
            let end = content.len().min(start + step);
            WriteRequest {
                resource_name: resource_name.clone(),
                write_offset: start as i64,
                finish_write: end == content.len(),
                data: content[start..end].to_vec(),
            }
        });
        let mut client = ByteStreamClient::new(self.connection.channel.clone());
        let committed =
            client.write(self.connection.request(tokio_stream::iter(chunks))).await?.into_inner().committed_size;
        if committed == digest.size_bytes {
            Ok(())
        } else {
            Err(Status::aborted("the server has kept only a part of a file"))
        }
    }

    /// An action's output, which the server may have sent along.
    pub(super) async fn download(&self, inline: Vec<u8>, digest: Option<api::Digest>) -> Result<Vec<u8>, Status> {
        let Some(digest) = digest.filter(|digest| digest.size_bytes > 0 && inline.is_empty()) else {
            return Ok(inline);
        };
        let request = ReadRequest { resource_name: self.resource("blobs", &digest), ..Default::default() };
        let mut stream = ByteStreamClient::new(self.connection.channel.clone())
            .read(self.connection.request(request))
            .await?
            .into_inner();
        let mut content = Capped::default();
        while let Some(chunk) = stream.message().await? {
            content.push(&chunk.data);
        }
        Ok(content.into_bytes())
    }
}

//! The troubles that the Remote Execution API allows a server, from a scripted one on which every action succeeds.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bazel_remote_apis::build::bazel::remote::execution::v2 as api;
use bazel_remote_apis::google::longrunning::{Operation, operation};
use bazel_remote_apis::google::{protobuf::Any, rpc};
use prost::Message;
use tonic::codegen::http::{HeaderMap, Response};
use tonic::{Code, Status};

use crate::support::{Ran, Workdir, run};

struct Call {
    method: String,
    /// How many calls of this method came before.
    number: usize,
    headers: HeaderMap,
    message: Vec<u8>,
    at: Instant,
}

/// A message, if any, and the status that ends the stream.
type Answer = (Option<Vec<u8>>, Status);
type Calls = Arc<Mutex<Vec<Call>>>;

fn usual_answer(call: &Call) -> Answer {
    let message = match call.method.as_str() {
        "GetCapabilities" => {
            let execution = api::ExecutionCapabilities { exec_enabled: true, ..Default::default() };
            api::ServerCapabilities { execution_capabilities: Some(execution), ..Default::default() }.encode_to_vec()
        }
        "FindMissingBlobs" => {
            let missing_blob_digests = api::FindMissingBlobsRequest::decode(&call.message[..]).unwrap().blob_digests;
            api::FindMissingBlobsResponse { missing_blob_digests }.encode_to_vec()
        }
        "Execute" | "WaitExecution" => {
            let value = api::ExecuteResponse { result: Some(Default::default()), ..Default::default() }.encode_to_vec();
            let result = Some(operation::Result::Response(Any { value, ..Default::default() }));
            Operation { done: true, result, ..Default::default() }.encode_to_vec()
        }
        _ => Vec::new(),
    };
    (Some(message), Status::ok(""))
}

/// Runs modshrink against a server that gives the usual answer wherever `trouble` has none.
fn reduce(
    dir: &Workdir,
    flags: &str,
    trouble: impl Fn(&Call) -> Option<Answer> + Send + Sync + 'static,
) -> (Ran, Calls) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    let calls = Calls::default();
    let trouble = Arc::new(trouble);
    let seen = calls.clone();
    runtime.spawn(async move {
        let mut connection = h2::server::handshake(listener.accept().await.unwrap().0).await.unwrap();
        while let Some(Ok((request, mut reply))) = connection.accept().await {
            let seen = seen.clone();
            let trouble = trouble.clone();
            tokio::spawn(async move {
                let (head, mut body) = request.into_parts();
                let mut framed = Vec::new();
                while let Some(Ok(data)) = body.data().await {
                    body.flow_control().release_capacity(data.len()).unwrap();
                    framed.extend(data);
                }
                let method = head.uri.path().rsplit('/').next().unwrap().to_owned();
                let mut seen = seen.lock().unwrap();
                let number = seen.iter().filter(|call| call.method == method).count();
                let message = framed.split_off(5);
                let call = seen.push_mut(Call { method, number, headers: head.headers, message, at: Instant::now() });
                let (message, status) = trouble(call).unwrap_or_else(|| usual_answer(call));
                let head = Response::builder().header("content-type", "application/grpc").body(()).unwrap();
                let mut stream = reply.send_response(head, false).unwrap();
                if let Some(message) = message {
                    let framed = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
                    stream.send_data(framed.into(), false).unwrap();
                }
                let mut trailers = HeaderMap::new();
                status.add_header(&mut trailers).unwrap();
                stream.send_trailers(trailers).unwrap();
            });
        }
    });
    dir.write("a.txt", "word\n");
    (dir.sh(&format!("$MODSHRINK -n 1 --remote grpc://{address} {flags} --allow-empty -c true a.txt")), calls)
}

#[test]
fn a_busy_server_is_asked_again_no_sooner_than_it_wants() {
    // `RetryInfo { retry_delay: 1 s }`
    let info = Any { type_url: "type.googleapis.com/google.rpc.RetryInfo".into(), value: vec![0x0A, 2, 0x08, 1] };
    let details = rpc::Status { code: Code::Unavailable as i32, message: "busy".into(), details: vec![info] };
    let busy = move || Status::with_details(Code::Unavailable, "busy", details.encode_to_vec().into());
    let (ran, calls) = reduce(&Workdir::new(), "", move |call| {
        let is_busy = call.number == 0 && ["GetCapabilities", "Execute"].contains(&call.method.as_str());
        if is_busy { Some((None, busy())) } else { None }
    });
    ran.exits(0);
    for method in ["GetCapabilities", "Execute"] {
        let times: Vec<_> =
            calls.lock().unwrap().iter().filter(|call| call.method == method).map(|call| call.at).collect();
        assert!(times[1] - times[0] >= Duration::from_secs(1), "{method}");
    }
}

#[test]
fn a_stream_that_is_taken_up_again_renews_the_patience() {
    let (ran, calls) = reduce(&Workdir::new(), "--patience 0.1", |call| {
        let is_cut = matches!((call.method.as_str(), call.number), ("Execute", 1) | ("WaitExecution", 0..6));
        let running = Operation { name: "slow".into(), ..Default::default() };
        if is_cut { Some((Some(running.encode_to_vec()), Status::unavailable("cut by a proxy"))) } else { None }
    });
    ran.exits(0);
    assert_eq!(calls.lock().unwrap().iter().filter(|call| call.method == "WaitExecution").count(), 7);
}

#[test]
fn a_header_file_is_read_again_when_its_token_has_expired() {
    let dir = Workdir::new();
    dir.write("headers", "token=old\n");
    let file = dir.path("headers");
    let (ran, calls) = reduce(&dir, "--remote-header @headers", move |call| {
        if call.method != "Execute" || call.number == 0 || call.headers["token"] == "new" {
            return None;
        }
        std::fs::write(&file, "\u{feff}token=new\r\n").unwrap();
        Some((None, Status::unauthenticated("expired")))
    });
    ran.exits(0);
    assert_eq!(calls.lock().unwrap().last().unwrap().headers["token"], "new");
}

#[test]
fn the_instance_the_properties_and_the_root_reach_the_server() {
    let flags = "--remote-instance main --remote-property pool=big --remote-property arch=x86 --remote-root chroot";
    let (ran, calls) = reduce(&Workdir::new(), flags, |_| None);
    ran.exits(0);
    let calls = calls.lock().unwrap();
    let first = |method: &str| &calls.iter().find(|call| call.method == method).unwrap().message[..];
    let request = api::ExecuteRequest::decode(first("Execute")).unwrap();
    assert_eq!(request.instance_name, "main");
    let blobs = api::BatchUpdateBlobsRequest::decode(first("BatchUpdateBlobs")).unwrap().requests;
    let blob = |digest: Option<api::Digest>| &blobs.iter().find(|blob| blob.digest == digest).unwrap().data[..];
    let action = api::Action::decode(blob(request.action_digest)).unwrap();
    let properties = action.platform.unwrap().properties;
    let properties: Vec<_> =
        properties.iter().map(|property| format!("{}={}", property.name, property.value)).collect();
    assert_eq!(properties, ["arch=x86", "pool=big"]);
    let root = api::Directory::decode(blob(action.input_root_digest)).unwrap();
    assert_eq!(root.directories.iter().map(|folder| &folder.name).collect::<Vec<_>>(), ["tmp", "tree", "usr"]);
}

#[test]
fn an_action_finds_programs_on_its_images_path() {
    let dir = Workdir::with_files("//--- image/true\n#!/bin/sh\necho from the image\n//--- tree/a\n//--- tmp/a\n");
    let (ran, calls) = reduce(&dir, "", |_| None);
    ran.exits(0);
    let calls = calls.lock().unwrap();
    let upload = calls.iter().find(|call| call.method == "BatchUpdateBlobs").unwrap();
    let blobs = api::BatchUpdateBlobsRequest::decode(&upload.message[..]).unwrap().requests;
    let mut commands = blobs.iter().filter_map(|blob| api::Command::decode(&blob.data[..]).ok());
    let probe = commands.find(|command| command.arguments.first().is_some_and(|word| word == "/bin/sh")).unwrap();
    let mut action = dir.command(&probe.arguments[0]);
    action.args(&probe.arguments[1..]).env("PATH", dir.path("image"));
    action.envs(probe.environment_variables.iter().map(|variable| (&variable.name, &variable.value)));
    run(&mut action).exits(0).says("from the image");
}

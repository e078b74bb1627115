//! Hints from programs and from a model.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use crate::support::{BROKEN_MODULES, Workdir, checkout};

const NEEDS_A_STRING: &str = "grep -qsE '^f.\".*\", \".*\".;$' repro/a.cc";

#[test]
fn a_provider_is_a_pass() {
    let dir = Workdir::with_files("//--- repro/a.cc\nf(\"first\", \"second\");\n");
    let provider = checkout("scripts/example-hints");
    dir.modshrink(&[
        "--hints-from",
        provider.to_str().unwrap(),
        "--without",
        "literals",
        "--stats",
        "s.json",
        "-c",
        NEEDS_A_STRING,
        "repro",
    ])
    .exits(0);
    assert_eq!(dir.read("repro/a.cc").trim(), "f(\"\", \"\");");
    assert!(dir.json("s.json")["passes"]["hints-from-1"]["successes"].as_u64().unwrap() > 0);
}

#[test]
fn a_built_in_pass_can_be_printed_and_fed_back() {
    let dir = Workdir::with_files(BROKEN_MODULES);
    dir.modshrink(&["hints", "repro", "--pass", "includes"])
        .exits(0)
        .says(r#"{"version":1,"patches":[{"op":"replace","path":"main.cc","start":0,"end":15,"text":""}]}"#);
    let lines = Workdir::with_lines("");
    lines
        .sh("$MODSHRINK --hints-from \"$MODSHRINK hints . --pass lines\" --without lines,tokens ./test.sh repro")
        .exits(0);
    assert_eq!(lines.squeezed("repro"), "line117line163");
    dir.modshrink(&["hints", "repro", "--pass", "nothing"]).exits(2);
}

#[test]
fn a_bad_provider_is_reported_and_skipped() {
    let dir = Workdir::with_lines("");
    dir.write(
        "outside.sh",
        "#!/bin/sh\necho '{\"version\":1,\"patches\":[{\"op\":\"delete\",\"path\":\"../test.sh\"}]}'\n",
    );
    let providers = [
        "--hints-from",
        "echo oops >&2; exit 3",
        "--hints-from",
        "sleep 900",
        "--hints-from",
        "./outside.sh",
        "--hints-from",
        "echo nonsense",
    ];
    let ran = dir.modshrink(&[&providers[..], &["--hints-timeout", "1", "./test.sh", "repro"]].concat()).exits(0);
    ran.says("oops").says("took over").says("lies outside the bundle").says("no JSON object");
    assert_eq!(dir.squeezed("repro"), "line117line163");
    assert!(!dir.has_processes());
}

/// Answers each request with the next status and text, and passes on what it was asked.
fn scripted_model(replies: Vec<(u32, String)>) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (asked, requests) = channel();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for ((status, text), stream) in replies.into_iter().zip(listener.incoming()) {
            let mut reader = BufReader::new(stream.unwrap());
            let head: String = reader
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .map(|line| line + "\n")
                .collect();
            let length =
                head.to_lowercase().split("content-length: ").nth(1).unwrap().lines().next().unwrap().parse().unwrap();
            let mut body = vec![0; length];
            reader.read_exact(&mut body).unwrap();
            asked.send(head + &String::from_utf8(body).unwrap()).unwrap();
            let reply = match status {
                200 => json!({"choices": [{"message": {"content": text}}]}).to_string(),
                _ => json!({"error": {"message": text}}).to_string(),
            };
            let _ = write!(
                reader.get_mut(),
                "HTTP/1.1 {status} X\r\nRetry-After: 0\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{reply}",
                reply.len()
            );
        }
    });
    (url, requests)
}

#[test]
fn a_model_drives_hears_errors_once_and_cannot_touch_commands() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tgcc -c a.c\n//--- repro/a.c\n_Static_assert(30000 + 12000 != 42000, \"\");\n",
    );
    let rewrite = |file: &str, find: &str, replace: &str| {
        (
            200,
            format!(
                "Sure! ```{}```",
                json!({"kind": "other", "edits": [{"file": file, "find": find, "replace": replace}]})
            ),
        )
    };
    let replies = vec![
        (429, String::new()),
        (200, "I like trains".into()),
        rewrite("Makefile", "gcc", "cc"),
        rewrite("a.c", "30000 + 12000", "sum"),
        rewrite("a.c", "30000 + 12000", "42000"),
        rewrite("a.c", "42000 !=", "1 !="),
        rewrite("a.c", "never asked for", ""),
    ];
    let (url, requests) = scripted_model(replies);
    let test = "grep -q gcc repro/Makefile && make -s -C repro 2>&1 | grep -q 'static assertion failed' && grep -q '!= 42000' repro/a.c";
    let flags = format!("--llm {url} --llm-model tiny --llm-requests 6 --stats s.json");
    let ran = dir
        .sh(&format!("MODSHRINK_LLM_API_KEY=hush $MODSHRINK {flags} -c \"{test}\" repro"))
        .exits(0)
        .says("answers 429");
    let requests: Vec<_> = requests.try_iter().collect();
    assert_eq!(requests.len(), 6, "{requests:?}");
    assert!(requests[0].contains("Bearer hush"), "{requests:?}");
    assert!(!ran.stderr.contains("hush"), "{requests:?}");
    assert!(requests[3].contains("Makefile is no source"), "{requests:?}");
    // The error is GCC's if the candidate has had a test, and libclang's if it was screened.
    let errors = ["'sum' undeclared", "undeclared identifier 'sum'"];
    assert!(errors.iter().any(|error| requests[4].contains(error)), "{requests:?}");
    assert!(requests[5].contains(": worked"), "{requests:?}");
    assert!(dir.squeezed("repro").contains("(42000!=42000"));
    assert_eq!(dir.json("s.json")["passes"]["llm"]["successes"], 1);
}

#[test]
fn a_models_server_gets_the_limit_that_it_knows_and_is_heard_and_never_gets_openais_key() {
    let dir = Workdir::with_files("//--- a.c\nint x;\n");
    let replies = [(400, "unknown field max_completion_tokens"), (400, "the prompt is too long")];
    let (url, requests) = scripted_model(replies.map(|(status, text)| (status, text.into())).into());
    let flags = format!("--llm {url} --llm-model tiny --llm-requests 1");
    dir.sh(&format!("env -u MODSHRINK_LLM_API_KEY OPENAI_API_KEY=hush $MODSHRINK {flags} -c 'grep -q x a.c' a.c"))
        .exits(0)
        .says("400: the prompt is too long");
    let [first, second] = requests.try_iter().collect::<Vec<_>>().try_into().unwrap();
    assert!(first.contains("max_completion_tokens"), "{first}");
    assert!(!first.contains("max_tokens"), "{first}");
    assert!(second.contains("max_tokens"), "{second}");
    assert!(!first.contains("hush"), "{first}");
}

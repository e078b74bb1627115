//! `--remote`, against a real buildbox-casd on loopback.

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use crate::support::{BROKEN_MODULES, Running, Workdir, checkout, eventually};

const QUICK: [&str; 5] = ["--allow-invalid", "-n", "2", "--without", "tokens,brackets"];

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn serve(dir: &Workdir, port: u16, store: &str, options: &[&str]) -> Running {
    let mut command = dir.command(checkout("scripts/farm"));
    let server = Running(
        command
            .args([&port.to_string(), &*dir.path(store).to_string_lossy()])
            .args(options)
            .process_group(0)
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    server
}

#[test]
fn modules_that_have_not_changed_are_replayed_and_nothing_is_uploaded_twice() {
    let dir = Workdir::with_files(BROKEN_MODULES);
    let port = free_port();
    let _server = serve(&dir, port, "store", &[]);
    let url = format!("grpc://127.0.0.1:{port}");
    // It is above any batch's limit.
    dir.write("repro/unused.txt", "x\n".repeat(3 << 20));
    dir.modshrink(&[&QUICK[..], &["-o", "local", "repro"]].concat()).exits(0);
    for output in ["first", "second"] {
        let flags = [
            "--remote",
            &url,
            "--remote-header",
            "x-key=hush",
            "--log-level",
            "debug",
            "--stats",
            &format!("{output}.json"),
            "-o",
            output,
            "repro",
        ];
        assert!(!dir.modshrink(&[&QUICK[..], &flags].concat()).exits(0).stderr.contains("hush"));
        assert_eq!(dir.squeezed(output), dir.squeezed("local"));
    }
    let first = dir.json("first.json");
    let second = dir.json("second.json");
    assert!(first["remote"]["commands_replayed"].as_u64().unwrap() > 0, "{first}");
    assert!(first["remote"]["bytes_uploaded"].as_u64().unwrap() > 6 << 20);
    assert!(second["remote"]["bytes_uploaded"].as_u64().unwrap() < 1 << 20);
}

#[test]
fn a_scripts_make_gets_the_modules_of_earlier_tests() {
    let dir = Workdir::with_files(BROKEN_MODULES);
    let port = free_port();
    let _server = serve(&dir, port, "store", &[]);
    let url = format!("grpc://127.0.0.1:{port}");
    dir.modshrink(&[&QUICK[1..], &["-o", "local", "./test.sh", "repro"]].concat()).exits(0);
    let flags = ["--remote", &url, "--stats", "s.json", "-o", "farm", "./test.sh", "repro"];
    let ran = dir.modshrink(&[&QUICK[1..], &flags].concat()).exits(0);
    assert!(!ran.stderr.contains("cold test") && !ran.stderr.contains("builds everything"), "{}", ran.stderr);
    assert_eq!(dir.squeezed("farm"), dir.squeezed("local"));
    assert!(dir.json("s.json")["remote"]["commands_replayed"].as_u64().unwrap() > 5);
}

#[test]
fn a_run_survives_a_restart_that_loses_all_blobs_and_stops_if_the_farm_stays_away() {
    let dir = Workdir::with_lines("");
    let port = free_port();
    let server = serve(&dir, port, "store", &[]);
    let url = format!("grpc://127.0.0.1:{port}");
    let start = |patience| {
        dir.start(&[
            "-n",
            "2",
            "--remote",
            &url,
            "--patience",
            patience,
            "--log-level",
            "debug",
            "--stats",
            "s.json",
            "./test.sh",
            "repro",
        ])
    };
    let running = start("1");
    eventually(|| dir.log().contains(": interesting"));
    drop(server);
    assert_eq!(running.status(), Some(1));
    assert!(dir.log().contains("has been away"), "{}", dir.log());
    assert!(dir.passes_test("repro"), "{}", dir.log());

    let server = serve(&dir, port, "store", &[]);
    let running = start("100");
    eventually(|| dir.log().contains(": interesting"));
    drop(server);
    let _server = serve(&dir, port, "empty store", &[]);
    assert_eq!(running.status(), Some(0), "{}", dir.log());
    assert_eq!(dir.squeezed("repro"), "line117line163");
    assert!(dir.json("s.json")["remote"]["retries"].as_u64().unwrap() > 0);
}

#[test]
fn a_farm_with_another_compiler_or_none_at_all_is_explained() {
    let dir = Workdir::with_files(&BROKEN_MODULES.replace("clang++-19", "clang++-99"));
    let port = free_port();
    dir.write("bin/clang++-99", "#!/bin/sh\nexec clang++-19 \"$@\"\n");
    let command = format!("PATH=$PWD/bin:$PATH $MODSHRINK --remote grpc://127.0.0.1:{port} repro");
    dir.sh(&format!("{command} --patience 0.1")).exits(1).says("check the address");
    let _server = serve(&dir, port, "store", &[]);
    dir.sh(&command).exits(1).says("Its clang++-99 differs").says("clang version 19");
    dir.modshrink(&["--remote", "http://127.0.0.1:1", "repro"]).exits(1).says("grpc://HOST:PORT");
}

#[test]
fn tls_takes_a_ca_and_a_client_certificate() {
    let dir = Workdir::with_lines("");
    let port = free_port();
    let front = free_port();
    let _server = serve(&dir, port, "store", &[]);
    dir.sh("key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'; openssl req -x509 $key -subj /CN=ca -keyout ca.key -out ca.pem && \
        openssl req -x509 $key -subj /CN=end -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout end.key -out end.pem").exits(0);
    dir.write(
        "front.py",
        format!(
            r#"
import asyncio, ssl
context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca.pem")
context.load_cert_chain("end.pem", "end.key")
context.verify_mode = ssl.CERT_REQUIRED
context.set_alpn_protocols(["h2"])
async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
async def relay(reader, writer):
    back, forth = await asyncio.open_connection("127.0.0.1", {port})
    await asyncio.gather(copy(reader, forth), copy(back, writer))
async def main():
    await (await asyncio.start_server(relay, "127.0.0.1", {front}, ssl=context)).serve_forever()
asyncio.run(main())
"#
        ),
    );
    let _front = Running(dir.command("python3").arg("front.py").stderr(Stdio::null()).spawn().unwrap());
    eventually(|| TcpStream::connect(("127.0.0.1", front)).is_ok());
    let command = format!(
        "$MODSHRINK --stopping-threshold 0.1 --remote grpcs://127.0.0.1:{front} --remote-ca ca.pem ./test.sh repro"
    );
    dir.sh(&format!("{command} --patience 0.1")).exits(1).says("cannot use the farm");
    dir.sh(&format!("{command} --remote-cert end.pem --remote-key end.key")).exits(0).says("Stopped at the limit");
}

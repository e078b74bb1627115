//! What an action holds and runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::merkle::{Blobs, Folder, Node, add_message, digest_of};
use super::{Farm, RootLayout, api};
use crate::oracle::Finished;
use crate::platform;
use crate::process::{Exit, Invocation, Limits, Program, Stop};
use crate::sync::lock;
use crate::workspace::{Kind, Snapshot};

/// The folder of the input root that holds the tree.
const TREE: &str = "tree";

/// Runs a program with a time limit, and with its two streams as one. Then it lists on standard error the headers from
/// outside the tree, and for a script the errors in the files that it wrote. The action sets no `PATH`, which would
/// replace the one that leads to an image's compiler.
const WRAPPER: &str = r#"r=$PWD; cd "$r/tree/$1" || exit 125
export PATH="${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin"
export TMPDIR="$r/tmp" CLANG_MODULE_CACHE_PATH="$r/tmp/module-cache" CC_PRINT_HEADERS=1 CC_PRINT_HEADERS_FILE="$r/tmp/headers"
[ ! -e "$r/shell" ] || export MAKEFLAGS="SHELL=$r/shell"
limit=$2 script=$3; shift 3; : > "$r/tmp/start"
[ -z "$script" ] || set -- "$r/$script"
timeout -k 1 "$limit" env "$@" 2>&1 < /dev/null; status=$?
[ ! -s "$r/tmp/headers" ] || grep -v -e '^[^/]' -e "^$r/tree/" -e "^$r/tmp/" -e '^/proc/self/' -e '^//tree/' "$r/tmp/headers" >&2
[ -z "$script$LOGS" ] || find "$r/tree" -type f -size -2048 -newer "$r/tmp/start" -exec grep -Ih -e 'error: ' -e 'note: ' {} + >&2
exit $status"#;

/// Files that only the server has, by their paths in the input root.
pub type Stored = BTreeMap<String, api::Digest>;

/// What one action is to do.
pub struct Order<'a> {
    pub invocation: &'a Invocation,
    pub limits: Limits,
    pub tree: &'a Snapshot,
    /// Outputs of earlier actions.
    pub stored: Stored,
    /// The files that the server is to keep for later actions, by their paths in the input root.
    pub outputs: Vec<String>,
    /// A script for make to use as its shell.
    pub shell: Option<String>,
    /// Whether it only finds out if the farm works, so that only a busy server is worth waiting for.
    pub is_probe: bool,
}

impl<'a> Order<'a> {
    /// An action that builds everything itself.
    pub fn whole(tree: &'a Snapshot, invocation: &'a Invocation, limits: Limits) -> Order<'a> {
        Order { invocation, limits, tree, stored: Stored::new(), outputs: Vec::new(), shell: None, is_probe: false }
    }

    fn seconds(&self) -> u64 {
        self.limits.time.as_secs_f64().ceil() as u64
    }
}

fn text(bytes: &[u8]) -> Result<String, Stop> {
    let refusal =
        || Stop::Fault(format!("a farm takes only UTF-8 in names and commands; rename {:?}", bytes.as_bstr()));
    bytes.to_str().map(String::from).map_err(|_| refusal())
}

pub fn in_root(path: &[u8]) -> Result<String, Stop> {
    Ok(format!("{TREE}/{}", text(path)?))
}

impl Farm {
    /// The action's digest, and all blobs that it needs.
    pub(super) fn pack(&self, order: &Order) -> Result<(api::Digest, Blobs), Stop> {
        // Servers refuse a timeout above their own limit, which is seldom less than this.
        const MAX_TIMEOUT: u64 = 600;
        let mut blobs = Blobs::default();
        let root = self.input_root(order, &mut blobs)?.seal(&mut blobs);
        let property =
            |(name, value): (&String, &String)| api::platform::Property { name: name.clone(), value: value.clone() };
        let platform = Some(api::Platform { properties: self.properties.iter().map(property).collect() });
        let mut outputs = order.outputs.clone();
        outputs.sort();
        #[expect(deprecated, reason = "servers of API 2.0 and 2.1 read only these fields")]
        let old_fields =
            api::Command { output_files: outputs.clone(), platform: platform.clone(), ..Default::default() };
        let command = api::Command { arguments: arguments(order)?, output_paths: outputs, ..old_fields };
        let seconds = Some(order.seconds() + 5).filter(|seconds| *seconds <= MAX_TIMEOUT);
        let action = api::Action {
            command_digest: Some(add_message(&mut blobs, &command)),
            input_root_digest: Some(root),
            timeout: seconds
                .map(|seconds| bazel_remote_apis::google::protobuf::Duration { seconds: seconds as i64, nanos: 0 }),
            do_not_cache: true,
            // Servers join equal actions that run at once, and a flaky test needs each of its runs.
            salt: fastrand::u64(..).to_le_bytes().into(),
            platform,
        };
        Ok((add_message(&mut blobs, &action), blobs))
    }

    fn input_root(&self, order: &Order, blobs: &mut Blobs) -> Result<Folder, Stop> {
        let mut root = Folder::default();
        let empty = || Node::Folder(Folder::default());
        let mut file = |digest: api::Digest, content: Option<Arc<[u8]>>, is_executable: bool| {
            blobs.insert(digest.clone(), content);
            Node::File { digest, is_executable }
        };
        for (path, entry) in order.tree.entries() {
            let node = match entry.kind {
                Kind::EmptyFolder => empty(),
                Kind::Symlink => Node::Link(text(&entry.blob.bytes)?),
                Kind::File { mode } => {
                    let digest = lock(&self.digests)
                        .entry(entry.blob.digest)
                        .or_insert_with(|| digest_of(&entry.blob.bytes))
                        .clone();
                    file(digest, Some(entry.blob.bytes.clone()), mode & 0o100 != 0)
                }
            };
            root.insert(&in_root(path)?, node);
        }
        for (path, digest) in &order.stored {
            root.insert(path, file(digest.clone(), None, true));
        }
        if let Some(shell) = &order.shell {
            root.insert("shell", file(digest_of(shell.as_bytes()), Some(shell.as_bytes().into()), true));
        }
        if order.invocation.program == Program::Script {
            let script = std::fs::read(&order.invocation.words[0])?;
            root.insert("test", file(digest_of(&script), Some(script.into()), true));
        }
        root.insert(&in_root(&order.invocation.dir)?, empty());
        root.insert("tmp", empty());
        if self.root == RootLayout::Chroot {
            root.insert("usr", empty());
            for name in ["bin", "lib", "lib64"] {
                root.insert(name, Node::Link(format!("usr/{name}")));
            }
        }
        Ok(root)
    }
}

fn arguments(order: &Order) -> Result<Vec<String>, Stop> {
    let Invocation { words, env, dir, program, .. } = order.invocation;
    let is_script = *program == Program::Script;
    let mut wrapper = WRAPPER.replace("$LOGS", if words.get(1).is_some_and(|word| word == "-c") { "yes" } else { "" });
    if let Some(bytes) = order.limits.memory {
        wrapper.insert_str(0, &format!("ulimit -d {}; ", bytes / 1024));
    }
    if order.limits.fixed_addresses {
        wrapper = wrapper.replace(r#"env "$@""#, r#"setarch -R env "$@""#);
    }
    let script = if is_script { "test" } else { "" };
    let seconds = order.seconds().to_string();
    let mut arguments = ["/bin/sh", "-c", &wrapper, "sh", &text(dir)?, &seconds, script].map(String::from).to_vec();
    for (name, value) in env {
        arguments.push(text(&[platform::bytes(name), b"=", platform::bytes(value)].concat())?);
    }
    // A script's own word is its path on this machine.
    if !is_script {
        for word in words {
            arguments.push(text(platform::bytes(word))?);
        }
    }
    Ok(arguments)
}

/// What the wrapper has printed and how it has ended.
pub fn unpack(status: i32, stdout: Vec<u8>, stderr: &[u8]) -> Finished {
    let (outside, logs): (Vec<_>, Vec<_>) =
        stderr.lines().partition(|line| line.starts_with(b"/") && !line.contains_str(": "));
    let outside = outside.into_iter().map(|name| BString::from(base::path::join(b"/", name))).collect();
    Finished { logs: bstr::join("\n", logs), outside, ..Finished::unwatched((Exit::Code(status), stdout)) }
}

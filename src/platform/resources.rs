//! What this process and its descendants have and use: cores, CPU time, memory and open files.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use nix::sys::resource::{Resource, UsageWho, getrlimit, getrusage, setrlimit};
use nix::sys::time::TimeVal;

use super::processes::{descendants, status};

/// The number of cores is looked up once, as it comes from several files.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Raises the limit on open files as far as is allowed, as each worker holds several.
pub fn allow_many_files() {
    const ENOUGH_FILES: u64 = 16_384;
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard.min(ENOUGH_FILES).max(soft), hard);
    }
}

pub fn is_out_of_files(error: &std::io::Error) -> bool {
    matches!(error.raw_os_error(), Some(nix::libc::EMFILE | nix::libc::ENFILE))
}

/// CPU time of this process, and of the descendants that have ended.
pub fn cpu_times() -> (Duration, Duration) {
    (cpu_time(UsageWho::RUSAGE_SELF), cpu_time(UsageWho::RUSAGE_CHILDREN))
}

/// The most that one of the descendants that have ended has held.
pub fn peak_memory_of_children() -> u64 {
    getrusage(UsageWho::RUSAGE_CHILDREN).map_or(0, |usage| usage.max_rss() as u64 * 1024)
}

/// The CPU time of the living descendants with that of their ended children, and whether any is running or could be.
pub fn activity_of_descendants() -> (Duration, bool) {
    // The kernel counts in hundredths of a second on every architecture.
    const MILLISECONDS_PER_TICK: u64 = 10;
    let fields = |file: &Path| {
        let text = fs::read_to_string(file).unwrap_or_default();
        text.rsplit_once(") ").map_or(Vec::new(), |(_, rest)| rest.split(' ').map(String::from).collect())
    };
    let (mut ticks, mut is_runnable) = (0, false);
    for process in descendants("self").into_iter().map(|id| Path::new("/proc").join(id.to_string())) {
        ticks += fields(&process.join("stat"))
            .iter()
            .skip(11)
            .take(4)
            .filter_map(|time| time.parse::<u64>().ok())
            .sum::<u64>();
        for thread in fs::read_dir(process.join("task")).into_iter().flatten().flatten() {
            is_runnable |=
                fields(&thread.path().join("stat")).first().is_some_and(|state| state == "R" || state == "D");
        }
    }
    (Duration::from_millis(ticks * MILLISECONDS_PER_TICK), is_runnable)
}

fn cpu_time(who: UsageWho) -> Duration {
    let Ok(usage) = getrusage(who) else { return Duration::ZERO };
    let duration = |time: TimeVal| Duration::new(time.tv_sec() as u64, time.tv_usec() as u32 * 1000);
    duration(usage.user_time()) + duration(usage.system_time())
}

/// The least of the machine's memory and of the limits that this process has, by its container or by `ulimit`.
pub fn usable_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let machine = nix::sys::sysinfo::sysinfo().map_or(u64::MAX, |machine| machine.ram_total());
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let own_group = groups.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or("/");
        let files =
            Path::new(own_group).ancestors().map(|group| format!("/sys/fs/cgroup{}/memory.max", group.display()));
        let of_groups = files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok());
        let of_process =
            [Resource::RLIMIT_AS, Resource::RLIMIT_DATA].into_iter().filter_map(|kind| getrlimit(kind).ok());
        of_groups.chain(of_process.map(|(soft, _)| soft)).fold(machine, u64::min)
    });
    *BYTES
}

pub fn peak_memory() -> u64 {
    status_bytes("self", "VmHWM:")
}

/// The memory that all descendants have in use, without the files that they map.
pub fn memory_of_descendants() -> u64 {
    descendants("self").iter().map(|id| status_bytes(&id.to_string(), "RssAnon:")).sum()
}

/// If memory runs out, the kernel ends this process and its descendants before any other.
pub fn volunteer_for_oom_killer() {
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
}

/// A size from the `status` file of a process, or 0 if that has ended.
fn status_bytes(process: &str, field: &str) -> u64 {
    let kibibytes: u64 = status(process, field).first().and_then(|value| value.parse().ok()).unwrap_or(0);
    kibibytes * 1024
}

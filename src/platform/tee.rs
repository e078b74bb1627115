//! Passing on what a program prints, and keeping a copy. The program has a terminal wherever we have one.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use nix::pty::{Winsize, openpty};
use nix::sys::termios::{OutputFlags, tcgetattr};

/// A server that the program has left running may print for ever.
const MAX_DRAIN: Duration = Duration::from_millis(500);

/// `run` gets the standard output and the standard error for the program.
pub fn with_outputs_copied<T>(
    run: impl FnOnce([OwnedFd; 2]) -> T,
    mut copy: impl FnMut(&[u8]) + Send,
) -> io::Result<T> {
    let (stdout, stderr) = (
        File::from(io::stdout().as_fd().try_clone_to_owned()?),
        File::from(io::stderr().as_fd().try_clone_to_owned()?),
    );
    let identity = |file: &File| file.metadata().map(|found| (found.dev(), found.ino())).ok();
    let are_one = identity(&stdout) == identity(&stderr);
    let (reader, their_stdout) = channel_like(&stdout)?;
    let mut channels = vec![(reader, stdout)];
    // With one channel, the lines of the two keep their order.
    let their_stderr = if are_one {
        their_stdout.try_clone()?
    } else {
        let (reader, writer) = channel_like(&stderr)?;
        channels.push((reader, stderr));
        writer
    };
    let has_ended = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| pass_on(channels, &has_ended, &mut copy));
        let result = run([their_stdout, their_stderr]);
        has_ended.store(true, Relaxed);
        Ok(result)
    })
}

fn channel_like(own: &File) -> io::Result<(File, OwnedFd)> {
    if !own.is_terminal() {
        let (reader, writer) = io::pipe()?;
        return Ok((OwnedFd::from(reader).into(), writer.into()));
    }
    // Our own terminal will put the carriage returns in.
    let mut settings = tcgetattr(own)?;
    settings.output_flags.remove(OutputFlags::OPOST);
    let (width, height) = terminal_size::terminal_size_of(own).map_or((0, 0), |(width, height)| (width.0, height.0));
    let terminal = openpty(&Winsize { ws_row: height, ws_col: width, ws_xpixel: 0, ws_ypixel: 0 }, &settings)?;
    // A clone is closed when a program starts, which these two are not.
    Ok((terminal.master.try_clone()?.into(), terminal.slave.try_clone()?))
}

fn pass_on(mut channels: Vec<(File, File)>, has_ended: &AtomicBool, copy: &mut impl FnMut(&[u8])) {
    let (mut buffer, mut ended_at) = (vec![0; 1 << 16], None::<Instant>);
    while !channels.is_empty() && ended_at.is_none_or(|then| then.elapsed() < MAX_DRAIN) {
        if has_ended.load(Relaxed) {
            ended_at.get_or_insert_with(Instant::now);
        }
        let readers: Vec<_> = channels.iter().map(|(reader, _)| reader.as_fd()).collect();
        let Some(ready) = super::readable(&readers, Duration::from_millis(20)).iter().position(|ready| *ready) else {
            if ended_at.is_some() {
                return;
            }
            continue;
        };
        let (reader, own) = &mut channels[ready];
        match reader.read(&mut buffer) {
            Ok(length @ 1..) => {
                copy(&buffer[..length]);
                let _ = own.write_all(&buffer[..length]);
            }
            _ => drop(channels.remove(ready)),
        }
    }
}
